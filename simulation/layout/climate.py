"""One day of a weather file, and the sun's path on it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simulation.energyplus.dates import parse_month_day
from simulation.energyplus.weather.epw import count_rows_per_hour, parse_weather_file
from simulation.energyplus.weather.fields import WeatherField, read_fields
from simulation.energyplus.weather.resampling import has_gaps, resample_weather
from simulation.errors import ConfigurationError
from simulation.layout.site import Array

STEFAN_BOLTZMANN = 5.670374e-8
KELVIN = 273.15
_COLUMNS = {
    "air": WeatherField.DRY_BULB,
    "dew": WeatherField.DEW_POINT,
    "humidity": WeatherField.HUMIDITY,
    "infrared": WeatherField.INFRARED,
    "direct": WeatherField.DIRECT_SOLAR,
    "diffuse": WeatherField.DIFFUSE_SOLAR,
    "direction": WeatherField.WIND_DIRECTION,
    "wind": WeatherField.WIND_SPEED,
}


@dataclass(frozen=True)
class Climate:
    """The location in a weather file, and its weather during some hours of one day."""

    latitude: float
    longitude: float
    utc_offset: float
    day: int
    """Day of the year, from 1."""
    hours: range
    """The start of each hour, in standard time."""
    weather: dict[str, Array]
    """Hourly values in °C, %, W/m², degrees (where the wind comes from) and m/s at 10 m."""
    has_gaps: bool = False
    """Whether missing sub-hourly values were left out of an hour's mean."""

    @classmethod
    def from_epw(cls, content: bytes, file_name: str, date: str, hours: tuple[int, int]) -> Self:
        """Read the range `hours` of `date` (month-day) from the `content` of an EPW file.

        Raises:
            ConfigurationError: The file is malformed, or lacks data for those hours.
        """
        day = parse_month_day(date)
        try:
            latitude, longitude, utc_offset = map(float, content.splitlines()[0].split(b",")[6:9])
            hourly = resample_weather(content, 1, missing_solar_as_zero=False)
            rows = parse_weather_file(hourly).days.get((day.month, day.day), [])
            if len(rows) != 24:
                raise ConfigurationError(f"{file_name} does not contain the 24 hours of {date}.")
            values = read_fields(rows[slice(*hours)], list(_COLUMNS.values()))
            rows_per_hour = count_rows_per_hour(content)
            file_rows = parse_weather_file(content).days[day.month, day.day]
            has_partial_hours = rows_per_hour > 1 and has_gaps(
                file_rows[hours[0] * rows_per_hour : hours[1] * rows_per_hour]
            )
        except ValueError, IndexError:
            raise ConfigurationError(
                f"{file_name} is not an EPW file with a location and hourly data."
            ) from None
        weather = dict(zip(_COLUMNS, values.T, strict=True))
        for key, column in weather.items():
            if key != "infrared" and np.isnan(column).any():
                raise ConfigurationError(f'{file_name} lacks the column "{key}" on {date}.')
        # Clark and Allen's clear-sky emissivity, on which EnergyPlus also bases its default.
        emissivity = 0.787 + 0.764 * np.log((weather["dew"] + KELVIN) / 273)
        clear_sky_infrared = emissivity * STEFAN_BOLTZMANN * (weather["air"] + KELVIN) ** 4
        weather["infrared"] = np.where(
            np.isnan(weather["infrared"]), clear_sky_infrared, weather["infrared"]
        )
        day_of_year = day.timetuple().tm_yday
        return cls(
            latitude, longitude, utc_offset, day_of_year, range(*hours), weather, has_partial_hours
        )

    def compute_sun_directions(self, step_minutes: int) -> Array:
        """Return unit vectors (east, north, up) toward the sun, in the middle of each step.

        The declination and the equation of time are Spencer's Fourier series.
        """
        clock_minutes = np.arange(
            self.hours.start * 60 + step_minutes / 2, self.hours.stop * 60, step_minutes
        )
        day_angle = 2 * np.pi * (self.day - 1) / 365
        harmonics = [1, *(wave(n * day_angle) for n in (1, 2, 3) for wave in (np.cos, np.sin))]
        declination = np.dot(
            harmonics, [0.006918, -0.399912, 0.070257, -0.006758, 0.000907, -0.002697, 0.00148]
        )
        equation_of_time = 229.18 * np.dot(
            harmonics[:5], [0.000075, 0.001868, -0.032077, -0.014615, -0.040849]
        )
        hour_angle = np.radians(
            (clock_minutes + equation_of_time) / 4 + self.longitude - 15 * self.utc_offset - 180
        )
        sin_latitude = np.sin(np.radians(self.latitude))
        cos_latitude = np.cos(np.radians(self.latitude))
        noon_component = np.cos(declination) * np.cos(hour_angle)
        return np.column_stack(
            [
                -np.cos(declination) * np.sin(hour_angle),
                cos_latitude * np.sin(declination) - sin_latitude * noon_component,
                sin_latitude * np.sin(declination) + cos_latitude * noon_component,
            ]
        )
