"""Correct low-fidelity results, from a few designs that were simulated at both fidelities.

There are too few pairs to tune hyperparameters, so the correction is a Bayesian model average of
Gaussian processes. All have a linear term in the low-fidelity value. They differ in the prior
variances of three kernels: linear in the inputs, linear in the low-fidelity outputs, and RBF.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from surrogate.algorithms.gaussian_process.covariance import invert_covariance
from surrogate.data.dataset import Array, Dataset, IndexArray
from surrogate.data.encoding import FeatureEncoder
from surrogate.training.metrics import has_variation

MIN_PAIRS = 4
_MAX_PAIRS = 400
# Prior variances, relative to the noise variance.
_LINEAR_VARIANCE = 1e4
_KERNEL_VARIANCES = (0.1, 1.0, 10.0, 100.0)


@dataclass(frozen=True)
class FusionResult:
    """Corrected results, with a column for each output."""

    values: Array
    """For each row: its high-fidelity result if it has one, else the corrected low-fidelity one."""
    residuals: Array
    """For each pair: the high-fidelity result minus its leave-one-out prediction."""


def fuse_fidelities(
    low_fidelity: Dataset,
    auxiliary_outputs: Array,
    paired_indices: IndexArray,
    high_fidelity_y: Array,
) -> FusionResult:
    """Predict the high-fidelity outputs of every row of `low_fidelity`.

    Args:
        auxiliary_outputs: Further low-fidelity outputs, with a row for each row of `low_fidelity`.
        paired_indices: Rows of `low_fidelity` that were also simulated at high fidelity.
        high_fidelity_y: High-fidelity outputs, with a row for each of `paired_indices`.
    """
    training_indices = paired_indices[:_MAX_PAIRS]
    encoder = FeatureEncoder.fit(low_fidelity.inputs, low_fidelity.x, log_inputs=True)
    input_features = _standardize_features(encoder(low_fidelity.x))
    output_features = _standardize_features(np.column_stack([low_fidelity.y, auxiliary_outputs]))
    all_features = np.column_stack([input_features, output_features])
    kernels = [
        input_features @ input_features[training_indices].T,
        output_features @ output_features[training_indices].T,
        np.exp(-0.5 * cdist(all_features, all_features[training_indices], "sqeuclidean")),
    ]
    results = [
        _correct_output(y_low, kernels, training_indices, y_high[:_MAX_PAIRS])
        for y_low, y_high in zip(low_fidelity.y.T, high_fidelity_y.T, strict=True)
    ]
    values = np.column_stack([corrected for corrected, _ in results])
    values[paired_indices] = high_fidelity_y
    return FusionResult(values, np.column_stack([residuals for _, residuals in results]))


def _standardize_features(features: Array) -> Array:
    """Drop constant columns, center the others, and scale them equally to a total variance of 1."""
    varying = features[:, has_variation(features)]
    z_scores = (varying - varying.mean(axis=0)) / varying.std(axis=0)
    return np.asarray(z_scores / np.sqrt(max(1, z_scores.shape[1])))


def _correct_output(
    y_low: Array, kernels: list[Array], paired_indices: IndexArray, y_high: Array
) -> tuple[Array, Array]:
    """Return the corrected `y_low`, and the leave-one-out residual of each pair."""
    discrepancies = y_high - y_low[paired_indices]
    if not has_variation(discrepancies):  # as for an output that depends on no parameter
        return y_low + discrepancies.mean(), discrepancies * 0
    pair_count = len(paired_indices)
    linear_basis = np.column_stack([np.ones(len(y_low)), _standardize_features(y_low[:, None])])
    linear_covariance = _LINEAR_VARIANCE * linear_basis @ linear_basis[paired_indices].T
    is_non_negative = min(y_low.min(), y_high.min()) >= 0 and y_low.any()
    scales = [np.ones(len(y_low))]
    if is_non_negative:  # the discrepancy may be proportional to the value
        scales.append(0.1 + y_low / y_low.mean())
    log_evidences = []
    corrections = []
    loo_log_evidences = []
    loo_residuals = []
    for scale, variances in product(scales, product(_KERNEL_VARIANCES, repeat=len(kernels))):
        covariance = sum(
            variance * kernel for variance, kernel in zip(variances, kernels, strict=True)
        )
        covariance = covariance * np.outer(scale, scale[paired_indices]) + linear_covariance
        noise = scale[paired_indices] ** 2
        inverse, half_log_determinant = invert_covariance(covariance[paired_indices], noise)
        weights = inverse @ discrepancies
        precisions = inverse.diagonal()
        data_fit = discrepancies @ weights
        # The noise scale is integrated out, and the linear term takes two degrees of freedom.
        log_evidences.append(-half_log_determinant - (pair_count - 2) / 2 * np.log(data_fit))
        corrections.append(covariance @ weights)
        loo_data_fit = np.maximum(data_fit - weights**2 / precisions, 1e-12 * data_fit)
        loo_log_evidences.append(
            -half_log_determinant
            - np.log(precisions) / 2
            - (pair_count - 3) / 2 * np.log(loo_data_fit)
        )
        loo_residuals.append(weights / precisions)
    corrected = y_low + softmax(log_evidences) @ np.array(corrections)
    residuals = np.sum(softmax(loo_log_evidences, axis=0) * np.array(loo_residuals), axis=0)
    return np.maximum(corrected, 0) if is_non_negative else corrected, residuals
