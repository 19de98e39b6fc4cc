"""The results of one engine run, and their subsets by day, month or date range."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from itertools import pairwise
from typing import Literal, Self

import numpy as np

from simulation.energyplus.arrays import FloatArray, IndexArray
from simulation.energyplus.dates import DEFAULT_YEAR
from simulation.energyplus.edits.measures.window_panes import Panes
from simulation.energyplus.model.run_periods import (
    RunPeriod,
    has_repeated_days,
    select_reporting_year,
)
from simulation.energyplus.outputs.multipliers import Multipliers
from simulation.energyplus.outputs.summary_tables import ReportCell

TotalFrequency = Literal["runperiod", "daily"]
"""The interval over which the engine totals or averages an output that needs no series."""

_DAILY_OR_FINER = ("timestep", "hourly", "daily")


@dataclass(frozen=True, kw_only=True)
class Series:
    """The values of a meter, or of one key of a variable."""

    key: str | None
    """None for a meter."""
    name: str
    """The casefolded name of the meter or variable."""
    unit: str
    frequency: str
    """The reporting frequency, in lower case."""
    values: FloatArray


@dataclass(frozen=True, kw_only=True)
class Report:
    """The contents of the engine's result files, and the model properties needed to reduce them."""

    series: list[Series]
    cells: Sequence[ReportCell] = ()
    """The cells of the summary reports."""
    variables: dict[str, str]
    """The unit of each variable that the model can report."""
    is_amount: dict[str, bool]
    """Whether each variable is summed, rather than averaged, over time; by casefolded name."""
    meters: dict[str, str]
    """The unit of each meter that the model can report."""

    period_lengths: FloatArray
    """The number of days in each run period."""
    calendar: IndexArray
    """The month, day and weekday (-1 for a holiday) of each day, if daily values were requested."""
    total_frequency: TotalFrequency = "runperiod"
    day_weights: FloatArray | None = None
    """The number of days that each simulated day represents, in a low-fidelity simulation."""
    year: int = DEFAULT_YEAR
    """The year of the first day."""
    start_years: Sequence[int] = ()
    """The start year of each run period, if all of them specify one."""
    reporting_days: IndexArray | None = None
    """The indices of the days in the reporting year, if the run repeats days of the year."""

    zone_names: Collection[str] = ()
    """The casefolded names of the model's zones and spaces."""
    multipliers: Multipliers = field(default_factory=Multipliers)
    panes: Panes = field(default_factory=dict)
    study_meters: Collection[str] = ()
    """The casefolded names of the meters that any design has. They are zero if missing here."""

    def find_series(self, name: str, frequency: str) -> list[Series]:
        """Return the series of every key of the variable or meter `name` at `frequency`."""
        return [
            series
            for series in self.series
            if series.name == name.casefold() and series.frequency == frequency
        ]

    def compute_daily_totals(self, name: str) -> FloatArray:
        """Sum the daily values of `name` over its keys. Return zeros if the model lacks `name`."""
        values_by_key = {series.key: series.values for series in self.find_series(name, "daily")}
        return sum(values_by_key.values(), np.zeros(len(self.calendar)))

    def attach_run_periods(self, periods: Sequence[RunPeriod]) -> Self:
        """Return a copy with the years of the simulated `periods`, and their reporting days."""
        report = self
        if periods and periods[0].has_year:
            report = replace(report, year=periods[0].start.year)
        start_years = [period.start.year for period in periods]
        if len(periods) > 1 and all(period.has_year for period in periods):
            report = replace(report, start_years=start_years)
        if not has_repeated_days(periods):
            return report
        selected = {
            (part.index, day.year, day.month, day.day)
            for part in select_reporting_year(periods)
            for day in part.list_dates()
        }
        indices = np.repeat([period.index for period in periods], self.period_lengths.astype(int))
        simulated = np.column_stack([indices, self._list_years(start_years), self.calendar[:, :2]])
        is_selected = [tuple(day) in selected for day in simulated.tolist()]
        return replace(report, reporting_days=np.flatnonzero(is_selected))

    def list_dates(self) -> list[date]:
        month_days = self.calendar[:, :2].tolist()

        def create_dates(years: IndexArray) -> list[date]:
            return [date(year, *day) for year, day in zip(years.tolist(), month_days, strict=True)]

        if self.start_years:
            return create_dates(self._list_years(self.start_years))
        year_offsets = self._count_new_years()
        weekdays = self.calendar[:, 2].tolist()
        # If the run period specifies no year, use the latest year whose calendar matches.
        for first_year in range(self.year, 0, -1):
            with suppress(ValueError):  # that year has no leap day
                dates = create_dates(first_year + year_offsets)
                pairs = zip(dates, weekdays, strict=True)
                if next((day.weekday() == weekday for day, weekday in pairs if weekday >= 0), True):
                    break
        return dates

    def _list_years(self, start_years: Sequence[int]) -> IndexArray:
        """Return each day's year, given the first year of each run period."""
        day_counts = self.period_lengths.astype(int)
        new_years = self._count_new_years()
        offsets = np.array(start_years) - new_years[np.cumsum(day_counts) - day_counts]
        return np.asarray(new_years + np.repeat(offsets, day_counts))

    def _count_new_years(self) -> IndexArray:
        days = self.calendar[:, :2].tolist()
        return np.cumsum([0, *(day <= previous for previous, day in pairwise(days))])

    def select_reporting_year(self) -> Self:
        """Return the report of the reporting days, without the series that span the whole run."""
        if self.reporting_days is None:
            return self
        (part,) = self._split_days([self.reporting_days])
        return replace(part, calendar=self.calendar[self.reporting_days])

    def split_by_day(self) -> Iterator[Self]:
        return self._split_days(np.arange(len(self.calendar))[:, None])

    def split_by_month(self) -> Iterator[tuple[int, Self]]:
        months = np.unique(self.calendar[:, 0]).tolist()
        day_groups = (np.flatnonzero(self.calendar[:, 0] == month) for month in months)
        return zip(months, self._split_days(day_groups), strict=True)

    def split_by_period(self, periods: Sequence[tuple[date, date]]) -> Iterator[tuple[int, Self]]:
        """Yield the 1-based number and the report of each period whose days were all simulated.

        A date in a year that was not simulated is taken from the reporting year. A leap day that
        was not simulated is taken from 28 February.
        """
        dates = self.list_dates()
        index_by_date = {day: index for index, day in enumerate(dates)}
        indices = range(len(dates)) if self.reporting_days is None else self.reporting_days.tolist()
        index_by_month_day = {f"{dates[index]:%m%d}": index for index in indices}
        index_by_month_day.setdefault("0229", index_by_month_day.get("0228", -1))

        def find_index(day: date) -> int:
            return index_by_date.get(day, index_by_month_day.get(f"{day:%m%d}", -1))

        day_groups = {}
        for number, (first, last) in enumerate(periods, start=1):
            days = (first + timedelta(offset) for offset in range((last - first).days + 1))
            day_indices = np.array([find_index(day) for day in days])
            if day_indices.min() >= 0:
                day_groups[number] = day_indices
        return zip(day_groups, self._split_days(day_groups.values()), strict=True)

    def _split_days(self, day_groups: Iterable[IndexArray]) -> Iterator[Self]:
        """Yield a report for each array of day indices in `day_groups`."""
        tables = [
            (series, series.values.reshape(len(self.calendar), -1))
            for series in self.series
            if series.frequency in _DAILY_OR_FINER
        ]
        for days in day_groups:
            yield replace(
                self,
                series=[replace(series, values=table[days].ravel()) for series, table in tables],
                period_lengths=np.array([len(days)], float),
                total_frequency="daily",
                reporting_days=None,
            )
