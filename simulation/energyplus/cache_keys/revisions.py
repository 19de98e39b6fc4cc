"""Cache key parts for the results that earlier releases computed differently.

A result that has not changed gets no parts, so that its key stays valid.
"""

import re
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

from simulation import units
from simulation.energyplus.cache_keys.glazing import has_split_window
from simulation.energyplus.cache_keys.model_outline import ModelOutline
from simulation.energyplus.edits.measures.builtin import GLAZING_SURFACE_KINDS
from simulation.energyplus.edits.measures.surfaces import DETAILED_OPENING
from simulation.energyplus.edits.steps import EditStep
from simulation.energyplus.model.run_periods import (
    RunPeriod,
    has_repeated_days,
    parse_run_periods,
    select_periods,
)
from simulation.energyplus.model.values import matches_any, normalize_name, parse_number
from simulation.energyplus.outputs.multipliers import is_hvac_variable, is_zone_variable
from simulation.energyplus.outputs.report_files import REPORT_BY_VARIABLE
from simulation.energyplus.outputs.summary_tables import parse_unit, parse_variable
from simulation.energyplus.sources import Sources
from simulation.energyplus.weather.epw import count_rows_per_hour, parse_weather_file
from simulation.energyplus.weather.partial_run import PartialRun
from simulation.energyplus.weather.resampling import has_gaps
from simulation.protocols import FidelityConfig
from simulation.spec import Output

_ADAPTIVE_MODELS = ("AdaptiveASH55", "AdaptiveCEN15251")
_STATISTICS_READERS = ("AdaptiveASH55", "CorrelationFromWeatherFile", "Generator:WindTurbine")
_STATISTICS_REPORTS = ("climaticdatasummary", "leedsummary")
_DEPENDENT_REPORTS = ("leedsummary", "initializationsummary", "heatemissionsreportmonthly")
_REPORTS_WITHOUT_UNITS = re.compile("tariff|economic|lifecyclecost")
_DIMENSIONAL_VARIABLE = re.compile("energy|rate|power|volume|mass|temperature|area", re.IGNORECASE)
_AMOUNT_VARIABLE = re.compile("(energy|volume|mass)$", re.IGNORECASE)
_CUSTOM_VARIABLES = ("EnergyManagementSystem:OutputVariable", "PythonPlugin:OutputVariable")
_ZONE_MULTIPLIER_FIELD = 7
_GROUP_MULTIPLIER_FIELD = 3
_END_YEAR_FIELD = 7


