"""Products with the Jacobian J of a batch of networks, computed from the layer structure.

Row by row, a layer's block of J is the outer product of the layer's input and its sensitivity.
J·Jᵀ is therefore a sum of element-wise products of small Gram matrices, and with one hidden layer,
JᵀJ needs only the distinct pairs of inputs and of neurons.
"""

from functools import lru_cache

import torch
from torch import Tensor

from surrogate.algorithms.neural_network.network import Network


class Linearization:
    """The prediction and the Jacobian with respect to `weights`, at the rows `x`."""

    def __init__(self, network: Network, weights: Tensor, x: Tensor, mask: Tensor) -> None:
        self._network = network
        self._layers = network.split_layers(weights)
        inputs, self._slopes, self.prediction = network.trace_forward_pass(weights, x)
        # The padding rows of `x` are already zero.
        self._inputs = [x, *(layer_input * mask for layer_input in inputs[1:])]

    def multiply_transposed_jacobian(self, vector: Tensor) -> Tensor:
        """Return Jᵀ·`vector` by one backward pass. `vector` has the shape of the prediction."""
        blocks = [self._inputs[-1].mT @ vector]
        for index in reversed(range(len(self._slopes))):
            vector = (vector @ self._layers[index + 1][:, :-1].mT) * self._slopes[index]
            blocks.insert(0, self._inputs[index].mT @ vector)
        return torch.cat([block.flatten(1) for block in blocks], dim=1)

    def multiply_jacobian(self, direction: Tensor) -> Tensor:
        """Return J·`direction` by one forward pass. `direction` has the shape of the weights."""
        first_direction, *later_directions = self._network.split_layers(direction)
        change = self._inputs[0] @ first_direction
        for index, layer_direction in enumerate(later_directions):
            propagated = (change * self._slopes[index]) @ self._layers[index + 1][:, :-1]
            change = torch.baddbmm(propagated, self._inputs[index + 1], layer_direction)
        return change

    def _compute_sensitivities(self) -> list[Tensor]:
        """Return the outputs' derivatives with respect to each hidden layer's pre-activations.

        Each has the shape (networks, outputs, rows, neurons).
        """
        sensitivities = [self._layers[-1][:, :-1].mT[:, :, None] * self._slopes[-1][:, None]]
        for index in reversed(range(len(self._slopes) - 1)):
            downstream = sensitivities[0]
            propagated = downstream.flatten(1, 2) @ self._layers[index + 1][:, :-1].mT
            propagated = propagated.unflatten(1, downstream.shape[1:3])
            sensitivities.insert(0, propagated * self._slopes[index][:, None])
        return sensitivities

    def compute_residual_gram(self) -> Tensor:
        """Return J·Jᵀ, with the residuals ordered by output and then by row."""
        network_count, row_count, output_count = self.prediction.shape
        block_shape = network_count, output_count, row_count, output_count, row_count
        gram = None
        for inputs, sensitivity in zip(self._inputs, self._compute_sensitivities(), strict=False):
            flattened = sensitivity.flatten(1, 2)
            block = (flattened @ flattened.mT).view(block_shape)
            block *= (inputs @ inputs.mT)[:, None, :, None]
            gram = block if gram is None else gram.add_(block)
        assert gram is not None
        last_inputs = self._inputs[-1]
        gram.diagonal(dim1=1, dim2=3).add_((last_inputs @ last_inputs.mT)[..., None])
        return gram.view(network_count, output_count * row_count, output_count * row_count)

    def compute_weight_gram(self) -> Tensor:
        """Return JᵀJ."""
        network_count, _, output_count = self.prediction.shape
        last_inputs = self._inputs[-1]
        weight_count = self._network.weight_count
        hidden_weight_count = weight_count - last_inputs.shape[2] * output_count
        hidden = slice(hidden_weight_count)
        output = slice(hidden_weight_count, None)
        gram = last_inputs.new_zeros(network_count, weight_count, weight_count)
        if len(self._slopes) == 1:
            gram[:, hidden, hidden], cross_block = self._compute_shallow_blocks()
        else:
            blocks = [
                (inputs[:, None, :, :, None] * sensitivity[:, :, :, None]).flatten(3)
                for inputs, sensitivity in zip(
                    self._inputs, self._compute_sensitivities(), strict=False
                )
            ]
            jacobian = torch.cat(blocks, dim=3)
            gram[:, hidden, hidden] = jacobian.flatten(1, 2).mT @ jacobian.flatten(1, 2)
            cross_block = (jacobian.mT @ last_inputs[:, None]).permute(0, 2, 3, 1).flatten(2)
        gram[:, hidden, output] = cross_block
        gram[:, output, hidden] = cross_block.mT
        output_block = (
            gram[:, output, output]
            .unflatten(2, (-1, output_count))
            .unflatten(1, (-1, output_count))
        )
        output_block.diagonal(dim1=2, dim2=4).copy_((last_inputs.mT @ last_inputs)[..., None])
        return gram

    def _compute_shallow_blocks(self) -> tuple[Tensor, Tensor]:
        """Return the hidden–hidden and hidden–output blocks of JᵀJ for one hidden layer.

        The cost is that of a single output.
        """
        x = self._inputs[0].mT
        slopes = self._slopes[0].mT
        output_weights = self._layers[1][:, :-1]
        feature_count = x.shape[1]
        neuron_count = slopes.shape[1]
        left, right = _get_pair_indices(neuron_count, x.device)
        pair_sums = _multiply_column_pairs(x) @ _multiply_column_pairs(slopes).mT
        pair_sums *= (output_weights @ output_weights.mT)[:, left, right][:, None]
        gram_indices = _get_gram_indices(feature_count, neuron_count, x.device)
        hidden_block = pair_sums.flatten(1).index_select(1, gram_indices)
        by_neuron = (x[:, :, None] * slopes[:, None]).flatten(1, 2) @ self._inputs[1]
        by_neuron = by_neuron.unflatten(1, (feature_count, neuron_count))
        cross_block = by_neuron[..., None] * output_weights[:, None, :, None]
        return (
            hidden_block.unflatten(1, (feature_count * neuron_count, -1)),
            cross_block.flatten(3).flatten(1, 2),
        )


