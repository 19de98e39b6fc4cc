"""Regression error metrics."""

from typing import Any

import numpy as np

from surrogate.data.card import Metrics
from surrogate.data.dataset import Array

# Covers the rounding error that a sum over a year's time steps accumulates.
_RELATIVE_TOLERANCE = 1e-9
_TOLERANCE_PERCENTAGES = (1, 2.5, 5, 10, 25)


def has_variation(values: Array) -> Any:
    """Return whether each column of `values` varies by more than rounding error."""
    return np.ptp(values, axis=0) > _RELATIVE_TOLERANCE * np.abs(values).max(axis=0)


def compute_relative_rmse(y_true: Array, y_predicted: Array) -> Array:
    """Return each column's RMSE in percent of its standard deviation.

    Predicting the mean scores 100. A constant column is scaled by its magnitude instead.
    """
    scale = np.where(has_variation(y_true), y_true.std(axis=0), np.abs(y_true).max(axis=0))
    rmse = np.sqrt(((y_predicted - y_true) ** 2).mean(axis=0))
    return np.asarray(100 * rmse / np.where(scale > 0, scale, 1))


def compute_overall_error(errors: Array) -> float:
    """Return the geometric mean of the outputs' `errors`, which weights relative gains equally."""
    # Without the floor, one exactly fitted output would determine the result.
    return float(np.exp(np.log(np.maximum(errors, 0.01)).mean()))


def compute_regression_metrics(
    y_true: Array, y_predicted: Array, *, mse: float | None = None, deviation: float | None = None
) -> Metrics:
    """Compute the metrics of one output.

    MAPE omits rows whose true value is zero. CV(RMSE) and NMBE follow ASHRAE Guideline 14 with
    n degrees of freedom, so a positive NMBE is an underestimate.

    Args:
        mse: A better estimate of the mean squared error than these rows give.
        deviation: A better estimate of the output's standard deviation than these rows give.

    Returns:
        Values by metric name, with ratios in percent, and None where a metric is undefined.
    """
    residuals = y_true - y_predicted
    mse = float(np.mean(residuals**2)) if mse is None else mse
    deviation = float(y_true.std()) if deviation is None else deviation
    mean = y_true.mean()
    is_nonzero = y_true != 0
    relative_errors = np.abs(residuals[is_nonzero] / y_true[is_nonzero])
    has_spread = deviation > _RELATIVE_TOLERANCE * abs(mean)
    has_correlation = np.ptp(y_true) and np.ptp(y_predicted)
    metrics = {
        "error": 100 * np.sqrt(mse) / deviation if has_spread else None,
        "mae": np.abs(residuals).mean(),
        "mse": mse,
        "rmse": np.sqrt(mse),
        "mape": 100 * relative_errors.mean() if is_nonzero.any() else None,
        "r": np.corrcoef(y_true, y_predicted)[0, 1] if has_correlation else None,
        "r2": 1 - mse / deviation**2 if has_spread else None,
        "cv_rmse": 100 * np.sqrt(mse) / abs(mean) if mean else None,
        "nmbe": 100 * residuals.mean() / mean if mean else None,
    }
    for percentage in _TOLERANCE_PERCENTAGES:
        is_within = np.abs(residuals) <= np.abs(y_true) * percentage / 100
        metrics[f"within_{percentage:g}"] = 100 * np.mean(is_within)
    return {
        name: None if value is None or not np.isfinite(value) else float(value)
        for name, value in metrics.items()
    }
