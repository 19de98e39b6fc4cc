"""Feed-forward neural networks, and ensembles that average several of them."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from surrogate.algorithms.neural_network.cost import estimate_adam_step_cost, estimate_lm_step_cost
from surrogate.data.dataset import Array, Dataset
from surrogate.data.encoding import SCALINGS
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
    suggest_encoding,
)
from surrogate.onnx.graph import ArrayOrNode

if TYPE_CHECKING:
    from surrogate.algorithms.neural_network.training import OptimizerOptions

LM_STEPS = 120
LM_MAX_ROWS = 20_000
VALIDATION_FRACTION = 0.15
_OPERATION_BUDGET = 1e11  # per fit of a trial: one or two seconds on one core

_ACTIVATIONS: dict[str, Callable[[ArrayOrNode], ArrayOrNode]] = {
    "tanh": np.tanh,
    "sigmoid": lambda z: np.tanh(z * 0.5) * 0.5 + 0.5,
    "relu": lambda z: np.maximum(z, 0.0),
    "silu": lambda z: z * (np.tanh(z * 0.5) * 0.5 + 0.5),
}


def get_initial_configurations(shape: DatasetShape) -> list[dict[str, Any]]:
    common = {"input_scaling": "standard", "output_scaling": "standard", "as_numbers": False}
    common |= {"trainer": "bayesian", "layers": 1, "taper": 1.0, "grouping": "separate"}
    # The reference papers' rules of thumb for the width of the hidden layer.
    narrow_width = round(2 * shape.input_count / 3) + shape.output_count
    wide_width = round(1.5 * shape.input_count)
    configurations: list[dict[str, Any]] = [
        common
        | create_encoding_params("sqrt", log_inputs=True)
        | {"activation": "silu", "neurons": max(16, wide_width)},
        common
        | create_encoding_params(log_inputs=True)
        | {"activation": "silu", "layers": 2, "neurons": 10},
        common
        | create_encoding_params()
        | {"activation": "silu", "neurons": 20, "grouping": "combined"},
        common
        | create_encoding_params()
        | {"input_scaling": "minmax", "output_scaling": "minmax", "as_numbers": True}
        | {"trainer": "lm", "decay": 1e-6, "activation": "tanh", "grouping": "combined"}
        | {"neurons": max(2, narrow_width), "members": 1},
        common
        | create_encoding_params("sqrt")
        | {"trainer": "adam", "decay": 0.1, "learning_rate": 0.01, "activation": "silu"}
        | {"layers": 3, "neurons": 48, "grouping": "combined", "members": 2},
    ]
    for params in configurations:
        params["neurons"] = min(params["neurons"], get_max_neurons(params, shape))
        params["members"] = min(params.get("members", 4), _get_max_members(params, shape))
    return configurations


def suggest_hyperparameters(suggester: HyperparameterSuggester, shape: DatasetShape) -> None:
    suggest_encoding(suggester)
    suggester.suggest_categorical("input_scaling", SCALINGS)
    suggester.suggest_categorical("output_scaling", SCALINGS)
    suggester.suggest_categorical("as_numbers", (False, True))
    suggester.suggest_categorical("activation", tuple(_ACTIVATIONS))
    params = {
        "trainer": suggester.suggest_categorical("trainer", ("bayesian", "lm", "adam")),
        "grouping": suggester.suggest_categorical("grouping", ("separate", "combined")),
        "layers": suggester.suggest_int("layers", 1, 4),
        "taper": suggester.suggest_categorical("taper", (1.0, 0.5)),
    }
    if params["trainer"] != "bayesian":
        suggester.suggest_log_float("decay", 1e-6, 1)
    if params["trainer"] == "adam":
        suggester.suggest_log_float("learning_rate", 3e-4, 3e-2)
    params["neurons"] = suggester.suggest_int(
        "neurons", 2, get_max_neurons(params, shape), log=True
    )
    suggester.suggest_int("members", 1, _get_max_members(params, shape))


def get_approximation_notice(shape: DatasetShape) -> str | None:
    if shape.row_count > LM_MAX_ROWS:
        return f"Levenberg–Marquardt is fitted on {LM_MAX_ROWS:,} rows (Adam on all)"
    return None


def fit_predictors(
    datasets: Sequence[Dataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    return fit_with_encoding(fit_encoded, datasets, params, seed)


def fit_encoded(
    datasets: Sequence[EncodedDataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    import torch

    from surrogate.algorithms.neural_network.network import Network
    from surrogate.algorithms.neural_network.training import TrainingSet, train_networks

    feature_count = datasets[0].x.shape[1]
    output_count = datasets[0].y.shape[1]
    network = Network(_get_layer_sizes(params, feature_count, output_count), params["activation"])
    output_groups = np.arange(output_count).reshape(-1, network.layer_sizes[-1])
    members = range(params["members"])
    training_sets = []
    for dataset in datasets:
        row_count, validation_row_count = _count_rows(params, len(dataset.x))
        for outputs in output_groups:
            for member in members:
                # Each member validates on different rows, so the ensemble is trained on all rows.
                rows = np.roll(np.arange(row_count), member * validation_row_count)
                targets = dataset.y[rows][:, outputs]
                training_sets.append(TrainingSet(dataset.x[rows], targets, validation_row_count))
    options = _create_optimizer_options(params, len(datasets[0].x), seed)
    # Unscaled values may span more orders of magnitude than single precision resolves.
    is_unscaled = "none" in (params.get("input_scaling"), params.get("output_scaling"))
    dtype = torch.float64 if is_unscaled else torch.float32
    networks = iter(train_networks(network, training_sets, options, seed=seed, dtype=dtype))
    return [
        create_ensemble_predictor(
            [[next(networks) for _ in members] for _ in output_groups], params["activation"]
        )
        for _ in datasets
    ]


def create_ensemble_predictor(groups: list[list[list[Array]]], activation: str) -> Predictor:
    """Return a predictor that averages the member networks of each group of outputs.

    Args:
        groups: For each group of outputs, its member networks. A network is a list of layer
            matrices, each with the bias in its last row.
        activation: The name of the hidden layers' activation function.
    """

    def run_network(layers: list[Array], x: ArrayOrNode) -> ArrayOrNode:
        for layer in layers[:-1]:
            x = _ACTIVATIONS[activation](x @ layer[:-1] + layer[-1])
        return x @ layers[-1][:-1] + layers[-1][-1]

    def predict(x: ArrayOrNode) -> list[ArrayOrNode]:
        outputs = []
        for first, *others in groups:
            total = sum((run_network(layers, x) for layers in others), run_network(first, x))
            mean = total / (1 + len(others))
            outputs += [mean[:, index] for index in range(first[-1].shape[1])]
        return outputs

    return predict


def get_max_neurons(params: Hyperparameters, shape: DatasetShape) -> int:
    """Return the largest width of the first hidden layer that the operation budget allows."""
    # Adam may exceed the budget, so that the papers' 512-256-128-64 network is in the search space.
    min_members = 0.2 if params["trainer"] == "adam" else 1.0
    for width in range(512, 2, -2):
        if _estimate_affordable_members({**params, "neurons": width}, shape) >= min_members:
            return width
    return 2


def _get_max_members(params: Hyperparameters, shape: DatasetShape) -> int:
    return int(np.clip(_estimate_affordable_members(params, shape), 1, 10))


def _estimate_affordable_members(params: Hyperparameters, shape: DatasetShape) -> float:
    """Return the budget, which grows with the rows and outputs, divided by one member's cost."""
    sizes = _get_layer_sizes(params, shape.feature_count, shape.output_count)
    lm_row_count = min(shape.row_count, LM_MAX_ROWS)
    if params["trainer"] == "adam":
        step_cost = estimate_adam_step_cost(sizes, min(shape.row_count, 256))
        cost = _get_adam_step_count(shape.row_count) * step_cost
    else:
        cost = LM_STEPS * estimate_lm_step_cost(sizes, lm_row_count)
    budget = (
        _OPERATION_BUDGET * max(1.0, lm_row_count / 500) * max(1.0, shape.output_count / 3) ** 0.5
    )
    return float(budget / (cost * shape.output_count / sizes[-1]))


