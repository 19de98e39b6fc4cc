"""A batch of multilayer perceptrons that share one architecture.

`weights` has the shape (networks, weight count): each network's layers are flattened into one row.
"""

from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Self

import torch
from torch import Tensor

from surrogate.algorithms.neural_network.cost import count_weights


@dataclass(frozen=True)
class Batch:
    """Each network's own rows, padded to one length. The mask is one for data, zero for padding."""

    x: Tensor
    """Shape (networks, rows, features + 1); the last column holds ones for the bias."""
    y: Tensor
    mask: Tensor
    validation_x: Tensor
    """The rows for early stopping, which are not fitted. May be empty."""
    validation_y: Tensor
    validation_mask: Tensor

    @property
    def has_validation_rows(self) -> bool:
        return self.validation_x.shape[1] > 0

    def select_networks(self, indices: Tensor | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[indices] for field in fields(self)))


@dataclass(frozen=True)
class Network:
    """An architecture. Its methods take the weights of a batch of networks."""

    layer_sizes: tuple[int, ...]
    """The feature count, the width of each hidden layer and the output count."""
    activation: str
    """Of the hidden layers: "tanh", "sigmoid", "relu" or "silu"."""

    @property
    def layer_shapes(self) -> list[tuple[int, int]]:
        """The shape of each layer's matrix, whose last row is the bias."""
        return [(fan_in + 1, fan_out) for fan_in, fan_out in pairwise(self.layer_sizes)]

    @property
    def weight_count(self) -> int:
        return count_weights(self.layer_sizes)

    def split_layers(self, weights: Tensor) -> list[Tensor]:
        """Return a view of `weights` for each layer, with the shape (networks, *layer shape)."""
        shapes = self.layer_shapes
        blocks = weights.split([rows * columns for rows, columns in shapes], dim=1)
        return [block.unflatten(1, shape) for block, shape in zip(blocks, shapes, strict=True)]

    def initialize_weights(self, network_count: int, seed: int) -> Tensor:
        """Draw random weights on the CPU, so that they are the same for every device."""
        generator = torch.Generator().manual_seed(seed)
        weights = torch.randn(network_count, self.weight_count, generator=generator)
        gain = {"tanh": 0.7, "sigmoid": 1.4, "relu": 1.2, "silu": 1.2}[self.activation]
        *hidden_layers, output_layer = self.split_layers(weights)
        for layer in hidden_layers:
            layer[:, :-1] *= gain / (layer.shape[1] - 1) ** 0.5
            layer[:, -1] *= 0.5 * gain
        output_layer *= 0.3 / output_layer.shape[1] ** 0.5
        return weights

    def apply_activation(self, z: Tensor) -> Tensor:
        activations: Tensor = getattr(torch.nn.functional, self.activation)(z)
        return activations

    def predict(self, weights: Tensor, x: Tensor) -> Tensor:
        first_layer, *later_layers = self.split_layers(weights)
        z = x @ first_layer
        for layer in later_layers:
            z = torch.baddbmm(layer[:, -1:], self.apply_activation(z), layer[:, :-1])
        return z

    def compute_squared_error(self, weights: Tensor, x: Tensor, y: Tensor, mask: Tensor) -> Tensor:
        """Return each network's sum of squared residuals over the rows where `mask` is one."""
        return ((self.predict(weights, x) - y) * mask).square().sum((1, 2))

    def compute_validation_error(self, weights: Tensor, batch: Batch) -> Tensor:
        """Return each network's sum of squared residuals over the validation rows of `batch`."""
        return self.compute_squared_error(
            weights, batch.validation_x, batch.validation_y, batch.validation_mask
        )

    def trace_forward_pass(
        self, weights: Tensor, x: Tensor
    ) -> tuple[list[Tensor], list[Tensor], Tensor]:
        """Return the layers' inputs with their bias columns, activation slopes, and prediction."""
        first_layer, *later_layers = self.split_layers(weights)
        inputs = [x]
        slopes = []
        z = x @ first_layer
        for layer in later_layers:
            activations = self.apply_activation(z)
            slopes.append(self._compute_slope(z, activations))
            inputs.append(torch.nn.functional.pad(activations, (0, 1), value=1.0))
            z = inputs[-1] @ layer
        return inputs, slopes, z

    def _compute_slope(self, z: Tensor, activations: Tensor) -> Tensor:
        if self.activation == "tanh":
            return 1 - activations * activations
        if self.activation == "sigmoid":
            return activations * (1 - activations)
        if self.activation == "relu":
            return (z > 0).to(z.dtype)
        return activations + torch.sigmoid(z) * (1 - activations)
