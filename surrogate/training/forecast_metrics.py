"""Error metrics of forecasts."""

import numpy as np

from surrogate.data.dataset import Array, Dataset
from surrogate.data.forecast_windows import WindowLayout


def compute_forecast_errors(data: Dataset, predicted: Array) -> dict[str, Array]:
    """Return each row's `mse`, `mae`, `mape` (in percent) and `mase`, averaged over the horizon.

    MASE is scaled by the mean absolute change over one horizon within the histories of `data`.

    Args:
        predicted: Forecasts shaped like `data.y`, optionally with further leading axes.
    """
    history = data.x[:, WindowLayout.from_columns(data.inputs).past_indices[:, 0]]
    lag = min(data.y.shape[1], history.shape[1] - 1)
    naive_mae = np.abs(history[:, lag:] - history[:, :-lag]).mean()
    absolute_errors = np.abs(predicted - data.y)
    magnitudes = np.where(data.y == 0, np.nan, np.abs(data.y))
    with np.errstate(all="ignore"):
        return {
            "mse": (absolute_errors**2).mean(axis=-1),
            "mae": absolute_errors.mean(axis=-1),
            "mape": 100 * (absolute_errors / magnitudes).mean(axis=-1),
            "mase": absolute_errors.mean(axis=-1) / naive_mae,
        }
