"""Polynomial ridge regression, with the penalty selected by leave-one-out error."""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from surrogate.data.dataset import Dataset
from surrogate.families.base import (
    DatasetShape,
    Hyperparameters,
    HyperparameterSuggester,
    Predictor,
)
from surrogate.families.preprocessing import (
    EncodedDataset,
    create_encoding_params,
    fit_with_encoding,
    suggest_encoding,
)
from surrogate.onnx.graph import ArrayOrNode

MAX_TERMS = 1500
MAX_ROWS = 20_000


def get_initial_configurations(shape: DatasetShape) -> list[dict[str, Any]]:
    return [create_encoding_params("log", log_inputs=True) | {"degree": 2, "shrink": 0.3}]


def suggest_hyperparameters(suggester: HyperparameterSuggester, shape: DatasetShape) -> None:
    suggest_encoding(suggester)
    suggester.suggest_int("degree", 2, max(2, _get_max_degree(shape.feature_count)))
    suggester.suggest_log_float("shrink", 0.03, 1)


def get_approximation_notice(shape: DatasetShape) -> str | None:
    if _get_max_degree(shape.feature_count) < 2:
        return f"polynomial leaves out interactions, which would be over {MAX_TERMS:,} terms"
    return f"polynomial is fitted on {MAX_ROWS:,} rows" if shape.row_count > MAX_ROWS else None


def fit_predictors(
    datasets: Sequence[Dataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    return fit_with_encoding(fit_encoded, datasets, params, seed)


def fit_encoded(
    datasets: Sequence[EncodedDataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    return [_fit_polynomial(dataset, params["degree"], params["shrink"]) for dataset in datasets]


def _get_max_degree(feature_count: int) -> int:
    """Return the highest degree whose full polynomial has at most `MAX_TERMS` terms."""
    return max(
        (degree for degree in (2, 3, 4) if math.comb(feature_count + degree, degree) <= MAX_TERMS),
        default=1,
    )


def _fit_polynomial(dataset: EncodedDataset, degree: int, shrinkage: float) -> Predictor:
    from sklearn.linear_model import RidgeCV

    feature_count = dataset.x.shape[1]
    output_count = dataset.y.shape[1]
    orders = range(1, degree + 1)
    # One matrix per order; each of its rows lists the features whose product is a term.
    if _get_max_degree(feature_count) < degree:
        monomials = [
            np.repeat(np.arange(feature_count)[:, None], order, axis=1) for order in orders
        ]
    else:
        monomials = [
            np.array(list(combinations_with_replacement(range(feature_count), order)))
            for order in orders
        ]

    def compute_terms(x: ArrayOrNode) -> ArrayOrNode:
        # Scaling down the higher-order terms increases their effective ridge penalty.
        blocks = [
            math.prod((x[:, factor] for factor in block.T), start=shrinkage**index)
            for index, block in enumerate(monomials)
        ]
        return np.concatenate(blocks, axis=1)

    model = RidgeCV(np.logspace(-6, 3, 19), alpha_per_target=output_count > 1)
    model.fit(compute_terms(dataset.x[:MAX_ROWS]), dataset.y[:MAX_ROWS])
    weights = np.reshape(model.coef_, (output_count, -1)).T

    def predict(x: ArrayOrNode) -> list[ArrayOrNode]:
        y = compute_terms(x) @ weights + model.intercept_
        return [y[:, index] for index in range(output_count)]

    return predict
