"""Sample the posterior of the parameters given measured values, by sequential Monte Carlo."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

from surrogate.data.dataset import Array, IndexArray

_MAX_RELATIVE_NOISE = 0.25
_NOISE_LEVEL_COUNT = 16
_MAX_TEMPERING_STAGES = 40
_TARGET_ACCEPTANCE_RATE = 0.25


def compute_error_scales(values: Array) -> Array:
    """Return the magnitudes that the errors of `values` are proportional to.

    Each is the average of a value and the mean value, as a small bill is relatively less accurate.
    """
    return np.asarray((np.abs(values) + (np.abs(values).mean() or 1)) / 2)


class Likelihood:
    """A Gaussian likelihood with the emulator's error, and an unknown noise level for each output.

    Args:
        groups: For each output, the indices of its values in `measured`.
        min_noise: The lowest relative noise. A log-uniform prior above it is marginalized out.
        emulator_errors: Samples of the emulator's error, one in each row.
    """

    def __init__(
        self,
        measured: Array,
        groups: Sequence[IndexArray],
        min_noise: float,
        emulator_errors: Array | None = None,
    ) -> None:
        self._measured = measured
        self._blocks = []
        max_noise = max(_MAX_RELATIVE_NOISE, 2 * min_noise)
        noise_levels = np.geomspace(min_noise, max_noise, _NOISE_LEVEL_COUNT)
        for indices in groups:
            scales = compute_error_scales(measured[indices])
            if emulator_errors is None:
                errors = np.zeros((1, len(indices)))
            else:
                errors = emulator_errors[:, indices] / scales
            eigenvalues, axes = np.linalg.eigh(errors.T @ errors / len(errors))
            variances = np.maximum(eigenvalues, 0)[:, None] + noise_levels**2
            log_normalizers = -0.5 * np.log(variances).sum(axis=0)
            projection = axes / scales[:, None]
            self._blocks.append((indices, projection, -0.5 / variances, log_normalizers))

    def __call__(self, predicted: Array) -> Array:
        """Return the log-likelihood of each row of `predicted`, up to a constant."""
        residuals = predicted - self._measured
        terms = [
            logsumexp((residuals[:, indices] @ projection) ** 2 @ weights + log_normalizers, axis=1)
            for indices, projection, weights, log_normalizers in self._blocks
        ]
        return np.asarray(np.sum(terms, axis=0))


def sample_posterior(
    prior_points: Array,
    compute_log_likelihood: Callable[[Array], Array],
    move_count: int,
    random: np.random.Generator,
) -> tuple[Array, Array]:
    """Move a uniform sample of the unit cube to the posterior, by likelihood tempering.

    Args:
        move_count: Metropolis moves in each stage; the last stage makes three times as many.

    Returns:
        The points and their log-likelihoods.
    """
    points = prior_points
    point_count = len(points)
    log_likelihoods = compute_log_likelihood(points)
    step_size = 1.7 / np.sqrt(points.shape[1])
    exponent = 0.0
    for stage in range(_MAX_TEMPERING_STAGES):
        increment = 1 - exponent
        if stage < _MAX_TEMPERING_STAGES - 1:
            increment = _find_tempering_increment(log_likelihoods, increment)
        resampled = random.choice(point_count, point_count, p=softmax(increment * log_likelihoods))
        points = points[resampled]
        log_likelihoods = log_likelihoods[resampled]
        exponent += increment
        is_last_stage = exponent > 1 - 1e-9
        for _ in range(3 * move_count if is_last_stage else move_count):
            # Differences between points follow the shape of the posterior (ter Braak's move).
            first, second = (points[random.permutation(point_count)] for _ in range(2))
            jitter = random.uniform(0.2, 1.8, (point_count, 1))
            proposals = points + (first - second) * step_size * jitter
            is_inside = ((proposals > 0) & (proposals < 1)).all(axis=1)
            proposed_likelihoods = np.full(point_count, -np.inf)
            if is_inside.any():
                proposed_likelihoods[is_inside] = compute_log_likelihood(proposals[is_inside])
            log_ratios = exponent * (proposed_likelihoods - log_likelihoods)
            is_accepted = np.log(random.random(point_count)) < log_ratios
            points = np.where(is_accepted[:, None], proposals, points)
            log_likelihoods = np.where(is_accepted, proposed_likelihoods, log_likelihoods)
            step_size *= np.exp(is_accepted.mean() - _TARGET_ACCEPTANCE_RATE)
        if is_last_stage:
            break
    return points, log_likelihoods


def _find_tempering_increment(log_likelihoods: Array, max_increment: float) -> float:
    """Return the largest increment that keeps the effective sample size at half the points."""

    def compute_surplus(increment: float) -> float:
        effective_size = 1 / np.sum(softmax(increment * log_likelihoods) ** 2)
        return float(effective_size - len(log_likelihoods) / 2)

    if compute_surplus(max_increment) >= 0:
        return max_increment
    return float(brentq(compute_surplus, 1e-12, max_increment))
