"""Search a surrogate with NSGA-II, rank designs, and select the candidates to simulate."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.operators.mutation.pm import PM
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting
from scipy.spatial.distance import cdist

from simulation.spec import Design
from surrogate.data.dataset import Array, IndexArray
from sweeps.design.space import ParameterSpace

_POPULATION_SIZE = 100
_GENERATION_COUNT = 60
_BOUND_OVERSHOOT = 0.03  # the search exceeds the unit cube, so that clipping reaches the bounds
_TAIL_PROBABILITY = 0.01  # excluded at each end of an unbounded distribution
_INFEASIBILITY_PENALTY = 1e3
_MIN_DISTANCES = (0.0, 0.02, 0.0, 0.1)  # to all other designs; cycling refines and explores

Evaluator = Callable[[Sequence[Design]], tuple[Array, Array]]
"""Returns each design's objectives to minimize, and its total violation of `subject_to`."""


class _MixedMutation(PM):  # type: ignore[misc]
    """Polynomial mutation that resamples categorical parameters, whose options have no order."""

    def __init__(self, is_categorical: NDArray[np.bool]) -> None:
        super().__init__()
        self._is_categorical = is_categorical

    def _do(
        self, problem: Problem, x: Array, *args: Any, random_state: Any, **kwargs: Any
    ) -> Array:
        mutated = super()._do(problem, x, *args, random_state=random_state, **kwargs)
        is_resampled = self._is_categorical & (random_state.random(x.shape) < 1 / x.shape[1])
        return np.asarray(np.where(is_resampled, random_state.random(x.shape), mutated))


class GeneticSearch:
    """NSGA-II over the unit cube of `space`. Each run reuses half of the previous population."""

    def __init__(
        self, space: ParameterSpace, objective_count: int, random: np.random.Generator
    ) -> None:
        parameters = space.parameters.values()
        self._space = space
        self._random = random
        is_bounded = [bool(parameter.bounds or parameter.options) for parameter in parameters]
        self._margins = np.where(is_bounded, 0, _TAIL_PROBABILITY)
        self._mutation = _MixedMutation(
            np.array([parameter.is_categorical for parameter in parameters])
        )
        self._problem = Problem(
            n_var=len(parameters),
            n_obj=objective_count,
            n_ieq_constr=1,
            xl=-_BOUND_OVERSHOOT,
            xu=1 + _BOUND_OVERSHOOT,
        )
        self._population = np.zeros((0, len(parameters)))

    def run(self, evaluate: Evaluator) -> tuple[list[Design], Array, Array]:
        """Return every evaluated design that is in `space`, with its objectives and violation."""
        survivors = self._random.permutation(self._population)[: _POPULATION_SIZE // 2]
        sample_size = _POPULATION_SIZE - len(survivors)
        initial_points = np.vstack(
            [survivors, self._space.sample_feasible_points(sample_size, self._random)]
        )
        algorithm = NSGA2(
            _POPULATION_SIZE, initial_points, mutation=self._mutation, eliminate_duplicates=False
        )
        algorithm.setup(self._problem, seed=int(self._random.integers(2**31)))
        all_designs: list[Design] = []
        all_objectives = []
        all_violations = []
        for _ in range(_GENERATION_COUNT):
            offspring = algorithm.ask()
            points = np.clip(offspring.get("X"), self._margins, 1 - self._margins)
            designs = self._space.to_designs(points)
            objectives, violations = evaluate(designs)
            is_feasible = self._space.compute_feasible_mask(designs)
            penalized = np.where(is_feasible, violations, violations + _INFEASIBILITY_PENALTY)
            algorithm.tell(infills=offspring.set("F", objectives, "G", penalized[:, None]))
            all_designs += [designs[row] for row in np.flatnonzero(is_feasible)]
            all_objectives.append(objectives[is_feasible])
            all_violations.append(violations[is_feasible])
        self._population = algorithm.pop.get("X")
        return all_designs, np.concatenate(all_objectives), np.concatenate(all_violations)


def compute_pareto_ranks(objectives: Array, violations: Array) -> IndexArray:
    """Return the non-domination rank of each row; 0 is the Pareto front.

    Rows with a positive violation rank after all others, in the order of their violation.
    """
    ranks = np.zeros(len(violations), np.intp)
    is_feasible = violations <= 0
    if is_feasible.any():
        ranks[is_feasible] = NonDominatedSorting().do(objectives[is_feasible], return_rank=True)[1]
    ranks[~is_feasible] = len(violations) + violations[~is_feasible].argsort().argsort()
    return ranks


def select_candidates(
    points: Array,
    objectives: Array,
    violations: Array,
    simulated_points: Array,
    front: Array,
    count: int,
) -> list[int]:
    """Greedily select up to `count` candidates with the largest improvement over the front.

    Args:
        points: The scaled inputs of the candidates.
        simulated_points: The scaled inputs of the designs that have been simulated.
        front: The objectives of the simulated Pareto front.
    """
    best = np.vstack([front, objectives[compute_pareto_ranks(objectives, violations) == 0]])
    scale = np.ptp(best, axis=0) if len(best) else np.ones(objectives.shape[1])
    scale = np.where(scale > 0, scale, 1)

    def compute_improvements(reference: Array) -> Array:
        return np.asarray(((reference - objectives) / scale).max(axis=1))

    improvements = np.min([np.full(len(points), 10.0), *map(compute_improvements, front)], axis=0)
    distances = cdist(points, simulated_points, "chebyshev").min(axis=1)
    selected = []
    for step in range(count):
        min_distance = _MIN_DISTANCES[(len(simulated_points) + step) % len(_MIN_DISTANCES)]
        is_distant = distances > max(1e-3, min_distance)
        eligible = np.flatnonzero(is_distant if is_distant.any() else distances > 0)
        if not eligible.size:
            break
        sort_keys = (*objectives[eligible].T, -improvements[eligible], violations[eligible])
        row = eligible[np.lexsort(sort_keys)[0]]
        selected.append(int(row))
        distances = np.minimum(distances, np.abs(points - points[row]).max(axis=1))
        improvements = np.minimum(improvements, compute_improvements(objectives[row]))
    return selected
