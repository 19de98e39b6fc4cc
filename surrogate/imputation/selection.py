"""Score imputation methods on measurements that are masked from them."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from surrogate.data.dataset import Array
from surrogate.imputation.methods import SECONDS_PER_DAY, IncompleteMatrix, impute_gaps

GAP_PATTERNS = ("scattered", "long gaps")
MASKED_FRACTION = 0.2
_MAX_ROWS = 10_000
_BLOCK_ROWS = _MAX_ROWS // 5
_MIN_LONG_GAP_ROWS = 4


@dataclass(frozen=True)
class ImputationScore:
    """The error of one method on one gap pattern."""

    errors: Array
    """Each column's RMSE in percent of its standard deviation; NaN for a constant column."""
    loss_curves: dict[str, list[float]]

    @property
    def error(self) -> float:
        """Root mean square of the finite `errors`."""
        errors = self.errors[np.isfinite(self.errors)]
        return float(np.sqrt(np.mean(errors**2))) if len(errors) else 0.0


def score_method(matrix: IncompleteMatrix, method: str, pattern: str, seed: int) -> ImputationScore:
    """Mask some values of `matrix`, impute them, and compare the result with the true values.

    Args:
        method: A key of `IMPUTATION_METHODS`.
        pattern: One of `GAP_PATTERNS`.
        seed: With `pattern`, determines the mask, which is the same for every method.
    """
    # Subsample in blocks, because interpolation needs each row's neighbors.
    block_indices = np.arange(len(matrix.values)) // _BLOCK_ROWS
    stride = math.ceil(len(matrix.values) / _MAX_ROWS)
    matrix = matrix.select_rows(np.flatnonzero(block_indices % stride == 0))
    values = matrix.values
    is_masked = _create_mask(matrix, pattern, np.random.default_rng(seed)) & np.isfinite(values)
    result = impute_gaps(replace(matrix, values=np.where(is_masked, np.nan, values)), method, seed)
    squares = np.ma.masked_invalid(np.where(is_masked, result.values - values, np.nan)) ** 2
    errors = 100 * np.ma.sqrt(squares.mean(axis=0)) / np.ma.masked_invalid(values).std(axis=0)
    return ImputationScore(errors.filled(np.nan), result.loss_curves)


def estimate_imputation_error(
    matrix: IncompleteMatrix, scattered: ImputationScore, long_gaps: ImputationScore
) -> float:
    """Weight a method's two scores by the columns and lengths of the actual gaps in `matrix`."""
    is_missing = np.pad(~np.isfinite(matrix.values), [(1, 1), (0, 0)]).astype(int)
    cell_counts = np.zeros((2, matrix.values.shape[1]))
    for column_index, transitions in enumerate(np.diff(is_missing, axis=0).T):
        gap_lengths = np.flatnonzero(transitions < 0) - np.flatnonzero(transitions > 0)
        is_long = gap_lengths >= _MIN_LONG_GAP_ROWS
        cell_counts[:, column_index] = gap_lengths[~is_long].sum(), gap_lengths[is_long].sum()
    squares = np.array([scattered.errors, long_gaps.errors]) ** 2
    weights = np.where(np.isfinite(squares), cell_counts if cell_counts.any() else 1, 0)
    return float(np.sqrt(np.nansum(weights * squares) / max(weights.sum(), 1)))


def _create_mask(
    matrix: IncompleteMatrix, pattern: str, random: np.random.Generator
) -> NDArray[np.bool]:
    row_count, column_count = matrix.values.shape
    if pattern == "scattered":
        return np.asarray(random.random((row_count, column_count)) < MASKED_FRACTION)
    step = np.inf if matrix.seconds is None else np.median(np.abs(np.diff(matrix.seconds)))
    rows_per_day = max(SECONDS_PER_DAY / max(step, 1), 7)
    gap_length = int(max(_MIN_LONG_GAP_ROWS, min(rows_per_day, row_count / 20)))
    offsets = random.integers(gap_length, size=column_count)
    block_indices = (np.arange(row_count)[:, None] + offsets) // gap_length
    block_ranks = random.random((block_indices.max() + 1, column_count)).argsort(axis=0)
    cell_ranks = np.take_along_axis(block_ranks, block_indices, axis=0)
    return np.asarray(cell_ranks < MASKED_FRACTION * len(block_ranks))
