"""Precision, recall, F1 and accuracy of predicted classes, in percent."""

import numpy as np

from surrogate.data.card import Metrics
from surrogate.data.dataset import Array, IndexArray


def compute_per_class_metrics(
    y_true: IndexArray, y_predicted: IndexArray, classes: IndexArray
) -> dict[str, Array]:
    """Return `rows`, `precision`, `recall` and `f1`, each with one value per entry of `classes`.

    `y_true` and `y_predicted` hold class indices. A class that is never predicted has precision 0.
    """
    is_actual = np.equal.outer(y_true, classes)
    is_predicted = np.equal.outer(y_predicted, classes)
    true_positives = (is_actual & is_predicted).sum(axis=0)
    actual_counts = is_actual.sum(axis=0)
    predicted_counts = is_predicted.sum(axis=0)
    return {
        "rows": actual_counts,
        "precision": 100 * true_positives / np.maximum(predicted_counts, 1),
        "recall": 100 * true_positives / np.maximum(actual_counts, 1),
        "f1": 200 * true_positives / np.maximum(actual_counts + predicted_counts, 1),
    }


def compute_classification_metrics(y_true: IndexArray, y_predicted: IndexArray) -> Metrics:
    """Score the class indices `y_predicted` against `y_true`.

    As in Weka, `precision`, `recall` and `f1` weight each class by its row count. `within_one` is
    the percentage of rows whose predicted class is the true class or an adjacent one.
    """
    per_class = compute_per_class_metrics(y_true, y_predicted, np.unique(y_true))
    accuracy = 100 * np.mean(y_true == y_predicted)
    metrics = {
        "f1": np.average(per_class["f1"], weights=per_class["rows"]),
        "precision": np.average(per_class["precision"], weights=per_class["rows"]),
        "recall": accuracy,
        "accuracy": accuracy,
        "error": 100 - accuracy,
        "macro_f1": per_class["f1"].mean(),
        "within_one": 100 * np.mean(abs(y_true - y_predicted) <= 1),
    }
    return {name: float(value) for name, value in metrics.items()}
