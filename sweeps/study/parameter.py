"""The schema of a parameter: its distribution, and the edits that it makes."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, PositiveFloat, Tag, model_validator

from simulation.errors import format_suggestion
from simulation.settings import OneOrMore, Scalar, Settings
from simulation.spec import Edit, ParameterBinding

_DISTRIBUTION_KEYS = (
    "uniform",
    "loguniform",
    "integer",
    "triangular",
    "normal",
    "lognormal",
    "choice",
    "fixed",
)

Option = Annotated[
    Annotated[OneOrMore[Edit], Tag("<edits>")] | Annotated[Scalar, Tag("<value>")],
    Discriminator(lambda data: "<edits>" if isinstance(data, list | dict) else "<value>"),
]
Choice = Annotated[
    Annotated[dict[Scalar, Option], Tag("<named>"), Field(min_length=1)]
    | Annotated[list[Scalar], Tag("<listed>"), Field(min_length=1)],
    Discriminator(lambda data: "<named>" if isinstance(data, dict) else "<listed>"),
]
Target = Annotated[
    Annotated[Literal["weather"], Tag("<weather>")] | Annotated[OneOrMore[Edit], Tag("<edits>")],
    Discriminator(lambda data: "<weather>" if isinstance(data, str) else "<edits>"),
]


class Spread(Settings):
    """A normal or lognormal distribution. The moments are those of the quantity itself, before
    truncation."""

    mean: float
    """The mean."""
    sd: PositiveFloat
    """The standard deviation."""
    bounds: tuple[float, float] | None = None
    """[low, high], at which the distribution is truncated."""


class Parameter(Settings):
    """A parameter has exactly one of the keys from `uniform` to `fixed`."""

    uniform: tuple[float, float] | None = None
    """A uniform distribution: [low, high]."""
    loguniform: tuple[PositiveFloat, PositiveFloat] | None = None
    """A log-uniform distribution: [low, high]."""
    integer: tuple[int, int] | None = None
    """Integers in [low, high], both included."""
    triangular: tuple[float, float, float] | None = None
    """A triangular distribution: [low, mode, high]."""
    normal: Spread | None = None
    """A normal distribution."""
    lognormal: Spread | None = None
    """A lognormal distribution."""
    choice: Choice | None = None
    """A list of values, or a mapping from labels to values or to lists of edits."""
    fixed: Scalar | None = None
    """One value, which the surrogate does not take as an input."""
    weights: list[PositiveFloat] | None = None
    """The relative frequency of each choice."""
    step: PositiveFloat | None = None
    """Keep values on a grid that starts at the lower bound."""
    default: Scalar | None = None
    """The value in `check`'s base design, at the start of `calibrate`, and where a design file has
    no such column."""
    unit: str | None = None
    """The unit on the model's card. `deg` and `rad` make the parameter periodic."""
    set: Target = []
    """The edits that the parameter makes to an EnergyPlus model, or `weather`."""
    role: Literal["design", "scenario"] = "design"
    """A scenario, such as a climate, is not a design decision: every design runs in each option."""

    @model_validator(mode="before")
    @classmethod
    def _stringify_boolean_labels(cls, data: Any) -> Any:
        # pydantic would convert them to 1 and 0, which the results table would then show.
        if isinstance(data, dict) and isinstance(choice := data.get("choice"), dict):
            labels = [str(key).lower() if isinstance(key, bool) else key for key in choice]
            return {**data, "choice": dict(zip(labels, choice.values(), strict=True))}
        return data

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        kinds = [kind for kind in _DISTRIBUTION_KEYS if getattr(self, kind) is not None]
        if len(kinds) != 1:
            specified = " and ".join(kinds) or "none"
            raise ValueError(f"Give one of {', '.join(_DISTRIBUTION_KEYS)}; got {specified}.")
        if self.bounds and self.bounds[0] >= self.bounds[1]:
            raise ValueError(f"The lower bound must be below the upper; got {list(self.bounds)}.")
        if self.triangular and sorted(self.triangular) != list(self.triangular):
            raise ValueError(f"`triangular` is [low, mode, high]; got {list(self.triangular)}.")
        if self.lognormal and (self.lognormal.mean <= 0 or (self.bounds and self.bounds[0] < 0)):
            raise ValueError("`lognormal` needs a positive mean and non-negative bounds.")
        if self.weights is not None and len(self.weights) != len(self.choice or ()):
            raise ValueError("`weights` needs a `choice`, and one weight for each option.")
        if len(set(map(str, self.options))) != len(self.options):
            raise ValueError("An option is listed twice; use `weights` to favour one.")
        if self.step and self.options:
            raise ValueError("`step` applies to ranges, not to `choice` or `fixed`.")
        if self.step and self.bounds and self.step > self.bounds[1] - self.bounds[0]:
            raise ValueError(f"A step of {self.step:g} is wider than the range.")
        if self.step and self.integer and not self.step.is_integer():
            raise ValueError("The `step` of an `integer` parameter must be an integer.")
        if self.set == "weather" and not self.options:
            raise ValueError("`set: weather` needs a `choice` of weather files.")
        if self.role == "scenario" and (self.choice is None or self.weights):
            raise ValueError("A scenario is a `choice` without `weights`: each option is run.")
        self._validate_default()
        return self

    def _validate_default(self) -> None:
        default = self.default
        if default is None or default in self.options:
            return
        if self.options:
            raise ValueError(
                f'The default "{default}" is not an option.'
                + format_suggestion(default, self.options)
            )
        low, high = self.bounds or (-math.inf, math.inf)
        if isinstance(default, str) or not low <= default <= high:
            raise ValueError(f"The default must be a number from {low:g} to {high:g}.")

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The lower and upper bound; None for options and for an unbounded distribution."""
        if distribution := self.normal or self.lognormal:
            return distribution.bounds
        limits = self.uniform or self.loguniform or self.integer or self.triangular
        return (limits[0], limits[-1]) if limits else None

    @property
    def options(self) -> list[Scalar]:
        """The values or labels that a design may have; empty for a range."""
        return list(self.choice or ([] if self.fixed is None else [self.fixed]))

    @property
    def is_categorical(self) -> bool:
        """Whether any option is a string. A choice of numbers is a numeric input."""
        return any(isinstance(option, str) for option in self.options)

    @property
    def binding(self) -> ParameterBinding:
        options = (
            self.choice
            if isinstance(self.choice, dict)
            else {option: option for option in self.options}
        )
        edits = [] if self.set == "weather" else self.set
        return ParameterBinding(
            edits=edits,
            sets_weather=self.set == "weather",
            options=options,
            nominal_value=self._nominal_value,
        )

    @property
    def _nominal_value(self) -> Scalar:
        if self.default is not None:
            return self.default
        if discrete_values := self.options or self.integer:
            return discrete_values[-1]
        if self.bounds:
            return sum(self.bounds) / 2
        distribution = self.normal or self.lognormal
        return distribution.mean if distribution else 0
