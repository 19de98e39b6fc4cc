import numpy as np
import pytest

from surrogate.data.card import Column
from surrogate.data.forecast_windows import WindowSpec
from surrogate.training.forecast_metrics import compute_forecast_errors


def test_mase_is_scaled_by_the_change_over_one_horizon():
    spec = WindowSpec([Column(name="t")], [], 8, 2, 60)
    data = spec.build_dataset(10 + np.arange(8.0).reshape(1, 8, 1))
    errors = compute_forecast_errors(data, np.array([[15.0, 15]]))
    assert {name: values[0] for name, values in errors.items()} == pytest.approx(
        {"mse": 2.5, "mae": 1.5, "mase": 0.75, "mape": 50 * (1 / 16 + 2 / 17)}
    )
