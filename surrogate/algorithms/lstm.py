"""Train many one-layer LSTMs with linear heads as one batch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from surrogate.algorithms.neural_network.training import get_default_device
from surrogate.data.dataset import Array, IndexArray

_CPU_BATCH_VALUES = 300_000  # hidden-state values; a larger batch exceeds the CPU cache


@dataclass(frozen=True)
class SequenceTrainingSet:
    """The training rows of one LSTM."""

    sequences: Array
    """Shape (rows, time steps, channels)."""
    direct_inputs: Array
    """Shape (rows, inputs): inputs of the head that bypass the LSTM."""
    targets: Array
    """Shape (rows, outputs)."""


@dataclass(frozen=True, kw_only=True)
class LstmOptions:
    hidden_size: int = 32
    step_count: int = 1000
    """Number of optimizer steps."""
    minibatch_size: int = 16
    learning_rate: float = 0.01
    weight_decay: float = 0.0


class FinalHiddenState(torch.autograd.Function):
    """The last hidden state of a batch of LSTMs, with an explicit backward pass.

    Autograd's bookkeeping would cost more than the arithmetic. `x` has the shape (time steps,
    networks, channels, rows), so that each time step is one batched matrix product. The rows of
    `weights` are the input, forget and output gates and then the candidate; its columns multiply
    the hidden state, the channels and a constant one.
    """

    @staticmethod
    def forward(context: Any, weights: Tensor, x: Tensor) -> Tensor:
        step_count, network_count, _, row_count = x.shape
        hidden_size = weights.shape[1] // 4
        inputs = x.new_empty(step_count + 1, network_count, weights.shape[2], row_count)
        inputs[0, :, :hidden_size] = 0
        inputs[:-1, :, hidden_size:-1] = x
        inputs[:, :, -1] = 1
        gates = x.new_empty(step_count, network_count, 4 * hidden_size, row_count)
        cells = x.new_zeros(step_count + 1, network_count, hidden_size, row_count)
        tanh_cells = torch.empty_like(cells[1:])
        # tanh(z) = 2 sigmoid(2z) - 1, so one sigmoid serves the three gates and the candidate.
        scaled_weights = weights.clone()
        scaled_weights[:, 3 * hidden_size :] *= 2
        for step, step_gates in enumerate(gates):
            torch.bmm(scaled_weights, inputs[step], out=step_gates).sigmoid_()
            input_gate, forget_gate, output_gate, candidate = step_gates.chunk(4, 1)
            cell = torch.mul(forget_gate, cells[step], out=cells[step + 1])
            cell.addcmul_(input_gate, candidate, value=2).sub_(input_gate)
            torch.mul(cell, 2, out=tanh_cells[step]).sigmoid_().mul_(2).sub_(1)
            torch.mul(output_gate, tanh_cells[step], out=inputs[step + 1, :, :hidden_size])
        context.save_for_backward(weights, inputs, gates, cells, tanh_cells)
        return inputs[-1, :, :hidden_size].clone()

    @staticmethod
    def backward(context: Any, state_grad: Tensor) -> tuple[Tensor, None]:
        weights, inputs, gates, cells, tanh_cells = context.saved_tensors
        recurrent_weights = weights[:, :, : state_grad.shape[1]].mT.contiguous()
        weights_grad = torch.zeros_like(weights)
        cell_grad = torch.zeros_like(state_grad)
        gates_grad = torch.empty_like(gates[0])
        input_grad, forget_grad, output_grad, candidate_grad = gates_grad.chunk(4, 1)
        for step in reversed(range(len(gates))):
            input_gate, forget_gate, output_gate, candidate = gates[step].chunk(4, 1)
            cell_grad += torch.ops.aten.tanh_backward(state_grad * output_gate, tanh_cells[step])
            torch.mul(cell_grad, candidate, out=input_grad).mul_(2).sub_(cell_grad)
            torch.mul(cell_grad, cells[step], out=forget_grad)
            torch.mul(state_grad, tanh_cells[step], out=output_grad)
            torch.mul(cell_grad, input_gate, out=candidate_grad).mul_(4)
            preactivation_grad = torch.ops.aten.sigmoid_backward(gates_grad, gates[step])
            weights_grad.baddbmm_(preactivation_grad, inputs[step].mT)
            state_grad = torch.bmm(recurrent_weights, preactivation_grad)
            cell_grad *= forget_gate
        return weights_grad, None


def train_lstms(
    training_sets: Sequence[SequenceTrainingSet], options: LstmOptions, seed: int
) -> list[tuple[Array, Array]]:
    """Train one LSTM per training set with AdamW, on a GPU if there is one.

    Args:
        seed: Network `i` draws its initial weights and its row order from `seed + i`.

    Returns:
        Each network's LSTM weights (see `FinalHiddenState`) and head. The head's columns multiply
        the hidden state, the direct inputs and a constant one.
    """
    device = get_default_device()
    network_count = len(training_sets)
    if device.type == "cuda":
        batch_size = network_count
    else:
        sequence_length = training_sets[0].sequences.shape[1]
        values_per_network = options.hidden_size * options.minibatch_size * sequence_length
        batch_size = max(1, _CPU_BATCH_VALUES // values_per_network)
    networks = []
    for indices in np.array_split(np.arange(network_count), math.ceil(network_count / batch_size)):
        batch = [training_sets[index] for index in indices.tolist()]
        networks += _train_batch(batch, options, seed + indices, device)
    return networks


def compute_learning_rate(options: LstmOptions, step: int) -> float:
    """Return the learning rate at the optimizer step `step` of a cosine schedule."""
    return options.learning_rate * (1 + math.cos(math.pi * step / options.step_count)) / 2


def _train_batch(
    batch: Sequence[SequenceTrainingSet],
    options: LstmOptions,
    seeds: IndexArray,
    device: torch.device,
) -> list[tuple[Array, Array]]:
    generators = [np.random.default_rng(seed) for seed in seeds]
    hidden_size = options.hidden_size

    def to_tensor(values: Array) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=device)

    def initialize_weights(*shape: int) -> Tensor:
        values = np.stack([generator.uniform(-1, 1, shape) for generator in generators])
        return to_tensor(values / math.sqrt(hidden_size)).requires_grad_()

    x = to_tensor(np.concatenate([data.sequences for data in batch]))
    y = to_tensor(np.concatenate([data.targets for data in batch]))
    direct_inputs = to_tensor(np.concatenate([data.direct_inputs for data in batch]))
    direct_inputs = torch.cat([direct_inputs, direct_inputs.new_ones(len(x), 1)], dim=1)
    weights = initialize_weights(4 * hidden_size, hidden_size + x.shape[2] + 1)
    head = initialize_weights(y.shape[1], hidden_size + direct_inputs.shape[1])
    row_counts = [len(data.targets) for data in batch]
    offsets = np.cumsum(row_counts) - row_counts
    row_orders = [
        offset + _draw_row_order(generator, row_count, options.step_count * options.minibatch_size)
        for generator, row_count, offset in zip(generators, row_counts, offsets, strict=True)
    ]
    minibatches = torch.tensor(np.array(row_orders), device=device).reshape(
        len(batch), options.step_count, -1
    )
    optimizer = torch.optim.AdamW([weights, head], weight_decay=options.weight_decay, fused=True)
    for step, rows in enumerate(minibatches.unbind(1)):
        optimizer.param_groups[0]["lr"] = compute_learning_rate(options, step)
        state = FinalHiddenState.apply(weights, x[rows].permute(2, 0, 3, 1))
        predicted = head @ torch.cat([state, direct_inputs[rows].mT], dim=1)
        optimizer.zero_grad()
        # Adam scales each weight separately, so the summed loss trains the networks independently.
        ((predicted - y[rows].mT) ** 2).mean(dim=(1, 2)).sum().backward()
        optimizer.step()
    arrays = (tensor.detach().to("cpu", torch.float64).numpy() for tensor in (weights, head))
    return list(zip(*arrays, strict=True))


def _draw_row_order(generator: np.random.Generator, row_count: int, length: int) -> IndexArray:
    """Return the first `length` row indices of consecutive shuffled epochs."""
    epochs = np.tile(np.arange(row_count), (length // row_count + 1, 1))
    return generator.permuted(epochs, axis=1).ravel()[:length]
