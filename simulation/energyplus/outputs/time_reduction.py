"""Reduce series over time, as an output's `reduce` and `when` specify."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from simulation import units
from simulation.energyplus.arrays import FloatArray
from simulation.energyplus.outputs.report import Report, Series
from simulation.energyplus.outputs.requests import (
    OCCUPANCY_VARIABLES,
    PEOPLE_VARIABLE,
    is_reduced_by_engine,
)
from simulation.errors import ConfigurationError, NotReportedError
from simulation.spec import Output


def reduce_over_time(
    output: Output, selected: Sequence[Series], report: Report, *, is_amount: bool
) -> tuple[dict[str, float], str]:
    """Reduce each of the `selected` series to a number.

    Args:
        is_amount: Whether the values are amounts per interval, like energy, rather than levels.

    Returns:
        The values by key, and their unit. A key without occupants is omitted.

    Raises:
        NotReportedError: The output needs occupied hours, and no key has any.
    """
    is_power = units.is_power(output.unit)
    operation = output.reduce or ("sum" if is_amount and not is_power else "mean")
    values_by_key = {}
    unit = ""
    for series in selected:
        hours = compute_interval_hours(series, report)
        weights = _compute_interval_weights(series, report)
        converts_to_power = series.unit == "J" and is_power and operation != "sum"
        values = series.values / (hours * 3600) if converts_to_power else series.values
        unit = "W" if converts_to_power else series.unit
        if output.when == "occupied":
            if (is_occupied := _find_occupied_intervals(series, report)) is None:
                continue
            values, hours, weights = (array[is_occupied] for array in (values, hours, weights))
        if len(values) or operation in ("sum", "hours"):
            values_by_key[series.key or ""] = _reduce_values(
                output,
                operation,
                values,
                hours * weights,
                weights,
                is_amount=is_amount and not converts_to_power,
            )
    if not values_by_key:
        raise NotReportedError(f'No key of "{selected[0].name}" has any occupied hours.', ("when",))
    if operation == "hours":
        unit = "h"
    elif operation == "sum" and not is_amount:
        unit = units.multiply_by_hours(unit)
    return values_by_key, unit


def compute_interval_hours(series: Series, report: Report) -> FloatArray:
    """Return the length of each interval of `series`, in hours."""
    if series.frequency == "runperiod":
        return report.period_lengths * 24
    return np.full(len(series.values), report.period_lengths.sum() * 24 / len(series.values))


def _compute_interval_weights(series: Series, report: Report) -> FloatArray:
    """Return the number of intervals that each value of `series` represents."""
    if report.day_weights is None:
        return np.ones(len(series.values))
    # Keep the weights positive: a mean over days that all have zero weight would be undefined.
    day_weights = np.maximum(report.day_weights, 1e-9)
    return np.repeat(day_weights, len(series.values) // len(day_weights))


def _reduce_values(
    output: Output,
    operation: str,
    values: FloatArray,
    weighted_hours: FloatArray,
    weights: FloatArray,
    *,
    is_amount: bool,
) -> float:
    if operation == "sum":
        return float((values * weights).sum() if is_amount else values @ weighted_hours)
    if operation == "mean":
        if is_amount and is_reduced_by_engine(output):
            return float((values * weights).sum() / weighted_hours.sum())
        return float(np.average(values, weights=weighted_hours))
    if operation == "hours":
        low, high = output.outside or (output.below, output.above)
        is_below = values < (-np.inf if low is None else low)
        is_above = values > (np.inf if high is None else high)
        return float(weighted_hours[is_below | is_above].sum())
    return float(values.max() if operation == "max" else values.min())


def _find_occupied_intervals(series: Series, report: Report) -> NDArray[np.bool] | None:
    """Return when the key's own zone, space or People object is occupied, or else the building.

    Return None for a zone or space without People objects.
    """
    counts = [
        count
        for name in OCCUPANCY_VARIABLES
        for count in report.find_series(name, series.frequency)
    ]
    if not counts:
        raise ConfigurationError("`when: occupied` needs People objects in the model.", ("when",))
    key_counts = [count for count in counts if count.key == series.key]
    if (series.key or "").casefold() in report.zone_names:
        if not key_counts:
            return None
        # A People object may have the name of its zone, and not be the zone's only one.
        zone_counts = [count for count in key_counts if count.name != PEOPLE_VARIABLE.casefold()]
        key_counts = zone_counts or key_counts
    return np.asarray(np.any([count.values > 0 for count in key_counts or counts], axis=0))
