"""The numeric fields of an EPW file's rows, and their missing-value codes."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from simulation.energyplus.arrays import FloatArray


class WeatherField(IntEnum):
    """A numeric field, whose value is its index in a row."""

    DRY_BULB = 6
    DEW_POINT = 7
    HUMIDITY = 8
    PRESSURE = 9
    INFRARED = 12
    GLOBAL_SOLAR = 13
    DIRECT_SOLAR = 14
    DIFFUSE_SOLAR = 15
    WIND_DIRECTION = 20
    WIND_SPEED = 21


SOLAR_FIELDS = (WeatherField.GLOBAL_SOLAR, WeatherField.DIRECT_SOLAR, WeatherField.DIFFUSE_SOLAR)
# As in the engine's ReadEPlusWeatherForDay, a value is missing if it is at least its field's code,
# or below its field's minimum, which is zero unless listed.
MISSING_CODES = {
    WeatherField.DRY_BULB: 99.9,
    WeatherField.DEW_POINT: 99.9,
    WeatherField.HUMIDITY: 999,
    WeatherField.PRESSURE: 999_999,
    WeatherField.INFRARED: 9999,
    **dict.fromkeys(SOLAR_FIELDS, 9999),
    WeatherField.WIND_DIRECTION: 999,
    WeatherField.WIND_SPEED: 999,
}
_MINIMA = {
    WeatherField.DRY_BULB: -90,
    WeatherField.DEW_POINT: -90,
    WeatherField.PRESSURE: 31_000,
    WeatherField.INFRARED: np.nextafter(0, 1),
    WeatherField.WIND_DIRECTION: -360,
}


def read_fields(rows: Sequence[bytes], fields: Sequence[WeatherField]) -> FloatArray:
    """Parse EPW `rows` into one column for each of `fields`, with NaN for a missing value."""
    cells = (row.split(b",") for row in rows)
    values = np.array([[float(row[field].strip() or "nan") for field in fields] for row in cells])
    minima = [_MINIMA.get(field, 0) for field in fields]
    codes = [MISSING_CODES[field] for field in fields]
    return np.where((values >= minima) & (values < codes), values, np.nan)


def fill_missing_values(values: FloatArray, fields: Sequence[WeatherField]) -> FloatArray:
    """Replace NaN with zero for solar radiation, as the engine does, and otherwise interpolate."""
    filled = np.nan_to_num(values)
    for column, field in enumerate(fields):
        valid = np.flatnonzero(~np.isnan(values[:, column]))
        if field not in SOLAR_FIELDS and len(valid):
            filled[:, column] = np.interp(np.arange(len(values)), valid, values[valid, column])
    return filled
