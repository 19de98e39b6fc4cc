"""Blend the trials of a search into one model."""

from dataclasses import replace
from typing import Any

import numpy as np

from surrogate.data.card import Provenance
from surrogate.data.dataset import Array
from surrogate.model import Model
from surrogate.training.blending import (
    BlendWeights,
    blend_models,
    cross_validate_blend,
    get_max_members,
    is_significantly_better,
    select_blend_weights,
)
from sweeps.errors import BemsweepError
from sweeps.search.champion import Champion
from sweeps.search.trial import TrainingProblem, Trial
from sweeps.search.trial_store import TrialStore


def build_ensemble(problem: TrainingProblem, trial_store: TrialStore) -> Champion:
    """Combine, for each output, the trial or blend of trials with the lowest validation error.

    Raises:
        BemsweepError: No trial is complete.
    """
    data = problem.data
    strategy = problem.strategy
    trials = _list_eligible_trials(trial_store)
    rows = problem.get_validation_rows()
    y_true = data.y[rows]
    targets = strategy.encode_targets(y_true)
    predictions = {
        trial.number: strategy.encode_predictions(
            y_true, trial_store.load_predictions(trial.number)
        )
        for trial in trials
    }
    weights = []
    blend_predictions = []
    for columns in strategy.raw_output_indices:
        by_trial = {number: values[:, columns].ravel() for number, values in predictions.items()}
        output_weights, blended = _select_blend(
            problem, trials, targets[:, columns].ravel(), by_trial
        )
        weights.append(output_weights)
        blend_predictions.append(blended.reshape(len(rows), -1))
    out_of_fold = np.hstack(blend_predictions)
    models = {number: trial_store.load_model(number) for number in set[int]().union(*weights)}
    members = {number: model for number, model in models.items() if model}
    model = blend_models(
        weights,
        members,
        data,
        data.select_rows(rows),
        out_of_fold,
        problem.derived,
        problem.domain.fill_from_data(data),
    )
    member_records = {
        column.name: _describe_members(output_weights, members)
        for column, output_weights in zip(data.outputs, weights, strict=True)
    }
    provenance = Provenance(members=member_records, rows=len(data)) | problem.provenance
    model = replace(model, card=replace(model.card, provenance=provenance))
    point_predictions = strategy.decode_predictions(out_of_fold).tolist()
    row_keys = data.compute_row_keys()
    validated = {row_keys[row]: y for row, y in zip(rows, point_predictions, strict=True)}
    return Champion(model, dict.fromkeys(row_keys) | validated)


def _list_eligible_trials(trial_store: TrialStore) -> list[Trial]:
    """Return the complete trials that used all rows, or else all complete trials."""
    trials = [trial for trial in trial_store.trials if trial.state == "complete"]
    if not trials:
        reason = trial_store.trials[0].failure_reason
        raise BemsweepError(f"No trial succeeded. The first failed with {reason}")
    return [trial for trial in trials if "samples" not in trial.params] or trials


def _select_blend(
    problem: TrainingProblem, trials: list[Trial], y_true: Array, predictions: dict[int, Array]
) -> tuple[BlendWeights, Array]:
    """Return the blend weights of one output, and the blend's out-of-fold predictions.

    Measurements validate on a few buildings or periods, so the best of many trials often wins by
    chance. For them, plain linear regression is kept unless a blend is significantly better.
    """
    data = problem.data
    max_members = get_max_members(len(data))
    weights = select_blend_weights(y_true, predictions, max_members)
    baseline_numbers = [
        trial.number
        for trial in trials
        if trial.family == "linear" and trial.initial_configuration_index is not None
    ]
    is_measured_quantity = data.row_ids is not None and problem.strategy.has_numeric_predictions
    if not is_measured_quantity or not baseline_numbers or len(problem.folds) < 3:
        return weights, cross_validate_blend(y_true, predictions, max_members)
    fold_sizes = [len(fold.validation) for fold in problem.folds]
    fold_indices = np.repeat(np.arange(len(fold_sizes)), fold_sizes)
    out_of_fold = cross_validate_blend(y_true, predictions, max_members, fold_indices)
    baseline = baseline_numbers[0]
    if is_significantly_better(y_true, out_of_fold, predictions[baseline], fold_indices):
        return weights, out_of_fold
    return {baseline: 1.0}, predictions[baseline]


def _describe_members(weights: BlendWeights, members: dict[int, Model]) -> list[dict[str, Any]]:
    return [
        {
            "trial": number,
            "weight": weight,
            "family": members[number].card.provenance["family"],
            "params": members[number].card.provenance["params"],
            "rows": members[number].card.provenance["rows"],
        }
        for number, weight in sorted(weights.items(), key=lambda item: -item[1])
    ]
