"""The analyses of a classification study.

"The paper" is the one under "Temperature classes with C4.5" in docs/methods.md.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simulation.hashing import compute_hash
from surrogate.analysis.classifier_evaluation import (
    CLASSIFIERS,
    compute_information_gain,
    compute_mean_fold_metrics,
    cross_validate_f1,
    find_best_input_subset,
    get_true_classes,
    predict_classes,
    predict_out_of_fold,
    select_inputs,
)
from surrogate.analysis.thermal_comfort import compute_pmv_bands
from surrogate.data.class_bins import (
    assign_classes,
    compute_bin_edges,
    format_class_labels,
)
from surrogate.data.dataset import Dataset, IndexArray
from surrogate.families.c45 import C45_DEFAULT_PARAMS, fit_c45_tree
from surrogate.model import Model
from surrogate.training.candidate import Candidate
from surrogate.training.classification_metrics import (
    compute_classification_metrics,
    compute_per_class_metrics,
)
from sweeps.datasets.measurements.prepared import CrossValidationSplit
from sweeps.datasets.training_data import hash_dataset
from sweeps.execution.task_cache import CachedTaskRunner
from sweeps.search.trial import TrainingProblem, TrialResult, fit_trial
from sweeps.storage.cached_task_types import CachedTaskType

_MAX_ROWS = 100_000
_MAX_SUBSET_SEARCH_ROWS = 20_000
_RANDOM_FOLD_COUNT = 10
_CELSIUS_UNITS = (None, "C", "°C", "degC")
_CLOTHING_INSULATIONS = (1.0, 0.5)  # clo

Columns = dict[str, Any]
"""A table as an array for each column, which the task cache can store."""


@dataclass(frozen=True)
class ClassificationAnalysis:
    tables: dict[str, pd.DataFrame]
    tree: Model
    """A C4.5 tree with the paper's settings, fitted on the training rows."""
    rules: bytes
    """The rules of `tree`, as text."""


def analyze_classification(
    task_runner: CachedTaskRunner,
    problem: TrainingProblem,
    pooled_split: CrossValidationSplit,
    champion: Model,
    evaluation_sets: dict[str, Dataset],
) -> ClassificationAnalysis:
    """Evaluate reference classifiers, input subsets and cross-validation schemes.

    Args:
        problem: The training rows and their folds.
        pooled_split: The training and test rows together. They only evaluate fixed settings;
            nothing is selected on them.
        evaluation_sets: Held-out datasets by name, starting with the test rows.
    """
    train = problem.data
    test = next(iter(evaluation_sets.values()))
    folds = np.zeros(len(train), np.intp)
    for fold_index, fold in enumerate(problem.folds):
        folds[fold.validation] = fold_index
    functions: dict[str, Callable[[], Columns]] = {
        "input_subsets": partial(_evaluate_input_subsets, train, folds, test),
        "class_learning_curve": partial(_compute_learning_curves, pooled_split),
        "class_splits": partial(_compare_splits, pooled_split),
        "classes": partial(_evaluate_per_class, pooled_split),
        "input_ranking": partial(_rank_inputs, train),
        "class_methods": partial(_compare_classifiers, train, champion, evaluation_sets),
        "tree": partial(_fit_reference_tree, problem),
    }
    datasets = (train, pooled_split.dataset, *evaluation_sets.values())
    key = compute_hash(
        list(map(hash_dataset, datasets)),
        list(evaluation_sets),
        folds.tobytes(),
        pooled_split.folds.tobytes(),
        champion.graph,
    )
    results = task_runner.run_tasks(
        CachedTaskType.CLASS_ANALYSIS, key, functions, label="Analysing the classes"
    )
    tree_files = {name: content.tobytes() for name, content in results.pop("tree").items()}
    tables = {name: pd.DataFrame(columns) for name, columns in results.items()}
    return ClassificationAnalysis(tables, Model.from_files(tree_files), tree_files["rules.txt"])


def _to_columns(rows: list[dict[str, Any]]) -> Columns:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _subsample_rows(
    dataset: Dataset, folds: IndexArray, max_count: int
) -> tuple[Dataset, IndexArray]:
    rows = np.arange(0, len(dataset), math.ceil(len(dataset) / max_count))
    return dataset.select_rows(rows), folds[rows]


def _build_splits(pooled_split: CrossValidationSplit) -> list[CrossValidationSplit]:
    """Return a subsample of `pooled_split`, and the same rows in random folds."""
    dataset, folds = _subsample_rows(pooled_split.dataset, pooled_split.folds, _MAX_ROWS)
    bin_edges = compute_bin_edges(dataset.y[:, 0], dataset.bin_edges)
    dataset = replace(dataset, outputs=[replace(dataset.outputs[0], bin_edges=bin_edges)])
    random_folds = np.random.default_rng(0).permutation(len(dataset)) % _RANDOM_FOLD_COUNT
    return [
        CrossValidationSplit(pooled_split.name, dataset, folds),
        CrossValidationSplit(f"random {_RANDOM_FOLD_COUNT}-fold", dataset, random_folds),
    ]


