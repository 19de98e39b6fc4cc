"""Divide a budget between high-fidelity and low-fidelity simulations.

Budgets and costs are in units of one high-fidelity simulation. Errors and discrepancies are in
percent of an output's standard deviation, with one value for each output.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from surrogate.algorithms.gaussian_process.regression import MAX_EXACT_ROWS
from surrogate.data.dataset import Array
from surrogate.training.metrics import compute_overall_error, has_variation

LOW_FIDELITY_TEST_FRACTION = 0.2
"""Number of low-fidelity test designs per low-fidelity training design."""
_LEARNING_CURVE_EXPONENT = 0.8  # a surrogate's error falls with this power of its row count
_CORRECTION_TERM_COUNT = 4  # degrees of freedom that the low-fidelity correction uses
_PRIOR_ERROR = 65.0  # of a surrogate with as many training rows as features
_ERROR_FLOOR = 0.5  # a smaller error does not influence the allocation
_MAX_ERROR_RATIO = 1.25  # by which one output may get worse so that others improve


def compute_test_count(budget: float, *, uses_low_fidelity: bool) -> int:
    """Return the number of high-fidelity test designs for `budget`.

    An error estimate needs about twelve, which is a large fraction of a small budget. Low-fidelity
    test designs improve the estimate, so with `uses_low_fidelity` more than that add little.
    """
    capped_budget = min(budget, 2000)
    count = max(min(2 * np.sqrt(capped_budget), budget / 3), 0.15 * capped_budget)
    return round(min(count, 12 + capped_budget / 30) if uses_low_fidelity else count)


@dataclass(frozen=True)
class Allocation:
    """Numbers of training simulations, including those that are already planned."""

    high_fidelity_count: int
    low_fidelity_count: int
    """Zero if the surrogate is trained on high-fidelity results only."""

    @property
    def row_count(self) -> int:
        return max(self.high_fidelity_count, self.low_fidelity_count)


@dataclass(frozen=True)
class ErrorForecast:
    """A model of how the surrogate's errors depend on the allocation."""

    errors: Array
    """Errors of a surrogate against the values that it is trained on."""
    row_count: int
    """Number of training rows at which `errors` was measured."""
    discrepancies: Array
    """Errors of corrected low-fidelity results, if the correction had unlimited training pairs."""

    @classmethod
    def from_prior(cls, feature_count: int, discrepancies: Array) -> Self:
        """Create the forecast to use before any surrogate has been fitted."""
        return cls(np.full(len(discrepancies), _PRIOR_ERROR), feature_count, discrepancies)

    @classmethod
    def from_measurements(
        cls, errors: Array, row_count: int, correction_errors: Array, pair_count: int
    ) -> Self:
        """Create a forecast from a correction that was trained on `pair_count` result pairs."""
        inflation = np.sqrt(1 + _CORRECTION_TERM_COUNT / pair_count)
        return cls(errors, row_count, correction_errors / inflation)

    def predict_errors(self, allocation: Allocation) -> Array:
        """Return the expected errors against high-fidelity results."""
        row_count = allocation.row_count
        pair_count = allocation.high_fidelity_count
        fit_errors = self.errors * (self.row_count / row_count) ** _LEARNING_CURVE_EXPONENT
        weight = max(0, 1 - pair_count / row_count) * (1 + _CORRECTION_TERM_COUNT / pair_count)
        return np.asarray(np.sqrt(fit_errors**2 + weight * self.discrepancies**2))


def find_best_mix(
    forecast: ErrorForecast, current: Allocation, remaining_budget: float, cost: float
) -> Allocation:
    """Return the best allocation that uses low-fidelity simulations, which each take `cost`."""
    cost_with_tests = cost * (1 + LOW_FIDELITY_TEST_FRACTION)
    candidates = []
    for added_count in np.unique(np.linspace(0, int(remaining_budget), 200, dtype=int)).tolist():
        affordable_count = int((remaining_budget - added_count) / cost_with_tests)
        high_fidelity_count = current.high_fidelity_count + added_count
        low_fidelity_count = min(current.low_fidelity_count + affordable_count, MAX_EXACT_ROWS)
        if high_fidelity_count <= low_fidelity_count:
            candidates.append(Allocation(high_fidelity_count, low_fidelity_count))
    return min(
        candidates or [current],
        key=lambda candidate: compute_overall_error(_compute_floored_errors(forecast, candidate)),
    )


def allocate_budget(
    forecast: ErrorForecast,
    current: Allocation,
    remaining_budget: float,
    cost: float,
    *,
    min_gain: float = 0,
) -> Allocation:
    """Choose between the best mix and an allocation of high-fidelity simulations only.

    The mix must reduce the overall error by the fraction `min_gain`, and must not make any output
    much worse.
    """
    mix = find_best_mix(forecast, current, remaining_budget, cost)
    baseline = Allocation(current.high_fidelity_count + int(remaining_budget), 0)
    mix_errors = _compute_floored_errors(forecast, mix)
    baseline_errors = _compute_floored_errors(forecast, baseline)
    is_acceptable = (mix_errors <= _MAX_ERROR_RATIO * baseline_errors).all()
    max_overall_error = (1 - min_gain) * compute_overall_error(baseline_errors)
    is_better = compute_overall_error(mix_errors) <= max_overall_error
    return mix if is_acceptable and is_better else baseline


def _compute_floored_errors(forecast: ErrorForecast, allocation: Allocation) -> Array:
    return np.hypot(forecast.predict_errors(allocation), _ERROR_FLOOR)


def compute_discrepancies(low_fidelity: Array, high_fidelity: Array, reference: Array) -> Array:
    """Return the residual error of a linear regression of `high_fidelity` on `low_fidelity`.

    The result is in percent of the standard deviation of `reference`, a larger sample.
    """
    x = low_fidelity - low_fidelity.mean(axis=0)
    y = high_fidelity - high_fidelity.mean(axis=0)
    sum_of_squares = np.sum(x**2, axis=0)
    slopes = np.sum(x * y, axis=0) / np.where(sum_of_squares > 0, sum_of_squares, np.inf)
    residual_std = np.sqrt(np.sum((y - slopes * x) ** 2, axis=0) / (len(y) - 2))
    return to_percent_of_std(residual_std, reference)


def to_percent_of_std(errors: Array, values: Array) -> Array:
    """Scale `errors` by each column of `values`. A constant column gives zero."""
    std = np.where(has_variation(values), values.std(axis=0, ddof=1), np.inf)
    return np.asarray(100 * errors / std)


def shrink_discrepancies(
    discrepancies: Mapping[int, Array], coarseness: Sequence[float]
) -> dict[int, Array]:
    """Shrink each fidelity level's log discrepancy halfway toward the mean over levels.

    The pilot has too few pairs to measure each level accurately. Discrepancies are divided by the
    level's `coarseness` before they are averaged.
    """
    logs = {
        level: np.log(np.maximum(values, 1e-3) / coarseness[level])
        for level, values in discrepancies.items()
    }
    mean_log = sum(logs.values()) / max(len(logs), 1)
    return {level: np.exp((log + mean_log) / 2) * coarseness[level] for level, log in logs.items()}
