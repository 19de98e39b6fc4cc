"""Estimates and confidence intervals for test errors.

A `clusters` array holds the design index of each row, since the rows of one design are not
independent. By default each row is its own cluster.
"""

import numpy as np
from scipy.special import betaincinv, stdtrit

from surrogate.data.card import COVERAGE
from surrogate.data.dataset import Array, IndexArray

_TAIL_PROBABILITY = (1 - COVERAGE) / 2


def count_effective_rows(clusters: IndexArray) -> float:
    """Return Kish's effective sample size, assuming equal errors within each cluster."""
    sizes = np.bincount(clusters)
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def estimate_mse(residuals: Array, clusters: IndexArray | None = None) -> tuple[float, float]:
    """Return the mean squared error of `residuals` and its relative standard error."""
    clusters = np.arange(len(residuals)) if clusters is None else clusters
    squares = residuals**2
    mse = float(squares.mean())
    observed_error = np.sqrt(_estimate_variance_of_mean(squares, clusters)) / (mse or 1)
    gaussian_error = np.sqrt(2 / count_effective_rows(clusters))
    return mse, float(max(observed_error, gaussian_error))


def estimate_multifidelity_mse(
    residuals: Array,
    paired_residuals: Array,
    low_fidelity_residuals: Array,
    clusters: IndexArray | None = None,
    low_fidelity_clusters: IndexArray | None = None,
) -> tuple[float, float]:
    """Estimate the high-fidelity MSE with the aid of held-out low-fidelity simulations.

    A residual is the sum of the residual to the corrected low-fidelity result and the discrepancy
    between the fidelities. Each term is measured on all designs for which it is available.

    Args:
        residuals: Residuals to the high-fidelity results.
        paired_residuals: Residuals to the corrected low-fidelity results of the same designs.
        low_fidelity_residuals: Residuals to the corrected low-fidelity results of all held-out
            designs, which are several times as many.
        clusters: Design indices for `residuals`.
        low_fidelity_clusters: Design indices for `low_fidelity_residuals`.

    Returns:
        The mean squared error and its relative standard error.
    """
    clusters = np.arange(len(residuals)) if clusters is None else clusters
    discrepancies = residuals - paired_residuals
    cross_terms = 2 * paired_residuals * discrepancies
    design_count = count_effective_rows(clusters)
    bessel_correction = design_count / max(design_count - 1, 1)
    cross_variance = bessel_correction * _estimate_variance_of_mean(cross_terms, clusters)
    terms = [
        estimate_mse(low_fidelity_residuals, low_fidelity_clusters),
        estimate_mse(discrepancies, clusters),
    ]
    total = sum(term for term, _ in terms)
    # With about a dozen pairs the cross term is as much noise as signal, so it is halved.
    mse = total + max(cross_terms.mean(), -total) / 2
    variance = sum((term * relative_error) ** 2 for term, relative_error in terms)
    variance += cross_variance / 4
    return float(mse), float(np.sqrt(variance) / (mse or 1))


def compute_rmse_interval(
    mse: float, relative_error: float, sample_size: float
) -> tuple[float, float]:
    """Return a 90% confidence interval for the RMSE, from a result of `estimate_mse`."""
    t_quantile = stdtrit(max(sample_size - 1, 1), 1 - _TAIL_PROBABILITY)
    factor = np.exp(t_quantile * relative_error / 2)
    return float(np.sqrt(mse) / factor), float(np.sqrt(mse) * factor)


def compute_proportion_interval(success_count: float, sample_size: float) -> tuple[float, float]:
    """Return the 90% Clopper-Pearson confidence interval for a proportion, in percent."""
    failure_count = sample_size - success_count
    lower = 0.0
    upper = 1.0
    if success_count:
        lower = betaincinv(success_count, failure_count + 1, _TAIL_PROBABILITY)
    if failure_count > 0:
        upper = betaincinv(success_count + 1, failure_count, 1 - _TAIL_PROBABILITY)
    return 100 * float(lower), 100 * float(upper)


def _estimate_variance_of_mean(values: Array, clusters: IndexArray) -> float:
    """Return the cluster-robust estimate, without a small-sample correction."""
    return float((np.bincount(clusters, values - values.mean()) ** 2).sum() / len(values) ** 2)
