"""The dates that a model's RunPeriod objects simulate, and the reporting year among them.

The reporting year contains each simulated day of the year once. Outputs are reduced over it.
"""

from calendar import isleap
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import count, groupby
from typing import Any, Self

from simulation.energyplus.dates import DEFAULT_YEAR, LEAP_DAY, WEEKDAYS, MonthDay, parse_month_day
from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.values import parse_number

_DEFAULT_START_YEARS = (2007, 2010, 2011, 2013, 2014, 2015, 2017)  # one for each weekday
_START_FIELDS = slice(2, 5)
_END_FIELDS = slice(5, 8)
_WEEKDAY_FIELD = 8
_ACTUAL_WEATHER_FIELD = 14


@dataclass(frozen=True, kw_only=True)
class RunPeriod:
    index: int
    """The index among the model's RunPeriod objects."""
    start: date
    end: date
    has_year: bool
    """If False, the years of `start` and `end` only order the dates."""
    start_weekday: int
    is_actual_weather: bool
    """Whether the engine matches the start year against the weather file's rows."""

    @classmethod
    def from_fields(cls, index: int, fields: Sequence[Any]) -> Self:
        """Parse `fields`, which start with the class name. Raises ValueError for a bad date."""
        fields = [*fields, *[""] * _ACTUAL_WEATHER_FIELD]
        month, day, year = (int(parse_number(field) or 0) for field in fields[_START_FIELDS])
        start = (
            date(year, month, day) if year else _find_date((month, day), date(DEFAULT_YEAR, 1, 1))
        )
        month, day, end_year = (int(parse_number(field) or 0) for field in fields[_END_FIELDS])
        weekday = str(fields[_WEEKDAY_FIELD]).strip().lower()
        uses_weekday = not year and weekday in WEEKDAYS
        if uses_weekday and (month, day) == LEAP_DAY and (start.month, start.day) != LEAP_DAY:
            # The run ends in the next leap year, so its length depends on the engine's start year.
            starts = (start.replace(year=candidate) for candidate in _DEFAULT_START_YEARS)
            start = next(first for first in starts if WEEKDAYS[first.weekday()] == weekday)
        end = date(end_year, month, day) if end_year else _find_date((month, day), start)
        if end < start or (end_year and not year):
            raise ValueError(f"Invalid RunPeriod end date {end}.")
        return cls(
            index=index,
            start=start,
            end=end,
            has_year=bool(year),
            start_weekday=WEEKDAYS.index(weekday) if uses_weekday else start.weekday(),
            is_actual_weather=str(fields[_ACTUAL_WEATHER_FIELD]).strip().lower() == "yes",
        )

    @property
    def day_count(self) -> int:
        return (self.end - self.start).days + 1

    def list_dates(self) -> list[date]:
        return [self.start + timedelta(offset) for offset in range(self.day_count)]

    def replace_dates(self, start: date, end: date) -> Self:
        """Return a period from `start` to `end`, in which each date keeps its weekday."""
        weekday = (self.start_weekday + (start - self.start).days) % 7
        return replace(self, start=start, end=end, start_weekday=weekday)


def _find_date(month_day: MonthDay, earliest: date) -> date:
    """Return the first date with `month_day` on or after `earliest`."""
    years = (year for year in count(earliest.year) if isleap(year) or month_day != LEAP_DAY)
    candidates = (date(year, *month_day) for year in years)
    return next(candidate for candidate in candidates if candidate >= earliest)


def parse_run_periods(objects: Iterable[Sequence[Any]]) -> list[RunPeriod]:
    """Parse each object's fields. Return no periods if one is invalid: the engine reports that."""
    try:
        return [RunPeriod.from_fields(index, fields) for index, fields in enumerate(objects)]
    except ValueError, OverflowError:
        return []


def read_run_periods(model: Model) -> list[RunPeriod]:
    return parse_run_periods(item.obj for item in model.get_objects("RunPeriod"))


