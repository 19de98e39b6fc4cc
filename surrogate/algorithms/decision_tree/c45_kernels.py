"""The inner loops of C4.5, compiled by numba.

`x` has the shape (inputs, rows), with NaN for a missing value. `rows` and `weights` select and
weight the training rows of a node. `nodes` is a table with one row per node: its input index,
threshold, first child and child count, which is zero for a leaf.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from surrogate.data.dataset import Array, IndexArray

_EPSILON = 1e-6
jit_compile: Any = njit(cache=True)


@jit_compile  # type: ignore[untyped-decorator]
def _compute_entropy_term(weight: float) -> float:
    return weight * math.log2(weight) if weight > _EPSILON else 0.0


@jit_compile  # type: ignore[untyped-decorator]
def _compute_weighted_entropy(counts: Array) -> float:
    """Return the entropy of the distribution `counts` in bits, times its total weight."""
    entropy = _compute_entropy_term(counts.sum())
    for count in counts:
        entropy -= _compute_entropy_term(count)
    return float(entropy)


@jit_compile  # type: ignore[untyped-decorator]
def _find_best_threshold(
    values: Array, y: IndexArray, weights: Array, class_counts: Array, min_leaf_weight: float
) -> tuple[float, float, float, int]:
    """Return the remaining entropy, the threshold, the weight below it and the candidate count."""
    order = np.argsort(values)
    total_weight = class_counts.sum()
    class_count = len(class_counts)
    min_weight = min(
        max(0.1 * total_weight / class_count, min_leaf_weight), max(25.0, min_leaf_weight)
    )
    counts_below = np.zeros_like(class_counts)
    counts_above = class_counts.copy()
    terms_below = np.zeros_like(class_counts)
    terms_above = np.array([_compute_entropy_term(count) for count in class_counts])
    is_outdated = np.zeros(class_count, np.bool_)
    best_entropy = np.inf
    best_threshold = best_weight_below = weight_below = 0.0
    candidate_count = 0
    for rank in range(len(order) - 1):
        row = order[rank]
        next_value = values[order[rank + 1]]
        counts_below[y[row]] += weights[row]
        counts_above[y[row]] -= weights[row]
        is_outdated[y[row]] = True
        weight_below += weights[row]
        weight_above = total_weight - weight_below
        if values[row] < next_value and min(weight_below, weight_above) > min_weight - _EPSILON:
            candidate_count += 1
            entropy = _compute_entropy_term(weight_below) + _compute_entropy_term(weight_above)
            for label in range(class_count):
                if is_outdated[label]:
                    terms_below[label] = _compute_entropy_term(counts_below[label])
                    terms_above[label] = _compute_entropy_term(counts_above[label])
                    is_outdated[label] = False
                entropy -= terms_below[label] + terms_above[label]
            if entropy < best_entropy - _EPSILON:
                best_entropy = entropy
                best_weight_below = weight_below
                midpoint = values[row] + (next_value - values[row]) / 2
                best_threshold = midpoint if midpoint < next_value else values[row]
    return best_entropy, best_threshold, best_weight_below, candidate_count


@jit_compile  # type: ignore[untyped-decorator]
def find_best_split(
    x: Array,
    level_counts: IndexArray,
    y: IndexArray,
    class_count: int,
    rows: IndexArray,
    weights: Array,
    min_leaf_weight: float,
) -> tuple[int, float]:
    """Return the input index and threshold of the best split; the index is -1 if there is none.

    The best split has the highest gain ratio among those with at least the average gain.
    """
    gains = np.full(len(x), np.nan)
    gain_ratios = np.zeros(len(x))
    thresholds = np.zeros(len(x))
    total_weight = weights.sum()
    for index in range(len(x)):
        level_count = level_counts[index]
        values = x[index][rows]
        is_observed = ~np.isnan(values)
        values = values[is_observed]
        labels = y[rows][is_observed]
        observed_weights = weights[is_observed]
        class_counts = np.zeros(class_count)
        counts_by_level = np.zeros((level_count, class_count))
        for row in range(len(labels)):
            class_counts[labels[row]] += observed_weights[row]
            if level_count:
                counts_by_level[int(values[row]), labels[row]] += observed_weights[row]
        observed_weight = class_counts.sum()
        penalty = 0.0
        if level_count:
            branch_weights = counts_by_level.sum(axis=1)
            if (branch_weights > min_leaf_weight - _EPSILON).sum() < 2:
                continue
            entropy = sum([_compute_weighted_entropy(counts) for counts in counts_by_level])
        else:
            entropy, thresholds[index], weight_below, candidate_count = _find_best_threshold(
                values, labels, observed_weights, class_counts, min_leaf_weight
            )
            if candidate_count == 0:
                continue
            branch_weights = np.array([weight_below, observed_weight - weight_below])
            # Release 8 penalizes a numeric input for the choice among its candidate thresholds.
            penalty = math.log2(candidate_count)
        gain = (_compute_weighted_entropy(class_counts) - entropy - penalty) / total_weight
        if level_count or gain > _EPSILON:
            missing_weight = total_weight - observed_weight
            split_entropy = _compute_weighted_entropy(np.append(branch_weights, missing_weight))
            gains[index] = gain
            gain_ratios[index] = gain * total_weight / max(split_entropy, _EPSILON)
    # An input with almost one level per row would raise the average gain above all other gains.
    has_many_levels = level_counts >= 0.3 * x.shape[1]
    is_averaged = ~np.isnan(gains) & (~has_many_levels | has_many_levels.all())
    if not is_averaged.any():
        return -1, 0.0
    gain_ratios[~(gains >= gains[is_averaged].mean() - 1e-3)] = 0
    best_index = int(gain_ratios.argmax())
    return (best_index if gain_ratios[best_index] > _EPSILON else -1), thresholds[best_index]


@jit_compile  # type: ignore[untyped-decorator]
def partition_rows(
    values: Array, threshold: float, branch_count: int, rows: IndexArray, weights: Array
) -> list[tuple[IndexArray, Array]]:
    """Return each branch's rows and weights. If `threshold` is NaN, the split is by level.

    A row with a missing value enters every branch, weighted by the branch's fraction of the others.
    """
    values = values[rows]
    is_missing = np.isnan(values)
    if np.isnan(threshold):
        branches = values
    else:
        branches = np.where(is_missing, np.nan, (values > threshold).astype(np.float64))
    observed_weight = weights[~is_missing].sum()
    subsets = []
    for branch in range(branch_count):
        in_branch = branches == branch
        fraction = (
            weights[in_branch].sum() / observed_weight if observed_weight > 0 else 1 / branch_count
        )
        is_included = in_branch | (is_missing & (fraction > 0))
        branch_weights = np.where(in_branch, weights, weights * fraction)
        subsets.append((rows[is_included], branch_weights[is_included]))
    return subsets


@jit_compile  # type: ignore[untyped-decorator]
def estimate_leaf_errors(class_counts: Array, confidence: float, z: float) -> float:
    """Return the upper confidence limit of a leaf's error count.

    `z` is the quantile of the standard normal distribution at 1 - `confidence`.
    """
    total = class_counts.sum()
    if total < _EPSILON:
        return 0.0
    errors = total - class_counts.max()
    floored_errors = max(errors, 1.0)
    rate = (floored_errors + 0.5) / total
    if rate >= 1:
        limit = max(total, floored_errors)
    else:
        margin = z * math.sqrt(rate * (1 - rate) / total + (z / total) ** 2 / 4)
        limit = total * (rate + z**2 / (2 * total) + margin) / (1 + z**2 / total)
    if errors >= 1:
        return float(limit)
    # The normal approximation fails below one error, so interpolate from the exact limit at zero.
    zero_error_limit = total * (1 - confidence ** (1 / total))
    return float(zero_error_limit + errors * (limit - zero_error_limit))


@jit_compile  # type: ignore[untyped-decorator]
def estimate_subtree_errors(
    nodes: Array,
    root: int,
    x: Array,
    y: IndexArray,
    class_count: int,
    rows: IndexArray,
    weights: Array,
    confidence: float,
    z: float,
) -> float:
    """Return the sum of `estimate_leaf_errors` if the subtree at `root` received `rows`."""
    errors = 0.0
    stack = [(root, rows, weights)]
    while stack:
        node, rows, weights = stack.pop()
        input_index, threshold, first_child, child_count = nodes[node]
        if child_count == 0:
            errors += estimate_leaf_errors(
                np.bincount(y[rows], weights, class_count), confidence, z
            )
            continue
        subsets = partition_rows(x[int(input_index)], threshold, int(child_count), rows, weights)
        for branch, (child_rows, child_weights) in enumerate(subsets):
            if len(child_rows):
                stack.append((int(first_child) + branch, child_rows, child_weights))
    return errors