class Revisions:
    def __init__(
        self, period: tuple[str, str] | None, sources: Sources, outline: ModelOutline
    ) -> None:
        self._period = period
        self._sources = sources
        self._outline = outline
        self._has_gaps: dict[str, bool] = {}

    def list_simulation_parts(
        self, steps: Sequence[EditStep], weather_name: str, config: FidelityConfig | None
    ) -> list[str]:
        """Return the parts of a simulation's key. `config` is None at high fidelity."""
        objects = self._outline.get_edited_objects("RunPeriod", steps)
        periods = parse_run_periods(objects)
        parts = list(self._model_parts)
        if periods and self._has_revised_calendar(periods, objects[0]):
            parts.append("run periods")
        if self._reads_statistics and weather_name in self._sources.weather_statistics:
            parts.append(self._sources.weather_statistics[weather_name].key)
        if self._resamples_gaps(steps, weather_name, config):
            parts.append("missing weather values")
        content = self._sources.weather[weather_name].content
        if self._period and _needs_alignment(tuple(periods), tuple(self._period), content):
            parts.append("partial run")
        if config and periods:
            weather = parse_weather_file(content)
            if weather.select_year(self._apply_period(periods)).days != weather.days:
                parts.append("weather year")
        return parts

    def list_output_parts(self, output: Output, all_outputs: Collection[Output]) -> list[str]:
        """Return the parts of the key of `output`, which is one of the study's `all_outputs`."""
        variable = parse_variable(output.table[3]) if output.table else output.variable
        parts = []
        if variable and self._applies_multipliers(output, variable):
            parts.append("multipliers")
        if variable and variable.casefold() in REPORT_BY_VARIABLE:
            parts.append("report dependencies")
        if output.variable and output.unit and self._may_lack_unit(output.variable, output.unit):
            parts.append("source unit")
        if output.variable and output.key and self._may_split_windows(output.key):
            parts.append("window panes")
        if output.table:
            parts += self._list_cell_parts(output.table, output.unit, all_outputs)
        return parts

    def _list_cell_parts(
        self, path: Sequence[str], unit: str | None, all_outputs: Collection[Output]
    ) -> list[str]:
        report = normalize_name(path[0])
        column = path[3]
        custom_tables = self._outline.get_objects("Output:Table:Monthly", "Output:Table:Annual")
        custom_reports = {normalize_name(fields[1]) for fields in custom_tables}
        reports = {normalize_name(output.table[0]) for output in all_outputs if output.table}
        parts = []
        # Earlier releases cached a failure for a study that reads only custom tables.
        if report in _DEPENDENT_REPORTS or reports <= custom_reports:
            parts.append("report dependencies")
        if column.casefold().startswith("site ") or report.startswith("outdoorconditions"):
            parts.append("site variable")
        if report in _STATISTICS_REPORTS:
            parts += sorted(file.key for file in self._sources.weather_statistics.values())
        if unit is None and any(_is_converted(parse_unit(name), report) for name in path[1:]):
            parts.append("named unit")
        if unit and units.is_scaled(unit) and _REPORTS_WITHOUT_UNITS.search(report):
            parts.append("source unit")
        if column.rstrip().endswith("}") and "summary" not in report:
            parts.append("aggregation name")
        return parts

    @cached_property
    def _model_parts(self) -> list[str]:
        sensors = self._outline.get_objects("EnergyManagementSystem:Sensor")
        conditions = {
            "DElight files": self._outline.contains_word("DElight"),
            "report dependencies": any(
                fields[-1].casefold() in REPORT_BY_VARIABLE for fields in sensors
            ),
            "run periods": self._outline.has_unknown_edits("RunPeriod"),
        }
        return [name for name, applies in conditions.items() if applies]

    @cached_property
    def _reads_statistics(self) -> bool:
        return self._outline.contains_word(*_STATISTICS_READERS)

    @cached_property
    def _has_multipliers(self) -> bool:
        outline = self._outline
        values = [_get_field(zone, _ZONE_MULTIPLIER_FIELD) for zone in outline.get_objects("Zone")]
        values += [
            _get_field(group, _GROUP_MULTIPLIER_FIELD) for group in outline.get_objects("ZoneGroup")
        ]
        return (
            any(value and parse_number(value) != 1 for value in values)
            or outline.may_edit_field("Zone", "Multiplier")
            or outline.may_edit_field("ZoneGroup", "Multiplier")
        )

    def _applies_multipliers(self, output: Output, variable: str) -> bool:
        default = "each" if output.is_series else output.reduce
        if (output.across or default) in ("each", "min", "max") or not is_zone_variable(variable):
            return False
        is_total = output.across in (None, "sum") and output.reduce in (None, "sum")
        if is_total and is_hvac_variable(variable) and _AMOUNT_VARIABLE.search(variable):
            return False
        return self._has_multipliers

    def _may_split_windows(self, keys: Sequence[str]) -> bool:
        # Check the outline first, to avoid parsing the model for keys that are not windows.
        windows = self._outline.get_objects(DETAILED_OPENING, "Window")
        return (
            self._outline.applies_measure(GLAZING_SURFACE_KINDS)
            and any(matches_any(_get_field(fields, 1), keys) for fields in windows)
            and has_split_window(self._sources.load_model(), keys)
        )

    def _may_lack_unit(self, variable: str, unit: str) -> bool:
        if not (units.is_scaled(unit) or units.is_power(unit)):
            return False
        for fields in self._outline.get_objects(*_CUSTOM_VARIABLES):
            if variable.casefold() == fields[1].casefold():
                unit_index = 5 if fields[0].lower().startswith("python") else 6
                return not _get_field(fields, unit_index)
        return not _DIMENSIONAL_VARIABLE.search(variable)

    def _apply_period(self, periods: list[RunPeriod]) -> list[RunPeriod]:
        return select_periods(periods, self._period) if self._period else periods

    def _has_revised_calendar(self, periods: list[RunPeriod], first_fields: Sequence[str]) -> bool:
        if not self._period:
            gaps = ((after.start - before.end).days for before, after in pairwise(periods))
            has_years = all(period.has_year for period in periods)
            has_irregular_gap = has_years and any(not 0 < gap <= 365 for gap in gaps)
            return has_repeated_days(periods) or has_irregular_gap
        (selected,) = self._apply_period(periods)
        is_second_year = selected.start.year > periods[0].start.year
        return (
            selected.index > 0
            or f"{selected.start:%m-%d}" != self._period[0]
            or (is_second_year and not _get_field(first_fields, _END_YEAR_FIELD))
        )

    def _resamples_gaps(
        self, steps: Sequence[EditStep], weather_name: str, config: FidelityConfig | None
    ) -> bool:
        content = self._sources.weather[weather_name].content
        if weather_name not in self._has_gaps:
            self._has_gaps[weather_name] = count_rows_per_hour(content) > 1 and has_gaps(
                parse_weather_file(content).body.splitlines()
            )
        if not self._has_gaps[weather_name]:
            return False
        outline = self._outline
        if outline.contains_word(*_ADAPTIVE_MODELS) or outline.has_unknown_edits("Timestep"):
            return True
        timesteps = outline.get_edited_objects("Timestep", steps)
        model_timesteps = parse_number(_get_field(timesteps[0], 1)) if timesteps else None
        timesteps_per_hour = config["steps"] if config else (model_timesteps or 4)
        return bool(timesteps_per_hour != count_rows_per_hour(content))


@lru_cache(maxsize=16)
def _needs_alignment(
    periods: tuple[RunPeriod, ...], date_range: tuple[str, ...], weather: bytes
) -> bool:
    partial_run = PartialRun.from_periods(periods, select_periods(periods, date_range))
    return partial_run is not None and partial_run.needs_alignment(weather)


def _get_field(fields: Sequence[str], index: int) -> str:
    return fields[index] if index < len(fields) else ""


def _is_converted(unit: str, report: str) -> bool:
    """Return whether `unit`, from a cell's name, differs from the engine's unit in `report`."""
    is_summary = report.endswith(("summary", "meters")) or "emissions" in report
    if unit in ("GJ", "MJ/m2"):
        return not is_summary
    return is_summary if unit in ("J", "J/m2") else unit != "%" and units.is_scaled(unit)
