"""Compute the Sobol indices and Morris elementary effects of a model, with SALib."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from SALib.analyze import morris, sobol
from SALib.sample import morris as morris_sampling
from SALib.sample import sobol as sobol_sampling

from surrogate.data.dataset import Array, IndexArray
from surrogate.model import Model
from surrogate.training.metrics import has_variation
from sweeps.analysis.factors import Factor, to_input_columns

_GRID_LEVEL_COUNT = 4
_GRID_STEP = _GRID_LEVEL_COUNT / (2 * (_GRID_LEVEL_COUNT - 1))
_MAX_DISCRETE_LEVELS = 200  # a numeric input with more values counts as continuous
_MAX_UNTRIMMED_LEVELS = 12
_TAIL_PROBABILITY = 0.01  # the Morris grid includes the bounds, which may be infinite


def compute_sobol_indices(
    model: Model, factors: Sequence[Factor], sample_count: int, seed: int
) -> pd.DataFrame:
    """Return the `first` and `total` index of each factor, for each output that varies.

    Args:
        sample_count: The base sample size, which is rounded up to a power of two.
    """
    problem = _build_salib_problem(factors)
    options = {"calc_second_order": False, "seed": seed + 1}  # SALib treats 0 as no seed
    points = sobol_sampling.sample(problem, 1 << (sample_count - 1).bit_length(), **options)
    results = {
        name: sobol.analyze(problem, y, **options)
        for name, y in _predict_varying_outputs(model, factors, points).items()
    }
    return _sort_by_measure(_build_table(factors, results, {"first": "S1", "total": "ST"}), "total")


def compute_morris_effects(
    model: Model, factors: Sequence[Factor], sample_count: int, seed: int
) -> pd.DataFrame:
    """Return `mu_star`, `mu` and `sigma` of each factor, for each output that varies.

    Effects are scaled to a factor's whole range. An unordered factor has only `mu_star`.

    Args:
        sample_count: The number of trajectories.
    """
    problem = _build_salib_problem(factors)
    random = np.random.default_rng(seed)
    grid = morris_sampling.sample(problem, sample_count, _GRID_LEVEL_COUNT, seed=seed + 1)
    trajectories = grid.reshape(sample_count, len(factors) + 1, len(factors))
    points = np.empty_like(trajectories)
    scales = np.empty((sample_count, len(factors)))
    for index, factor in enumerate(factors):
        grid_values = trajectories[:, :, index]
        points[:, :, index], fractions = _map_grid_values(factor, grid_values, random)
        step_indices = np.abs(np.diff(grid_values)).argmax(axis=1)
        # SALib divides each change by the grid's step, regardless of the range that it spans.
        scales[np.arange(sample_count), step_indices] = _GRID_STEP / fractions
    results = {}
    for name, y in _predict_varying_outputs(model, factors, points.reshape(grid.shape)).items():
        changes = np.diff(y.reshape(sample_count, -1)) * scales
        rescaled = np.cumulative_sum(changes, axis=1, include_initial=True).ravel()
        results[name] = morris.analyze(
            problem, grid, rescaled, num_levels=_GRID_LEVEL_COUNT, seed=seed + 1
        )
    table = _build_table(factors, results, {"mu_star": "mu_star", "mu": "mu", "sigma": "sigma"})
    unordered = [factor.name for factor in factors if not factor.is_ordered]
    table.loc[table["parameter"].isin(unordered), ["mu", "sigma"]] = np.nan
    return _sort_by_measure(table, "mu_star")


def _map_grid_values(
    factor: Factor, grid_values: Array, random: np.random.Generator
) -> tuple[Array, Array | float]:
    """Map the `grid_values` of `factor`, one row for each trajectory, to quantiles of its pool.

    Also returns the fraction of the factor's range that the step of each trajectory spans.
    """
    pool = factor.pool
    is_discrete = {
        name: not is_numeric_dtype(values.dtype)
        or values.nunique() <= min(_MAX_DISCRETE_LEVELS, len(pool) / 2)
        for name, values in pool.items()
    }
    if not factor.is_ordered:
        is_upper = (grid_values > 0.5).astype(int)
        rows = np.take_along_axis(
            _sample_row_pairs(pool, len(grid_values), random), is_upper, axis=1
        )
        # Two draws from a continuous range lie a third of it apart on average.
        return (rows + 0.5) / len(pool), 1.0 if any(is_discrete.values()) else 1 / 3
    if not is_discrete[pool.columns[0]]:
        return _TAIL_PROBABILITY + grid_values * (1 - 2 * _TAIL_PROBABILITY), _GRID_STEP
    values = pool.iloc[:, 0].to_numpy(float)
    levels = np.unique(values)
    if len(levels) > _MAX_UNTRIMMED_LEVELS:
        low, high = np.quantile(
            values, [_TAIL_PROBABILITY, 1 - _TAIL_PROBABILITY], method="nearest"
        )
        levels = levels[(low <= levels) & (levels <= high)]
    # Match by value, not by rank: a step between two close levels would be magnified.
    targets = levels[0] + grid_values * np.ptp(levels)
    nearest_levels = levels[np.abs(targets[..., None] - levels).argmin(axis=-1)]
    fractions = np.ptp(nearest_levels, axis=1) / np.ptp(levels) if len(levels) > 1 else 1.0
    return (np.searchsorted(values, nearest_levels) + 0.5) / len(pool), fractions


def _sample_row_pairs(pool: pd.DataFrame, count: int, random: np.random.Generator) -> IndexArray:
    """Return `count` index pairs of distinct rows; every such pair is equally probable."""
    distinct = np.flatnonzero(~pool.duplicated())
    first = random.integers(len(distinct), size=count)
    second = (first + random.integers(1, max(len(distinct), 2), size=count)) % len(distinct)
    return np.column_stack([distinct[first], distinct[second]])


def _sort_by_measure(table: pd.DataFrame, measure: str) -> pd.DataFrame:
    order = np.lexsort((-table[measure].astype(float), pd.factorize(table["output"])[0]))
    return table.iloc[order].reset_index(drop=True)


def _build_salib_problem(factors: Sequence[Factor]) -> dict[str, Any]:
    names = [factor.name for factor in factors]
    return {"num_vars": len(names), "names": names, "bounds": [[0.0, 1.0]] * len(names)}


def _predict_varying_outputs(
    model: Model, factors: Sequence[Factor], points: Array
) -> dict[str, Array]:
    predictions = model.run(to_input_columns(factors, points))
    outputs = {column.name: predictions[column.name].to_numpy() for column in model.card.outputs}
    return {name: y for name, y in outputs.items() if has_variation(y)}


def _build_table(
    factors: Sequence[Factor], results: dict[str, Any], measures: dict[str, str]
) -> pd.DataFrame:
    """Tabulate `measures`, which maps columns to SALib's keys, with any 95% intervals."""
    rows = []
    for output, result in results.items():
        for index, factor in enumerate(factors):
            row: dict[str, Any] = {"output": output, "parameter": factor.name}
            for name, key in measures.items():
                value = float(result[key][index])
                row[name] = value
                if (half_width := result.get(f"{key}_conf")) is not None:
                    row[f"{name}_low"] = value - float(half_width[index])
                    row[f"{name}_high"] = value + float(half_width[index])
            rows.append(row)
    return pd.DataFrame(rows, columns=list(rows[0] if rows else ["output", "parameter", *measures]))
