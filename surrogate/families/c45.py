"""A C4.5 decision tree classifier."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from surrogate.data.class_bins import assign_classes
from surrogate.data.dataset import Dataset
from surrogate.families.base import (
    DatasetShape,
    Hyperparameters,
    HyperparameterSuggester,
    Predictor,
)
from surrogate.onnx.graph import ArrayOrNode

if TYPE_CHECKING:
    from surrogate.algorithms.decision_tree.tree import DecisionTree

C45_DEFAULT_PARAMS = {"confidence": 0.25, "leaf_rows": 2}
"""The defaults of Quinlan's program and of Weka."""


def get_initial_configurations(shape: DatasetShape) -> list[dict[str, Any]]:
    return [C45_DEFAULT_PARAMS, {"confidence": 0.05, "leaf_rows": max(2, shape.row_count // 100)}]


def suggest_hyperparameters(suggester: HyperparameterSuggester, shape: DatasetShape) -> None:
    suggester.suggest_log_float("confidence", 1e-4, 0.5)
    suggester.suggest_int("leaf_rows", 2, max(3, shape.row_count // 10), log=True)


def get_approximation_notice(shape: DatasetShape) -> str | None:
    return None


def fit_predictors(
    datasets: Sequence[Dataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    return [_create_predictor(fit_c45_tree(dataset, params)) for dataset in datasets]


def fit_c45_tree(dataset: Dataset, params: Hyperparameters = C45_DEFAULT_PARAMS) -> DecisionTree:
    """Fit a pruned tree to the classes of the output of `dataset`, whose inputs may hold NaN."""
    from surrogate.algorithms.decision_tree.c45 import fit_tree

    return fit_tree(
        dataset.x,
        [len(column.levels or ()) for column in dataset.inputs],
        assign_classes(dataset.y[:, 0], dataset.bin_edges),
        len(dataset.bin_edges) - 1,
        confidence=params["confidence"],
        min_leaf_rows=params["leaf_rows"],
    )


def _create_predictor(tree: DecisionTree) -> Predictor:
    def predict(x: ArrayOrNode) -> list[ArrayOrNode]:
        probabilities = tree.predict_probabilities(x)
        return [probabilities[:, index] for index in range(len(tree.root.class_probabilities))]

    return predict
