"""An emulator for groups of correlated columns, such as the months of one output."""

from collections.abc import Sequence

import numpy as np

from simulation.spec import Design
from surrogate.data.card import Column
from surrogate.data.dataset import Array, IndexArray
from sweeps.analysis.calibration.posterior import compute_error_scales
from sweeps.analysis.emulator import Predictor, fit_emulator

_MAX_COMPONENTS_PER_GROUP = 8


def fit_pca_emulator(
    inputs: list[Column],
    designs: Sequence[Design],
    y: Array,
    groups: Sequence[IndexArray],
    *,
    use_square_root: bool,
) -> tuple[Predictor, Array]:
    """Fit Gaussian processes to the principal components of each column group of `y`.

    Args:
        use_square_root: Learn the non-negative columns as their square roots.

    Returns:
        The predictor, and the leave-one-out predictions of `y`.
    """
    is_transformed = use_square_root & (y.min(axis=0) >= 0)

    def transform_values(values: Array) -> Array:
        return np.where(is_transformed, np.sqrt(np.abs(values)), values)

    # Each column is scaled so that one unit is a relative error of 1% at the column's median.
    medians = np.median(y, axis=0)
    steps = np.ones(y.shape[1])
    for columns in groups:
        steps[columns] = 0.01 * compute_error_scales(medians[columns])
    offset = transform_values(y).mean(axis=0)
    scale = transform_values(medians + steps) - transform_values(medians)
    standardized = (transform_values(y) - offset) / scale
    components = []
    for columns in groups:
        _, _, axes = np.linalg.svd(standardized[:, columns], full_matrices=False)
        components.append(axes[:_MAX_COMPONENTS_PER_GROUP] @ np.eye(y.shape[1])[columns])
    basis = np.vstack(components)
    predict_scores, leave_one_out = fit_emulator(inputs, designs, standardized @ basis.T)

    def decode_scores(scores: Array) -> Array:
        values = scores @ basis * scale + offset
        return np.asarray(np.where(is_transformed, np.maximum(values, 0) ** 2, values))

    return lambda queries: decode_scores(predict_scores(queries)), decode_scores(leave_one_out)
