"""Plan a study's designs. Sampled designs are stored, so that more samples extend them."""

import math
from collections.abc import Sequence

from simulation.errors import prefix_error_path
from simulation.files import find_file
from simulation.hashing import compute_hash
from simulation.spec import Design
from sweeps.design import sampling
from sweeps.design.design_file import read_designs
from sweeps.design.space import ParameterSpace
from sweeps.storage.study_state import StudyState
from sweeps.study.loader import Study
from sweeps.study.schema import DesignSettings

_MAX_PLACEHOLDER_DESIGNS = 1000
_MIN_COVERING_DESIGNS = 3


def plan_designs(study: Study, state: StudyState | None = None) -> Sequence[Design]:
    """Return the designs of `study`, each in every scenario. A design's id is its index plus 1.

    An adaptive design is not known in advance, so a sample of its budget's size is returned.

    Args:
        study: A study with a simulator.
        state: Where sampled designs are loaded from and stored. Without it they are sampled anew.

    Raises:
        InputError: Too few designs are feasible, there are too many, or a listed one is invalid.
        DataError: The design file cannot be read.
    """
    if study.bundle and study.bundle.listed_designs:
        return study.bundle.listed_designs
    settings = study.file.design
    full_space = ParameterSpace.from_study_file(study.file)
    space = full_space.drop_scenarios()
    designs: Sequence[Design]
    with study.add_source_location():
        if not space.parameters:
            designs = [{}]
        elif settings.file:
            with prefix_error_path("design", "file"):
                designs = read_designs(space, find_file(settings.file, [study.directory]))
            if study.file.scenarios:  # a results table lists a design once per scenario
                designs = list({tuple(design.values()): design for design in designs}.values())
        elif settings.method == "factorial":
            designs = sampling.build_factorial(space, settings)
        elif settings.kind == "adaptive":
            budget = settings.stopping_criteria["budget"] or settings.samples
            count = math.ceil(min(budget, _MAX_PLACEHOLDER_DESIGNS) / full_space.scenario_count)
            designs = sampling.sample_latin_hypercube(space, settings, count, 0)
        else:
            full_space.validate_design_count(settings.samples)
            designs = _load_or_sample_designs(space, settings, state)
        return full_space.expand_scenarios(designs)


def _load_or_sample_designs(
    space: ParameterSpace, settings: DesignSettings, state: StudyState | None
) -> Sequence[Design]:
    names = space.get_canonical_names()
    sampler_record = {
        "method": settings.kind,
        "seed": settings.seed,
        "criterion": settings.criterion,
        "iterations": settings.iterations,
    }
    key = compute_hash(space.compute_key(), sampler_record)
    stored_rows = state.get_designs(key) if state else []
    designs = [dict(zip(names, row, strict=True)) for row in stored_rows]
    start = len(designs)
    if start < settings.samples:
        if settings.method == "sobol":
            new_designs = sampling.sample_sobol(space, settings, settings.samples)[start:]
        else:
            missing_count = settings.samples - start
            new_designs = sampling.sample_latin_hypercube(space, settings, missing_count, start)
        if state:
            state.append_designs(key, [[design[name] for name in names] for design in new_designs])
        designs += new_designs
    return designs[: settings.samples]


def select_covering_designs(designs: Sequence[Design], space: ParameterSpace) -> list[Design]:
    """Return the first three `designs`, and each later one that uses an option not yet covered."""
    discrete_names = [name for name, parameter in space.parameters.items() if parameter.options]
    selected: list[Design] = []
    covered_options: set[tuple[str, object]] = set()
    for design in designs:
        options = {(name, design[name]) for name in discrete_names}
        if len(selected) < _MIN_COVERING_DESIGNS or not options <= covered_options:
            selected.append(design)
            covered_options |= options
    return selected
