"""Infer occupancy from CO2, and repair the measurements of a sensor in direct sunlight."""

import numpy as np
import pandas as pd

from surrogate.timeseries.series import infer_time_step

# Noise would interrupt every decline at a finer resolution.
_AVERAGING_INTERVAL = pd.Timedelta("10min")
_OUTDOOR_MARGIN_PPM = 100


def infer_occupancy(
    co2: pd.Series, outdoor_level: float | None = None, window_state: pd.Series | None = None
) -> pd.Series:
    """Infer from ten-minute means of `co2` whether a room is occupied.

    The room is empty while CO2 is at the outdoor level, or declines to that level without
    interruption while the windows are closed.

    Args:
        co2: Concentration in ppm, indexed by time.
        outdoor_level: In ppm. Default: the 5th percentile plus 100 ppm.
        window_state: Positive while a window is open.

    Returns:
        1 for occupied and 0 for empty; NaN where `co2` is missing.
    """
    interval_starts = co2.index.floor(_AVERAGING_INTERVAL)
    means = co2.groupby(interval_starts).mean()
    # Sensors drift too much for a fixed default.
    is_low = means <= (outdoor_level or means.quantile(0.05) + _OUTDOOR_MARGIN_PPM)
    max_step = 1.5 * max(_AVERAGING_INTERVAL, infer_time_step(co2.index))
    is_consecutive = pd.Series(means.index, means.index).diff() <= max_step
    is_declining = (means.diff() <= 0) & is_consecutive
    if window_state is not None:
        is_declining &= ~(window_state.groupby(interval_starts).max() > 0)
    segment_ids = (~is_declining).cumsum()
    reaches_low = is_low.groupby(segment_ids).transform("any")
    is_empty = is_low | (is_declining & reaches_low)
    occupancy = (~is_empty).astype(float).reindex(interval_starts)
    return occupancy.set_axis(co2.index).where(co2.notna())


def repair_sunlit_measurements(
    values: pd.Series,
    illuminance: pd.Series,
    threshold: float,
    margin_before: pd.Timedelta,
    margin_after: pd.Timedelta,
) -> tuple[pd.Series, pd.Series]:
    """Interpolate `values` linearly across each period in which `illuminance` exceeds `threshold`.

    Args:
        margin_before: Time by which each period is extended at its start.
        margin_after: Time by which each period is extended at its end.

    Returns:
        The repaired values, and a mask of the replaced ones.
    """
    times = pd.Series(values.index, values.index)
    sunlit_times = times.where(illuminance > threshold)
    is_affected = times - sunlit_times.ffill() <= margin_after
    is_affected |= sunlit_times.bfill() - times <= margin_before
    interpolated = values.mask(is_affected).interpolate("time", limit_area="inside")
    repaired = values.mask(is_affected, interpolated.where(values.notna()))
    return repaired, is_affected & np.isfinite(values)
