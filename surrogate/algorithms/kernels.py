"""Weighted sums of radial kernels: the prediction formula of SVR and of Gaussian processes."""

import numpy as np

from surrogate.data.dataset import Array
from surrogate.onnx.graph import ArrayOrNode

_MARGIN = 1 + 1e-13  # keeps rounded squared distances non-negative


def compute_kernel_sum(kind: str, x: ArrayOrNode, points: Array, weights: Array) -> ArrayOrNode:
    """Return, for each row of `x`, the sum of `weights` times the kernel to each of `points`.

    Args:
        kind: "rbf", "matern32" or "matern52", each with length scale one.
    """
    # `left @ right` is the matrix of all squared distances.
    x_norms = np.sum(x * x, axis=1, keepdims=True)
    left = np.concatenate([x, x_norms, x_norms * 0.0 + 1.0], axis=1)
    point_norms = np.sum(points**2, axis=1)
    right = np.vstack([-2 * points.T, np.full(len(points), _MARGIN), point_norms * _MARGIN])
    if kind == "rbf":
        return (np.exp(left @ (-0.5 * right)) @ weights[:, None])[:, 0]
    squared_distance = left @ ({"matern32": 3.0, "matern52": 5.0}[kind] * right)
    distance = np.sqrt(squared_distance)
    decay = np.exp(-distance)
    # Each term is reduced separately: an element-wise pass costs more than a product with weights.
    total = decay @ weights[:, None] + (distance * decay) @ weights[:, None]
    if kind == "matern52":
        total = total + (squared_distance * decay) @ (weights[:, None] / 3)
    return total[:, 0]
