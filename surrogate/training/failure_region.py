"""The region of the input space in which simulations fail, in a form that ONNX can record."""

import math
import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from surrogate.data.dataset import Array, Dataset
from surrogate.data.encoding import FeatureEncoder
from surrogate.onnx.graph import ArrayOrNode

_MIN_CLASS_ROWS = 3
_MAX_FITTED_ROWS = 2000
_MAX_LISTED_FAILURES = 1000
_MIN_GAIN = 1.5  # standard errors over the majority class, by McNemar's statistic
_MATCH_TOLERANCE = 1e-9


@dataclass(frozen=True)
class FailureRegion:
    """A classifier of failures, together with an exact lookup of the failed designs."""

    encoder: FeatureEncoder
    classifier: Any
    """A fitted decision tree or logistic regression; None if failures show no pattern."""
    direction: Array
    projections: Array
    """Projections of the failed designs onto the random `direction`, which identify them."""

    @classmethod
    def fit(cls, succeeded: Dataset, failed_x: Array) -> Self:
        """Fit the region to the failed inputs `failed_x`, which are encoded as `succeeded.x`."""
        random = np.random.default_rng(0)
        x = np.vstack([succeeded.x, failed_x])
        has_failed = np.arange(len(x)) >= len(succeeded)
        encoder = FeatureEncoder.fit(succeeded.inputs, x)
        rows = random.permutation(len(x))[:_MAX_FITTED_ROWS]
        classifier = _select_classifier(_append_squares(encoder(x[rows])), has_failed[rows])
        failed_features = encoder(failed_x[:_MAX_LISTED_FAILURES])
        direction = random.normal(size=(failed_features.shape[1], 1))
        return cls(encoder, classifier, direction, (failed_features @ direction).ravel())

    def select_unexplained(self, failed_x: Array) -> Array:
        """Return the rows of `failed_x` for which the classifier predicts no failure."""
        if self.classifier is None:
            return failed_x
        scores = _compute_score(self.classifier, _append_squares(self.encoder(failed_x)))
        return np.asarray(failed_x[scores <= 0])

    def contains(self, x: ArrayOrNode) -> ArrayOrNode:
        """Return whether each row of `x` is a failed design or is predicted to fail."""
        encoded = self.encoder(x)
        matches = np.abs(encoded @ self.direction - self.projections) < _MATCH_TOLERANCE
        is_listed = np.sum(matches.astype(np.float64), axis=1) > 0.5
        if self.classifier is None:
            return is_listed
        return is_listed | (_compute_score(self.classifier, _append_squares(encoded)) > 0)


def _append_squares(encoded: ArrayOrNode) -> ArrayOrNode:
    return np.concatenate([encoded, encoded * encoded], axis=1)


def _select_classifier(x: Array, has_failed: NDArray[np.bool]) -> Any:
    """Return the most accurate classifier; None if it does not beat the majority class."""
    minority_count = int(min(has_failed.sum(), (~has_failed).sum()))
    if minority_count < _MIN_CLASS_ROWS:
        return None
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.tree import DecisionTreeClassifier

    candidates = [
        DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=leaf_count, random_state=0)
        for leaf_count in (2, 3, 5, 9, 17)
    ]
    candidates += [
        LogisticRegression(
            C=inverse_penalty, l1_ratio=1, solver="liblinear", intercept_scaling=10, random_state=0
        )
        for inverse_penalty in (1, 30)
    ]
    folds = StratifiedKFold(min(5, minority_count))
    with warnings.catch_warnings(action="ignore"):  # separable classes do not converge
        is_correct = [
            cross_val_predict(candidate, x, has_failed, cv=folds) == has_failed
            for candidate in candidates
        ]
        best_index = int(np.argmax(np.sum(is_correct, axis=1)))
        is_baseline_correct = has_failed == (has_failed.mean() > 0.5)
        gain = is_correct[best_index].sum() - is_baseline_correct.sum()
        if gain <= _MIN_GAIN * math.sqrt((is_correct[best_index] != is_baseline_correct).sum()):
            return None
        return candidates[best_index].fit(x, has_failed)


def _compute_score(classifier: Any, x: ArrayOrNode) -> ArrayOrNode:
    """Return a score for each row of `x` that is positive if failure is the more probable class."""
    if not hasattr(classifier, "tree_"):
        return (x @ classifier.coef_.T + classifier.intercept_)[:, 0]
    tree = classifier.tree_

    def evaluate_subtree(index: int) -> ArrayOrNode:
        left = tree.children_left[index]
        right = tree.children_right[index]
        if left == right:  # a leaf
            return np.array(tree.value[index, 0, 1] - 0.5)
        is_above = x[:, tree.feature[index]] > tree.threshold[index]
        return np.where(is_above, evaluate_subtree(right), evaluate_subtree(left))

    return evaluate_subtree(0)
