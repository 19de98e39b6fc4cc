"""Designs around which `check` varies a parameter that has no effect in the base design."""

import math
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from simulation.settings import Scalar
from simulation.spec import Design
from sweeps.design.distributions import list_grid_values
from sweeps.design.space import ParameterSpace

_CANDIDATE_COUNT = 512
_MAX_PAIRWISE_CONTEXTS = 12
_MAX_RANGE_LEVELS = 6
_SAMPLED_CONTEXTS = 3

Levels = Mapping[str, Sequence[Scalar]]


def select_contexts(
    space: ParameterSpace,
    one_at_a_time_designs: Sequence[Design],
    sampled_designs: Sequence[Design],
) -> list[Design]:
    """Return feasible designs that cover every option and range end, and most pairs of them.

    A few of `sampled_designs` follow, to cover the interior of the ranges.
    """
    levels = {name: _list_levels(space, name) for name in space.parameters}
    combinations = space.filter_feasible(_generate_combinations(levels))
    # Constraints may exclude most combinations, but never the designs that were passed in.
    candidates = [*combinations, *one_at_a_time_designs, *sampled_designs[:_CANDIDATE_COUNT]]
    contexts = _select_covering_designs(candidates, levels)
    if math.prod(map(len, levels.values())) <= _MAX_PAIRWISE_CONTEXTS:
        contexts += [design for design in combinations if design not in contexts]
    # The scenarios of one sampled design are adjacent.
    return [*contexts, *sampled_designs[:: space.scenario_count][:_SAMPLED_CONTEXTS]]


def _list_levels(space: ParameterSpace, name: str) -> list[Scalar]:
    parameter = space.parameters[name]
    values = list_grid_values(parameter, 101)
    if parameter.options or len(values) <= _MAX_RANGE_LEVELS:
        return values
    return [values[0], values[-1]]


def _generate_combinations(levels: Levels) -> list[dict[str, Scalar]]:
    """Return the full factorial of `levels`, or a random sample if that is too large."""
    level_counts = [len(values) for values in levels.values()]
    if math.prod(level_counts) <= _CANDIDATE_COUNT:
        return [dict(zip(levels, values, strict=True)) for values in product(*levels.values())]
    # The seed is fixed so that a second `check` finds its simulations in the cache.
    rows = np.random.default_rng(0).integers(level_counts, size=(_CANDIDATE_COUNT, len(levels)))
    return [
        {name: levels[name][index] for name, index in zip(levels, row, strict=True)} for row in rows
    ]


def _select_covering_designs(candidates: Sequence[Design], levels: Levels) -> list[Design]:
    """Build a covering array greedily: all single levels, then pairs up to the size limit."""
    columns = [(name, value) for name, values in levels.items() for value in values]
    one_hot = np.array(
        [[design[name] == value for name, value in columns] for design in candidates], float
    )
    uncovered_pairs = np.ones((len(columns), len(columns)))
    selected: list[Design] = []
    while True:
        level_gains = one_hot @ uncovered_pairs.diagonal()
        pair_gains = (one_hot @ uncovered_pairs * one_hot).sum(axis=1)
        best_index = np.lexsort((-pair_gains, -level_gains))[0]
        is_full = len(selected) >= _MAX_PAIRWISE_CONTEXTS
        if not level_gains[best_index] and (is_full or not pair_gains[best_index]):
            return selected
        selected.append(candidates[best_index])
        uncovered_pairs *= 1 - np.outer(one_hot[best_index], one_hot[best_index])
