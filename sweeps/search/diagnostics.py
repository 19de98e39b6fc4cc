"""Tables that describe a search and its champion. They do not affect the champion's selection."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from simulation.hashing import compute_hash
from surrogate.data.dataset import Dataset
from surrogate.errors import FitError
from surrogate.families.registry import FAMILIES
from surrogate.model import Model
from surrogate.training.candidate import Candidate, fit_candidate
from sweeps.execution.task_cache import CachedTaskRunner
from sweeps.recording.analysis_tables import write_analysis_tables
from sweeps.search.champion import Champion
from sweeps.search.evaluation import HoldoutSet
from sweeps.search.trial import TrainingProblem
from sweeps.search.trial_store import TrialStore
from sweeps.storage.cached_task_types import CachedTaskType
from sweeps.storage.workspace import ANALYSIS_DIRECTORY

_MAX_PLOTTED_ROWS = 2000
_MAX_PREDICTIONS = 8000
_LEARNING_CURVE_FRACTIONS = (1 / 8, 1 / 4, 1 / 2)
_MIN_TRAINING_ROWS = 8
_LINEAR_BASELINE = Candidate("linear", {})


def write_diagnostics(
    champion: Champion,
    problem: TrainingProblem,
    holdout: HoldoutSet,
    trial_store: TrialStore,
    task_runner: CachedTaskRunner,
) -> None:
    """Write the search history, test predictions, input importance and learning curve.

    Nothing is computed if the study's directory has them for these trials and this champion.
    """
    store = trial_store.study_store
    trials = trial_store.trials
    test_data = holdout.exclude_rows(champion.out_of_fold_predictions).data
    key = compute_hash(trial_store.key, len(trials), champion.key, test_data.y.tobytes())
    if store.summary.get("diagnosed") == key and (store.directory / ANALYSIS_DIRECTORY).is_dir():
        return
    history = pd.DataFrame(
        [(trial.number, trial.family, trial.state, trial.error) for trial in trials],
        columns=["trial", "family", "state", "error"],
    )
    tables = {"search_history": history}
    if problem.strategy.has_numeric_predictions:
        add_formulas = problem.derived.extend_dataset
        tables["test_predictions"] = _tabulate_predictions(champion.model, add_formulas(test_data))
        tables["importance"] = _estimate_importance(champion.model, add_formulas(problem.data))
    if problem.data.row_ids is None:  # a subset of measurements of the same days is as informative
        tables["learning_curve"] = _compute_learning_curve(problem, trial_store, task_runner)
    tables = {name: table for name, table in tables.items() if len(table)}
    write_analysis_tables(store, "search", tables)
    store.update_summary(diagnosed=key)


def _tabulate_predictions(model: Model, test_data: Dataset) -> pd.DataFrame:
    rows = np.random.default_rng(0).permutation(len(test_data))[:_MAX_PLOTTED_ROWS]
    sample = test_data.select_rows(rows)
    predicted = model.run(sample.decode_inputs())
    return pd.concat(
        pd.DataFrame(
            {
                "output": column.name,
                "actual": y_true,
                "predicted": predicted[column.name],
                "low": predicted[f"{column.name}_low"],
                "high": predicted[f"{column.name}_high"],
            }
        )
        for column, y_true in zip(sample.outputs, sample.y.T, strict=True)
    )


def _estimate_importance(model: Model, data: Dataset) -> pd.DataFrame:
    """Estimate each input's total effect in percent by Jansen's formula, on resampled rows."""
    random = np.random.default_rng(0)
    input_count = len(data.inputs)
    sample_count = int(np.clip(_MAX_PREDICTIONS / input_count, 100, 1000))
    x = data.x[random.integers(len(data), size=sample_count)]
    replacements = data.x[random.integers(len(data), size=sample_count)]
    perturbed_x = [np.where(is_replaced, replacements, x) for is_replaced in np.eye(input_count)]
    predicted = model.predict_matrix(data, np.vstack([x, *perturbed_x]))
    base_y, *perturbed_y = np.split(predicted, input_count + 1)
    variances = np.where(np.ptp(base_y, axis=0) > 0, base_y.var(axis=0), np.inf)
    effects = [50 * np.mean((y - base_y) ** 2, axis=0) / variances for y in perturbed_y]
    return pd.DataFrame(
        {"output": output.name, "input": column.name, "share": effect}
        for column, input_effects in zip(data.inputs, effects, strict=True)
        for output, effect in zip(data.outputs, input_effects, strict=True)
    )


def _compute_learning_curve(
    problem: TrainingProblem, trial_store: TrialStore, task_runner: CachedTaskRunner
) -> pd.DataFrame:
    complete_trials = [trial for trial in trial_store.trials if trial.state == "complete"]
    best = min(complete_trials, key=lambda trial: ("samples" in trial.params, trial.error))
    fold_row_count = min(len(fold.train) for fold in problem.folds)
    max_row_count = min(fold_row_count, best.params.get("samples", fold_row_count))
    row_counts = [int(fraction * max_row_count) for fraction in _LEARNING_CURVE_FRACTIONS]
    unaugmented = replace(problem, augmentation=None)
    candidate = Candidate(best.family, best.params)
    results = task_runner.run_tasks(
        CachedTaskType.LEARNING_CURVE,
        compute_hash(trial_store.key, best.number),
        {
            row_count: partial(_compute_curve_point, unaugmented, candidate, row_count)
            for row_count in row_counts
            if row_count >= _MIN_TRAINING_ROWS
        },
        label="Learning curve",
        uses_gpu=lambda _: FAMILIES[best.family].uses_gpu,
    )
    errors = {row_count: result["errors"].tolist() for row_count, result in results.items()}
    baseline_error = _compute_validation_error(problem, _LINEAR_BASELINE, max_row_count)
    errors[max_row_count] = [best.error, baseline_error]
    model_names = (f"best trial ({best.family})", "linear regression")
    return pd.DataFrame(
        {"rows": row_count, "model": name, "error": error}
        for row_count, model_errors in errors.items()
        for name, error in zip(model_names, model_errors, strict=True)
    )


def _compute_curve_point(
    problem: TrainingProblem, candidate: Candidate, row_count: int
) -> dict[str, list[float]]:
    error = _compute_validation_error(problem, candidate, row_count)
    return {"errors": [error, _compute_validation_error(problem, _LINEAR_BASELINE, row_count)]}


def _compute_validation_error(
    problem: TrainingProblem, candidate: Candidate, row_count: int
) -> float:
    subsets = [fold.train[:row_count] for fold in problem.folds]
    try:
        with warnings.catch_warnings(action="ignore"):
            fits = fit_candidate(candidate, problem.data, subsets)
        fold_predictions = [
            fit.predict(problem.data.x[fold.validation])
            for fit, fold in zip(fits, problem.folds, strict=True)
        ]
        return problem.compute_error(fold_predictions)
    except FitError, ValueError:  # the hyperparameters need more rows
        return np.nan
