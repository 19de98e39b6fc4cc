"""The parameter space of a study: distributions, constraints and scenarios."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
from numpy.typing import NDArray

from simulation import expressions
from simulation.errors import ConfigurationError, prefix_error_path
from simulation.hashing import compute_hash
from simulation.protocols import DesignRules
from simulation.registry import build_design_rules
from simulation.settings import Scalar
from simulation.spec import Design
from sweeps.design.distributions import compute_quantiles
from sweeps.study.parameter import Parameter
from sweeps.study.schema import MAX_DESIGNS, StudyFile

MIN_FEASIBLE_FRACTION = 1e-3

# Study keys that do not affect the sampled values. Of `choice`, only the labels are hashed.
_UNHASHED_PARAMETER_KEYS = {"set", "unit", "default", "choice"}


@dataclass(frozen=True)
class ParameterSpace:
    """Parameters by name, and the constraints and simulator rules that a design must satisfy."""

    parameters: Mapping[str, Parameter]
    constraints: tuple[str, ...] = ()
    rules: DesignRules | None = None

    @classmethod
    def from_study_file(cls, file: StudyFile) -> Self:
        rules = build_design_rules(file.simulator, file.bindings)
        return cls(file.parameters, tuple(file.constraints), rules)

    def get_canonical_names(self) -> list[str]:
        """Sort the names by distribution, so that stored designs survive renaming and reordering.

        With `rules`, which refer to parameters by name, sort alphabetically.
        """
        return sorted(self.parameters, key=None if self.rules else self.hash_distribution)

    def compute_key(self) -> str:
        """Hash everything that determines the sampled values, which names and edits do not."""
        names = self.get_canonical_names()
        aliases = {name: f"p{index}" for index, name in enumerate(names)}
        constraints = [
            [aliases.get(token, token) for token in re.findall(r"\w+|\S", text)]
            for text in self.constraints
        ]
        rule_keys = [self.rules.key] if self.rules else []
        distributions = [self.hash_distribution(name) for name in names]
        return compute_hash(distributions, sorted(constraints), *rule_keys)

    def hash_distribution(self, name: str) -> str:
        """Hash the study keys that determine the values of the parameter `name`.

        Keys at their default are omitted, so that adding a key to the schema changes no hash.
        """
        parameter = self.parameters[name]
        record = parameter.model_dump(exclude=_UNHASHED_PARAMETER_KEYS, exclude_defaults=True)
        return compute_hash(record, parameter.options)

    def split_by_constraints(self) -> tuple[ParameterSpace, ParameterSpace]:
        """Return the space of the unconstrained parameters, and that of the constrained ones."""
        if self.rules:
            return ParameterSpace({}), self
        used_names = {name for text in self.constraints for name in expressions.parse(text).names}
        items = self.parameters.items()
        free = {name: parameter for name, parameter in items if name not in used_names}
        constrained = {name: parameter for name, parameter in items if name in used_names}
        return ParameterSpace(free), ParameterSpace(constrained, self.constraints)

    @property
    def scenario_count(self) -> int:
        """Number of combinations of the scenario parameters' options; 1 if there are none."""
        return math.prod(map(len, self._scenario_options.values()))

    @property
    def _scenario_options(self) -> dict[str, list[Scalar]]:
        return {
            name: parameter.options
            for name, parameter in self.parameters.items()
            if parameter.role == "scenario"
        }

    def drop_scenarios(self) -> ParameterSpace:
        """Return a copy without the scenario parameters."""
        parameters = {
            name: parameter
            for name, parameter in self.parameters.items()
            if parameter.role != "scenario"
        }
        return replace(self, parameters=parameters)

    def expand_scenarios(self, designs: Sequence[Design]) -> list[Design]:
        """Repeat each of `designs` for every scenario. The copies of one design are adjacent."""
        self.validate_design_count(len(designs))
        options = self._scenario_options
        scenarios = [
            dict(zip(options, values, strict=True)) for values in product(*options.values())
        ]
        return [
            {name: scenario[name] if name in options else design[name] for name in self.parameters}
            for design in designs
            for scenario in scenarios
        ]

    def validate_design_count(self, design_count: int) -> None:
        """Raise ConfigurationError if `design_count` times the scenarios exceeds MAX_DESIGNS."""
        simulation_count = design_count * self.scenario_count
        if simulation_count > MAX_DESIGNS:
            raise ConfigurationError(
                f"This makes {simulation_count:,} simulations; the limit is {MAX_DESIGNS:,}.",
                ("design",),
            )

    def to_designs(self, points: NDArray[np.float64]) -> list[dict[str, Scalar]]:
        """Map each row of `points`, in the unit cube, through the parameters' inverse CDFs."""
        columns = {
            name: compute_quantiles(parameter, points[:, index])
            for index, (name, parameter) in enumerate(self.parameters.items())
        }
        return [{name: columns[name][row] for name in columns} for row in range(len(points))]

    def sample_feasible_points(self, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
        """Return `count` random points of the unit cube whose designs are feasible.

        Raises:
            ConfigurationError: Less than MIN_FEASIBLE_FRACTION of the samples is feasible.
        """
        feasible = np.zeros((0, len(self.parameters)))
        sample_count = 0
        while len(feasible) < count:
            if is_feasible_fraction_too_low(len(feasible), sample_count):
                raise ConfigurationError(
                    f"Fewer than {MIN_FEASIBLE_FRACTION:.1%} of random designs meet the "
                    "constraints.",
                    ("constraints",),
                )
            points = rng.random((count, len(self.parameters)))
            sample_count += count
            is_feasible = self.compute_feasible_mask(self.to_designs(points))
            feasible = np.vstack([feasible, points[is_feasible]])
        return feasible[:count]

    def compute_feasible_mask(self, designs: Sequence[Design]) -> NDArray[np.bool]:
        """Return whether each of `designs` satisfies the constraints and rules."""
        return np.array([self.find_violated_constraint(design) is None for design in designs])

    def fix_parameters(self, values: Design) -> ParameterSpace:
        """Return a copy in which the parameters in `values` are fixed."""
        fixed = {name: Parameter(fixed=value) for name, value in values.items()}
        return replace(self, parameters={**self.parameters, **fixed})

    def find_violated_constraint(self, design: Design) -> str | None:
        """Return the text of the first constraint or rule that `design` violates, if any.

        Raises:
            ConfigurationError: A constraint cannot be evaluated, or is not a condition.
        """
        for index, text in enumerate(self.constraints):
            with prefix_error_path("constraints", index):
                is_satisfied = expressions.parse(text)(design)
                if not isinstance(is_satisfied, bool):
                    raise ConfigurationError(f'"{text}" is not a condition: it needs a comparison.')
            if not is_satisfied:
                return text
        return self.rules.find_violation(design) if self.rules else None

    def filter_feasible(self, designs: Iterable[dict[str, Scalar]]) -> list[dict[str, Scalar]]:
        """Return the `designs` that satisfy the constraints and rules."""
        return [design for design in designs if self.find_violated_constraint(design) is None]


def is_feasible_fraction_too_low(feasible_count: int, sample_count: int) -> bool:
    """Return whether a large enough sample shows a fraction below MIN_FEASIBLE_FRACTION."""
    is_large_sample = sample_count >= 10 / MIN_FEASIBLE_FRACTION
    return is_large_sample and feasible_count < sample_count * MIN_FEASIBLE_FRACTION
