"""Cross-validate C4.5 with default settings against CART and the majority class; rank inputs.

`folds` holds the fold index of each row of a dataset.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from surrogate.data.class_bins import assign_classes
from surrogate.data.dataset import Array, Dataset, IndexArray
from surrogate.families.c45 import fit_c45_tree
from surrogate.training.classification_metrics import compute_classification_metrics

CLASSIFIERS = ("C4.5", "CART", "commonest class")
"""These names appear in stored tables."""


def get_true_classes(data: Dataset) -> IndexArray:
    """Return the class index of each row of `data`."""
    return assign_classes(data.y[:, 0], data.bin_edges)


def predict_classes(classifier: str, training_data: Dataset, x: Array) -> IndexArray:
    """Fit `classifier`, one of `CLASSIFIERS`, and return a class index for each row of `x`."""
    if classifier == "C4.5":
        return np.asarray(fit_c45_tree(training_data).predict_probabilities(x).argmax(axis=1))
    if classifier == "CART":
        from sklearn.tree import DecisionTreeClassifier

        cart = DecisionTreeClassifier(min_samples_leaf=2, random_state=0)
        return np.asarray(cart.fit(training_data.x, get_true_classes(training_data)).predict(x))
    return np.full(len(x), np.bincount(get_true_classes(training_data)).argmax())


def predict_out_of_fold(
    classifier: str, data: Dataset, folds: IndexArray, max_training_rows: int | None = None
) -> IndexArray:
    """Predict each fold's classes from a random `max_training_rows` rows of the other folds."""
    predicted = np.empty(len(data), np.intp)
    for fold in np.unique(folds):
        in_fold = folds == fold
        training_rows = np.random.default_rng(0).permutation(np.flatnonzero(~in_fold))
        training_data = data.select_rows(training_rows[:max_training_rows])
        predicted[in_fold] = predict_classes(classifier, training_data, data.x[in_fold])
    return predicted


def compute_mean_fold_metrics(
    y_true: IndexArray, y_predicted: IndexArray, folds: IndexArray
) -> dict[str, float]:
    """Average `compute_classification_metrics` over the folds.

    The folds have equal weights, so that a dwelling with many measurements does not dominate.
    """
    fold_metrics = [
        compute_classification_metrics(y_true[folds == fold], y_predicted[folds == fold])
        for fold in np.unique(folds)
    ]
    return {
        name: float(np.mean([metrics[name] or 0 for metrics in fold_metrics]))
        for name in fold_metrics[0]
    }


def select_inputs(data: Dataset, input_indices: Sequence[int]) -> Dataset:
    """Return `data` with only the inputs at `input_indices`."""
    inputs = [data.inputs[index] for index in input_indices]
    return replace(data, inputs=inputs, x=data.x[:, list(input_indices)])


def cross_validate_f1(data: Dataset, folds: IndexArray, input_indices: Sequence[int]) -> float:
    """Return the mean F1 score of C4.5, in percent, with only the inputs at `input_indices`."""
    predicted = predict_out_of_fold("C4.5", select_inputs(data, input_indices), folds)
    return compute_mean_fold_metrics(get_true_classes(data), predicted, folds)["f1"]


def find_best_input_subset(data: Dataset, folds: IndexArray) -> list[int]:
    """Return the input indices with the best F1 score along a greedy backward elimination."""
    remaining = list(range(len(data.inputs)))
    best_subset = remaining
    best_f1 = cross_validate_f1(data, folds, remaining)
    while len(remaining) > 1:
        subsets = [[index for index in remaining if index != removed] for removed in remaining]
        f1, remaining = max((cross_validate_f1(data, folds, subset), subset) for subset in subsets)
        if f1 >= best_f1:
            best_f1 = f1
            best_subset = remaining
    return best_subset


def compute_information_gain(data: Dataset, input_index: int) -> float:
    """Return the mutual information between an input and the class, in bits.

    A numeric input is discretized into at most 20 quantile bins. Missing values form their own bin.
    """
    from sklearn.metrics import mutual_info_score

    values = data.x[:, input_index]
    if not data.inputs[input_index].levels:
        bin_count = min(20, 1 + len(data) // 50)
        edges = np.unique(np.nanquantile(values, np.linspace(0, 1, bin_count + 1)))
        values = np.where(np.isnan(values), np.nan, np.searchsorted(edges, values))
    bins = np.nan_to_num(values, nan=-1).astype(int)
    return float(mutual_info_score(get_true_classes(data), bins) / np.log(2))
