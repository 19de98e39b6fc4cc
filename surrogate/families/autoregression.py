"""Autoregression: a ridge regression of a series' future changes on its recent changes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from surrogate.data.dataset import Array, Dataset
from surrogate.data.forecast_windows import WindowLayout
from surrogate.families.base import (
    ArrayPredictor,
    DatasetShape,
    Hyperparameters,
    HyperparameterSuggester,
    Predictor,
)
from surrogate.onnx.graph import ArrayOrNode


def get_initial_configurations(shape: DatasetShape) -> list[dict[str, Any]]:
    common = {"stride": 1, "other_inputs": True}
    return [
        common | {"history": history_length, "alpha": 1e-3}
        for history_length in (shape.history_length, min(6, shape.history_length))
    ]


def suggest_hyperparameters(suggester: HyperparameterSuggester, shape: DatasetShape) -> None:
    suggest_history(suggester, shape)
    suggester.suggest_log_float("alpha", 1e-6, 1)


def get_approximation_notice(shape: DatasetShape) -> str | None:
    return None


def fit_predictors(
    datasets: Sequence[Dataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    return [
        split_by_step(fit_autoregression(dataset, params), len(dataset.outputs))
        for dataset in datasets
    ]


def suggest_history(suggester: HyperparameterSuggester, shape: DatasetShape) -> None:
    """Request the hyperparameters that select the steps and channels that a forecaster reads."""
    suggester.suggest_int("history", 2, max(2, shape.history_length), log=True)
    suggester.suggest_categorical("stride", (1, 2, 4))
    suggester.suggest_categorical("other_inputs", (True, False))


def get_window_layout(dataset: Dataset, params: Hyperparameters) -> WindowLayout:
    """Return the input columns that the hyperparameters of `suggest_history` select."""
    return WindowLayout.from_columns(
        dataset.inputs,
        history_length=params.get("history"),
        stride=params.get("stride", 1),
        include_covariates=params.get("other_inputs", True),
    )


def split_by_step(predict_matrix: ArrayPredictor, horizon: int) -> Predictor:
    """Convert a predictor of a (rows, `horizon`) matrix into one that returns a vector per step."""

    def predict(x: ArrayOrNode) -> list[ArrayOrNode]:
        forecasts = predict_matrix(x)
        return [forecasts[:, step] for step in range(horizon)]

    return predict


def fit_autoregression(dataset: Dataset, params: Hyperparameters) -> ArrayPredictor:
    """Fit a ridge regression, and return a predictor of a (rows, horizon) matrix."""
    layout = get_window_layout(dataset, params)
    difference_matrix = _build_difference_matrix(dataset, layout)
    features = dataset.x @ difference_matrix
    mean = features.mean(axis=0)
    scale = features.std(axis=0)
    scale[scale < 1e-9 * (1 + np.abs(mean))] = np.inf  # gives a constant feature zero weight
    standardized = (features - mean) / scale
    changes = dataset.y - dataset.x[:, [layout.last_target_index]]
    penalty = params.get("alpha", 1e-3) * len(standardized) * np.eye(standardized.shape[1])
    gram = standardized.T @ standardized + penalty
    coefficients = np.linalg.solve(gram, standardized.T @ changes) / scale[:, None]
    weights = difference_matrix @ coefficients
    weights[layout.last_target_index] += 1
    intercept = changes.mean(axis=0) - mean @ coefficients
    return lambda x: x @ weights + intercept


def _build_difference_matrix(dataset: Dataset, layout: WindowLayout) -> Array:
    """Return the matrix that maps an input row to each channel's last value and differences."""
    identity = np.eye(len(dataset.inputs))
    past = layout.past_indices
    past_differences = identity[past[1:].ravel()] - identity[past[:-1].ravel()]
    future_differences = identity[layout.future_indices] - identity[layout.future_indices - 1]
    return np.vstack([identity[past[-1]], past_differences, future_differences]).T
