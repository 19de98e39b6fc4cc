"""The covariance function of the Gaussian process, and the gradient of its marginal likelihood.

The covariance is the sum of a constant, a linear term, and up to three radial kernels, each with
one length scale per feature. Three options suit building simulation:

- Input warping: numeric features are transformed by (exp(a x) - 1) / a. A response such as that to
  insulation is steep at one end of the range and flat at the other.
- Projection directions: the last kernel also receives a few learned linear combinations of the
  features. Loads depend on the sum of the gains, and comfort on the difference between set-points.
- Input-dependent amplitude: the last kernel's amplitude varies with the features. Orientation
  strongly affects a glazed room, and hardly affects a room without windows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from surrogate.data.dataset import Array, IndexArray
from surrogate.onnx.graph import ArrayOrNode

_MIN_NOISE = 1e-7  # variance, for a target of variance one
_MAX_KNOTS = 16


@dataclass(frozen=True)
class PiecewiseLinearBasis:
    """Piecewise linear basis functions of each feature, constant outside the feature's range.

    They are evaluated through ramps, one per segment between adjacent knots.
    """

    feature_indices: IndexArray
    """The feature of each segment."""
    starts: Array
    widths: Array
    ramp_to_basis: Array
    """Shape (segments, knots): maps the ramps to the basis functions."""

    @classmethod
    def fit(cls, x: Array) -> Self:
        """Place a knot at each value of a discrete column of `x`, and four along any other."""
        knots_by_feature = [
            values if len(values) <= _MAX_KNOTS else np.linspace(values[0], values[-1], 4)
            for values in map(np.unique, x.T)
        ]
        segment_counts = [len(knots) - 1 for knots in knots_by_feature]
        differences = [np.diff(np.eye(len(knots)), axis=0) for knots in knots_by_feature]
        return cls(
            feature_indices=np.repeat(np.arange(len(knots_by_feature)), segment_counts),
            starts=np.concatenate([knots[:-1] for knots in knots_by_feature]),
            widths=np.concatenate([np.diff(knots) for knots in knots_by_feature]),
            ramp_to_basis=linalg.block_diag(*differences),
        )

    def evaluate_ramps(self, x: ArrayOrNode) -> ArrayOrNode:
        """Return a (rows, segments) matrix whose columns rise from -0.5 to 0.5 over a segment."""
        fractions = (x[:, self.feature_indices] - self.starts) / self.widths
        return np.minimum(np.maximum(fractions, 0.0), 1.0) - 0.5


@dataclass(frozen=True, kw_only=True)
class KernelSpec:
    """The structure of a covariance function."""

    kernels: Sequence[str]
    """One to three of "rbf", "matern32" and "matern52"."""
    feature_count: int
    warped_feature_count: int = 0
    """Number of leading features that are warped."""
    direction_count: int = 0
    amplitude_basis: PiecewiseLinearBasis | None = None
    """The basis of the logarithm of the last kernel's amplitude."""
    detail_factor: float = 1.0
    """Divides the initial length scales of the last kernel."""

    @property
    def block_sizes(self) -> list[int]:
        """The lengths of the blocks of `KernelHyperparameters.vector`."""
        return [
            2,  # the noise variance and the linear variance
            len(self.kernels) * (1 + self.feature_count),  # variances and inverse length scales
            self.feature_count * self.direction_count,
            self.warped_feature_count,
            self.amplitude_basis.ramp_to_basis.shape[1] if self.amplitude_basis else 0,
        ]

    def build_priors(self, seed: int) -> Array:
        """Return five rows: each hyperparameter's prior mean, precision, bounds and step size.

        The weak priors prevent extreme hyperparameters from being fitted to a few rows.
        """
        _, _, direction_size, warp_size, amplitude_size = self.block_sizes
        # Without tighter priors, many features (one-hot categories) would each fit rows by chance.
        precision_factor = max(1, self.feature_count / 16) ** 2
        priors = [(np.log(1e-3), 0.0, np.log(_MIN_NOISE), 1.0, 1.0)]
        priors += [(np.log(0.3 / self.feature_count), 0, -12, 3, 1)]
        # Each further kernel starts with less variance and shorter length scales, so that it fits
        # the residuals of the earlier ones.
        initial_values = [(1.0, 0.5), (0.03, 1.0), (0.01, 1.5)][: len(self.kernels)]
        for number, (variance, inverse_length) in enumerate(initial_values, start=1):
            if number == len(initial_values):
                inverse_length *= self.detail_factor
            mean = np.log(inverse_length / np.sqrt(self.feature_count))
            priors += [(np.log(variance), 0.25, -12, 7, 1)]
            priors += [(mean, min(0.25 * precision_factor, 1), -8, 2.5, 1)] * self.feature_count
        # The directions start at random values, because the gradient vanishes at zero.
        priors += [
            (weight, 40 * min(precision_factor, 5), -5, 5, 0.3)
            for weight in np.random.default_rng(seed).normal(0, 0.03, direction_size)
        ]
        priors += [(0, 3, -1.5, 1.5, 0.3)] * warp_size
        priors += [(0, 4, -3, 3, 0.3)] * amplitude_size
        return np.array(priors).T


