"""Map probabilities to a parameter's values, through its inverse CDF."""

import math

import numpy as np
import scipy  # which imports `stats` on first use
from numpy.typing import ArrayLike, NDArray

from simulation.settings import Scalar
from sweeps.study.parameter import Parameter

_TAIL_PROBABILITY = 1e-9  # keeps the quantiles of an unbounded distribution finite


def compute_quantiles(parameter: Parameter, probabilities: ArrayLike) -> list[Scalar]:
    """Return the value or option label of `parameter` at each cumulative probability."""
    probabilities = np.asarray(probabilities, dtype=float)
    if options := parameter.options:
        cumulative_weights = np.cumsum(parameter.weights or np.ones(len(options)))
        indices = np.searchsorted(
            cumulative_weights / cumulative_weights[-1], probabilities, side="right"
        ).clip(max=len(options) - 1)
        return [options[index] for index in indices]
    low, high = parameter.bounds or (0.0, math.inf)
    if count := count_levels(parameter):
        steps = np.minimum((probabilities * count).astype(int), count - 1)
    elif parameter.step:
        steps = np.round(
            (_compute_continuous_quantiles(parameter, probabilities) - low) / parameter.step
        )
        if parameter.bounds:
            steps = steps.clip(0, math.floor((high - low) / parameter.step + 1e-9))
    else:
        return list(_compute_continuous_quantiles(parameter, probabilities).tolist())
    values = low + steps * (parameter.step or 1)
    # Twelve significant digits turn 0.30000000000000004 into the 0.3 that the user meant.
    return [
        int(value) if parameter.integer else float(f"{round(value, 14):.12g}") for value in values
    ]


def count_levels(parameter: Parameter) -> int | None:
    """Count the values of a choice, an integer or a stepped uniform range; else return None."""
    if parameter.options:
        return len(parameter.options)
    if bounds := parameter.integer or (parameter.step and parameter.uniform):
        return math.floor((bounds[1] - bounds[0]) / (parameter.step or 1) + 1e-9) + 1
    return None


def _compute_continuous_quantiles(
    parameter: Parameter, probabilities: NDArray[np.float64]
) -> NDArray[np.float64]:
    if parameter.bounds is None:
        probabilities = probabilities.clip(_TAIL_PROBABILITY, 1 - _TAIL_PROBABILITY)
    low, high = parameter.bounds or (-np.inf, np.inf)
    if parameter.uniform:
        values = low + probabilities * (high - low)
    elif parameter.loguniform:
        values = low * (high / low) ** probabilities
    elif parameter.triangular:
        mode = (parameter.triangular[1] - low) / (high - low)
        values = scipy.stats.triang.ppf(probabilities, mode, low, high - low)
    elif parameter.normal:
        values = _compute_truncated_normal_quantiles(
            probabilities, parameter.normal.mean, parameter.normal.sd, low, high
        )
    else:
        assert parameter.lognormal
        sigma = math.sqrt(math.log1p((parameter.lognormal.sd / parameter.lognormal.mean) ** 2))
        mu = math.log(parameter.lognormal.mean) - sigma**2 / 2
        log_low = math.log(low) if low > 0 else -np.inf
        values = np.exp(
            _compute_truncated_normal_quantiles(probabilities, mu, sigma, log_low, math.log(high))
        )
    return np.asarray(np.clip(values, low, high))


def _compute_truncated_normal_quantiles(
    probabilities: NDArray[np.float64], mean: float, sd: float, low: float, high: float
) -> NDArray[np.float64]:
    standard_bounds = ((low - mean) / sd, (high - mean) / sd)
    return np.asarray(scipy.stats.truncnorm.ppf(probabilities, *standard_bounds, mean, sd))


def list_grid_values(parameter: Parameter, count: int) -> list[Scalar]:
    """Return every option, or the distinct values at `count` evenly spaced quantiles.

    The quantiles run from bound to bound, or from 1% to 99% for an unbounded distribution.
    """
    if parameter.options:
        return parameter.options
    margin = 0.0 if parameter.bounds else 0.01
    return list(dict.fromkeys(compute_quantiles(parameter, np.linspace(margin, 1 - margin, count))))
