"""The simulation modes: high fidelity, pilot (with daily values), and low fidelity.

Workspaces store the auxiliary outputs, so their names must stay as they are.
"""

from calendar import leapdays
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean
from typing import ClassVar, TypedDict

import numpy as np

from simulation.energyplus.arrays import FloatArray
from simulation.energyplus.edits import run_control
from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.run_periods import read_run_periods
from simulation.energyplus.model.values import matches_any, parse_number
from simulation.energyplus.outputs.forms import compute_values
from simulation.energyplus.outputs.report import Report
from simulation.energyplus.outputs.requests import PEOPLE_VARIABLE, request_outputs
from simulation.energyplus.sources import SourceFile
from simulation.energyplus.weather.epw import parse_weather_file, remove_leap_day, rotate_to_january
from simulation.errors import ConfigurationError, NotReportedError
from simulation.hashing import compute_hash
from simulation.protocols import FidelityConfig, SimulationResult
from simulation.spec import Output

Outputs = Mapping[str, Output]

_END_USE_METERS = (
    *map(":".join, product(("Heating", "Cooling"), ("EnergyTransfer", "Electricity"))),
    *("Heating:NaturalGas", "Heating:DistrictHeatingWater", "Cooling:DistrictCooling"),
    *("Fans:Electricity", "Pumps:Electricity", "InteriorLights:Electricity"),
)


class DaySelection(TypedDict):
    """The representative days of one weather file. The keys are stored and hashed."""

    dates: list[list[int]]
    """The month and day of each simulated day, in order."""
    first_weekday: int
    weights: list[float]
    """The number of days of the full run that each day represents."""
    periods: list[int]
    """The temperature bin of each day, from the coldest (0) to the warmest."""


class HighFidelityMode:
    """Simulates every day of the run period. The base class of the other modes."""

    keeps_series: ClassVar[bool] = True
    expected_errors: ClassVar[tuple[str, ...]] = ()
    """The prefixes of the Severe errors that the mode itself causes."""

    def compute_key_part(self, weather: SourceFile) -> str:
        """Return the part of the cache key that identifies the mode and `weather`."""
        return weather.key

    def prepare_inputs(self, model: Model, outputs: Outputs, weather: SourceFile) -> bytes:
        """Apply the mode's edits to `model`, and return the EPW file to simulate."""
        periods = model.get_objects("RunPeriod")
        if any(matches_any(period.Treat_Weather_as_Actual, ["Yes"]) for period in periods):
            return weather.content
        fields = (field for period in periods for field in (period.Begin_Year, period.End_Year))
        years = [int(year) for year in map(parse_number, fields) if year]
        # A period may extend into the following year.
        if years and leapdays(min(years), max(years) + 2):
            return rotate_to_january(weather.content)
        return rotate_to_january(remove_leap_day(weather.content))

    def create_result(
        self, report: Report, outputs: Outputs, weather: SourceFile
    ) -> SimulationResult:
        """Compute `outputs`, none of which is a series, from `report`."""
        values = {}
        units = {}
        for name, output in outputs.items():
            by_suffix, unit = compute_values(output, report)
            for suffix in sorted(by_suffix):
                values[name + suffix] = by_suffix[suffix]
                units[name + suffix] = unit
        day_count = int(report.select_reporting_year().period_lengths.sum())
        return SimulationResult(values=values, units=units, days=day_count)


@dataclass(frozen=True)
class PilotMode(HighFidelityMode):
    """High fidelity, with the daily calendar, occupancy and output values as auxiliary outputs."""

    output_keys: Mapping[str, str]

    def prepare_inputs(self, model: Model, outputs: Outputs, weather: SourceFile) -> bytes:
        request_outputs(model, outputs.values(), total_frequency="daily")
        model.add_object("Output:Variable", "*", PEOPLE_VARIABLE, "daily")
        return super().prepare_inputs(model, outputs, weather)

    def create_result(
        self, report: Report, outputs: Outputs, weather: SourceFile
    ) -> SimulationResult:
        year = report.select_reporting_year()
        daily_values = _compute_daily_values(year, outputs, self.output_keys)
        months, days, weekdays = year.calendar.T.tolist()
        auxiliary_outputs = {
            **{key: values.tolist() for key, values in daily_values.items()},
            "month": months,
            "day": days,
            "weekday": weekdays,
            "people": year.compute_daily_totals(PEOPLE_VARIABLE).tolist(),
        }
        result = super().create_result(report, outputs, weather)
        return replace(result, auxiliary_outputs=auxiliary_outputs)


@dataclass(frozen=True)
class LowFidelityMode(HighFidelityMode):
    """Simulates the representative days of `config`, and weights their results.

    The auxiliary outputs are each output's total per temperature bin, and each end use's total.
    """

    keeps_series = False
    expected_errors = ("CheckWarmupConvergence:",)  # `coarsen_model` shortens the warm-up
    config: FidelityConfig
    output_keys: Mapping[str, str]

    def compute_key_part(self, weather: SourceFile) -> str:
        # A result is usable only with the auxiliary outputs of exactly these output keys.
        output_keys = sorted(self.output_keys.values())
        return compute_hash(weather.key, self.config["steps"], self._get_days(weather), output_keys)

    def prepare_inputs(self, model: Model, outputs: Outputs, weather: SourceFile) -> bytes:
        days = self._get_days(weather)
        dates = [(month, day) for month, day in days["dates"]]
        periods = read_run_periods(model)
        run_control.set_consecutive_days(model, dates[0], days["first_weekday"], len(dates))
        run_control.coarsen_model(model, self.config["steps"])
        request_outputs(model, outputs.values(), total_frequency="daily")
        for meter in _END_USE_METERS:
            model.add_object("Output:Meter", meter, "daily")
        weather_file = parse_weather_file(super().prepare_inputs(model, outputs, weather))
        return weather_file.select_year(periods).prepend_days(dates)

    def create_result(
        self, report: Report, outputs: Outputs, weather: SourceFile
    ) -> SimulationResult:
        days = self._get_days(weather)
        if report.calendar[:, :2].tolist() != days["dates"]:
            raise ConfigurationError(
                "The engine did not simulate the selected representative days."
            )
        weights = np.array(days["weights"])
        auxiliary_outputs = {
            key: np.bincount(days["periods"], weights * values).tolist()
            for key, values in _compute_daily_values(report, outputs, self.output_keys).items()
        }
        auxiliary_outputs["end uses"] = [
            float(weights @ report.compute_daily_totals(meter)) for meter in _END_USE_METERS
        ]
        weighted_report = replace(report, total_frequency="daily", day_weights=weights)
        result = super().create_result(weighted_report, outputs, weather)
        return replace(result, auxiliary_outputs=auxiliary_outputs)

    def _get_days(self, weather: SourceFile) -> DaySelection:
        days: DaySelection = self.config["days"][weather.key]
        return days


def _compute_daily_values(
    report: Report, outputs: Outputs, output_keys: Mapping[str, str]
) -> dict[str, FloatArray]:
    """Return the daily values by output key, so that stored values survive renaming an output."""
    outputs = {name: output for name, output in outputs.items() if not (output.table or output.by)}
    values = np.zeros((len(outputs), len(report.calendar)))
    for day, day_report in enumerate(report.split_by_day()):
        for row, output in enumerate(outputs.values()):
            with suppress(NotReportedError):  # the day has no occupied hours
                values[row, day] = fmean(compute_values(output, day_report).by_suffix.values())
    return {output_keys[name]: daily for name, daily in zip(outputs, values, strict=True)}
