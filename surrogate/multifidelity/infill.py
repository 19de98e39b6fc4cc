"""Rank candidate designs by the reduction in posterior variance that simulating them gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from surrogate.algorithms.gaussian_process.covariance import (
    KernelHyperparameters,
    KernelSpec,
    invert_covariance,
)
from surrogate.algorithms.gaussian_process.regression import tune_kernel_hyperparameters
from surrogate.data.dataset import Array, Dataset, IndexArray
from surrogate.data.encoding import FeatureEncoder, TargetTransformer


@dataclass(frozen=True)
class GaussianProcessEmulator:
    """One fast Gaussian process per output, which guides sampling while simulations run."""

    encoder: FeatureEncoder
    transformers: list[TargetTransformer]
    hyperparameters: list[KernelHyperparameters]

    @classmethod
    def tune_hyperparameters(cls, data: Dataset) -> Self:
        """Create an emulator whose encoding and hyperparameters are fitted to `data`."""
        encoder = FeatureEncoder.fit(data.inputs, data.x, log_inputs=True)
        features = encoder(data.x)
        transformers = [TargetTransformer.fit(y, transform="sqrt") for y in data.y.T]
        kernel_spec = KernelSpec(
            kernels=("rbf", "matern32"),
            feature_count=features.shape[1],
            warped_feature_count=encoder.numeric_feature_count,
            direction_count=1,
        )
        hyperparameters = [
            tune_kernel_hyperparameters(features, transformer.encode(y), kernel_spec, 0)
            for transformer, y in zip(transformers, data.y.T, strict=True)
        ]
        return cls(encoder, transformers, hyperparameters)

    def fit_predictor(self, data: Dataset) -> tuple[Callable[[Array], Array], Array]:
        """Condition the Gaussian processes on `data`, once for many predictions.

        Returns:
            A function from an input matrix to an output matrix, and the leave-one-out predictions
            of `data.y`.
        """
        training_features = self.encoder(data.x)
        weights_by_output = []
        loo_predictions = []
        for index, transformer in enumerate(self.transformers):
            covariance = self._compute_covariance(index, training_features, training_features)
            noise = np.full(len(data), self.hyperparameters[index].noise)
            inverse, _ = invert_covariance(covariance, noise)
            targets = transformer.encode(data.y[:, index])
            weights = inverse @ targets
            weights_by_output.append(weights)
            loo_predictions.append(transformer.decode(targets - weights / inverse.diagonal()))

        def predict_outputs(x: Array) -> Array:
            features = self.encoder(x)
            outputs = []
            for index, weights in enumerate(weights_by_output):
                covariance = self._compute_covariance(index, features, training_features)
                outputs.append(self.transformers[index].decode(covariance @ weights))
            return np.column_stack(outputs)

        return predict_outputs, np.column_stack(loo_predictions)

    def rank_candidates(
        self, data: Dataset, planned_x: Array, candidate_x: Array, count: int
    ) -> IndexArray:
        """Greedily select the `count` candidates that most reduce the candidates' mean variance.

        Args:
            data: The successful simulations.
            planned_x: All designs that have been or will be simulated. It must include failed
                ones, or the failure region keeps the highest variance and is selected forever.

        Returns:
            Row indices of `candidate_x`, in the order of selection.
        """
        posteriors = [
            self._compute_posterior(data, index, planned_x, candidate_x, count)
            for index in range(len(self.transformers))
        ]
        selected: list[int] = []
        for _ in range(min(count, len(candidate_x))):
            gains = np.zeros(len(candidate_x))
            for posterior in posteriors:
                gains += posterior.compute_gains()
            gains[selected] = -np.inf
            selected.append(int(gains.argmax()))
            for posterior in posteriors:
                posterior.add_observation(selected[-1])
        return np.array(selected, dtype=np.intp)

    def _compute_covariance(self, output_index: int, left: Array, right: Array) -> Array:
        return np.asarray(self.hyperparameters[output_index].compute_covariance(left, right)[0])

    def _compute_cholesky_factor(self, output_index: int, features: Array) -> Array:
        covariance = self._compute_covariance(output_index, features, features)
        jitter = 1e-12 * covariance.trace()
        covariance.flat[:: len(features) + 1] += self.hyperparameters[output_index].noise + jitter
        return np.asarray(linalg.cholesky(covariance, lower=True))

    def _predict_mean(self, data: Dataset, output_index: int, x: Array) -> Array:
        training_features = self.encoder(data.x)
        targets = self.transformers[output_index].encode(data.y[:, output_index])
        factor = self._compute_cholesky_factor(output_index, training_features)
        weights = linalg.cho_solve((factor, True), targets)
        covariance = self._compute_covariance(output_index, self.encoder(x), training_features)
        return np.asarray(covariance @ weights)

    def _compute_posterior(
        self, data: Dataset, output_index: int, planned_x: Array, candidate_x: Array, count: int
    ) -> PosteriorCovariance:
        planned = self.encoder(planned_x)
        candidates = self.encoder(candidate_x)
        factor = self._compute_cholesky_factor(output_index, planned)
        cross_covariance = self._compute_covariance(output_index, planned, candidates)
        explained = linalg.solve_triangular(factor, cross_covariance, lower=True)
        prior = self._compute_covariance(output_index, candidates, candidates)
        # Weight by the squared slope of the inverse transform, so errors count in output units.
        mean = self._predict_mean(data, output_index, candidate_x)
        transformer = self.transformers[output_index]
        weights = (transformer.decode(mean + 0.1) - transformer.decode(mean - 0.1)) ** 2
        return PosteriorCovariance(
            prior - explained.T @ explained,
            self.hyperparameters[output_index].noise,
            weights / (weights.mean() or 1),
            count,
        )


class PosteriorCovariance:
    """A posterior covariance over the candidates. Each observation is a rank-one update."""

    def __init__(
        self, covariance: Array, noise: float, weights: Array, max_observations: int
    ) -> None:
        self._initial_covariance = covariance
        self._noise = noise
        self._weights = weights
        self._variances = covariance.diagonal().copy()
        self._weighted_squares = weights @ covariance**2
        self._updates = np.zeros((max_observations, len(weights)))
        self._observation_count = 0

    def compute_gains(self) -> Array:
        """Return the fraction of the variance that observing each candidate removes elsewhere."""
        variances = np.maximum(self._variances, 0)
        off_diagonal = np.maximum(self._weighted_squares - self._weights * variances**2, 0)
        total_variance = self._weights @ variances + 1e-30
        return np.asarray(off_diagonal / (variances + self._noise) / total_variance)

    def add_observation(self, index: int) -> None:
        """Condition on a noisy observation of the candidate `index`."""
        updates = self._updates[: self._observation_count]
        update = self._initial_covariance[index] - updates[:, index] @ updates
        update /= np.sqrt(max(update[index], 0) + self._noise)
        weighted = self._weights * update
        projection = self._initial_covariance @ weighted - (updates @ weighted) @ updates
        self._weighted_squares += update * (update * (weighted @ update) - 2 * projection)
        self._variances -= update**2
        self._updates[self._observation_count] = update
        self._observation_count += 1
