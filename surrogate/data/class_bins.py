"""Classes as bins of a numeric output. Each bin includes its lower edge and excludes its upper."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from surrogate.data.dataset import Array, IndexArray
from surrogate.errors import DataError

MAX_CLASSES = 100


def compute_bin_edges(values: Array, width_or_edges: float | Sequence[float]) -> list[float]:
    """Return ascending bin edges that cover all `values`.

    Args:
        width_or_edges: A bin width, or explicit edges. Explicit edges are extended at either end,
            as far as `values` requires, by bins as wide as the outermost one.

    Raises:
        DataError: `values` falls into one class only, or needs more than `MAX_CLASSES`.
    """
    if isinstance(width_or_edges, Sequence):
        edges = list(width_or_edges)
    else:
        first_index = float(values.min()) // width_or_edges
        edges = [width_or_edges * (first_index + offset) for offset in (0, 1)]
    while len(edges) <= MAX_CLASSES and values.min() < edges[0]:
        edges.insert(0, 2 * edges[0] - edges[1])
    while len(edges) <= MAX_CLASSES and values.max() >= edges[-1]:
        edges.append(2 * edges[-1] - edges[-2])
    edges = [float(f"{round(edge, 12):.12g}") for edge in edges]
    exceeds_edges = values.min() < edges[0] or values.max() >= edges[-1]
    if exceeds_edges or np.ptp(assign_classes(values, edges)) == 0:
        raise DataError(
            f"Values from {values.min():g} to {values.max():g} must fall into 2 to {MAX_CLASSES} "
            "classes; choose other edges."
        )
    return edges


def assign_classes(values: Array, edges: Sequence[float]) -> IndexArray:
    """Return each value's class index: -1 below `edges`, and the class count above them."""
    return np.searchsorted(edges, values, side="right") - 1


def encode_one_hot(values: Array, edges: Sequence[float]) -> Array:
    """Return a (values, classes) indicator matrix. A value outside `edges` has a row of zeros."""
    classes = assign_classes(values, edges)
    return np.asarray(classes[:, None] == np.arange(len(edges) - 1), dtype=float)


def compute_bin_centers(edges: Sequence[float]) -> Array:
    """Return the midpoint of each class."""
    return np.array([(low + high) / 2 for low, high in pairwise(edges)])


def format_class_labels(edges: Sequence[float]) -> list[str]:
    """Return a label such as "18 to 20" for each class."""
    return [f"{low:g} to {high:g}" for low, high in pairwise(edges)]
