"""MLR-SVR: multiple linear regression, refined by an SVR on its residuals."""

from collections.abc import Sequence
from typing import Any

from surrogate.data.dataset import Dataset
from surrogate.families import linear, svr
from surrogate.families.base import (
    DatasetShape,
    Hyperparameters,
    Predictor,
)
from surrogate.families.preprocessing import (
    EncodedDataset,
    create_encoding_params,
    fit_with_encoding,
)
from surrogate.families.stacking import fit_stacked

suggest_hyperparameters = svr.suggest_hyperparameters
get_approximation_notice = svr.get_approximation_notice


def get_initial_configurations(shape: DatasetShape) -> list[dict[str, Any]]:
    gamma = max(1e-4, 0.3 / shape.feature_count)
    return [create_encoding_params("log") | {"C": 10.0, "gamma": gamma, "epsilon": 0.03}]


def fit_predictors(
    datasets: Sequence[Dataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    return fit_with_encoding(fit_encoded, datasets, params, seed)


def fit_encoded(
    datasets: Sequence[EncodedDataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    return fit_stacked(linear.fit_encoded, datasets, params, seed)
