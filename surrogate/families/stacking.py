"""Stacking for the hybrid families: an RBF SVR learns the residuals of a base family."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from surrogate.families.base import Hyperparameters, Predictor
from surrogate.families.preprocessing import EncodedDataset, EncodedFitFunction
from surrogate.families.svr import fit_svr
from surrogate.onnx.graph import ArrayOrNode, to_column

INNER_FOLD_COUNT = 4


def fit_stacked(
    fit_base: EncodedFitFunction,
    datasets: Sequence[EncodedDataset],
    params: Hyperparameters,
    seed: int,
) -> list[Predictor]:
    """Fit `fit_base` on the inner folds of each dataset, and an SVR on the residuals.

    The SVR is trained on out-of-fold predictions, whose errors resemble those on new rows.
    """
    training_sets = [
        replace(dataset, x=dataset.x[~mask], y=dataset.y[~mask])
        for dataset in datasets
        for mask in _create_validation_masks(dataset)
    ]
    base_predictors = iter(fit_base(training_sets, params, seed))
    return [
        _fit_refiner(
            dataset, [next(base_predictors) for _ in _create_validation_masks(dataset)], params
        )
        for dataset in datasets
    ]


def _create_validation_masks(dataset: EncodedDataset) -> list[NDArray[np.bool]]:
    fold_count = min(INNER_FOLD_COUNT, len(dataset.x))
    return [np.arange(len(dataset.x)) % fold_count == fold for fold in range(fold_count)]


def _fit_refiner(
    dataset: EncodedDataset, base_predictors: list[Predictor], params: Hyperparameters
) -> Predictor:
    out_of_fold = np.empty_like(dataset.y)
    for predict_base, mask in zip(base_predictors, _create_validation_masks(dataset), strict=True):
        out_of_fold[mask] = np.stack(predict_base(dataset.x[mask]), axis=1)
    refiners = []
    for y, base_prediction in zip(dataset.y.T, out_of_fold.T, strict=True):
        residuals = y - base_prediction
        scale = float(np.std(residuals)) or 1.0
        features = _append_column(dataset.x, base_prediction)
        refiners.append((fit_svr(features, residuals / scale, params), scale))

    def predict(x: ArrayOrNode) -> list[ArrayOrNode]:
        by_output = zip(*(predict_base(x) for predict_base in base_predictors), strict=True)
        means = [sum(others, first) / len(base_predictors) for first, *others in by_output]
        return [
            mean + predict_residual(_append_column(x, mean)) * scale
            for mean, (predict_residual, scale) in zip(means, refiners, strict=True)
        ]

    return predict


def _append_column(x: ArrayOrNode, column: ArrayOrNode) -> ArrayOrNode:
    return np.concatenate([x, to_column(column)], axis=1)
