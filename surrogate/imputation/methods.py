"""Imputation methods. Each is fitted only on the matrix that it imputes."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from surrogate.data.dataset import Array, IndexArray

SECONDS_PER_DAY = 86_400
_MAX_DONOR_ROWS = 4000  # training rows of the k-NN and iterative imputers


@dataclass(frozen=True)
class IncompleteMatrix:
    """Measurements with missing values. The rows of a group are contiguous and in time order."""

    values: Array
    """NaN where a measurement is missing."""
    groups: IndexArray
    """Group index of each row."""
    seconds: Array | None
    """Time of each row; None for a table without times."""

    def select_rows(self, indices: IndexArray) -> Self:
        seconds = None if self.seconds is None else self.seconds[indices]
        return replace(
            self, values=self.values[indices], groups=self.groups[indices], seconds=seconds
        )

    def append_time_features(self) -> Array:
        """Return `values` with the time of day, which predicts most series and is never missing."""
        if self.seconds is None or not np.ptp(self.seconds % SECONDS_PER_DAY):
            return self.values
        angle = 2 * np.pi * self.seconds / SECONDS_PER_DAY
        return np.column_stack([self.values, np.sin(angle), np.cos(angle)])


@dataclass(frozen=True)
class ImputationResult:
    values: Array
    loss_curves: dict[str, list[float]] = field(default_factory=dict)
    """Training losses by name; empty for a method without training steps."""


def impute_gaps(matrix: IncompleteMatrix, method: str, seed: int) -> ImputationResult:
    """Impute the missing values of `matrix` by `method`, a key of `IMPUTATION_METHODS`.

    Measured values are unchanged, and imputed values are clipped to their column's range.
    A column without measurements stays NaN.
    """
    values = matrix.values
    is_observed = np.isfinite(values)
    with warnings.catch_warnings(action="ignore"):
        mean = np.nanmean(values, axis=0)
        deviation = np.nanstd(values, axis=0)
        minimum = np.nanmin(values, axis=0)
        maximum = np.nanmax(values, axis=0)
        standardized = (values - mean) / np.where(deviation > 0, deviation, 1)
        standardized[:, ~is_observed.any(axis=0)] = 0
        result = IMPUTATION_METHODS[method](replace(matrix, values=standardized), seed)
    imputed = np.clip(result.values[:, : values.shape[1]] * deviation + mean, minimum, maximum)
    return replace(result, values=np.where(is_observed, values, imputed))


def _impute_by_mean(matrix: IncompleteMatrix, seed: int) -> ImputationResult:
    return ImputationResult(np.zeros_like(matrix.values))


def _impute_by_interpolation(matrix: IncompleteMatrix, seed: int) -> ImputationResult:
    times = np.arange(len(matrix.values)) if matrix.seconds is None else matrix.seconds
    imputed = np.zeros_like(matrix.values)
    group_starts = np.flatnonzero(np.diff(matrix.groups)) + 1
    for rows in np.split(np.arange(len(times)), group_starts):
        group_times = times[rows]
        for column_index, values in enumerate(matrix.values[rows].T):
            is_observed = np.isfinite(values)
            if is_observed.any():
                imputed[rows, column_index] = np.interp(
                    group_times, group_times[is_observed], values[is_observed]
                )
    return ImputationResult(imputed)


def _select_donors(values: Array, seed: int) -> Array:
    """Return the most complete rows, since a row with many gaps is close to every other row."""
    missing_counts = np.isnan(values).sum(axis=1)
    complete_rows = np.flatnonzero(missing_counts <= np.quantile(missing_counts, 0.3))
    # Every column needs some observed values, even if their rows are incomplete.
    sparse_column_rows = [
        np.flatnonzero(is_observed)[:100]
        for is_observed in np.isfinite(values).T
        if is_observed[complete_rows].sum() < 20
    ]
    sampled_rows = np.random.default_rng(seed).permutation(complete_rows)[:_MAX_DONOR_ROWS]
    return np.asarray(values[np.unique(np.concatenate([sampled_rows, *sparse_column_rows]))])


def _impute_by_knn(matrix: IncompleteMatrix, seed: int) -> ImputationResult:
    from sklearn import config_context
    from sklearn.impute import KNNImputer

    values = matrix.append_time_features()
    imputer = KNNImputer(keep_empty_features=True).fit(_select_donors(values, seed))
    with config_context(working_memory=32):  # MB per chunk of distances; the default is 1,024
        return ImputationResult(imputer.transform(values))


def _impute_iteratively(matrix: IncompleteMatrix, seed: int) -> ImputationResult:
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    values = matrix.append_time_features()
    imputer = IterativeImputer(keep_empty_features=True, random_state=seed)
    rows = np.random.default_rng(seed).permutation(len(values))[:_MAX_DONOR_ROWS]
    return ImputationResult(imputer.fit(values[rows]).transform(values))


def _impute_by_gan(matrix: IncompleteMatrix, seed: int) -> ImputationResult:
    from surrogate.imputation.gan import impute_with_gan

    column_count = matrix.values.shape[1]
    return ImputationResult(*impute_with_gan(matrix.append_time_features(), column_count, seed))


IMPUTATION_METHODS: dict[str, Callable[[IncompleteMatrix, int], ImputationResult]] = {
    "mean": _impute_by_mean,
    "interpolation": _impute_by_interpolation,
    "knn": _impute_by_knn,
    "iterative": _impute_iteratively,
    "gan": _impute_by_gan,
}
