"""Evaluate a finished model on the test rows, which serve no other purpose."""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from surrogate.data.card import Metrics, MetricsBySplit
from surrogate.data.dataset import Array, Dataset, IndexArray
from surrogate.model import Model
from surrogate.training.candidate import Candidate, fit_candidate
from surrogate.training.confidence_intervals import (
    compute_proportion_interval,
    compute_rmse_interval,
    count_effective_rows,
    estimate_mse,
    estimate_multifidelity_mse,
)
from surrogate.training.metrics import compute_regression_metrics
from surrogate.training.task_strategies import create_task_strategy
from sweeps.search.trial import TrainingProblem

type _Predictor = Callable[[Dataset], Array]


@dataclass(frozen=True)
class HoldoutSet:
    """The test rows, with the data that makes their error estimates more precise."""

    data: Dataset
    low_fidelity_data: Dataset | None = None
    """Corrected low-fidelity results of the designs in `data`, and of further test designs."""
    reference_sample: Dataset | None = None
    """A sample larger than `data`, from which each output's standard deviation is estimated."""

    def get_clustering_key(self) -> list[str]:
        """Return a part of the champion's key, empty unless repeated designs widen intervals."""
        design_keys = self.data.compute_design_keys()
        has_repeats = len(set(design_keys)) < len(design_keys)
        return ["clustered"] if has_repeats and self.data.row_ids is None else []

    def exclude_rows(self, row_keys: Container[str]) -> Self:
        """Return a copy without the test rows whose key is in `row_keys`."""

        def filter_rows(data: Dataset) -> Dataset:
            is_kept = [key not in row_keys for key in data.compute_row_keys()]
            return data.select_rows(np.flatnonzero(is_kept))

        low_fidelity_data = self.low_fidelity_data and filter_rows(self.low_fidelity_data)
        return replace(self, data=filter_rows(self.data), low_fidelity_data=low_fidelity_data)


def compute_test_errors(
    model: Model, problem: TrainingProblem, holdout: HoldoutSet
) -> MetricsBySplit:
    """Score `model`, linear regression and a constant prediction on `holdout`.

    Returns:
        Their metrics by output, under the keys "test", "test_linear" and "test_mean".
    """
    add_formulas = problem.derived.extend_dataset
    training_data = add_formulas(problem.data)
    holdout = HoldoutSet(
        add_formulas(holdout.data),
        holdout.low_fidelity_data and add_formulas(holdout.low_fidelity_data),
        holdout.reference_sample and add_formulas(holdout.reference_sample),
    )
    all_rows = np.arange(len(training_data))
    (linear,) = fit_candidate(Candidate("linear", {}), training_data, [all_rows])
    constant = create_task_strategy(training_data.outputs).compute_naive_prediction(training_data.y)
    predictors: dict[str, _Predictor] = {
        "test": lambda data: model.predict_matrix(data, data.x),
        "test_linear": lambda data: linear.predict(data.x),
        "test_mean": lambda data: np.tile(constant, (len(data), 1)),
    }
    errors = {name: _compute_scores(predict, holdout) for name, predict in predictors.items()}
    for output, coverage in _compute_coverage(model, holdout.data).items():
        errors["test"][output] |= coverage
    return errors


def _compute_coverage(model: Model, data: Dataset) -> dict[str, Metrics]:
    """Return, by output, the percentage of the rows that lie in the prediction interval."""
    predicted = model.run(data.decode_inputs())
    design_count = count_effective_rows(_get_design_indices(data))
    coverage: dict[str, Metrics] = {}
    for column, y_true in zip(data.outputs, data.y.T, strict=True):
        name = column.name
        is_covered = (predicted[f"{name}_low"] <= y_true) & (y_true <= predicted[f"{name}_high"])
        covered_count = int(is_covered.sum())
        coverage[name] = {"coverage": 100 * covered_count / len(data)}
        # Measurements are autocorrelated, so an interval based on their count would mislead.
        if data.row_ids is None:
            effective_count = design_count * (covered_count / len(data))
            low, high = compute_proportion_interval(effective_count, design_count)
            coverage[name] |= {"coverage_low": low, "coverage_high": high}
    return coverage


def _get_design_indices(data: Dataset) -> IndexArray:
    return np.unique(data.compute_design_keys(), return_inverse=True)[1]


def _compute_scores(predict: _Predictor, holdout: HoldoutSet) -> dict[str, Metrics]:
    data = holdout.data
    strategy = create_task_strategy(data.outputs)
    if not strategy.has_numeric_predictions or data.row_ids is not None:
        return strategy.compute_metrics(data.y, predict(data))
    return _compute_scores_with_intervals(predict, holdout)


def _compute_scores_with_intervals(predict: _Predictor, holdout: HoldoutSet) -> dict[str, Metrics]:
    """Score independent designs, with confidence intervals for the RMSE and the error."""
    data = holdout.data
    predicted = predict(data)
    clusters = _get_design_indices(data)
    low_fidelity = holdout.low_fidelity_data
    low_fidelity_residuals = None
    if low_fidelity:
        row_by_key = {key: row for row, key in enumerate(low_fidelity.compute_row_keys())}
        paired_rows = [row_by_key.get(key, -1) for key in data.compute_row_keys()]
        low_fidelity_clusters = _get_design_indices(low_fidelity)
        if -1 not in paired_rows:
            low_fidelity_residuals = low_fidelity.y - predict(low_fidelity)
    scores = {}
    for index, column in enumerate(data.outputs):
        y_true = data.y[:, index]
        residuals = y_true - predicted[:, index]
        if low_fidelity_residuals is None:
            mse, standard_error = estimate_mse(residuals, clusters)
        else:
            mse, standard_error = estimate_multifidelity_mse(
                residuals,
                low_fidelity_residuals[paired_rows, index],
                low_fidelity_residuals[:, index],
                clusters,
                low_fidelity_clusters,
            )
        deviation = float((holdout.reference_sample or data).y[:, index].std())
        metrics = compute_regression_metrics(
            y_true, predicted[:, index], mse=mse, deviation=deviation
        )
        low, high = compute_rmse_interval(mse, standard_error, count_effective_rows(clusters))
        metrics |= {"rmse_low": low, "rmse_high": high}
        for name, bound in (("error_low", low), ("error_high", high)):
            metrics[name] = None if metrics["error"] is None else 100 * bound / deviation
        if low_fidelity_residuals is not None:
            metrics["rmse_unaided"] = float(np.sqrt(np.mean(residuals**2)))
        scores[column.name] = metrics
    return scores
