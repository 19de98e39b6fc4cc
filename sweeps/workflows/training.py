"""The training steps that simulation studies, tables, measurements and forecasts share."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from surrogate.data.dataset import Dataset
from surrogate.data.task_type import TaskType
from surrogate.families.registry import FAMILIES
from surrogate.training.splits import MIN_FITTED_ROWS, assign_splits, create_folds
from sweeps.errors import InputError
from sweeps.search.diagnostics import write_diagnostics
from sweeps.search.evaluation import HoldoutSet
from sweeps.search.keys import compute_search_key
from sweeps.search.loop import run_trials
from sweeps.search.replicas import TrialReplicas
from sweeps.search.trial import TrainingProblem, Trial
from sweeps.search.trial_store import TrialStore
from sweeps.storage.study_state import StudyState
from sweeps.storage.summary_schema import SampleSizePoint
from sweeps.study.schema import SearchSettings
from sweeps.workflows.context import RunContext
from sweeps.workflows.registration import register_champion

_STUDY_KEY_BY_TASK_TYPE = {TaskType.CLASSIFICATION: "classes", TaskType.FORECASTING: "forecast"}


def split_dataset(
    data: Dataset, state: StudyState, seed: int, test_data: Dataset | None = None
) -> tuple[TrainingProblem, HoldoutSet, list[str]]:
    """Hold out test designs, and split the others into folds.

    Args:
        state: It stores each design's role, so that a test design stays held out in later runs.
        test_data: Test on these rows instead, and exclude their designs from training.

    Returns:
        The training rows with their folds, the test rows, and the role of each row of `data`.

    Raises:
        InputError: Too few training rows remain.
    """
    design_keys = data.compute_design_keys()
    role_by_key = assign_splits(design_keys, state.get_split_assignments(), seed)
    if test_data is None:
        state.add_split_assignments(role_by_key)
        is_test = [role_by_key[key] == "test" for key in design_keys]
        test_data = data.select_rows(np.flatnonzero(is_test))
    else:
        role_by_key |= {key: "train" for key, role in role_by_key.items() if role == "test"}
        role_by_key |= dict.fromkeys(test_data.compute_design_keys(), "test")
    roles = [role_by_key[key] for key in design_keys]
    rows = [row for row, role in enumerate(roles) if role != "test"]
    if len(rows) < MIN_FITTED_ROWS:
        raise InputError(f"Only {len(rows)} rows are not test rows, too few to learn from.")
    rows.sort(key=design_keys.__getitem__)  # so that reordering a table starts no new search
    folds = create_folds([design_keys[row] for row in rows], role_by_key, seed)
    return TrainingProblem(data.select_rows(np.array(rows)), folds), HoldoutSet(test_data), roles


def train_champion(
    context: RunContext,
    problem: TrainingProblem,
    holdout: HoldoutSet,
    settings: SearchSettings,
    files: Mapping[str, bytes],
    *,
    brief: bool = False,
) -> TrialStore:
    """Run `search_models` and `register_champion`, and write the champion's diagnostics."""
    trial_store = search_models(context, problem, settings, brief=brief)
    champion = register_champion(context, problem, holdout, trial_store, files)
    write_diagnostics(champion, problem, holdout, trial_store, context.task_runner)
    return trial_store


def search_models(
    context: RunContext, problem: TrainingProblem, settings: SearchSettings, *, brief: bool = False
) -> TrialStore:
    """Run the trials that the budget in `settings` still allows, and return all stored trials.

    Args:
        brief: Shorten the default search, for a study whose data costs little time.

    Raises:
        InputError: A family in `settings` does not support the task type of `problem`.
    """
    _validate_families(problem, settings)
    store = context.store
    with store.track_stage("search"):
        trial_store = TrialStore(store, compute_search_key(problem, settings))
        with TrialReplicas(trial_store, settings, context.run_logger, context.services) as replicas:
            run_trials(problem, settings, trial_store, replicas, context.cluster, brief=brief)
    trials = trial_store.trials
    store.update_summary(
        trials={"total": len(trials), **Counter(trial.state for trial in trials)},
        optuna_study=trial_store.optuna_study_name,
        front=_compute_pareto_front(trials) if settings.sample_size else None,
    )
    return trial_store


def _validate_families(problem: TrainingProblem, settings: SearchSettings) -> None:
    task_type = TaskType.from_outputs(problem.data.outputs)
    for family in settings.families:
        supported_types = FAMILIES[family].task_types
        if task_type not in supported_types:
            study_key = _STUDY_KEY_BY_TASK_TYPE[supported_types[0]]
            raise InputError(f"The family {family} needs a study with `{study_key}`.")


def _compute_pareto_front(trials: list[Trial]) -> list[SampleSizePoint]:
    """Return the trials that are not dominated in error and training row count."""
    points = [
        SampleSizePoint(
            samples=trial.optuna_params["samples"],
            error=trial.error,
            trial=trial.number,
            family=trial.family,
        )
        for trial in trials
        if trial.state == "complete" and trial.error is not None
    ]
    front: list[SampleSizePoint] = []
    for point in sorted(points, key=lambda point: (point["samples"], point["error"])):
        if not front or point["error"] < front[-1]["error"]:
            front.append(point)
    return front
