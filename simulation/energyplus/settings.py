"""The `simulator` block of an EnergyPlus study."""

from typing import Any, Literal

from pydantic import PositiveFloat, field_validator

from simulation.energyplus.dates import parse_month_day
from simulation.settings import OneOrMore, Settings
from simulation.spec import Edit


class EnergyPlusSettings(Settings):
    kind: Literal["energyplus"]
    model: str
    """An IDF, epJSON or macro (.imf) file."""
    weather: str | None = None
    """An EPW file, or the name of one that EnergyPlus ships. Required unless a parameter sets the
    weather."""
    include: OneOrMore[str] = []
    """IDF files whose objects are added to the model."""
    files: OneOrMore[str] = []
    """Data files that your own measures read."""
    engine: str | None = None
    """An EnergyPlus version, such as "25.2", or an install directory. Default: the install that
    matches the model's version."""
    period: tuple[str, str] | None = None
    """First and last day, as in ["06-01", "08-31"]; dates keep their weekdays. Default: the model's
    own run periods."""
    timeout: PositiveFloat | None = None
    """Time limit of one simulation, in seconds. Default: 365 times the duration of a one-day
    simulation, and at least an hour."""
    set: OneOrMore[Edit] = []
    """Edits that apply to every design, before those of the parameters. Each needs a `value`."""

    @field_validator(
        "period", mode="before", json_schema_input_type=tuple[str, str] | Literal["year"] | None
    )
    @classmethod
    def _normalize_period(cls, period: Any) -> Any:
        if period == "year":
            return "01-01", "12-31"
        if not isinstance(period, list | tuple) or len(period) != 2:
            raise ValueError('`period` is `year`, or two days such as ["06-01", "08-31"].')
        return tuple(f"{parse_month_day(str(day)):%m-%d}" for day in period)
