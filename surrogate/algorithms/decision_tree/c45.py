"""Quinlan's C4.5, release 8: growth by gain ratio, and error-based pruning with subtree raising."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from surrogate.algorithms.decision_tree.c45_kernels import (
    estimate_leaf_errors,
    estimate_subtree_errors,
    find_best_split,
    partition_rows,
)
from surrogate.algorithms.decision_tree.tree import DecisionTree, TreeNode
from surrogate.data.dataset import Array, IndexArray

_MAX_DEPTH = 200
_PRUNING_TOLERANCE = 0.1  # a simpler tree is preferred even with this many more estimated errors


def fit_tree(
    x: Array,
    level_counts: Sequence[int],
    y: IndexArray,
    class_count: int,
    *,
    confidence: float = 0.25,
    min_leaf_rows: int = 2,
) -> DecisionTree:
    """Grow and prune a tree.

    Args:
        x: Shape (rows, inputs). A category is the index of its level, and a missing value is NaN.
        level_counts: Each input's number of levels; 0 for a numeric input.
        y: Each row's class index.
        confidence: The confidence factor of pruning. A lower value prunes more.
        min_leaf_rows: A split needs at least two branches with this many rows.
    """
    builder = _TreeBuilder(x, level_counts, y, class_count, confidence, min_leaf_rows)
    rows = np.arange(len(y))
    weights = np.ones(len(y))
    builder.grow_subtree(0, rows, weights, depth=0)
    builder.prune_subtree(0, rows, weights)
    return DecisionTree(builder.build_node(0, builder.class_counts[0]))


class _TreeBuilder:
    """Holds the tree in the node table that `c45_kernels` describes. Node 0 is the root."""

    def __init__(
        self,
        x: Array,
        level_counts: Sequence[int],
        y: IndexArray,
        class_count: int,
        confidence: float,
        min_leaf_rows: int,
    ) -> None:
        self._x = np.ascontiguousarray(x.T, float)
        self._y = np.ascontiguousarray(y, np.intp)
        self._level_counts = np.array(level_counts, np.intp)
        self._class_count = class_count
        self._min_leaf_weight = float(min_leaf_rows)
        self._confidence = confidence
        self._z = NormalDist().inv_cdf(1 - confidence)
        self._unique_values = [np.unique(values) for values in self._x]
        self._nodes = np.zeros((64, 4))
        self._node_count = 1
        self.class_counts: dict[int, Array] = {}

    def _count_classes(self, rows: IndexArray, weights: Array) -> Array:
        return np.bincount(self._y[rows], weights, self._class_count).astype(float)

    def _get_children(self, node: int) -> range:
        first_child, child_count = map(int, self._nodes[node, 2:])
        return range(first_child, first_child + child_count)

    def _partition_rows(
        self, node: int, rows: IndexArray, weights: Array
    ) -> list[tuple[IndexArray, Array]]:
        input_index, threshold, _, child_count = self._nodes[node]
        values = self._x[int(input_index)]
        return list(partition_rows(values, threshold, int(child_count), rows, weights))

    def grow_subtree(self, node: int, rows: IndexArray, weights: Array, depth: int) -> float:
        """Split recursively, undo splits that save no errors, and return the training errors."""
        counts = self._count_classes(rows, weights)
        leaf_errors = float(counts.sum() - counts.max())
        is_too_small = counts.sum() < 2 * self._min_leaf_weight - 1e-6
        if is_too_small or leaf_errors < 1e-6 or depth == _MAX_DEPTH:
            return leaf_errors
        input_index, threshold = find_best_split(
            self._x,
            self._level_counts,
            self._y,
            self._class_count,
            rows,
            weights,
            self._min_leaf_weight,
        )
        if input_index < 0:
            return leaf_errors
        if level_count := int(self._level_counts[input_index]):
            child_count = level_count
            threshold = np.nan
        else:
            child_count = 2
            # Rounded down to a training value, so that rules name values that occur in the data.
            unique_values = self._unique_values[input_index]
            threshold = unique_values[unique_values.searchsorted(threshold, side="right") - 1]
        if self._node_count + child_count > len(self._nodes):
            self._nodes = np.vstack([self._nodes, np.zeros((self._node_count + child_count, 4))])
        self._nodes[node] = input_index, threshold, self._node_count, child_count
        self._node_count += child_count
        branches = zip(
            self._get_children(node), self._partition_rows(node, rows, weights), strict=True
        )
        subtree_errors = sum(
            self.grow_subtree(child, *subset, depth + 1) for child, subset in branches
        )
        if subtree_errors >= leaf_errors - 1e-3:
            self._nodes[node] = 0
            return leaf_errors
        return subtree_errors

    def prune_subtree(self, node: int, rows: IndexArray, weights: Array) -> float:
        """Prune from the leaves upward, and return the subtree's estimated errors on new rows."""
        self.class_counts[node] = self._count_classes(rows, weights)
        leaf_errors: float = estimate_leaf_errors(
            self.class_counts[node], self._confidence, self._z
        )
        children = self._get_children(node)
        if not children:
            return leaf_errors
        branches = zip(children, self._partition_rows(node, rows, weights), strict=True)
        subtree_errors = sum(self.prune_subtree(child, *subset) for child, subset in branches)
        largest_child = max(reversed(children), key=lambda child: self.class_counts[child].sum())
        raised_errors = estimate_subtree_errors(
            self._nodes,
            largest_child,
            self._x,
            self._y,
            self._class_count,
            rows,
            weights,
            self._confidence,
            self._z,
        )
        if leaf_errors <= min(subtree_errors, raised_errors) + _PRUNING_TOLERANCE:
            self._nodes[node] = 0
            return leaf_errors
        if raised_errors <= subtree_errors + _PRUNING_TOLERANCE:
            self._nodes[node] = self._nodes[largest_child]
            return self.prune_subtree(node, rows, weights)
        return subtree_errors

    def build_node(self, node: int, parent_counts: Array) -> TreeNode:
        """Convert a subtree. A node without training rows inherits its parent's probabilities."""
        row_weight = float(self.class_counts[node].sum())
        counts = self.class_counts[node] if row_weight > 0 else parent_counts
        children = [self.build_node(child, counts) for child in self._get_children(node)]
        input_index, threshold = self._nodes[node, :2]
        return TreeNode(
            row_weight, counts / counts.sum(), int(input_index), float(threshold), children
        )
