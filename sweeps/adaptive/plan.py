"""The decisions that an adaptive design has made so far."""

import logging
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from simulation.protocols import FidelityConfig
from simulation.spec import Design
from sweeps.design.sampling import sample_latin_hypercube
from sweeps.design.space import ParameterSpace
from sweeps.study.schema import DesignSettings

logger = logging.getLogger(__name__)


class SampleRole(StrEnum):
    """Why a design is in the plan. The values are stored, so they must never change."""

    TEST = "test"
    """From a Latin hypercube, and held out."""
    SPACE_FILLING = "spread"
    """From a Latin hypercube, for training."""
    INFILL = "infill"
    """For training, where the surrogate is most uncertain."""


_MIN_PILOT_VALIDATION_COUNT = 6
_RANDOM_STREAM_OFFSETS = {
    SampleRole.SPACE_FILLING: 1 << 30,
    SampleRole.TEST: 2 << 30,
    SampleRole.INFILL: 3 << 30,
}


@dataclass(frozen=True)
class PilotResult:
    """What the pilot measured for one low-fidelity level."""

    cost: float
    """Duration of a simulation, relative to a high-fidelity one."""
    discrepancies: dict[str, float]
    """By output column key. Empty if too few of the level's simulations succeeded."""


@dataclass
class AdaptivePlan:
    """The designs to simulate, and at which fidelity. Every index refers to `designs`."""

    designs: list[Design] = field(default_factory=list)
    roles: list[SampleRole] = field(default_factory=list)
    """The role of each design."""
    high_fidelity_indices: list[int] = field(default_factory=list)
    """In the order of the ids in results.csv."""
    low_fidelity_indices: list[int] = field(default_factory=list)
    pilot_indices: list[int] = field(default_factory=list)
    fidelity_configs: list[FidelityConfig] | None = None
    """The candidate low-fidelity levels; None until they have been derived."""
    pilot_results: list[PilotResult] = field(default_factory=list)
    """One for each of `fidelity_configs`."""
    selected_level: int | None = None
    """An index into `fidelity_configs`."""
    fallback_reason: str = ""
    """Why only high-fidelity simulations are used; empty otherwise."""
    is_fallback_temporary: bool = False
    """True if the reason is a failure or a small budget, which the next run evaluates again."""
    required_design_count: int = 0
    """The next batch depends on the training designs whose index is below this number."""
    stopping_criteria: dict[str, Any] = field(default_factory=dict)
    is_finished: bool = False
    """True if no further batch follows under `stopping_criteria`."""
    elapsed_seconds: float = 0.0
    """Wall-clock time of all runs, without the time spent waiting for nodes."""
    scenario_count: int = 1
    """Each group of this many consecutive `designs` is one design in every scenario.

    A group is always planned as a whole.
    """

    @property
    def is_multifidelity(self) -> bool:
        return self.selected_level is not None and not self.fallback_reason

    @property
    def selected_config(self) -> FidelityConfig:
        assert self.fidelity_configs and self.selected_level is not None
        return self.fidelity_configs[self.selected_level]

    @property
    def data_indices(self) -> list[int]:
        """The designs that form the surrogate's rows, at the fidelity that it is trained on."""
        return self.low_fidelity_indices if self.is_multifidelity else self.high_fidelity_indices

    @property
    def pilot_training_indices(self) -> list[int]:
        """The half of the pilot from which the low-fidelity levels are derived."""
        return self.pilot_indices[: (len(self.pilot_indices) + 1) // 2]

    @property
    def pilot_validation_indices(self) -> list[int]:
        """The part of the pilot that measures the levels; the training half would be optimistic."""
        count = max(_MIN_PILOT_VALIDATION_COUNT, len(self.pilot_indices) // 2)
        return self.pilot_indices[-count:]

    def filter_training(self, indices: Iterable[int]) -> list[int]:
        return [index for index in indices if self.roles[index] != SampleRole.TEST]

    def filter_test(self, indices: Iterable[int]) -> list[int]:
        return [index for index in indices if self.roles[index] == SampleRole.TEST]

    def disable_low_fidelity(self, reason: str, *, is_temporary: bool = False) -> None:
        self.fallback_reason = reason
        self.is_fallback_temporary = is_temporary
        logger.info(f"Using high-fidelity simulations only: {reason}.")

    def add_pilot(self, space: ParameterSpace, settings: DesignSettings) -> None:
        """Add the first designs: a quarter of the budget, but from 8 to 14."""
        max_budget = 50 if settings.minutes else math.inf
        budget = min(settings.stopping_criteria["budget"] or 50, max_budget)
        self.scenario_count = space.scenario_count
        size = self.round_up_to_scenarios(int(np.clip(budget // 4, 8, 14)))
        role = SampleRole.SPACE_FILLING
        # In a small parameter space, a quarter of the designs is reserved for testing.
        available_count = len(self.sample_designs(space, settings.seed, role, 2 * size))
        size = min(size, self.round_up_to_scenarios(available_count - available_count // 4))
        designs = self.sample_designs(space, settings.seed, role, size)
        self.pilot_indices = self.add_designs(designs, role, size)
        self.high_fidelity_indices += self.pilot_indices
        self.required_design_count = len(self.designs)

    def add_designs(self, designs: Iterable[Design], role: SampleRole, max_count: int) -> list[int]:
        """Append up to `max_count` of `designs` that are new, and return their indices."""
        start = len(self.designs)
        count = max_count - max_count % self.scenario_count
        new_designs = self.filter_new_designs(designs)[:count]
        self.designs += new_designs
        self.roles += [role] * len(new_designs)
        return list(range(start, len(self.designs)))

    def round_up_to_scenarios(self, count: int) -> int:
        return count + -count % self.scenario_count

    def expand_to_scenarios(self, indices: Iterable[int], max_count: int) -> list[int]:
        """Return the whole scenario groups of the first `indices`, up to `max_count` designs."""
        size = self.scenario_count
        group_starts = list(dict.fromkeys(index - index % size for index in indices))
        group_count = max(max_count, 0) // size
        return [start + offset for start in group_starts[:group_count] for offset in range(size)]

    def filter_new_designs(self, designs: Iterable[Design]) -> list[Design]:
        """Drop duplicates and planned designs, which samples of discrete parameters contain."""
        planned = {frozenset(design.items()) for design in self.designs}
        distinct = {frozenset(design.items()): design for design in designs}
        return [design for key, design in distinct.items() if key not in planned]

    def sample_designs(
        self, space: ParameterSpace, seed: int, role: SampleRole, count: int
    ) -> list[Design]:
        """Return up to `count` new designs from a Latin hypercube that is specific to `role`."""
        designs: list[Design] = []
        design_space = space.drop_scenarios()
        settings = DesignSettings(seed=seed)
        start = _RANDOM_STREAM_OFFSETS[role] + self.roles.count(role)
        for size in (count, 20 * count + 100):
            if len(designs) < count:
                group_count = self.round_up_to_scenarios(size) // self.scenario_count
                sample = sample_latin_hypercube(design_space, settings, group_count, start)
                designs = self.filter_new_designs([*designs, *space.expand_scenarios(sample)])
        return designs[: count - count % self.scenario_count]
