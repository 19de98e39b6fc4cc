"""Support vector regression with an RBF kernel."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from surrogate.algorithms.kernels import compute_kernel_sum
from surrogate.data.dataset import Array, Dataset
from surrogate.families.base import (
    ArrayPredictor,
    DatasetShape,
    Hyperparameters,
    HyperparameterSuggester,
    Predictor,
)
from surrogate.families.preprocessing import (
    EncodedDataset,
    create_encoding_params,
    fit_per_output,
    fit_with_encoding,
    suggest_encoding,
)
from surrogate.onnx.graph import ArrayOrNode

MAX_ROWS = 4000
_MAX_ITERATIONS = 200_000


def get_initial_configurations(shape: DatasetShape) -> list[dict[str, Any]]:
    gamma = max(1e-4, 0.2 / shape.feature_count)
    encoding = create_encoding_params("log", log_inputs=True)
    return [encoding | {"C": 30.0, "gamma": gamma, "epsilon": 0.01}]


def suggest_hyperparameters(suggester: HyperparameterSuggester, shape: DatasetShape) -> None:
    suggest_encoding(suggester)
    # The ranges apply to standardized features and targets.
    suggester.suggest_log_float("C", 0.1, 1000)
    suggester.suggest_log_float("gamma", 1e-4, 1)
    suggester.suggest_log_float("epsilon", 1e-3, 0.3)


def get_approximation_notice(shape: DatasetShape) -> str | None:
    return f"SVR is fitted on {MAX_ROWS:,} rows" if shape.row_count > MAX_ROWS else None


def fit_predictors(
    datasets: Sequence[Dataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    return fit_with_encoding(fit_encoded, datasets, params, seed)


def fit_encoded(
    datasets: Sequence[EncodedDataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    return fit_per_output(lambda dataset, y: fit_svr(dataset.x, y, params), datasets)


def fit_svr(x: Array, y: Array, params: Hyperparameters) -> ArrayPredictor:
    """Fit an SVR to the first `MAX_ROWS` rows of the features `x` and the target vector `y`.

    Args:
        params: The values of `C`, `gamma` and `epsilon`, as in scikit-learn.
    """
    from sklearn.svm import SVR

    options = {name: params[name] for name in ("C", "gamma", "epsilon")}
    model = SVR(**options, max_iter=_MAX_ITERATIONS).fit(x[:MAX_ROWS], y[:MAX_ROWS])
    scale = np.sqrt(2 * params["gamma"])
    # If all rows lie within the epsilon tube, there is no support vector. A graph cannot hold an
    # empty matrix, so one point with weight zero is used.
    points = model.support_vectors_ if len(model.support_) else x[:1]
    weights = model.dual_coef_[0] if len(model.support_) else np.zeros(1)

    def predict(features: ArrayOrNode) -> ArrayOrNode:
        kernel_sum = compute_kernel_sum("rbf", features * scale, points * scale, weights)
        return kernel_sum + model.intercept_[0]

    return predict
