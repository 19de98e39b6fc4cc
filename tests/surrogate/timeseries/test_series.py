import numpy as np
import pandas as pd
import pytest

from surrogate.timeseries.indoor import infer_occupancy, repair_sunlit_measurements
from surrogate.timeseries.series import (
    HOUR,
    aggregate_rows,
    compute_daily_statistic,
    compute_lagged_values,
    compute_running_mean,
    interpolate_at_times,
)

NAN = np.nan


def create_series(values, step="1h"):
    return pd.Series(values, pd.date_range("2024-01-01", periods=len(values), freq=step), float)


def assert_close(actual, expected):
    assert actual.tolist() == pytest.approx(expected, nan_ok=True)


def test_running_mean_weights_previous_hours_and_preserves_constant():
    means = compute_running_mean(create_series([10, 20, 30, 99, 0]), 0.9, 3)
    assert_close(means[:4], [NAN, NAN, NAN, (30 + 0.9 * 20 + 0.81 * 10) / 2.71])
    assert_close(compute_running_mean(create_series([7] * 30, "10min"), 0.9, 3)[18:], [7] * 12)


def test_lag_and_interpolation_do_not_cross_gap():
    values = create_series([0, 1, 2, NAN, NAN, 5, 6, 7]).dropna()
    assert_close(compute_lagged_values(values, HOUR), [NAN, 0, 1, NAN, 5, 6])
    times = values.index[0] + pd.to_timedelta([0.25, 2, 3.5, 9], "h")
    assert_close(interpolate_at_times(values, times), [0.25, 2, NAN, NAN])


def test_daily_statistic_is_missing_for_incomplete_day():
    maxima = compute_daily_statistic(create_series([*range(24), 5]), "max")
    assert_close(maxima.iloc[[0, -1]], [23, NAN])


def test_angles_are_aggregated_by_circular_mean():
    frame = create_series([350, 30]).to_frame("wind")
    assert_close(aggregate_rows(frame, frame.index.normalize(), ["wind"])["wind"], [10])


def test_room_is_empty_while_co2_declines_to_outdoor_level():
    co2 = create_series([420, 600, 900, 800, 850, 700, 500, 425, 600], "10min")
    assert_close(infer_occupancy(co2, 430), [0, 1, 1, 1, 1, 0, 0, 0, 1])
    window_state = create_series([0, 0, 0, 0, 0, 1, 1, 0, 0], "10min")
    assert_close(infer_occupancy(co2, 430, window_state), [0, 1, 1, 1, 1, 1, 1, 0, 1])


def test_sunlit_period_is_interpolated_linearly():
    values = create_series([20, 20, 29, 27, 23, 23])
    illuminance = create_series([0, 0, 5000, 0, 0, 0])
    repaired, is_replaced = repair_sunlit_measurements(values, illuminance, 1000, HOUR / 2, HOUR)
    assert_close(repaired, [20, 20, 21, 22, 23, 23])
    assert is_replaced.tolist() == [False, False, True, True, False, False]
