"""The weather features by which days are compared."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simulation.energyplus.arrays import FloatArray, standardize_columns
from simulation.energyplus.dates import MonthDay
from simulation.energyplus.weather.epw import WeatherFile
from simulation.energyplus.weather.fields import WeatherField, fill_missing_values, read_fields

_FIELDS = (
    WeatherField.DRY_BULB,
    WeatherField.DEW_POINT,
    WeatherField.DIRECT_SOLAR,
    WeatherField.DIFFUSE_SOLAR,
    WeatherField.WIND_SPEED,
)
_LOAD_WEIGHTS = np.array([1, 0.7, 0.7, 0.7, 0.5, 0.6, 0.5, 0.3, 0.35, 0.35])
_STATE_WEIGHTS = np.array([1, 1, 1, 0.4])


class DayFeatures(NamedTuple):
    """Standardized and weighted features, with one row per day."""

    loads: FloatArray
    """The features that determine the day's loads. Column 0 is the mean air temperature."""
    states: FloatArray
    """The features that determine a building's thermal state at the end of the day."""


def compute_day_features(weather: WeatherFile, dates: Sequence[MonthDay]) -> DayFeatures:
    values = read_fields([row for date in dates for row in weather.days[date]], _FIELDS)
    day_ends = np.cumsum([len(weather.days[date]) for date in dates])
    days = np.split(fill_missing_values(values, _FIELDS), day_ends[:-1])
    air, dew, direct, diffuse, wind = np.array([day.mean(axis=0) for day in days]).T
    max_air = [day[:, 0].max() for day in days]
    min_air = [day[:, 0].min() for day in days]
    final_air = [day[-1, 0] for day in days]
    previous_air = np.roll(air, 1)
    season = 2 * np.pi * np.array([(month + day / 31) / 12 for month, day in dates])
    temperatures = [air, max_air, min_air, previous_air, dew]
    loads = np.column_stack([*temperatures, direct, diffuse, wind, np.sin(season), np.cos(season)])
    states = np.column_stack([air, final_air, previous_air, direct])
    return DayFeatures(
        standardize_columns(loads) * _LOAD_WEIGHTS, standardize_columns(states) * _STATE_WEIGHTS
    )
