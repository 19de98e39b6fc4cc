"""Operations on one logger's measurements, which have a sorted and unique time index."""

from collections.abc import Collection

import numpy as np
import pandas as pd

HOUR = pd.Timedelta("1h")
_MIN_COVERAGE = 0.75  # fraction of a window or a day that its statistic requires


def infer_time_step(times: pd.Index) -> pd.Timedelta:
    """Return the median interval between `times`; one hour if there are fewer than two."""
    return pd.Series(times).diff().median() if len(times) > 1 else HOUR


def aggregate_rows(
    frame: pd.DataFrame, keys: pd.Index, angle_names: Collection[str] = ()
) -> pd.DataFrame:
    """Merge the rows with equal `keys`: the mean of numeric columns, and the first of others.

    Args:
        angle_names: Columns in degrees, which get a circular mean.
    """
    numbers = frame.select_dtypes("number")
    means = numbers.groupby(keys).mean()
    for name in numbers.columns.intersection(list(angle_names)):
        radians = np.radians(numbers[name])
        mean_sine = np.sin(radians).groupby(keys).mean()
        mean_cosine = np.cos(radians).groupby(keys).mean()
        means[name] = np.degrees(np.arctan2(mean_sine, mean_cosine)).round(9) % 360
    texts = frame.drop(columns=numbers.columns)
    return means.join(texts.groupby(keys).first()) if len(texts.columns) else means


def interpolate_at_times(
    values: pd.Series, times: pd.Index, *, is_angle: bool = False
) -> pd.Series:
    """Interpolate numbers linearly at `times`, or forward-fill text, but never across a gap.

    Args:
        is_angle: Interpolate degrees along the shorter arc.
    """
    if values.empty:
        return values.reindex(times)
    source_times = values.index
    step = infer_time_step(source_times)
    before = source_times.get_indexer(times, method="ffill")
    after = source_times.get_indexer(times, method="bfill")
    span = source_times[after] - source_times[before]
    is_bracketed = (before >= 0) & (after >= 0) & (span <= 1.5 * step)
    interpolated = values.iloc[before].set_axis(times)
    if pd.api.types.is_numeric_dtype(values.dtype):
        change = values.to_numpy()[after] - interpolated.to_numpy()
        if is_angle:
            change = (change + 180) % 360 - 180
        fraction = np.nan_to_num((times - source_times[before]) / span.where(after > before))
        interpolated = interpolated + change * fraction
    # Clocks drift, so a time with a measurement on only one side gets the nearest value.
    nearest = values.reindex(times, method="nearest", tolerance=step / 2)
    return interpolated.where(is_bracketed).fillna(nearest)


def compute_lagged_values(values: pd.Series, lag: pd.Timedelta) -> pd.Series:
    """Return the latest value that is at least `lag` old; NaN if that time lies in a gap."""
    lagged_times = values.index - lag
    tolerance = infer_time_step(values.index) * 0.99
    return values.reindex(lagged_times, method="ffill", tolerance=tolerance).set_axis(values.index)


def compute_trailing_mean(values: pd.Series, window: pd.Timedelta) -> pd.Series:
    """Return the mean over the preceding `window`; NaN if over a quarter of it is missing."""
    min_periods = max(1, int(_MIN_COVERAGE * (window / infer_time_step(values.index))))
    return values.rolling(window, min_periods=min_periods).mean()


def compute_running_mean(values: pd.Series, alpha: float, hour_count: int) -> pd.Series:
    """Average the preceding `hour_count` hourly means, with weights 1, `alpha`, `alpha`², ..."""
    hour_starts = values.index.floor(HOUR)
    hourly_means = values.groupby(hour_starts).mean()
    weights = alpha ** np.arange(hour_count)
    lagged_means = [
        hourly_means.reindex(hour_starts - lag * HOUR).to_numpy()
        for lag in range(1, hour_count + 1)
    ]
    return pd.Series(weights @ np.array(lagged_means) / weights.sum(), values.index)


def compute_daily_statistic(values: pd.Series, statistic: str) -> pd.Series:
    """Return the `statistic` of each value's day; NaN if over a quarter of that day is missing.

    Args:
        statistic: Name of a pandas aggregation, such as "max".
    """
    by_day = values.groupby(values.index.normalize())
    coverage = by_day.transform("count") * (infer_time_step(values.index) / pd.Timedelta("1D"))
    return by_day.transform(statistic).where(coverage >= _MIN_COVERAGE)