@dataclass(frozen=True)
class KernelHyperparameters:
    """A covariance function: a `KernelSpec` with values for its hyperparameters."""

    spec: KernelSpec
    vector: Array
    """The optimizer's variables. Variances and inverse length scales are stored as logarithms."""

    @cached_property
    def _blocks(self) -> list[Array]:
        return np.split(self.vector, np.cumsum(self.spec.block_sizes[:-1]))

    @property
    def noise(self) -> float:
        """The noise variance."""
        return float(np.exp(self.vector[0]))

    @property
    def linear_variance(self) -> float:
        return float(np.exp(self.vector[1]))

    @cached_property
    def kernels(self) -> list[tuple[str, float, Array]]:
        """Each kernel's kind, its variance, and the matrix that projects features to its inputs."""
        by_kernel = np.exp(self._blocks[1]).reshape(len(self.spec.kernels), -1)
        projections = [np.diag(inverse_lengths) for inverse_lengths in by_kernel[:, 1:]]
        directions = self._blocks[2].reshape(self.spec.feature_count, -1)
        projections[-1] = np.hstack([projections[-1], directions])
        return list(zip(self.spec.kernels, by_kernel[:, 0], projections, strict=True))

    @cached_property
    def warp_coefficients(self) -> Array:
        """One per feature. 1e-4 replaces zero (no warping), at which the formula is undefined."""
        unwarped_count = self.spec.feature_count - self.spec.warped_feature_count
        padded = np.pad(self._blocks[3], (0, unwarped_count))
        return np.where(np.abs(padded) < 1e-4, 1e-4, padded)

    def warp_inputs(self, x: ArrayOrNode) -> ArrayOrNode:
        return (np.exp(np.minimum(x * self.warp_coefficients, 20.0)) - 1.0) / self.warp_coefficients

    def compute_amplitude(self, x: ArrayOrNode) -> ArrayOrNode:
        """Return the last kernel's amplitude at each row of `x`."""
        basis = self.spec.amplitude_basis
        if basis is None:
            return 1.0
        ramp_weights = basis.ramp_to_basis @ self._blocks[4]
        return np.exp(basis.evaluate_ramps(x) @ ramp_weights[:, None])[:, 0]

    def compute_covariance(self, a: Array, b: Array) -> tuple[Array, list[tuple[Array, Array]]]:
        """Return the noise-free covariance between the rows of `a` and `b`, and its radial terms.

        Each term is a kernel's matrix and its slope, as `_evaluate_radial_kernel` returns them.
        """
        warped_a = self.warp_inputs(a)
        warped_b = self.warp_inputs(b)
        covariance = warped_a @ (self.linear_variance * warped_b.T) + 1.0
        terms = []
        for number, (kind, variance, projection) in enumerate(self.kernels, start=1):
            factor: float | Array = variance
            if self.spec.amplitude_basis and number == len(self.kernels):
                factor = np.outer(variance * self.compute_amplitude(a), self.compute_amplitude(b))
            terms.append(
                _evaluate_radial_kernel(kind, warped_a @ projection, warped_b @ projection, factor)
            )
            covariance += terms[-1][0]
        return covariance, terms


