"""Input and target encoding for the families that fit on scaled numeric features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from surrogate.data.card import Column
from surrogate.data.dataset import Array, Dataset
from surrogate.data.encoding import TRANSFORMS, FeatureEncoder, TargetTransformer
from surrogate.data.task_type import TaskType
from surrogate.errors import FitError
from surrogate.families.base import (
    ArrayPredictor,
    Hyperparameters,
    HyperparameterSuggester,
    Predictor,
)
from surrogate.onnx.graph import ArrayOrNode


@dataclass(frozen=True)
class EncodedDataset:
    """Encoded features and targets, in random row order."""

    x: Array
    y: Array
    numeric_feature_count: int
    """Number of leading columns of `x` that hold scaled numeric inputs."""


EncodedFitFunction = Callable[[Sequence[EncodedDataset], Hyperparameters, int], list[Predictor]]
"""Like `Family.fit_predictors`, but its predictors map encoded features to encoded targets."""


def suggest_encoding(suggester: HyperparameterSuggester) -> None:
    """Request the target transform and whether to take the logarithm of skewed inputs."""
    suggester.suggest_categorical("transform", TRANSFORMS)
    suggester.suggest_categorical("log_inputs", (False, True))


def create_encoding_params(transform: str = "none", *, log_inputs: bool = False) -> dict[str, Any]:
    """Return values for the hyperparameters of `suggest_encoding`."""
    return {"transform": transform, "log_inputs": log_inputs}


def fit_with_encoding(
    fit_encoded: EncodedFitFunction, datasets: Sequence[Dataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    """Encode each dataset from its own rows, and fit it with `fit_encoded`.

    The encoding reads `transform`, `log_inputs`, `as_numbers`, `input_scaling` and `output_scaling`
    from `params`; all are optional.

    Returns:
        For each dataset, a predictor from raw inputs to outputs in their original units.

    Raises:
        FitError: A linear system of the fit is singular.
    """
    preprocessors = [_Preprocessor.fit(dataset, params) for dataset in datasets]
    encoded_datasets = list(map(_Preprocessor.encode_dataset, preprocessors, datasets, strict=True))
    try:
        predictors = fit_encoded(encoded_datasets, params, seed)
    except np.linalg.LinAlgError as error:
        raise FitError(f"The fit is numerically singular: {error}") from None
    return [
        partial(preprocessor.predict_decoded, predictor)
        for preprocessor, predictor in zip(preprocessors, predictors, strict=True)
    ]


def fit_per_output(
    fit_output: Callable[[EncodedDataset, Array], ArrayPredictor],
    datasets: Sequence[EncodedDataset],
) -> list[Predictor]:
    """Call `fit_output(dataset, y)` per target column `y`; return one predictor per dataset."""

    def combine_predictors(predictors: list[ArrayPredictor]) -> Predictor:
        return lambda x: [predict(x) for predict in predictors]

    return [
        combine_predictors([fit_output(dataset, y) for y in dataset.y.T]) for dataset in datasets
    ]


@dataclass(frozen=True)
class _Preprocessor:
    fill_values: Array | None
    """The replacement of each missing input, if the task accepts missing inputs."""
    encoder: FeatureEncoder
    transformers: list[TargetTransformer]

    @classmethod
    def fit(cls, dataset: Dataset, params: Hyperparameters) -> Self:
        fill_values = None
        if TaskType.from_outputs(dataset.outputs).accepts_missing_inputs:
            columns = zip(dataset.inputs, dataset.x.T, strict=True)
            fill_values = np.array([_compute_fill_value(*pair) for pair in columns])
        encoder = FeatureEncoder.fit(
            dataset.inputs,
            _fill_missing(dataset.x, fill_values),
            scaling=params.get("input_scaling", "standard"),
            log_inputs=params.get("log_inputs", False),
            as_numbers=params.get("as_numbers", False),
        )
        transform = params.get("transform", "none")
        scaling = params.get("output_scaling", "standard")
        transformers = [
            TargetTransformer.fit(y, transform=transform, scaling=scaling) for y in dataset.y.T
        ]
        return cls(fill_values, encoder, transformers)

    def encode_inputs(self, x: ArrayOrNode) -> ArrayOrNode:
        return self.encoder(_fill_missing(x, self.fill_values))

    def encode_dataset(self, dataset: Dataset) -> EncodedDataset:
        pairs = zip(self.transformers, dataset.y.T, strict=True)
        targets = np.stack([transformer.encode(y) for transformer, y in pairs], axis=1)
        features = self.encode_inputs(dataset.x)
        return EncodedDataset(features, targets, self.encoder.numeric_feature_count)

    def predict_decoded(self, predictor: Predictor, x: ArrayOrNode) -> list[ArrayOrNode]:
        pairs = zip(self.transformers, predictor(self.encode_inputs(x)), strict=True)
        return [transformer.decode(y) for transformer, y in pairs]


def _compute_fill_value(column: Column, values: Array) -> float:
    """Return the most frequent category or the median of the finite `values`; 0 without any."""
    observed = values[np.isfinite(values)]
    if not len(observed):
        return 0.0
    if column.levels:
        return float(np.bincount(observed.astype(int)).argmax())
    return float(np.median(observed))


def _fill_missing(x: ArrayOrNode, fill_values: Array | None) -> ArrayOrNode:
    # The comparison is false for NaN, and unlike `isnan` it can be recorded in a graph.
    return x if fill_values is None else np.where(x > -np.inf, x, fill_values)
