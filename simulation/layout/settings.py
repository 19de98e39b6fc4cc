"""The `simulator` block of a layout study."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from simulation.energyplus.dates import parse_month_day
from simulation.settings import OneOrMore, Settings

Outline = Annotated[list[tuple[float, float]], Field(min_length=3, max_length=200)]
Count = Annotated[int, Field(ge=10, le=100_000)]
Side = Literal["north", "east", "south", "west"]


class Block(Settings):
    footprint: Outline
    """The corners in metres, with x to the east and y to the north."""
    height: float = Field(gt=0, le=1000)
    """The height in metres."""


class Building(Block):
    measured: bool = True
    """Whether the ground floor counts toward daylight, window sun hours and sky view."""


class Windows(Settings):
    """The ground floor has one window in the middle of each bay of every facade. Lengths are in
    metres."""

    bay: float = Field(default=3, ge=0.5)
    """The width of a bay."""
    width: PositiveFloat = 1.98
    """The width of a window."""
    height: PositiveFloat = 1.65
    """The height of a window."""
    sill: NonNegativeFloat = 0.8
    """The height of the sill above the floor."""
    transmittance: float = Field(default=0.65, gt=0, le=1)
    """The visible transmittance of the glazing."""
    sides: OneOrMore[Side] = Field(default=["south", "east"], min_length=1)
    """The facades, before any rotation, whose windows count toward sun hours and sky view."""

    @model_validator(mode="after")
    def _validate_width(self) -> Self:
        if self.width > self.bay:
            raise ValueError(
                f"A window {self.width:g} m wide does not fit a bay of {self.bay:g} m."
            )
        return self


class Points(Settings):
    """The number of points over which each output is averaged."""

    daylight: Count = 2888
    """Points on the ground floors, for the daylight factor."""
    site: Count = 4454
    """Points on open ground, for sun hours."""
    utci: Count = 7938
    """Points on open ground, for the UTCI."""


class LayoutSettings(Settings):
    kind: Literal["layout"]
    weather: str
    """An EPW file, which also gives the latitude."""
    site: Outline
    """The corners of the site's boundary, in metres."""
    buildings: dict[str, Building] = Field(min_length=1, max_length=200)
    """The buildings, by name. The parameters NAME_x, NAME_y, NAME_height and NAME_rotation change
    the building NAME."""
    context: list[Block] = Field(default=[], max_length=2000)
    """Neighbouring buildings, which no parameter changes."""
    spacing: NonNegativeFloat = 0
    """The minimum distance between buildings, in metres."""
    floor_area_tolerance: NonNegativeFloat | None = 0.1
    """The fraction by which a design's floor area may differ from that of `buildings`; `null` for
    no limit."""
    storey: PositiveFloat = 3.1
    """The height of a storey in metres. Floor area counts whole storeys."""
    date: str = "01-21"
    """The day on which sun hours and the UTCI are evaluated, as month-day."""
    hours: tuple[Annotated[int, Field(ge=0)], Annotated[int, Field(le=24)]] = (8, 16)
    """The start and end hour, in the weather file's standard time."""
    sun_minutes: Literal[1, 2, 5, 10, 15, 20, 30, 60] = 5
    """The time step between sun positions, in minutes."""
    windows: Windows = Field(default_factory=Windows)
    """The windows of the ground floors."""
    points: Points = Field(default_factory=Points)
    """The numbers of points at which the outputs are evaluated."""

    @field_validator("date")
    @classmethod
    def _normalize_date(cls, date: str) -> str:
        return f"{parse_month_day(date):%m-%d}"

    @model_validator(mode="after")
    def _validate_hours(self) -> Self:
        if self.hours[0] >= self.hours[1]:
            raise ValueError(
                f"`hours` must be [start, end], with start < end; got {list(self.hours)}."
            )
        return self