def _get_layer_sizes(
    params: Hyperparameters, feature_count: int, output_count: int
) -> tuple[int, ...]:
    taper = params.get("taper", 1.0)
    widths = (params["neurons"] * taper**layer for layer in range(params["layers"]))
    output_size = output_count if params["grouping"] == "combined" else 1
    return feature_count, *(max(2, round(width)) for width in widths), output_size


def _get_adam_step_count(row_count: int) -> int:
    return min(20_000, 1000 + row_count // 2)


def _count_rows(params: Hyperparameters, available_count: int) -> tuple[int, int]:
    """Return the number of rows that the trainer uses, and how many of them validate."""
    row_count = (
        available_count if params["trainer"] == "adam" else min(available_count, LM_MAX_ROWS)
    )
    if params["trainer"] == "bayesian":
        return row_count, 0
    return row_count, max(1, round(params.get("check_share", VALIDATION_FRACTION) * row_count))


def _create_optimizer_options(
    params: Hyperparameters, row_count: int, seed: int
) -> OptimizerOptions:
    from surrogate.algorithms.neural_network.adam import AdamOptions
    from surrogate.algorithms.neural_network.levenberg_marquardt import LevenbergMarquardtOptions

    if params["trainer"] == "adam":
        return AdamOptions(
            max_steps=_get_adam_step_count(row_count),
            learning_rate=params["learning_rate"],
            weight_decay=params["decay"],
            seed=seed,
        )
    max_steps = params.get("steps", LM_STEPS)
    if params["trainer"] == "bayesian":
        return LevenbergMarquardtOptions(max_steps=max_steps, weight_decay=0.1, is_bayesian=True)
    return LevenbergMarquardtOptions(max_steps=max_steps, weight_decay=params["decay"])
