"""A simulator's inputs from the study: edits, parameter bindings and output definitions."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Discriminator, Field, Tag, model_validator

from simulation.settings import OneOrMore, Scalar, Settings
from simulation.units import is_power

Design = Mapping[str, Scalar]
"""A value or option label for each parameter."""

FLOOR_AREA = "floor_area"


class ObjectEdit(Settings):
    """Change a field of the matching objects."""

    class_: str = Field(alias="class")
    """The EnergyPlus class, such as Material."""
    name: OneOrMore[str] | None = None
    """Object names; * and ? are wildcards. Default: every object of the class."""
    where: dict[str, OneOrMore[Scalar]] = {}
    """Keep only the objects whose fields have these values, as in {Surface Type: Wall}."""
    field: str | None = None
    """The field to change, as the IDF's comments or eppy spell it."""
    replace: Scalar | None = None
    """Change each field that has this value, such as 24 in a schedule. Fields that an earlier
    `replace` wrote are skipped."""
    op: Literal["assign", "multiply", "add"] = "assign"
    """How `value` is applied to the field."""
    value: Scalar | None = None
    """A number, a string, or an expression of parameters. Default: the parameter's value."""

    @model_validator(mode="after")
    def _validate_target(self) -> Self:
        if self.field is None and self.replace is None:
            raise ValueError("An edit needs `field`, or `replace` with the value to look for.")
        return self


class MeasureEdit(Settings):
    """Apply a measure. Further keys are its arguments."""

    model_config = ConfigDict(extra="allow")

    measure: str
    """A built-in measure, or "file.py:function"."""
    value: Scalar | None = None
    """The measure's first argument, or an expression for it. Default: the parameter's value."""


class TagEdit(Settings):
    """Replace every occurrence of a string in the model's files."""

    tag: str = Field(min_length=2)
    """The string to replace, such as "@@heat@@"."""
    value: Scalar | None = None
    """A number, a string, or an expression of parameters. Default: the parameter's value."""


def _get_edit_kind(data: Any) -> str:
    keys = data if isinstance(data, dict) else getattr(data, "model_fields_set", ())
    keys = [str(key).lower() for key in keys]
    return next((f"<{kind}>" for kind in ("measure", "tag") if kind in keys), "<object>")


Edit = Annotated[
    Annotated[ObjectEdit, Tag("<object>")]
    | Annotated[MeasureEdit, Tag("<measure>")]
    | Annotated[TagEdit, Tag("<tag>")],
    Discriminator(_get_edit_kind),
]


@dataclass(frozen=True, kw_only=True)
class ParameterBinding:
    """How one parameter changes the model."""

    edits: list[Edit] = field(default_factory=list)
    sets_weather: bool = False
    options: Mapping[Scalar, Scalar | list[Edit]] = field(default_factory=dict)
    """The value or the edits of each option, by label. Empty for a range."""
    nominal_value: Scalar = 0
    """A valid value or label, for use where no design is available."""

    @property
    def option_values(self) -> list[Scalar]:
        """The resolved value of each option."""
        return [self.resolve_value(label) for label in self.options]

    @property
    def changes_model(self) -> bool:
        """Whether the parameter sets the weather, or it or one of its options has edits."""
        has_option_edits = any(map(self.get_option_edits, self.options))
        return bool(self.edits) or self.sets_weather or has_option_edits

    def resolve_value(self, level: Scalar) -> Scalar:
        """Return the value that `level` labels, or else `level` itself."""
        option = self.options.get(level, level)
        return level if isinstance(option, list) else option

    def get_option_edits(self, level: Scalar) -> list[Edit]:
        """Return the edits that `level` labels, if any."""
        option = self.options.get(level)
        return option if isinstance(option, list) else []


def build_nominal_design(bindings: Mapping[str, ParameterBinding]) -> dict[str, Scalar]:
    """Return the design in which each parameter has its `nominal_value`."""
    return {name: binding.nominal_value for name, binding in bindings.items()}


def resolve_design(design: Design, bindings: Mapping[str, ParameterBinding]) -> dict[str, Scalar]:
    """Return the parameters of `bindings` in `design`, with labels replaced by their values."""
    return {name: binding.resolve_value(design[name]) for name, binding in bindings.items()}