def write_run_periods(model: Model, periods: Sequence[RunPeriod]) -> None:
    """Replace the RunPeriod objects. Each period keeps the other fields of the one at its index."""
    originals = [list(item.obj) for item in model.get_objects("RunPeriod")]
    model.clear_class("RunPeriod")
    unused_names = {str(fields[1]).casefold() for fields in originals}
    for index, period in enumerate(periods):
        item = model.add_object(*originals[period.index])
        if str(item.Name).casefold() not in unused_names:
            item.Name = f"{item.Name} {index}"
        unused_names.discard(str(item.Name).casefold())
        item.Day_of_Week_for_Start_Day = WEEKDAYS[period.start_weekday].title()
        for fields, day in ((_START_FIELDS, period.start), (_END_FIELDS, period.end)):
            item.obj[fields] = day.month, day.day, day.year if period.has_year else ""
    # A sky temperature for a run period that does not exist is a fatal error.
    for item in model.get_objects("WeatherProperty:SkyTemperature"):
        if str(item.Name).casefold() in unused_names:
            model.remove_object(item)


def select_periods(
    periods: Sequence[RunPeriod], date_range: Sequence[str] | None
) -> list[RunPeriod]:
    """Return the periods to simulate.

    Args:
        date_range: The first and last day as "MM-DD", or None to simulate each date of `periods`
            once.
    """
    if not (periods and date_range):
        return _remove_overlaps(periods)
    first, last = ((day.month, day.day) for day in map(parse_month_day, date_range))
    return [_select_date_range(periods, first, last)]


def _select_date_range(periods: Sequence[RunPeriod], first: MonthDay, last: MonthDay) -> RunPeriod:
    """Return one period from `first` to `last`, in the calendar of the period that has `first`."""
    for period in periods:
        if (first, last) == ((1, 1), (12, 31)) and _is_one_year(period):
            return period  # from July to June, no other order keeps every date's weekday
        start = _find_date(first, period.start)
        if start <= period.end:
            return period.replace_dates(start, _find_date(last, start))
    period = periods[0]
    start = date(period.start.year, *first)
    if period.has_year and period.end.year > period.start.year:
        start = _find_date(first, period.start)
    return period.replace_dates(start, _find_date(last, start))


def _is_one_year(period: RunPeriod) -> bool:
    next_day = period.end + timedelta(1)
    return period.day_count <= 366 and f"{next_day:%m%d}" == f"{period.start:%m%d}"


def _remove_overlaps(periods: Sequence[RunPeriod]) -> list[RunPeriod]:
    """Trim `periods` so that each date is simulated once."""
    return _remove_duplicate_days(periods, lambda day: day)


def select_reporting_year(periods: Sequence[RunPeriod]) -> list[RunPeriod]:
    """Trim `periods` so that each day of the year occurs once, in its latest year."""
    return _remove_duplicate_days(periods, _get_day_of_year)


def _get_day_of_year(day: date) -> MonthDay:
    """Map a leap day to 28 February, so that both days are taken from the same year."""
    return (2, 28) if (day.month, day.day) == LEAP_DAY else (day.month, day.day)


def has_repeated_days(periods: Sequence[RunPeriod]) -> bool:
    """Return whether a day of the year is simulated more than once."""
    return select_reporting_year(periods) != list(periods)


def _remove_duplicate_days(
    periods: Sequence[RunPeriod], get_key: Callable[[date], Hashable]
) -> list[RunPeriod]:
    """Keep each day's key in the longest period. Ties go to the latest, then the first, period."""

    def get_priority(period: RunPeriod) -> tuple[int, date]:
        return len(set(map(get_key, period.list_dates()))), period.end

    if len(periods) == 1 and periods[0].day_count <= 365:
        return list(periods)
    owners: dict[Hashable, tuple[RunPeriod, int]] = {}
    for period in sorted(periods, key=get_priority, reverse=True):
        for day in reversed(period.list_dates()):
            owners.setdefault(get_key(day), (period, day.year))
    selected = []
    for period in periods:
        owned = [(owners[get_key(day)] == (period, day.year), day) for day in period.list_dates()]
        for is_owned, group in groupby(owned, lambda pair: pair[0]):
            if is_owned:
                days = [day for _, day in group]
                selected.append(period.replace_dates(days[0], days[-1]))
    return selected


def describe_reporting_year(periods: Sequence[RunPeriod]) -> str:
    """Return a warning that lists the days that outputs cover, or "" if they cover all days."""
    selected = select_reporting_year(_remove_overlaps(periods))
    if selected == list(periods):
        return ""
    ranges = " and ".join(
        f"{period.start} to {period.end}"
        if period.has_year
        else f"{period.start:%m-%d} to {period.end:%m-%d}"
        for period in selected
    )
    return (
        "The model's run periods overlap or are longer than a year. "
        f"Outputs count each day of the year once: they cover {ranges}."
    )
