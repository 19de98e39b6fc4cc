"""Pack many training sets into batches that fit in memory, and train one network on each set."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from surrogate.algorithms.neural_network import adam, levenberg_marquardt
from surrogate.algorithms.neural_network.network import Batch, Network
from surrogate.data.dataset import Array

OptimizerOptions = adam.AdamOptions | levenberg_marquardt.LevenbergMarquardtOptions

# On a CPU, a batch that exceeds the caches is slower than several smaller batches.
_CPU_BATCH_BYTES = 24 << 20


@dataclass(frozen=True)
class TrainingSet:
    """The rows of one network."""

    x: Array
    y: Array
    validation_row_count: int = 0
    """Number of trailing rows that are used for early stopping instead of fitting."""


def get_default_device() -> torch.device:
    """Return the CUDA device if one is available, otherwise the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def train_networks(
    network: Network,
    training_sets: Sequence[TrainingSet],
    options: OptimizerOptions,
    *,
    seed: int,
    device: torch.device | None = None,
    dtype: torch.dtype = torch.float32,
    max_batch_bytes: int | None = None,
) -> list[list[Array]]:
    """Train one network with the architecture `network` per training set.

    Args:
        options: Its type selects the optimizer.
        seed: The seed of the initial weights.
        device: Default: `get_default_device()`.
        max_batch_bytes: The memory limit of one batch. Default: 24 MiB on a CPU, and a fifth of
            the free memory on a GPU.

    Returns:
        For each training set, the layer matrices, each with the bias in its last row.
    """
    device = device or get_default_device()
    if max_batch_bytes is None:
        is_gpu = device.type == "cuda"
        max_batch_bytes = torch.cuda.mem_get_info(device)[0] // 5 if is_gpu else _CPU_BATCH_BYTES
    max_row_count = max(len(data.x) for data in training_sets)
    bytes_per_network = estimate_working_set_size(network, max_row_count, options) * dtype.itemsize
    batch_size = max(1, max_batch_bytes // bytes_per_network)
    initial_weights = network.initialize_weights(len(training_sets), seed).to(device, dtype)
    trained_weights = []
    for start in range(0, len(training_sets), batch_size):
        weights = initial_weights[start : start + batch_size]
        batch = pack_batch(training_sets[start : start + batch_size], weights)
        if isinstance(options, adam.AdamOptions):
            trained_weights.append(adam.train_batch(network, weights, batch, options))
        else:
            trained_weights.append(
                levenberg_marquardt.train_batch(network, weights, batch, options)
            )
    layers = network.split_layers(torch.cat(trained_weights).to("cpu", torch.float64))
    return [[layer[index].numpy() for layer in layers] for index in range(len(training_sets))]


def estimate_working_set_size(network: Network, row_count: int, options: OptimizerOptions) -> int:
    """Return an upper estimate of the number of values that training one network holds at once."""
    feature_count, *hidden_sizes, output_count = network.layer_sizes
    weight_count = network.weight_count
    residual_count = row_count * output_count
    pass_size = 6 * row_count * sum(network.layer_sizes) + 8 * weight_count
    if isinstance(options, adam.AdamOptions):
        return pass_size
    if weight_count > residual_count:
        return pass_size + 4 * residual_count**2 + 2 * residual_count * sum(hidden_sizes)
    if len(hidden_sizes) == 1:
        pair_count = ((feature_count + 2) ** 2 + (hidden_sizes[0] + 1) ** 2) // 2
        return pass_size + 4 * weight_count**2 + row_count * (3 * pair_count + weight_count)
    return pass_size + 4 * weight_count**2 + 2 * residual_count * weight_count


def pack_batch(training_sets: Sequence[TrainingSet], weights: Tensor) -> Batch:
    """Pad `training_sets` to one length, with the dtype and on the device of `weights`."""
    feature_count = training_sets[0].x.shape[1]
    output_count = training_sets[0].y.shape[1]

    def pack_rows(row_ranges: list[range]) -> tuple[Tensor, Tensor, Tensor]:
        shape = len(training_sets), max(map(len, row_ranges)), feature_count + 1 + output_count
        block = torch.zeros(shape, dtype=weights.dtype)
        for view, data, rows in zip(block.numpy(), training_sets, row_ranges, strict=True):
            view[: len(rows), :feature_count] = data.x[rows.start : rows.stop]
            view[: len(rows), feature_count] = 1  # the bias column, which is also the mask
            view[: len(rows), feature_count + 1 :] = data.y[rows.start : rows.stop]
        x, y = block.to(weights.device).split([feature_count + 1, output_count], dim=2)
        return x.contiguous(), y.contiguous(), x[..., -1:].contiguous()

    fitted_rows = [range(len(data.x) - data.validation_row_count) for data in training_sets]
    validation_rows = [
        range(len(data.x) - data.validation_row_count, len(data.x)) for data in training_sets
    ]
    return Batch(*pack_rows(fitted_rows), *pack_rows(validation_rows))
