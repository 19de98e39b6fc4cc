"""Resample a sub-hourly weather file to a model's timestep."""

from collections.abc import Sequence
from functools import lru_cache
from math import isnan

import numpy as np

from simulation.energyplus.weather.epw import HEADER_LINE_COUNT, count_rows_per_hour, split_lines
from simulation.energyplus.weather.fields import (
    MISSING_CODES,
    SOLAR_FIELDS,
    WeatherField,
    read_fields,
)

_MINUTE_INDEX = 4
_RAIN_DEPTH_INDEX = 33
_RESAMPLED_FIELDS = (
    WeatherField.DRY_BULB,
    WeatherField.DEW_POINT,
    WeatherField.HUMIDITY,
    WeatherField.PRESSURE,
    WeatherField.INFRARED,
    *SOLAR_FIELDS,
    WeatherField.WIND_SPEED,
)


def has_gaps(rows: Sequence[bytes]) -> bool:
    """Return whether a resampled field is missing in some, but not all, of the EPW `rows`."""
    is_missing = np.isnan(read_fields(rows, _RESAMPLED_FIELDS))
    return bool((is_missing.any(axis=0) & ~is_missing.all(axis=0)).any())


@lru_cache(maxsize=4)
def resample_weather(
    content: bytes, rows_per_hour: int, *, missing_solar_as_zero: bool = True
) -> bytes:
    """Resample a sub-hourly EPW file, which the engine accepts only with one row per timestep.

    Each new row is the mean of the valid values in its interval, or the missing-value code if
    there are none. An hourly file is returned unchanged.

    Args:
        missing_solar_as_zero: Whether the mean counts missing solar radiation as zero, as the
            engine does. The solar gain then does not depend on `rows_per_hour`.
    """
    source_rows_per_hour = count_rows_per_hour(content)
    if source_rows_per_hour in (1, rows_per_hour):
        return content
    lines = split_lines(content)
    period_fields = lines[HEADER_LINE_COUNT - 1].split(b",")
    data_lines = lines[HEADER_LINE_COUNT:]
    if len(data_lines) % source_rows_per_hour:
        return content  # the engine reports the incomplete hour
    source_rows = [line.rstrip().split(b",") for line in data_lines]
    source_values = read_fields(data_lines, _RESAMPLED_FIELDS)
    groups = np.repeat(source_values, rows_per_hour, axis=0).reshape(
        -1, source_rows_per_hour, len(_RESAMPLED_FIELDS)
    )
    counts = np.count_nonzero(~np.isnan(groups), axis=1)
    if missing_solar_as_zero:
        counts[np.isin(_RESAMPLED_FIELDS, SOLAR_FIELDS) & (counts > 0)] = source_rows_per_hour
    means = np.nansum(groups, axis=1) / np.where(counts, counts, np.nan)
    period_line = b",".join([*period_fields[:2], b"%d" % rows_per_hour, *period_fields[3:]])
    resampled_lines = [*lines[: HEADER_LINE_COUNT - 1], period_line]
    for step, values in enumerate(means.tolist()):
        # Copy the other fields from the source row in which this interval ends.
        row = list(source_rows[((step + 1) * source_rows_per_hour - 1) // rows_per_hour])
        row[_MINUTE_INDEX] = b"%d" % ((step % rows_per_hour + 1) * 60 // rows_per_hour)
        for field, value in zip(_RESAMPLED_FIELDS, values, strict=True):
            row[field] = b"%.8g" % (MISSING_CODES[field] if isnan(value) else value)
        if len(row) > _RAIN_DEPTH_INDEX and 0 < float(row[_RAIN_DEPTH_INDEX] or 0) < 999:
            depth = float(row[_RAIN_DEPTH_INDEX]) * source_rows_per_hour / rows_per_hour
            row[_RAIN_DEPTH_INDEX] = b"%.6g" % depth
        resampled_lines.append(b",".join(row) + b"\n")
    return b"".join(resampled_lines)
