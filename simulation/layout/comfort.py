"""The Universal Thermal Climate Index (UTCI) of a person who stands outdoors."""

from collections.abc import Mapping

import numpy as np

from simulation.layout.climate import KELVIN, STEFAN_BOLTZMANN
from simulation.layout.site import Array

_ALBEDO = 0.2
_ABSORPTANCE = 0.7  # shortwave, of a clothed person
_EMISSIVITY = 0.97  # longwave, of a clothed person
_WIND_SPEED_RANGE = (0.5, 17)  # m/s
_RADIANT_EXCESS_RANGE = (-30, 70)  # K, of the radiant over the air temperature


def compute_radiant_temperature(
    weather: Mapping[str, Array], sun_directions: Array, is_sunlit: Array, sky_fractions: Array
) -> Array:
    """Return the mean radiant temperature in °C, by point and hour.

    The ground and the walls are at air temperature, and only the ground reflects.

    Args:
        weather: `Climate.weather`.
        sun_directions: A unit vector for each hour.
        is_sunlit: 1 or 0, by point and hour.
        sky_fractions: The fraction of the sky that is visible from each point.
    """
    sin_altitude = sun_directions[:, 2]
    altitude = np.degrees(np.arcsin(sin_altitude.clip(0)))
    projected_area = 0.308 * np.cos(np.radians(altitude * (0.998 - altitude**2 / 50_000)))
    sky = sky_fractions[:, None]
    direct = weather["direct"] * is_sunlit
    diffuse = weather["diffuse"] * sky
    reflected = _ALBEDO / 2 * (direct * sin_altitude + diffuse)
    shortwave = projected_area * direct + diffuse / 2 + reflected
    surroundings = STEFAN_BOLTZMANN * (weather["air"] + KELVIN) ** 4
    longwave = sky / 2 * weather["infrared"] + (1 - sky / 2) * surroundings
    absorbed = longwave + _ABSORPTANCE / _EMISSIVITY * shortwave
    return np.asarray((absorbed / STEFAN_BOLTZMANN) ** 0.25 - KELVIN)


def compute_utci(
    air_temperature: Array, radiant_temperature: Array, wind_speed: Array, humidity: Array
) -> Array:
    """Return the UTCI in °C, from temperatures in °C, m/s at 10 m and relative humidity in %.

    `wind_speed` and `radiant_temperature` are clipped to the valid range of the polynomial.
    """
    from pythermalcomfort.models import utci  # the import takes seconds

    radiant_excess = np.clip(radiant_temperature - air_temperature, *_RADIANT_EXCESS_RANGE)
    inputs = np.broadcast_arrays(
        air_temperature,
        air_temperature + radiant_excess,
        np.clip(wind_speed, *_WIND_SPEED_RANGE),
        humidity.clip(0, 100),
    )
    result = utci(*(array.ravel() for array in inputs), limit_inputs=False, round_output=False)
    return np.reshape(result.utci, inputs[0].shape)
