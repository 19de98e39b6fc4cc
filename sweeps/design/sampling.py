"""Latin hypercube, Sobol and factorial designs.

pyDOE2 and scipy.stats are imported lazily, so that a study with stored designs never loads them.
"""

import math
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

from simulation.errors import ConfigurationError
from simulation.settings import Scalar
from sweeps.design.distributions import count_levels, list_grid_values
from sweeps.design.space import ParameterSpace, is_feasible_fraction_too_low
from sweeps.study.schema import MAX_DESIGNS, DesignSettings

Designs = list[dict[str, Scalar]]

# For these criteria pyDOE2 keeps every pairwise distance, and lhsmu sorts them once per point.
_MAX_SAMPLES = {"maximin": 10_000, "centermaximin": 10_000, "lhsmu": 200}


def sample_latin_hypercube(
    space: ParameterSpace, settings: DesignSettings, count: int, start: int
) -> Designs:
    """Return `count` feasible designs.

    `start` is the number of earlier designs. It enters the seed, so that batches differ.

    Raises:
        ConfigurationError: `count` exceeds the criterion's limit, or too few designs are feasible.
    """
    import pyDOE2

    max_count = _MAX_SAMPLES.get(settings.criterion or "", math.inf)
    if count > max_count:
        raise ConfigurationError(
            f"{settings.criterion} takes at most {max_count:,} samples.", ("design", "criterion")
        )
    random_state = np.random.RandomState([settings.seed, start])

    def sample_subspace(subspace: ParameterSpace, size: int) -> Designs:
        dimension = len(subspace.parameters)
        if not dimension:
            return [{} for _ in range(size)]
        criterion = settings.criterion
        is_too_small = size < 3 or (criterion == "correlation" and dimension < 2)
        if criterion != "center" and (is_too_small or size > max_count):
            criterion = None
        points = pyDOE2.lhs(dimension, size, criterion, settings.iterations, random_state)
        for index, parameter in enumerate(subspace.parameters.values()):
            if count_levels(parameter):
                # With stratum midpoints, the counts of the levels differ by at most one.
                points[:, index] = (points[:, index].argsort().argsort() + 0.5) / size
        return subspace.to_designs(points)

    # Rejection breaks the stratification, so it is applied only to the constrained parameters.
    free_space, constrained_space = space.split_by_constraints()
    free_designs = sample_subspace(free_space, count)
    constrained_designs = _sample_until_feasible(
        constrained_space, count, partial(sample_subspace, constrained_space)
    )
    return [
        {name: (free | constrained)[name] for name in space.parameters}
        for free, constrained in zip(free_designs, constrained_designs, strict=True)
    ]


def sample_sobol(space: ParameterSpace, settings: DesignSettings, count: int) -> Designs:
    """Return the first `count` feasible designs of a scrambled Sobol sequence.

    The result for a larger `count` extends the result for a smaller one.
    """
    from scipy.stats import qmc

    def sample_designs(size: int) -> Designs:
        with warnings.catch_warnings(action="ignore"):  # scipy warns unless size is a power of two
            sampler = qmc.Sobol(len(space.parameters), rng=settings.seed)
            return space.to_designs(sampler.random(size))

    return _sample_until_feasible(space, count, sample_designs)


def _sample_until_feasible(
    space: ParameterSpace, count: int, sample_designs: Callable[[int], Designs]
) -> Designs:
    """Draw ever larger samples, until one has `count` feasible designs."""
    size = count
    while True:
        designs = sample_designs(size)
        feasible = space.filter_feasible(designs)
        if len(feasible) >= count:
            return feasible[:count]
        if is_feasible_fraction_too_low(len(feasible), size):
            constraint = next(filter(None, map(space.find_violated_constraint, designs)))
            raise ConfigurationError(
                f"Only {len(feasible)} of {size:,} random designs meet the constraints, such as "
                f'"{constraint}". Loosen them, or narrow the parameters\' ranges.',
                ("constraints",),
            )
        size = math.ceil(size * min(10, 1.02 * count / max(len(feasible), 0.1)))


def build_factorial(space: ParameterSpace, settings: DesignSettings) -> Designs:
    """Return every feasible combination of the parameters' levels.

    Raises:
        ConfigurationError: There are more than MAX_DESIGNS combinations, or none is feasible.
    """
    import pyDOE2

    levels = {}
    for name, parameter in space.parameters.items():
        if isinstance(settings.levels, dict):
            requested_count = settings.levels.get(name)
        else:
            requested_count = settings.levels if "levels" in settings.model_fields_set else None
        level_count = requested_count or count_levels(parameter) or 3
        levels[name] = list_grid_values(parameter, min(level_count, MAX_DESIGNS + 1))
    level_counts = [len(values) for values in levels.values()]
    design_count = math.prod(level_counts)
    if design_count > MAX_DESIGNS:
        raise ConfigurationError(
            f"This factorial has {design_count:,} designs; the limit is {MAX_DESIGNS:,}.",
            ("design",),
        )
    designs = space.filter_feasible(
        {name: levels[name][index] for name, index in zip(levels, indices, strict=True)}
        for indices in pyDOE2.fullfact(level_counts).astype(int)
    )
    if not designs:
        raise ConfigurationError(
            "No combination of levels meets the constraints.", ("constraints",)
        )
    return designs
