import numpy as np
import pytest

from surrogate.analysis.inspection import Sensor, propagate_sensor_errors


def test_sensor_error_propagation_matches_closed_form_for_linear_model():
    weights = np.array([[2.0], [-0.5], [3], [0.01]])
    x = np.array([20.0, 25, 60, 400]) + np.arange(60)[:, None] * [1, 1, 1, 0]
    sensors = [Sensor([0, 1], 0.5), Sensor([2], 0.2), Sensor([3], 0.05, is_relative=True)]
    expected = np.sqrt((0.5 * 1.5) ** 2 + (0.2 * 3) ** 2 + (0.05 * 400 * 0.01) ** 2)
    actual = propagate_sensor_errors(lambda rows: rows @ weights, x, sensors, 0)
    assert actual == pytest.approx([expected], rel=0.01)
