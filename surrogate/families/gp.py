"""Gaussian process regression with one length scale per feature."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from surrogate.algorithms.gaussian_process.covariance import KernelSpec, PiecewiseLinearBasis
from surrogate.algorithms.gaussian_process.regression import MAX_EXACT_ROWS, fit_gaussian_process
from surrogate.data.dataset import Array, Dataset
from surrogate.families.base import (
    ArrayPredictor,
    DatasetShape,
    Hyperparameters,
    HyperparameterSuggester,
    Predictor,
)
from surrogate.families.preprocessing import (
    EncodedDataset,
    fit_per_output,
    fit_with_encoding,
    suggest_encoding,
)

_THREE_KERNELS = "matern52+matern32+matern32"
KERNELS = ("matern52", "rbf", "rbf+matern32", "rbf+matern52", "matern52+matern32", _THREE_KERNELS)


def get_initial_configurations(shape: DatasetShape) -> list[dict[str, Any]]:
    """Return diverse configurations: a blend gains most from members whose errors differ."""
    names = ("transform", "kernel", "directions", "uneven", "detail", "robust")
    rows = [
        ("none", "rbf+matern52", 2, False, 1.0, True),
        ("none", "matern52+matern32", 1, False, 1.0, False),
        ("sqrt", _THREE_KERNELS, 0, True, 2.0, False),
        ("sqrt", "rbf+matern32", 1, False, 1.0, True),
        ("none", _THREE_KERNELS, 0, True, 1.0, False),
        ("none", "matern52+matern32", 0, False, 1.0, False),
        ("log", "matern52", 3, False, 1.0, True),
    ]
    common = {"bend": True, "log_inputs": True}
    return [common | dict(zip(names, row, strict=True)) for row in rows]


def suggest_hyperparameters(suggester: HyperparameterSuggester, shape: DatasetShape) -> None:
    suggest_encoding(suggester)
    suggester.suggest_categorical("kernel", KERNELS)
    suggester.suggest_categorical("bend", (True, False))  # input warping
    suggester.suggest_categorical("uneven", (True, False))  # input-dependent amplitude
    suggester.suggest_categorical("robust", (True, False))  # additional noise for outliers
    suggester.suggest_int("directions", 0, 4)
    suggester.suggest_log_float("detail", 0.5, 4)


def get_approximation_notice(shape: DatasetShape) -> str | None:
    if shape.row_count > MAX_EXACT_ROWS:
        return f"the Gaussian process is approximated through {MAX_EXACT_ROWS:,} of the rows"
    return None


def fit_predictors(
    datasets: Sequence[Dataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    return fit_with_encoding(fit_encoded, datasets, params, seed)


def fit_encoded(
    datasets: Sequence[EncodedDataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    def fit_output(dataset: EncodedDataset, y: Array) -> ArrayPredictor:
        has_varying_amplitude = params["uneven"] and np.ptp(dataset.x, 0).any()
        spec = KernelSpec(
            kernels=params["kernel"].split("+"),
            feature_count=dataset.x.shape[1],
            warped_feature_count=dataset.numeric_feature_count if params["bend"] else 0,
            direction_count=params["directions"],
            amplitude_basis=PiecewiseLinearBasis.fit(dataset.x) if has_varying_amplitude else None,
            detail_factor=params["detail"],
        )
        return fit_gaussian_process(dataset.x, y, spec, seed, robust=params["robust"])

    return fit_per_output(fit_output, datasets)
