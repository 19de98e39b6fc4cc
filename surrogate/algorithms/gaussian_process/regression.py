"""Gaussian process regression, tuned by marginal likelihood under weak priors."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, optimize

from surrogate.algorithms.gaussian_process.covariance import (
    KernelHyperparameters,
    KernelSpec,
    compute_negative_log_likelihood,
    invert_covariance,
)
from surrogate.algorithms.kernels import compute_kernel_sum
from surrogate.data.dataset import Array
from surrogate.onnx.graph import ArrayOrNode

MAX_TUNING_ROWS = 512
MAX_EXACT_ROWS = 2000
_BASE_EVALUATION_COUNT = 40  # the optimizer gets one more evaluation per two hyperparameters
_OUTLIER_SIGMAS = 3


def fit_gaussian_process(
    x: Array, y: Array, spec: KernelSpec, seed: int, *, robust: bool
) -> Callable[[ArrayOrNode], ArrayOrNode]:
    """Fit a Gaussian process, and return its posterior mean function.

    Beyond `MAX_EXACT_ROWS` rows, the first rows are the inducing points of an approximation.

    Args:
        x: Scaled features, in random row order.
        y: The standardized target vector.
        robust: Whether rows with implausible leave-one-out residuals get additional noise.

    Raises:
        LinAlgError: The covariance is not numerically positive definite.
    """
    hyperparameters = tune_kernel_hyperparameters(x, y, spec, seed)
    if robust:
        tuning_x = x[:MAX_TUNING_ROWS]
        tuning_y = y[:MAX_TUNING_ROWS]
        outlier_noise = _estimate_outlier_noise(hyperparameters, tuning_x, tuning_y)
        if outlier_noise.any():
            hyperparameters = _maximize_posterior(
                hyperparameters, spec.build_priors(seed), tuning_x, tuning_y, outlier_noise
            )
    points = x[:MAX_EXACT_ROWS]
    covariance = hyperparameters.compute_covariance(points, points)[0]
    covariance.flat[:: len(points) + 1] += 1e-12 * covariance.trace()
    if len(x) <= MAX_EXACT_ROWS:
        extra_noise = _estimate_outlier_noise(hyperparameters, x, y) if robust else 0
        covariance.flat[:: len(x) + 1] += hyperparameters.noise + extra_noise
        weights = linalg.cho_solve(linalg.cho_factor(covariance), y)
    else:
        weights = _solve_subset_of_regressors(
            hyperparameters, x, y, points, linalg.cholesky(covariance)
        )
    warped_points = hyperparameters.warp_inputs(points)
    slopes = hyperparameters.linear_variance * warped_points.T @ weights

    def predict(features: ArrayOrNode) -> ArrayOrNode:
        warped = hyperparameters.warp_inputs(features)
        total = (warped @ slopes[:, None])[:, 0] + weights.sum()
        *stationary_kernels, (kind, variance, projection) = hyperparameters.kernels
        scaled_weights = variance * weights * hyperparameters.compute_amplitude(points)
        last_sum = compute_kernel_sum(
            kind, warped @ projection, warped_points @ projection, scaled_weights
        )
        total = total + last_sum * hyperparameters.compute_amplitude(features)
        for kind, variance, projection in stationary_kernels:
            total = total + compute_kernel_sum(
                kind, warped @ projection, warped_points @ projection, variance * weights
            )
        return total

    return predict


def tune_kernel_hyperparameters(
    x: Array, y: Array, spec: KernelSpec, seed: int
) -> KernelHyperparameters:
    """Return the maximum a posteriori hyperparameters for the first `MAX_TUNING_ROWS` rows.

    Args:
        x: Scaled features, in random row order.
        y: The standardized target vector.
        seed: The seed of the initial projection directions.
    """
    priors = spec.build_priors(seed)
    x = x[:MAX_TUNING_ROWS]
    y = y[:MAX_TUNING_ROWS]
    return _maximize_posterior(
        KernelHyperparameters(spec, priors[0]), priors, x, y, np.zeros(len(y))
    )


def _maximize_posterior(
    initial: KernelHyperparameters, priors: Array, x: Array, y: Array, extra_noise: Array
) -> KernelHyperparameters:
    mean, precision, low, high, step_size = priors

    def compute_objective(scaled_vector: Array) -> tuple[float, Array]:
        vector = scaled_vector * step_size
        value, gradient = compute_negative_log_likelihood(
            KernelHyperparameters(initial.spec, vector), x, y, extra_noise
        )
        prior_gradient = precision * (vector - mean)
        prior_value = 0.5 * prior_gradient @ (vector - mean)
        return (value + prior_value) / len(x), (gradient + prior_gradient) * step_size / len(x)

    result = optimize.minimize(
        compute_objective,
        initial.vector / step_size,
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(low / step_size, high / step_size),
        options={"maxfun": _BASE_EVALUATION_COUNT + len(mean) // 2, "ftol": 3e-5, "maxcor": 30},
    )
    return KernelHyperparameters(initial.spec, result.x * step_size)


def _estimate_outlier_noise(hyperparameters: KernelHyperparameters, x: Array, y: Array) -> Array:
    """Return the extra noise variance that makes each row's leave-one-out residual plausible."""
    extra_noise = np.zeros(len(x))
    covariance = hyperparameters.compute_covariance(x, x)[0]
    # The updates are halved, because an outlier initially inflates its neighbors' residuals too.
    for _ in range(4):
        inverse = invert_covariance(covariance, hyperparameters.noise + extra_noise)[0]
        residuals = inverse @ y / inverse.diagonal()
        variances = 1 / inverse.diagonal() - extra_noise
        excess = np.maximum(residuals**2 - _OUTLIER_SIGMAS**2 * variances, 0)
        extra_noise = (extra_noise + excess) / 2
    return extra_noise


def _solve_subset_of_regressors(
    hyperparameters: KernelHyperparameters, x: Array, y: Array, points: Array, upper_factor: Array
) -> Array:
    """Return the weights of the inducing `points`, from all rows at a cost linear in their count.

    `upper_factor` is the Cholesky factor of the covariance of `points`.
    """
    gram = hyperparameters.noise * np.eye(len(points))
    right_side = np.zeros(len(points))
    for start in range(0, len(x), len(points)):
        rows = slice(start, start + len(points))
        cross_covariance = hyperparameters.compute_covariance(points, x[rows])[0]
        basis = linalg.solve_triangular(upper_factor, cross_covariance, trans="T")
        gram += basis @ basis.T
        right_side += basis @ y[rows]
    solution = linalg.cho_solve(linalg.cho_factor(gram), right_side)
    return np.asarray(linalg.solve_triangular(upper_factor, solution))