def _evaluate_radial_kernel(
    kind: str, a: Array, b: Array, factor: float | Array
) -> tuple[Array, Array]:
    """Return the kernel times `factor`, and -2 times its derivative by the squared distance."""
    distance_scale = {"rbf": -0.5, "matern32": 3.0, "matern52": 5.0}[kind]
    left = np.column_stack([a, np.sum(a * a, axis=1), np.ones(len(a))])
    right = np.column_stack([-2 * b, np.ones(len(b)), np.sum(b * b, axis=1)])
    # The rest works in place: allocating arrays of this size costs more than the arithmetic.
    squared = left @ (distance_scale * right.T)
    if kind == "rbf":
        value = np.multiply(np.exp(squared, out=squared), factor, out=squared)
        return value, value
    distance = np.sqrt(np.abs(squared, out=squared))
    decay = np.negative(distance)
    np.multiply(np.exp(decay, out=decay), factor, out=decay)
    first_order = np.multiply(np.add(distance, 1, out=distance), decay, out=distance)
    if kind == "matern32":
        return first_order, np.multiply(decay, 3, out=decay)
    squared *= decay
    squared /= 3
    value = np.add(squared, first_order, out=squared)
    return value, np.multiply(first_order, 5 / 3, out=first_order)


def invert_covariance(covariance: Array, noise: Array) -> tuple[Array, float]:
    """Add `noise` to the diagonal of `covariance`; return its inverse and half its log determinant.

    Raises:
        LinAlgError: The sum is not numerically positive definite.
    """
    noisy = covariance.copy()
    noisy.flat[:: len(noisy) + 1] += noise + 1e-12 * covariance.trace()
    factor = linalg.cholesky(noisy.T, lower=True, overwrite_a=True, check_finite=False)
    half_log_determinant = float(np.log(factor.diagonal()).sum())
    lower = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse = np.add(lower, lower.T, order="C")
    inverse.flat[:: len(inverse) + 1] /= 2
    return inverse, half_log_determinant


def compute_negative_log_likelihood(
    hyperparameters: KernelHyperparameters, x: Array, y: Array, extra_noise: Array
) -> tuple[float, Array]:
    """Return the negative log marginal likelihood and its gradient by `hyperparameters.vector`.

    See Rasmussen and Williams, section 5.4. `extra_noise` is each row's additional noise variance.
    """
    spec = hyperparameters.spec
    warped = hyperparameters.warp_inputs(x)
    covariance, terms = hyperparameters.compute_covariance(x, x)
    try:
        inverse, half_log_determinant = invert_covariance(
            covariance, hyperparameters.noise + extra_noise
        )
    except linalg.LinAlgError:
        return 1e10, np.zeros_like(hyperparameters.vector)
    alpha = inverse @ y
    # Twice the derivative by the covariance matrix.
    covariance_grad = np.subtract(inverse, np.outer(alpha, alpha), out=inverse)
    warped_grad = hyperparameters.linear_variance * (covariance_grad @ warped)
    noise_grad = 0.5 * hyperparameters.noise * covariance_grad.trace()
    gradient: list[ArrayLike] = [[noise_grad, 0.5 * np.vdot(warped_grad, warped)]]
    for (kernel, slope), (_, _, projection) in zip(terms, hyperparameters.kernels, strict=True):
        amplitude_grad = np.einsum("ij,ij->i", covariance_grad, kernel)
        projected = warped @ projection
        weighted_slope = np.multiply(covariance_grad, slope, out=slope)
        projected_grad = (
            weighted_slope @ projected - weighted_slope.sum(axis=1)[:, None] * projected
        )
        gradient.append([0.5 * amplitude_grad.sum()])
        gradient.append(np.sum(projected_grad * projected, axis=0)[: spec.feature_count])
        warped_grad += projected_grad @ projection.T
    # `projected_grad` and `amplitude_grad` now belong to the last kernel.
    gradient.append((warped.T @ projected_grad[:, spec.feature_count :]).ravel())
    coefficients = hyperparameters.warp_coefficients
    warp_grad = np.sum(
        warped_grad * (x * (warped * coefficients + 1) - warped) / coefficients, axis=0
    )
    gradient.append(warp_grad[: spec.warped_feature_count])
    if basis := spec.amplitude_basis:
        gradient.append(amplitude_grad @ basis.evaluate_ramps(x) @ basis.ramp_to_basis)
    return float(0.5 * y @ alpha) + half_log_determinant, np.concatenate(gradient)
