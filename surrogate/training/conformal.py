"""Conformal prediction intervals, calibrated on out-of-fold residuals."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from surrogate.data.card import COVERAGE
from surrogate.data.dataset import Array
from surrogate.onnx.graph import ArrayOrNode

_MIN_DESIGNS_FOR_SLOPE = 50


@dataclass(frozen=True)
class ConformalInterval:
    """An interval whose half-width is linear in the prediction, since errors often grow with it."""

    intercept: float
    slope: float
    min_half_width: float

    @classmethod
    def calibrate(cls, y_true: Array, y_predicted: Array, rows_per_design: float = 1) -> Self:
        """Fit an interval with the nominal `COVERAGE`.

        Args:
            y_predicted: Out-of-fold predictions of `y_true`.
            rows_per_design: Mean number of replicates of a design. Replicates share most of
                their error, so they count as one observation.
        """
        errors = np.abs(y_true - y_predicted)
        design_count = max(1, round(len(errors) / rows_per_design))
        mean_error = float(errors.mean()) or 1.0
        unscaled = cls(mean_error, 0.0, mean_error / 3)
        has_spread = y_predicted.std() > 1e-9 * abs(y_predicted.mean())
        if design_count >= _MIN_DESIGNS_FOR_SLOPE and has_spread:
            # Capped, so that a few outliers do not determine the slope.
            capped_errors = np.minimum(errors, np.quantile(errors, 0.95))
            slope = float(np.cov(y_predicted, capped_errors, ddof=0)[0, 1] / y_predicted.var())
            intercept = float(capped_errors.mean() - slope * y_predicted.mean())
            unscaled = cls(intercept, slope, mean_error / 3)
        scores = np.sort(errors / unscaled.compute_half_width(y_predicted))
        rank = min(math.ceil((design_count + 1) * COVERAGE), design_count)
        factor = float(scores[math.ceil(rank * len(scores) / design_count) - 1])
        return cls(
            unscaled.intercept * factor, unscaled.slope * factor, unscaled.min_half_width * factor
        )

    def compute_half_width(self, y_predicted: ArrayOrNode) -> ArrayOrNode:
        return np.maximum(y_predicted * self.slope + self.intercept, self.min_half_width)
