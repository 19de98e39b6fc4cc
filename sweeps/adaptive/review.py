"""The worker task before each batch: measure a surrogate's error, and rank infill candidates."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from surrogate.data.dataset import Array, IndexArray
from surrogate.multifidelity.infill import GaussianProcessEmulator
from sweeps.adaptive.allocation import ErrorForecast, to_percent_of_std
from sweeps.adaptive.runs import MultiFidelityData

REVIEW_FOLD_COUNT = 3


@dataclass(frozen=True)
class Review:
    forecast: ErrorForecast
    ranking: IndexArray
    """Row indices of the candidates, the most informative first."""


def review_results(
    results: MultiFidelityData,
    validation_rows: IndexArray,
    fold_count: int,
    planned_inputs: Array,
    candidate_inputs: Array,
    ranked_count: int,
) -> Review:
    """Cross-validate a Gaussian process on `results`, and rank `ranked_count` candidates.

    Args:
        validation_rows: The space-filling rows of `results`. Infill rows are a biased sample.
        fold_count: How many of the `REVIEW_FOLD_COUNT` folds to evaluate.
        planned_inputs: The inputs of all planned training designs, finished or not.
    """
    fused = results.fuse_values()
    data = replace(results.data, y=fused.values)
    row_folds = np.arange(len(validation_rows)) // results.scenario_count % REVIEW_FOLD_COUNT
    residuals = []
    ranking = validation_rows[:0]
    with warnings.catch_warnings(action="ignore"):
        for fold in range(fold_count):
            held_out_rows = validation_rows[row_folds == fold]
            training_data = data.select_rows(np.setdiff1d(np.arange(len(data)), held_out_rows))
            emulator = GaussianProcessEmulator.tune_hyperparameters(training_data)
            predict, _ = emulator.fit_predictor(training_data)
            residuals.append(predict(data.x[held_out_rows]) - data.y[held_out_rows])
        if ranked_count:
            ranking = emulator.rank_candidates(data, planned_inputs, candidate_inputs, ranked_count)
    reference = data.y[validation_rows]
    forecast = ErrorForecast.from_measurements(
        errors=to_percent_of_std(_compute_rms(np.concatenate(residuals)), reference),
        row_count=len(training_data),
        correction_errors=to_percent_of_std(_compute_rms(fused.residuals), reference),
        pair_count=len(results.high_fidelity_values or data),
    )
    return Review(forecast, ranking)


def _compute_rms(values: Array) -> Array:
    return np.asarray(np.sqrt(np.sum(values**2, axis=0) / max(len(values), 1)))
