"""Gradient-boosted regression trees, for outputs that are discontinuous or not smooth."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from surrogate.data.dataset import Array, Dataset
from surrogate.data.encoding import TRANSFORMS
from surrogate.families.base import (
    ArrayPredictor,
    DatasetShape,
    Hyperparameters,
    HyperparameterSuggester,
    Predictor,
)
from surrogate.families.preprocessing import EncodedDataset, fit_per_output, fit_with_encoding
from surrogate.onnx.graph import ArrayOrNode, Node

MAX_ROWS = 20_000


def get_initial_configurations(shape: DatasetShape) -> list[dict[str, Any]]:
    return [{"transform": "log", "trees": 400, "depth": 5, "learning_rate": 0.1, "leaf_rows": 3}]


def suggest_hyperparameters(suggester: HyperparameterSuggester, shape: DatasetShape) -> None:
    suggester.suggest_categorical("transform", TRANSFORMS)
    suggester.suggest_int("trees", 100, 1200, log=True)
    suggester.suggest_int("depth", 2, 8)
    suggester.suggest_log_float("learning_rate", 0.02, 0.4)
    suggester.suggest_int("leaf_rows", 1, 30, log=True)


def get_approximation_notice(shape: DatasetShape) -> str | None:
    return f"boosting is fitted on {MAX_ROWS:,} rows" if shape.row_count > MAX_ROWS else None


def fit_predictors(
    datasets: Sequence[Dataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    return fit_with_encoding(fit_encoded, datasets, params, seed)


def fit_encoded(
    datasets: Sequence[EncodedDataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    return fit_per_output(
        lambda dataset, y: _fit_trees(dataset.x[:MAX_ROWS], y[:MAX_ROWS], params, seed), datasets
    )


def _fit_trees(x: Array, y: Array, params: Hyperparameters, seed: int) -> ArrayPredictor:
    from sklearn.ensemble import GradientBoostingRegressor

    model = GradientBoostingRegressor(
        n_estimators=params["trees"],
        max_depth=params["depth"],
        learning_rate=params["learning_rate"],
        min_samples_leaf=params["leaf_rows"],
        subsample=min(0.8, 3000 / len(x)),
        max_features=0.6,
        random_state=seed,
    ).fit(x, y)

    def predict(features: ArrayOrNode) -> ArrayOrNode:
        if not isinstance(features, Node):
            return model.predict(features)
        # scikit-learn rounds features to single precision before comparing them with thresholds.
        rounded = features.astype(np.float32).astype(np.float64)
        trees = [estimator.tree_ for estimator in model.estimators_[:, 0]]
        attributes = _build_ensemble_attributes(trees, model.learning_rate)
        ensemble = Node("TreeEnsemble", [rounded], attributes)
        return ensemble[:, 0] + float(model.init_.constant_[0, 0])

    return predict


def _build_ensemble_attributes(trees: list[Any], learning_rate: float) -> dict[str, Any]:
    """Convert scikit-learn `trees` to the attributes of the ONNX operator TreeEnsemble.

    The operator numbers branch nodes and leaves separately.
    """
    roots = []
    branch_blocks = []
    leaf_values = []
    branch_count = leaf_count = 0
    for tree in trees:
        is_leaf = tree.children_left < 0
        is_branch = ~is_leaf
        ids = (
            np.where(is_leaf, leaf_count + is_leaf.cumsum(), branch_count + is_branch.cumsum()) - 1
        )
        left = tree.children_left[is_branch]
        right = tree.children_right[is_branch]
        rows = [tree.feature[is_branch], tree.threshold[is_branch]]
        rows += [ids[left], is_leaf[left], ids[right], is_leaf[right]]
        # A tree without a split becomes one branch node with its leaf on both sides.
        block = np.array(rows) if len(left) else np.array([[0, 0, ids[0], 1, ids[0], 1]]).T
        roots.append(branch_count)
        branch_blocks.append(block)
        leaf_values.append(tree.value[is_leaf, 0, 0] * learning_rate)
        branch_count += block.shape[1]
        leaf_count += int(is_leaf.sum())
    features, thresholds, *links = np.hstack(branch_blocks)
    names = ("nodes_truenodeids", "nodes_trueleafs", "nodes_falsenodeids", "nodes_falseleafs")
    return {
        "n_targets": 1,
        "tree_roots": roots,
        "nodes_featureids": features.astype(int).tolist(),
        "nodes_splits": thresholds.astype(np.float64),
        "nodes_modes": np.zeros(branch_count, np.uint8),  # mode 0 is "<="
        **{name: link.astype(int).tolist() for name, link in zip(names, links, strict=True)},
        "leaf_targetids": [0] * leaf_count,
        "leaf_weights": np.concatenate(leaf_values),
    }
