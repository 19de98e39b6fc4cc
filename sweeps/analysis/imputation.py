"""Rank imputation methods, and impute each fold's training rows from those rows alone."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simulation.hashing import compute_hash
from surrogate.data.dataset import Array, Dataset, IndexArray
from surrogate.data.task_type import TaskType
from surrogate.imputation.methods import IMPUTATION_METHODS, IncompleteMatrix, impute_gaps
from surrogate.imputation.selection import (
    GAP_PATTERNS,
    ImputationScore,
    estimate_imputation_error,
    score_method,
)
from sweeps.datasets.measurements.table import MeasurementTable
from sweeps.execution.task_cache import Arrays, CachedTaskRunner
from sweeps.recording.run_logger import RunLogger
from sweeps.search.trial import AugmentationData
from sweeps.storage.cached_task_types import CachedTaskType
from tracking.experiment_logger import ChildRun

EXPECTED_ERROR_COLUMN = "these gaps"
"""The error of a method, weighted by the gap patterns that the data has."""


def rank_imputation_methods(
    task_runner: CachedTaskRunner, run_logger: RunLogger, matrix: IncompleteMatrix, seed: int
) -> pd.DataFrame:
    """Score each imputation method on masked values of `matrix`, and log a run for each.

    Returns:
        A row for each method, the best first, with the error for each gap pattern and
        `EXPECTED_ERROR_COLUMN`. Errors are in percent of the standard deviation.
    """
    methods = [
        method
        for method in reversed(IMPUTATION_METHODS)
        if method != "interpolation" or matrix.seconds is not None
    ]
    functions = {
        (method, pattern): partial(_score_method, matrix, method, pattern, seed)
        for method in methods
        for pattern in GAP_PATTERNS
    }
    key = _hash_matrix(matrix, seed)
    results = task_runner.run_tasks(
        CachedTaskType.IMPUTATION_SCORING,
        key,
        functions,
        label="Scoring imputation methods",
        uses_gpu=lambda tag: tag[0] == "gan",
    )
    rows = []
    for method in methods:
        scores = {
            pattern: ImputationScore(results[method, pattern]["errors"], {})
            for pattern in GAP_PATTERNS
        }
        metrics = {pattern: score.error for pattern, score in scores.items()}
        metrics[EXPECTED_ERROR_COLUMN] = estimate_imputation_error(matrix, *scores.values())
        rows.append({"method": method, **metrics})
        run_logger.log_child_run(
            ChildRun(
                kind="imputation",
                key=compute_hash(key, method),
                name=f"imputation-{method}",
                params={"method": method},
                metrics=metrics,
                curves=_get_loss_curves(results[method, GAP_PATTERNS[0]]),
            )
        )
    return pd.DataFrame(rows).sort_values(EXPECTED_ERROR_COLUMN, ignore_index=True)


def resolve_imputation_method(method: str, ranking: pd.DataFrame) -> str:
    """Return `method`, or the first method of `ranking` if `method` is "best"."""
    return str(ranking["method"][0]) if method == "best" else method


def impute_matrices(
    task_runner: CachedTaskRunner, matrices: list[IncompleteMatrix], method: str, seed: int
) -> list[Array]:
    """Return the values of each of `matrices`, with its gaps imputed independently by `method`."""
    keys = [_hash_matrix(matrix, seed) for matrix in matrices]
    functions = {
        key: partial(_impute_matrix, matrix, method, seed)
        for key, matrix in zip(keys, matrices, strict=True)
    }
    results = task_runner.run_tasks(
        CachedTaskType.IMPUTATION,
        method,
        functions,
        label="Filling gaps",
        uses_gpu=lambda _: method == "gan",
    )
    imputed_values = [matrix.values.copy() for matrix in matrices]
    for key, values in zip(keys, imputed_values, strict=True):
        values[~np.isfinite(values)] = results[key]["gaps"]
    return imputed_values


def build_imputed_augmentation(
    task_runner: CachedTaskRunner,
    train: MeasurementTable,
    folds: IndexArray,
    method: str | None,
    seed: int,
) -> tuple[AugmentationData, Dataset]:
    """Turn the imputed and repaired rows of `train` into optional training data.

    Args:
        folds: The validation fold of each row of `train`.
        method: The imputation method, or None to leave the gaps.

    Returns:
        The usable rows that are not scorable, for each fold and for the final fit; and all rows
        of `train` after imputation.
    """
    subsets = [train.select_rows(folds != fold) for fold in np.unique(folds[train.is_scorable])]
    subsets.append(train)
    matrices = [np.hstack([subset.dataset.x, subset.dataset.y]) for subset in subsets]
    if method:
        incomplete_matrices = [subset.to_incomplete_matrix() for subset in subsets]
        imputed_values = impute_matrices(task_runner, incomplete_matrices, method, seed)
        for matrix, values in zip(matrices, imputed_values, strict=True):
            matrix[:, train.imputable_indices] = values
    task_type = TaskType.from_outputs(train.dataset.outputs)
    additional_rows = []
    for subset, matrix in zip(subsets, matrices, strict=True):
        x, y = np.hsplit(matrix, [len(train.dataset.inputs)])
        required_values = y if task_type.accepts_missing_inputs else matrix
        is_usable = np.isfinite(required_values).all(axis=1) & ~subset.is_scorable
        imputed_dataset = replace(subset.dataset, x=x, y=y)
        additional_rows.append(imputed_dataset.select_rows(np.flatnonzero(is_usable)))
    # The last subset is all of `train`.
    return AugmentationData("filled_rows", (1.0, 0.0), additional_rows), imputed_dataset


def _hash_matrix(matrix: IncompleteMatrix, seed: int) -> str:
    arrays = (matrix.values, matrix.groups, matrix.seconds)
    return compute_hash([None if array is None else array.tobytes() for array in arrays], seed)


def _get_loss_curves(result: Arrays) -> dict[str, list[float]]:
    return {name: values.tolist() for name, values in result.items() if name.endswith("_loss")}


def _score_method(matrix: IncompleteMatrix, method: str, pattern: str, seed: int) -> dict[str, Any]:
    score = score_method(matrix, method, pattern, seed)
    return {"errors": score.errors, **score.loss_curves}


def _impute_matrix(matrix: IncompleteMatrix, method: str, seed: int) -> dict[str, Any]:
    result = impute_gaps(matrix, method, seed)
    return {"gaps": result.values[~np.isfinite(matrix.values)], **result.loss_curves}