def _compare_splits(pooled_split: CrossValidationSplit) -> Columns:
    rows = []
    for name, dataset, folds in _build_splits(pooled_split):
        for method in CLASSIFIERS:
            predicted = predict_out_of_fold(method, dataset, folds)
            metrics = compute_mean_fold_metrics(get_true_classes(dataset), predicted, folds)
            rows.append({"split": name, "method": method, **metrics})
    return _to_columns(rows)


def _compute_learning_curves(pooled_split: CrossValidationSplit) -> Columns:
    rows = []
    for name, dataset, folds in _build_splits(pooled_split):
        max_size = len(dataset) - int(np.bincount(folds).max())
        for size in np.unique(np.geomspace(min(30, max_size), max_size, 7).round().astype(int)):
            predicted = predict_out_of_fold("C4.5", dataset, folds, size)
            metrics = compute_mean_fold_metrics(get_true_classes(dataset), predicted, folds)
            rows.append({"split": name, "rows": size, "f1": metrics["f1"]})
    return _to_columns(rows)


def _evaluate_per_class(pooled_split: CrossValidationSplit) -> Columns:
    """Return C4.5's metrics for each class, and the PMV of classes of air temperature."""
    _, dataset, folds = _build_splits(pooled_split)[0]
    bin_edges = dataset.bin_edges
    predicted = predict_out_of_fold("C4.5", dataset, folds)
    class_indices = np.arange(len(bin_edges) - 1)
    columns = {"class": np.array(format_class_labels(bin_edges))}
    columns |= compute_per_class_metrics(get_true_classes(dataset), predicted, class_indices)
    if dataset.outputs[0].unit in _CELSIUS_UNITS and bin_edges[0] >= 0 and bin_edges[-1] <= 60:
        for insulation in _CLOTHING_INSULATIONS:
            centers, half_widths = compute_pmv_bands(bin_edges, insulation)
            columns[f"PMV, {insulation:g} clo"] = centers
            columns[f"±, {insulation:g} clo"] = half_widths
    return columns


def _rank_inputs(train: Dataset) -> Columns:
    rows = []
    for index, column in enumerate(train.inputs):
        pair = pd.DataFrame({"x": train.x[:, index], "y": train.y[:, 0]})
        is_ordered = len(column.levels or ()) <= 2
        rows.append(
            {
                "input": column.name,
                "information_gain": compute_information_gain(train, index),
                "correlation": pair.corr().iloc[0, 1] if is_ordered else np.nan,
            }
        )
    return _to_columns(sorted(rows, key=lambda row: -row["information_gain"]))


def _evaluate_input_subsets(train: Dataset, folds: IndexArray, test: Dataset) -> Columns:
    """Score C4.5 with all inputs, without each one, and with the best subset by validation."""
    train, folds = _subsample_rows(train, folds, _MAX_SUBSET_SEARCH_ROWS)
    names = [column.name for column in train.inputs]
    all_indices = list(range(len(names)))
    subsets = {"all": all_indices}
    if len(names) > 1:
        for index, name in enumerate(names):
            subsets[f"without {name}"] = all_indices[:index] + all_indices[index + 1 :]
        best_indices = find_best_input_subset(train, folds)
        subsets[f"best: {', '.join(names[index] for index in best_indices)}"] = best_indices
    rows = []
    for label, indices in subsets.items():
        predicted = predict_classes("C4.5", select_inputs(train, indices), test.x[:, indices])
        test_f1 = compute_classification_metrics(get_true_classes(test), predicted)["f1"]
        validation_f1 = cross_validate_f1(train, folds, indices)
        rows.append({"inputs": label, "validation_f1": validation_f1, "test_f1": test_f1})
    return _to_columns(rows)


def _compare_classifiers(
    train: Dataset, champion: Model, evaluation_sets: dict[str, Dataset]
) -> Columns:
    rows = []
    for name, dataset in evaluation_sets.items():
        champion_values = champion.predict_matrix(dataset, dataset.x)[:, 0]
        predictions = {"champion": assign_classes(champion_values, dataset.bin_edges)}
        predictions |= {method: predict_classes(method, train, dataset.x) for method in CLASSIFIERS}
        for method, predicted in predictions.items():
            metrics = compute_classification_metrics(get_true_classes(dataset), predicted)
            rows.append({"data": name, "method": method, "rows": len(dataset), **metrics})
    return _to_columns(rows)


def _fit_reference_tree(problem: TrainingProblem) -> dict[str, Any]:
    """Return the files of the C4.5 tree, and its rules, as byte arrays."""
    model = fit_trial(problem, Candidate("c45", C45_DEFAULT_PARAMS), TrialResult(), False).model
    assert model
    train = problem.data
    rules = fit_c45_tree(train).format_rules(train.inputs, format_class_labels(train.bin_edges))
    files = model.to_files() | {"rules.txt": "\n".join([*rules, ""]).encode()}
    return {name: np.frombuffer(content, np.uint8) for name, content in files.items()}
