"""Estimates of the cost of training a network. The driver uses them, so torch is not imported.

`layer_sizes` lists the feature count, the width of each hidden layer and the output count.
"""

from collections.abc import Sequence
from itertools import pairwise


def count_weights(layer_sizes: Sequence[int]) -> int:
    """Return the number of weights, including biases."""
    return sum((fan_in + 1) * fan_out for fan_in, fan_out in pairwise(layer_sizes))


def estimate_lm_step_cost(layer_sizes: Sequence[int], row_count: int) -> float:
    """Return the approximate operations of a Levenberg–Marquardt step, with memory traffic."""
    feature_count, *hidden_sizes, output_count = layer_sizes
    weight_count = count_weights(layer_sizes)
    residual_count = row_count * output_count
    system_size = min(weight_count, residual_count)
    if weight_count > residual_count:
        gram_cost = 2.0 * system_size**2 * sum(hidden_sizes)
    elif len(hidden_sizes) == 1:
        product_count = (feature_count * hidden_sizes[0]) ** 2 / 2
        gram_cost = row_count * (product_count + 40 * (weight_count + feature_count**2))
    else:
        gram_cost = 2.0 * residual_count * weight_count * (weight_count + 40)
    return (
        gram_cost
        + 0.8 * system_size**3
        + 300 * system_size**2
        + 300 * row_count * sum(hidden_sizes)
    )


def estimate_adam_step_cost(layer_sizes: Sequence[int], row_count: int) -> float:
    """Return the approximate operations of an Adam step on a minibatch of `row_count` rows."""
    weight_count = count_weights(layer_sizes)
    return (
        6.0 * row_count * weight_count + 300 * row_count * sum(layer_sizes[1:]) + 300 * weight_count
    )