class Output(Settings):
    """A result of each simulation: one number, a number for each month or key, or a series. With
    a Python function or a command as the simulator, only `unit` and `formula` apply."""

    meter: OneOrMore[str] | None = None
    """EnergyPlus meters; several are summed before they are reduced."""
    variable: str | None = None
    """An EnergyPlus output variable."""
    table: tuple[str, str, str, str] | None = None
    """A cell of the engine's summary reports: report, table, row and column. Spaces, letter case
    and units in brackets are ignored in the lookup. A unit in brackets is the default `unit`."""
    formula: str | None = None
    """An expression of other outputs, parameters and floor_area; computed, never learned."""
    key: OneOrMore[str] | None = None
    """The variable's keys, or the report's "For" field; * and ? are wildcards. Default: all."""
    reduce: Literal["sum", "mean", "min", "max", "hours", "none"] | None = None
    """The reduction over time; `none` keeps the series. Default: sum for amounts such as energy,
    mean for levels such as temperature."""
    above: float | None = None
    """With `reduce: hours`: count the hours above this value, in the engine's unit."""
    below: float | None = None
    """With `reduce: hours`: count the hours below this value."""
    outside: tuple[float, float] | None = None
    """With `reduce: hours`: count the hours outside [low, high]."""
    when: Literal["always", "occupied"] = "always"
    """`occupied` keeps the times when the key's own zone, space or People object has people. For
    other keys, the occupancy of the building counts."""
    frequency: Literal["timestep", "hourly", "daily"] = "hourly"
    """The interval of the values that are reduced."""
    across: Literal["each", "sum", "mean", "min", "max"] | None = None
    """The reduction over keys; `each` gives the columns NAME.KEY. Default: the same as `reduce`;
    mean for `hours`; each for a series. Sums and means weight each zone by its multiplier."""
    by: Literal["month"] | list[tuple[date, date]] | None = None
    """`month` gives the columns NAME.01 to NAME.12, for the simulated months. A list of
    [first day, last day] gives a column for each period."""
    unit: str | None = None
    """The unit to convert to, SI or inch-pound: of energy (J to GJ, Wh to MWh, Btu, therm), power,
    temperature, length, area, volume, flow, mass or pressure. Default: the engine's unit."""

    @property
    def is_series(self) -> bool:
        return self.reduce == "none"

    @property
    def is_additive(self) -> bool:
        """Whether the values for several periods are known to sum to the value for their union."""
        is_energy = bool(self.meter) and not is_power(self.unit)
        is_sum = self.reduce in ("sum", "hours") or (self.reduce is None and is_energy)
        return is_sum and not self.by and self.across in (None, "sum", "mean")

    @property
    def has_multiple_columns(self) -> bool:
        return bool(self.by or self.across == "each") and not self.is_series

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        limits = [limit for limit in (self.above, self.below, self.outside) if limit is not None]
        sources = [key for key in ("meter", "variable", "table", "formula") if getattr(self, key)]
        if len(sources) > 1:
            raise ValueError(f"Give `{sources[0]}` or `{sources[1]}`, not both.")
        for source, allowed_keys in (("table", {"key", "across"}), ("formula", set())):
            invalid_keys = self.model_fields_set - allowed_keys - {source, "unit"}
            if source in sources and invalid_keys:
                raise ValueError(f"`{min(invalid_keys)}` does not apply to a {source}.")
        if self.meter and (self.key or self.across == "each"):
            raise ValueError(
                "A meter has no `key`. For a column per meter, declare separate outputs."
            )
        if self.reduce == "hours" and len(limits) != 1:
            raise ValueError("`reduce: hours` needs one of `above`, `below` and `outside`.")
        if self.reduce != "hours" and limits:
            raise ValueError("`above`, `below` and `outside` need `reduce: hours`.")
        if self.outside and self.outside[0] >= self.outside[1]:
            raise ValueError(f"`outside` is [low, high]; got {list(self.outside)}.")
        if self.when == "occupied" and self.frequency == "daily":
            raise ValueError("`when: occupied` needs an hourly or timestep `frequency`.")
        if isinstance(self.by, list) and any(
            not 0 <= (last_day - first_day).days < 366 for first_day, last_day in self.by
        ):
            raise ValueError("A period is [first day, last day], and at most a year long.")
        if self.is_series and (self.by or self.when == "occupied"):
            raise ValueError("`by` and `when` are not allowed with `reduce: none`.")
        return self


def split_column(column: str, output_names: Container[str]) -> tuple[str, str]:
    """Split `column` into its output's name and a suffix, such as "monthly" and ".01"."""
    name = column
    while name not in output_names and "." in name:
        name = name.rpartition(".")[0]
    return name, column[len(name) :]
