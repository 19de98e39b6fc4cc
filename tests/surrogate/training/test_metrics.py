import numpy as np
import pytest

from surrogate.training.metrics import compute_regression_metrics


def test_metrics_match_reference_values():
    y_true = np.array([100.0, 200, 300, 400])
    y_predicted = np.array([101.0, 196, 330, 320])
    expected = {
        "error": 38.2544,
        "mae": 28.75,
        "mse": 1829.25,
        "rmse": 42.7697,
        "mape": 8.25,
        "r": 39550 / (50000 * 35714.75) ** 0.5,
        "r2": 0.85366,
        "cv_rmse": 17.1079,
        "nmbe": 5.3,
        "within_1": 25,
        "within_2.5": 50,
        "within_5": 50,
        "within_10": 75,
        "within_25": 100,
    }
    assert compute_regression_metrics(y_true, y_predicted) == pytest.approx(expected, rel=1e-4)


def test_undefined_metrics_are_none():
    metrics = compute_regression_metrics(np.zeros(3), np.ones(3))
    undefined = {name for name, value in metrics.items() if value is None}
    assert undefined == {"error", "mape", "r", "r2", "cv_rmse", "nmbe"}
