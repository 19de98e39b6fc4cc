"""ANN-SVR: a neural network with one hidden layer, refined by an SVR on its residuals."""

from collections.abc import Sequence
from typing import Any

from surrogate.data.dataset import Dataset
from surrogate.families import ann, svr
from surrogate.families.base import (
    DatasetShape,
    Hyperparameters,
    HyperparameterSuggester,
    Predictor,
)
from surrogate.families.preprocessing import (
    EncodedDataset,
    create_encoding_params,
    fit_with_encoding,
)
from surrogate.families.stacking import fit_stacked

get_approximation_notice = svr.get_approximation_notice

_NETWORK_PARAMS = {
    "trainer": "bayesian",
    "layers": 1,
    "activation": "tanh",
    "grouping": "separate",
    "members": 1,
}


def get_initial_configurations(shape: DatasetShape) -> list[dict[str, Any]]:
    svr_params = {"C": 0.3, "gamma": max(1e-4, 1 / shape.feature_count), "epsilon": 0.1}
    neuron_count = min(10, _get_max_neurons(shape))
    return [create_encoding_params("sqrt") | svr_params | {"neurons": neuron_count}]


def suggest_hyperparameters(suggester: HyperparameterSuggester, shape: DatasetShape) -> None:
    svr.suggest_hyperparameters(suggester, shape)
    suggester.suggest_int("neurons", 2, _get_max_neurons(shape), log=True)


def fit_predictors(
    datasets: Sequence[Dataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    return fit_with_encoding(fit_encoded, datasets, params, seed)


def fit_encoded(
    datasets: Sequence[EncodedDataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    return fit_stacked(ann.fit_encoded, datasets, {**_NETWORK_PARAMS, **params}, seed)


def _get_max_neurons(shape: DatasetShape) -> int:
    return max(2, min(32, ann.get_max_neurons(_NETWORK_PARAMS, shape) // 2))
