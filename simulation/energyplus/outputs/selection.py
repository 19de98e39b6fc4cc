"""Select the series that an output's `meter`, `variable` and `key` refer to."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from simulation import units
from simulation.energyplus.edits.measures.window_panes import Pane, Panes, find_implied_panes
from simulation.energyplus.model.values import matches_any
from simulation.energyplus.outputs.report import Report, Series
from simulation.energyplus.outputs.requests import select_frequency
from simulation.errors import ConfigurationError, NotReportedError, format_suggestion
from simulation.spec import Output


def select_series(output: Output, report: Report) -> tuple[list[Series], bool]:
    """Return the series of `output`, and whether their values are amounts that sum over time.

    The list is empty if the output has only meters that exist in other designs, but not this one.
    """
    if output.meter:
        selected = _sum_meters(output, report)
        is_amount = True
    else:
        selected = _select_variable(output, report)
        is_amount = report.is_amount[(output.variable or "").casefold()]
    if selected and is_amount and not selected[0].unit and units.is_power(output.unit):
        raise units.create_source_unit_error(output.unit or "")
    return selected, is_amount


def _sum_meters(output: Output, report: Report) -> list[Series]:
    frequency = select_frequency(output, report.total_frequency)
    meters = []
    for index, name in enumerate(output.meter or []):
        series = report.find_series(name, frequency)[:1]
        if not series and name.casefold() not in report.study_meters:
            raise NotReportedError(
                f'The model has no meter "{name}": it is misspelt, or nothing in the model uses it.'
                f"{format_suggestion(name, report.meters)}",
                ("meter", index),
            )
        meters += series
    if not meters:
        return []
    meter_units = sorted({meter.unit for meter in meters})
    if len(meter_units) > 1:
        raise ConfigurationError(f"Cannot add meters in {' and '.join(meter_units)}.", ("meter",))
    return [replace(meters[0], values=np.sum([meter.values for meter in meters], axis=0))]


def _select_variable(output: Output, report: Report) -> list[Series]:
    name = output.variable or ""
    if name.casefold() not in report.is_amount:
        raise NotReportedError(
            f'The model has no variable "{name}".{format_suggestion(name, report.variables)}',
            ("variable",),
        )
    frequency = select_frequency(output, report.total_frequency)
    series_by_key = {series.key: series for series in report.find_series(name, frequency)}
    patterns = output.key or ["*"]
    for index, pattern in enumerate(patterns):
        if not any(matches_any(key, [pattern]) for key in series_by_key):
            raise NotReportedError(
                f'"{name}" has no key "{pattern}".{format_suggestion(pattern, series_by_key)}',
                ("key", index),
            )
    selected = [series for key, series in series_by_key.items() if matches_any(key, patterns)]
    if implied_panes := find_implied_panes(report.panes, patterns):
        pane_series = [
            series
            for key, series in series_by_key.items()
            if (key or "").casefold() in implied_panes
        ]
        selected = [_merge_panes(series, pane_series, report.panes) for series in selected]
    return selected


def _merge_panes(window: Series, pane_series: Sequence[Series], panes: Panes) -> Series:
    """Combine `window`, the pane that kept the window's name, with the window's other panes."""

    def get_pane(series: Series) -> Pane:
        return panes[(series.key or "").casefold()]

    window_name = (window.key or "").casefold()
    other_parts = [series for series in pane_series if get_pane(series).window_name == window_name]
    if not other_parts:
        return window
    parts = [window, *other_parts]
    values = np.array([part.values for part in parts])
    if units.is_extensive(window.unit) or window.unit == "m2":
        return replace(window, values=values.sum(axis=0))
    areas = [get_pane(part).area for part in parts]
    return replace(window, values=np.average(values, axis=0, weights=areas))
