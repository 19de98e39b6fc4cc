"""Convert the engine's SI values to the unit that a study requests."""

import re
from typing import Any

from simulation.errors import ConfigurationError, format_suggestion

_BTU = 1055.05585262
_FT = 0.3048
_FT2 = 0.09290304
_FT3 = 0.3048**3
_GALLON = 3.785411784e-3
_POUND = 0.45359237
_BTU_PER_HOUR = _BTU / 3600
_ENERGY = {
    "J": 1,
    "kJ": 1e3,
    "MJ": 1e6,
    "GJ": 1e9,
    "Wh": 3.6e3,
    "kWh": 3.6e6,
    "MWh": 3.6e9,
    "GWh": 3.6e12,
    "Btu": _BTU,
    "kBtu": 1e3 * _BTU,
    "MMBtu": 1e6 * _BTU,
    "therm": 1e5 * _BTU,
    "ton-hrs": 12e3 * _BTU,
}
_POWER = {
    "W": 1,
    "kW": 1e3,
    "MW": 1e6,
    "Btu/h": _BTU_PER_HOUR,
    "kBtu/h": _BTU / 3.6,
    "kBtuh": _BTU / 3.6,
    "ton": 12e3 * _BTU_PER_HOUR,
}
_VOLUME = {"m3": 1, "L": 1e-3, "ft3": _FT3, "gal": _GALLON}
_VOLUME_FLOW = {
    "m3/s": 1,
    "L/s": 1e-3,
    "m3/h": 1 / 3600,
    "ft3/min": _FT3 / 60,
    "gal/min": _GALLON / 60,
}
_MASS = {"kg": 1, "g": 1e-3, "t": 1e3, "lb": _POUND}
_MASS_FLOW = {"kg/s": 1, "kgWater/s": 1, "lb/s": _POUND}
_EXTENSIVE_UNIT_GROUPS = (_ENERGY, _POWER, _VOLUME, _VOLUME_FLOW, _MASS, _MASS_FLOW)
# The size of each unit in the engine's unit. The spellings include those of its inch-pound reports.
_UNIT_GROUPS: tuple[dict[str, float], ...] = (
    *_EXTENSIVE_UNIT_GROUPS,
    {f"{unit}/m2": size for unit, size in _ENERGY.items()}
    | {f"{unit}/{area}": size / _FT2 for unit, size in _ENERGY.items() for area in ("ft2", "sqft")},
    {"W/m2": 1, "kW/m2": 1e3, "W/ft2": 1 / _FT2}
    | {"Btu/h-ft2": _BTU_PER_HOUR / _FT2, "kBtuh/ft2": 1e3 * _BTU_PER_HOUR / _FT2},
    {"W/m2-K": 1, "W/m2-C": 1, "Btu/h-ft2-F": 1.8 * _BTU_PER_HOUR / _FT2},
    {"W/K": 1, "W/C": 1, "Btu/h-F": 1.8 * _BTU_PER_HOUR},
    {"hr": 1, "h": 1, "hrs": 1, "hours": 1, "Hours": 1, "HOURS": 1},
    {"C": 1, "°C": 1, "degC": 1, "F": 1 / 1.8, "°F": 1 / 1.8, "degF": 1 / 1.8},
    {"deltaC": 1, "deltaF": 1 / 1.8},
    {"°C·hr": 1, "°F·hr": 1 / 1.8},
    {"m": 1, "mm": 1e-3, "ft": _FT, "in": _FT / 12},
    {"m2": 1, "ft2": _FT2},
    {"m2/person": 1, "ft2/person": _FT2},
    {"m/s": 1, "ft/min": _FT / 60},
    {"Pa": 1, "pa": 1, "kPa": 1e3, "psi": 6894.757293168, "inH2O": 249.08891},
)
_ZERO_OFFSETS = dict.fromkeys(("F", "°F", "degF"), 32.0)
_SCALED_UNITS = {
    unit.casefold() for group in _UNIT_GROUPS for unit, size in group.items() if size != 1
} | {"%", "percent"}


def is_power(unit: str | None) -> bool:
    """Return whether `unit` is a unit of power, such as kW."""
    return unit in _POWER


def is_extensive(unit: str) -> bool:
    """Return whether a quantity in `unit` is proportional to the number of zones."""
    quantity = unit.removesuffix("·h")  # see multiply_by_hours
    return any(quantity in group for group in _EXTENSIVE_UNIT_GROUPS)


def is_scaled(unit: str) -> bool:
    """Return whether `unit` contains a multiple of the engine's unit, as kWh and kWh/year do."""
    parts = re.findall(r"[\w%°]+", unit.casefold())
    # "in" is also a word, as in "people in the room".
    return unit.casefold() in _SCALED_UNITS or any(
        part in _SCALED_UNITS for part in parts if part != "in"
    )


def multiply_by_hours(unit: str) -> str:
    """Return the unit of the time integral of a quantity in `unit`."""
    return {"W": "Wh", "W/m2": "Wh/m2", "": "h"}.get(unit, f"{unit}·h")


def match_case(unit: str, source_unit: str) -> str:
    """Return `unit` in the letter case of the unit that `source_unit` converts to, if any."""
    group = _find_unit_group(source_unit)
    spellings = (name for name in group if name.casefold() == unit.casefold())
    return unit if unit in group else next(spellings, unit)


def convert_values[T: Any](values: T, source_unit: str, target_unit: str) -> T:
    """Convert a number or an array. Without `source_unit`, any unscaled `target_unit` is a label.

    Raises:
        ConfigurationError: `source_unit` does not convert to `target_unit`.
    """
    if not source_unit and is_scaled(target_unit):
        raise create_source_unit_error(target_unit)
    if source_unit in (target_unit, ""):
        return values
    group = _find_unit_group(source_unit)
    if target_unit not in group:
        raise ConfigurationError(
            f'This output is in {source_unit}, which does not convert to "{target_unit}".'
            f"{format_suggestion(target_unit, group)}",
            ("unit",),
        )
    factor = group[source_unit] / group[target_unit]
    offset = _ZERO_OFFSETS.get(target_unit, 0) - _ZERO_OFFSETS.get(source_unit, 0) * factor
    converted: T = values * factor + offset
    return converted


def create_source_unit_error(target_unit: str) -> ConfigurationError:
    return ConfigurationError(
        f'EnergyPlus reports this output with no unit, so it does not convert to "{target_unit}". '
        "State its source unit in the Units field of its EnergyManagementSystem:OutputVariable, "
        'or in the name of its report column, as in "Sum [J]". Otherwise remove `unit`, and '
        "convert the value in a `formula`.",
        ("unit",),
    )


def _find_unit_group(unit: str) -> dict[str, float]:
    return next((group for group in _UNIT_GROUPS if unit in group), {unit: 1})
