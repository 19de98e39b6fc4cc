"""A forecaster with one LSTM layer and a linear head."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from surrogate.data.dataset import Array, Dataset
from surrogate.families.autoregression import (
    fit_autoregression,
    get_window_layout,
    split_by_step,
    suggest_history,
)
from surrogate.families.base import (
    ArrayPredictor,
    DatasetShape,
    Hyperparameters,
    HyperparameterSuggester,
    Predictor,
)
from surrogate.onnx.graph import ArrayOrNode

REFERENCE_PARAMS = {
    "base": "none",
    "hidden": 32,
    "steps": 1000,
    "rows": 16,
    "learning_rate": 0.01,
    "decay": 1e-6,
}
"""The reference paper's LSTM, with standardized inputs and outputs. The paper states no sizes."""


def get_initial_configurations(shape: DatasetShape) -> list[dict[str, Any]]:
    common: dict[str, Any] = {
        "stride": 1,
        "other_inputs": True,
        "history": min(24, shape.history_length),
        "members": 2,
        "hidden": 16,
        "steps": 800,
        "rows": 64,
        "learning_rate": 0.01,
        "decay": 0.1,
    }
    return [common | {"base": "last"}, common | {"base": "autoregression", "steps": 400}]


def suggest_hyperparameters(suggester: HyperparameterSuggester, shape: DatasetShape) -> None:
    suggest_history(suggester, shape)
    suggester.suggest_categorical("base", ("last", "autoregression", "none"))
    suggester.suggest_int("hidden", 4, 48, log=True)
    suggester.suggest_int("steps", 200, 2000, log=True)
    suggester.suggest_categorical("rows", (16, 64))  # the minibatch size
    suggester.suggest_log_float("learning_rate", 1e-3, 0.03)
    suggester.suggest_log_float("decay", 1e-3, 1)
    suggester.suggest_int("members", 1, 3)


def get_approximation_notice(shape: DatasetShape) -> str | None:
    return None


def fit_predictors(
    datasets: Sequence[Dataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    from surrogate.algorithms.lstm import LstmOptions, SequenceTrainingSet, train_lstms

    encoders = [_SequenceEncoder.fit(dataset, params) for dataset in datasets]
    member_count = params.get("members", 1)
    training_sets = []
    for dataset, encoder in zip(datasets, encoders, strict=True):
        centered = dataset.x - encoder.input_mean
        sequences = (centered @ encoder.sequence_matrix).reshape(
            len(dataset), encoder.step_count, -1
        )
        targets = (dataset.y - encoder.predict_base(dataset.x)) / encoder.target_scale
        training_set = SequenceTrainingSet(sequences, centered @ encoder.direct_matrix, targets)
        training_sets += [training_set] * member_count
    options = LstmOptions(
        hidden_size=params["hidden"],
        step_count=params["steps"],
        minibatch_size=params["rows"],
        learning_rate=params["learning_rate"],
        weight_decay=params["decay"],
    )
    networks = iter(train_lstms(training_sets, options, seed))
    ensembles = [
        _create_ensemble_predictor(encoder, [next(networks) for _ in range(member_count)])
        for encoder in encoders
    ]
    return [split_by_step(ensemble, len(datasets[0].outputs)) for ensemble in ensembles]


@dataclass(frozen=True)
class _SequenceEncoder:
    """Linear maps from input rows to standardized network inputs.

    With a base forecast, the network also receives each step's difference, and predicts the
    residual of the base forecast.
    """

    sequence_matrix: Array
    """Maps a centered input row to the channels of all steps, ordered by step."""
    direct_matrix: Array
    """Maps a centered input row to the known future inputs, which go directly to the head."""
    input_mean: Array
    step_count: int
    predict_base: ArrayPredictor
    target_scale: Array

    @classmethod
    def fit(cls, dataset: Dataset, params: Hyperparameters) -> Self:
        layout = get_window_layout(dataset, params)
        identity = np.eye(len(dataset.inputs))
        past = identity[layout.past_indices]
        future = identity[layout.future_indices]
        if params["base"] != "none":
            past = np.concatenate([past, np.diff(past, axis=0, prepend=past[:1])], axis=1)
            future = future - identity[layout.future_indices - 1]
        channels = np.array([column.series for column in dataset.inputs])
        input_mean = np.array([dataset.x[:, channels == channel].mean() for channel in channels])
        centered = dataset.x - input_mean
        sample_sequences = np.einsum("ri,sci->rsc", centered[:2000], past)
        past = past / _compute_scale(sample_sequences, (0, 1))[:, None]
        last_index = layout.last_target_index
        fixed_bases: dict[str, ArrayPredictor] = {
            "none": lambda x: x[:, [last_index]] * 0 + input_mean[last_index],
            "last": lambda x: x[:, [last_index]],
        }
        predict_base = fixed_bases.get(params["base"]) or fit_autoregression(dataset, params)
        return cls(
            sequence_matrix=past.reshape(-1, len(identity)).T,
            direct_matrix=future.T / _compute_scale(centered @ future.T, 0),
            input_mean=input_mean,
            step_count=len(past),
            predict_base=predict_base,
            target_scale=_compute_scale(dataset.y - predict_base(dataset.x), 0),
        )


def _compute_scale(values: Array, axis: int | tuple[int, ...]) -> Array:
    """Return the standard deviation along `axis`, or 1 where `values` is constant."""
    deviation = values.std(axis=axis)
    return np.where(deviation > 1e-9, deviation, 1)


def _create_ensemble_predictor(
    encoder: _SequenceEncoder, networks: list[tuple[Array, Array]]
) -> ArrayPredictor:
    def predict(x: ArrayOrNode) -> ArrayOrNode:
        centered = x - encoder.input_mean
        sequence = centered @ encoder.sequence_matrix
        columns_by_step = np.split(np.arange(encoder.sequence_matrix.shape[1]), encoder.step_count)
        total = 0
        for weights, head in networks:
            hidden_size = len(weights) // 4
            steps = [sequence[:, columns] for columns in columns_by_step]
            total = (
                total
                + compute_final_state(weights, steps) @ head[:, :hidden_size].T
                + centered @ (encoder.direct_matrix @ head[:, hidden_size:-1].T)
                + head[:, -1]
            )
        return encoder.predict_base(x) + total * (encoder.target_scale / len(networks))

    return predict


def compute_final_state(weights: Array, steps: Sequence[ArrayOrNode]) -> ArrayOrNode:
    """Run an LSTM in operations that a graph can record, and return its last hidden state.

    Args:
        weights: The LSTM's weight matrix, as `train_lstms` returns it.
        steps: For each time step, a (rows, channels) matrix.
    """
    hidden_size = len(weights) // 4
    input_gate, forget_gate, output_gate, candidate = np.split(np.arange(4 * hidden_size), 4)
    # sigmoid(z) = tanh(z / 2) / 2 + 1 / 2, so one tanh serves the three gates and the candidate.
    scaled_weights = weights.T * np.repeat([0.5, 0.5, 0.5, 1], hidden_size)
    channel_count = len(scaled_weights) - hidden_size - 1
    state = cell = steps[0] @ np.zeros((channel_count, hidden_size))
    for x in steps:
        inputs = np.concatenate([state, x], axis=1)
        activations = np.tanh(inputs @ scaled_weights[:-1] + scaled_weights[-1])
        gates = activations * 0.5 + 0.5
        cell = gates[:, forget_gate] * cell + gates[:, input_gate] * activations[:, candidate]
        state = gates[:, output_gate] * np.tanh(cell)
    return state
