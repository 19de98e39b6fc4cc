"""Combine the values of a variable's keys, as an output's `across` specifies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simulation import units
from simulation.energyplus.arrays import FloatArray
from simulation.energyplus.outputs.multipliers import is_hvac_variable
from simulation.energyplus.outputs.report import Report


class OutputValues(NamedTuple):
    by_suffix: dict[str, float]
    """The values by column name suffix, such as ".01". A single value has the suffix ""."""
    unit: str


def reduce_across_keys(
    values_by_key: dict[str, float],
    operation: str,
    report: Report,
    *,
    variable: str,
    source_unit: str,
    target_unit: str | None,
) -> OutputValues:
    """Convert the values to `target_unit`, if any, then combine them by `operation`."""
    unit = target_unit or source_unit
    keys = list(values_by_key)
    values = units.convert_values(np.array(list(values_by_key.values())), source_unit, unit)
    if operation == "each":
        suffixes = (f".{key}" for key in keys)
        return OutputValues(dict(zip(suffixes, values.tolist(), strict=True)), unit)
    combined = combine_keys(operation, values, keys, variable, source_unit, report)
    return OutputValues({"": float(combined)}, unit)


def combine_keys(
    operation: str,
    values: FloatArray,
    keys: Sequence[str],
    variable: str,
    source_unit: str,
    report: Report,
) -> FloatArray:
    """Reduce the first axis of `values`. A sum or a mean weights each zone by its multiplier."""
    if operation == "min":
        return np.asarray(values.min(axis=0))
    if operation == "max":
        return np.asarray(values.max(axis=0))
    multipliers = np.array([report.multipliers.get_multiplier(variable, key) for key in keys])
    includes_multiplier = is_hvac_variable(variable) and units.is_extensive(source_unit)
    if not includes_multiplier:
        values = (values.T * multipliers).T
    total = np.asarray(values.sum(axis=0))
    return total / multipliers.sum() if operation == "mean" else total
