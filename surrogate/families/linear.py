"""Multiple linear regression with a ridge penalty: the baseline for all other families."""

from collections.abc import Sequence
from typing import Any

import numpy as np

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


def get_initial_configurations(shape: DatasetShape) -> list[dict[str, Any]]:
    return [create_encoding_params() | {"alpha": 1e-6}]


def suggest_hyperparameters(suggester: HyperparameterSuggester, shape: DatasetShape) -> None:
    suggest_encoding(suggester)
    suggester.suggest_log_float("alpha", 1e-6, 100)


def get_approximation_notice(shape: DatasetShape) -> str | None:
    return None


def fit_predictors(
    datasets: Sequence[Dataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    return fit_with_encoding(fit_encoded, datasets, params, seed)


def fit_encoded(
    datasets: Sequence[EncodedDataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    alpha = params.get("alpha", 1e-6)
    return fit_per_output(lambda dataset, y: _fit_ridge(dataset.x, y, alpha), datasets)


def _fit_ridge(x: Array, y: Array, alpha: float) -> ArrayPredictor:
    from sklearn.linear_model import Ridge

    model = Ridge(alpha=alpha, solver="svd").fit(x, y)
    weights = np.asarray(model.coef_)[:, None]
    return lambda features: (features @ weights)[:, 0] + model.intercept_
