"""Inspect a model by perturbing its inputs: sensor error propagation and partial dependence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from surrogate.data.dataset import Array, Dataset

PredictFunction = Callable[[Array], Array]
DRAW_COUNT = 1000
CURVE_POINT_COUNT = 21
_MAX_ROWS = 50


@dataclass(frozen=True)
class Sensor:
    """A sensor with a normally distributed measurement error."""

    inputs: Sequence[int]
    """Indices of the inputs that derive from this sensor, and so share its error."""
    sigma: float
    is_relative: bool = False
    """Whether `sigma` is a fraction of the measured value."""

    def to_record(self) -> dict[str, Any]:
        """Return the form that is hashed into task cache keys."""
        return {"inputs": self.inputs, "sigma": self.sigma, "is_relative": self.is_relative}


def propagate_sensor_errors(
    predict: PredictFunction, x: Array, sensors: Sequence[Sensor], seed: int
) -> Array:
    """Return each output's standard deviation under the errors of `sensors`.

    The result is a Monte Carlo estimate, averaged over evenly spaced rows of `x`.
    """
    random = np.random.default_rng(seed)
    deviations = []
    for row in _subsample_rows(x):
        perturbed = np.tile(row, (DRAW_COUNT, 1))
        for sensor in sensors:
            scale = row[sensor.inputs] if sensor.is_relative else 1
            perturbed[:, sensor.inputs] += random.normal(0, sensor.sigma, (DRAW_COUNT, 1)) * scale
        deviations.append(predict(perturbed).std(axis=0, ddof=1))
    return np.asarray(np.mean(deviations, axis=0))


def compute_partial_dependence(
    predict: PredictFunction, data: Dataset, input_index: int
) -> tuple[Array, Array]:
    """Compute the mean prediction as a function of one input.

    Returns:
        A grid between the input's 2nd and 98th percentiles, and the mean of each output at each
        grid point.
    """
    rows = _subsample_rows(data.x)
    lower, upper = np.percentile(data.x[:, input_index], [2, 98])
    grid = np.linspace(lower, upper, CURVE_POINT_COUNT)
    x = np.tile(rows, (len(grid), 1))
    x[:, input_index] = np.repeat(grid, len(rows))
    return grid, predict(x).reshape(len(grid), len(rows), -1).mean(axis=1)


def _subsample_rows(x: Array) -> Array:
    return np.asarray(x[np.unique(np.linspace(0, len(x) - 1, _MAX_ROWS).astype(int))])