@lru_cache(maxsize=8)
def _get_pair_indices(count: int, device: torch.device) -> tuple[Tensor, ...]:
    return tuple(torch.triu_indices(count, count, device=device))


def _multiply_column_pairs(columns: Tensor) -> Tensor:
    """Return the product of each pair of columns, in upper-triangle order.

    `columns` has the shape (networks, columns, rows).
    """
    columns = columns.contiguous()
    count = columns.shape[1]
    if columns.is_cuda:  # on a GPU, kernel launches cost more than the copies that a loop avoids
        left, right = _get_pair_indices(count, columns.device)
        return columns.index_select(1, left) * columns.index_select(1, right)
    products = columns.new_empty(len(columns), count * (count + 1) // 2, columns.shape[2])
    for index, block in enumerate(products.split(list(range(count, 0, -1)), dim=1)):
        torch.mul(columns[:, index : index + 1], columns[:, index:], out=block)
    return products


@lru_cache(maxsize=4)
def _get_gram_indices(feature_count: int, neuron_count: int, device: torch.device) -> Tensor:
    """Return, for each entry of the hidden–hidden block, its index in the flattened pair sums."""

    def build_pair_table(count: int) -> Tensor:
        left, right = torch.triu_indices(count, count)
        table = torch.empty(count, count, dtype=torch.long)
        table[left, right] = table[right, left] = torch.arange(len(left))
        return table

    neuron_pair_count = neuron_count * (neuron_count + 1) // 2
    feature_pairs = build_pair_table(feature_count)[:, None, :, None]
    neuron_pairs = build_pair_table(neuron_count)[None, :, None, :]
    return (feature_pairs * neuron_pair_count + neuron_pairs).flatten().to(device)
