"""A fitted decision tree: its class probabilities, as arrays or graph nodes, and its rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from surrogate.data.card import Column
from surrogate.data.dataset import Array
from surrogate.onnx.graph import ArrayOrNode, Node


@dataclass(frozen=True)
class TreeNode:
    row_weight: float
    """Total weight of the training rows. A row with a missing input counts fractionally."""
    class_probabilities: Array
    input_index: int
    """The input that the node splits on."""
    threshold: float
    """NaN for a categorical split, which has one child per level."""
    children: list[TreeNode]

    def iterate_branches(self) -> Iterator[tuple[TreeNode, float, float, float]]:
        """Yield each child, its input interval (low, high], and its fraction of the rows."""
        for index, child in enumerate(self.children):
            if np.isnan(self.threshold):
                interval = (index - 0.5, index + 0.5)
            else:
                interval = (self.threshold, np.inf) if index else (-np.inf, self.threshold)
            fraction = (
                child.row_weight / self.row_weight if self.row_weight else 1 / len(self.children)
            )
            yield child, *interval, fraction


@dataclass(frozen=True)
class DecisionTree:
    root: TreeNode

    def predict_probabilities(self, x: ArrayOrNode) -> ArrayOrNode:
        """Return a (rows, classes) matrix for the input matrix `x`.

        As in training, a row whose split input is NaN follows every branch with a partial weight.
        """
        if isinstance(x, Node):
            return self._record_graph(x)
        probabilities = np.zeros((len(x), len(self.root.class_probabilities)))
        stack = [(self.root, np.arange(len(x)), np.ones(len(x)))]
        while stack:
            node, rows, weights = stack.pop()
            if not node.children:
                probabilities[rows] += weights[:, None] * node.class_probabilities
            for child, low, high, fraction in node.iterate_branches():
                values = x[rows, node.input_index]
                child_weights = weights * _compute_branch_weights(values, low, high, fraction)
                is_routed = child_weights > 0
                if is_routed.any():
                    stack.append((child, rows[is_routed], child_weights[is_routed]))
        return probabilities

    def _record_graph(self, x: Node) -> ArrayOrNode:
        """Propagate each row's weight to all nodes, one depth at a time: a graph cannot branch."""
        nodes = [self.root]
        weights = _compute_branch_weights(x[:, [0]], -np.inf, np.inf, 1.0)  # one for every row
        leaf_terms = []
        while nodes:
            if leaves := [index for index, node in enumerate(nodes) if not node.children]:
                leaf_probabilities = np.array(
                    [nodes[index].class_probabilities for index in leaves]
                )
                leaf_terms.append(weights[:, leaves] @ leaf_probabilities)
            branches = [
                (index, node.input_index, *branch)
                for index, node in enumerate(nodes)
                for branch in node.iterate_branches()
            ]
            if not branches:
                break
            parents, input_indices, children, lows, highs, fractions = zip(*branches, strict=True)
            weights = weights[:, parents] * _compute_branch_weights(
                x[:, input_indices], np.array(lows), np.array(highs), np.array(fractions)
            )
            nodes = list(children)
        return sum(leaf_terms[1:], leaf_terms[0])

    def format_rules(self, inputs: Sequence[Column], class_labels: Sequence[str]) -> list[str]:
        """Return one rule per leaf with training rows, in descending order of row weight."""
        rules = []
        stack: list[tuple[TreeNode, dict[int, tuple[float, float]]]] = [(self.root, {})]
        while stack:
            node, intervals = stack.pop()
            for child, low, high, _ in node.iterate_branches():
                parent_low, parent_high = intervals.get(node.input_index, (-np.inf, np.inf))
                interval = max(low, parent_low), min(high, parent_high)
                stack.append((child, intervals | {node.input_index: interval}))
            if not node.children and node.row_weight:
                condition = " and ".join(
                    _format_condition(inputs[index], *interval)
                    for index, interval in intervals.items()
                )
                label = class_labels[int(node.class_probabilities.argmax())]
                probability = node.class_probabilities.max()
                prediction = f"{label} ({probability:.0%} of {node.row_weight:.0f} rows)"
                rule = f"if {condition}: {prediction}" if condition else prediction
                rules.append((-node.row_weight, rule))
        return [rule for _, rule in sorted(rules)]


def _compute_branch_weights(
    values: ArrayOrNode, low: float | Array, high: float | Array, missing_weight: float | Array
) -> ArrayOrNode:
    """Return 1 for `values` in (`low`, `high`], `missing_weight` for NaN, and otherwise 0."""

    def indicate_above(bound: float | Array) -> ArrayOrNode:
        return (values > bound).astype(np.float64)  # 0 for NaN

    return (
        indicate_above(low) - indicate_above(high) + (1 - indicate_above(-np.inf)) * missing_weight
    )


def _format_condition(column: Column, low: float, high: float) -> str:
    if column.levels:
        return f"{column.name} is {column.levels[round(low + 0.5)]}"
    if high == np.inf:
        return f"{column.name} > {low:.6g}"
    if low == -np.inf:
        return f"{column.name} <= {high:.6g}"
    return f"{low:.6g} < {column.name} <= {high:.6g}"
