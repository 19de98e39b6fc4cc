"""The stored keys of a search and its champion. Changing a value invalidates users' workspaces.

A change that alters results raises a revision in `sweeps.storage.revisions`, which versions them.
"""

from typing import Any

import numpy as np

from simulation.hashing import compute_hash
from sweeps.datasets.training_data import hash_dataset
from sweeps.search.evaluation import HoldoutSet
from sweeps.search.trial import TrainingProblem
from sweeps.search.trial_store import TrialStore
from sweeps.storage.revisions import get_revision_parts
from sweeps.study.schema import SearchSettings


def compute_search_key(problem: TrainingProblem, settings: SearchSettings) -> str:
    """Hash all that determines a trial's result. Trials with one key belong to one search."""
    augmentation_datasets = problem.augmentation.datasets if problem.augmentation else []
    return compute_hash(
        *map(hash_dataset, [*augmentation_datasets, problem.data]),
        [fold.validation.tolist() for fold in problem.folds],
        serialize_search_settings(settings),
        *get_revision_parts(["fitting", *settings.families]),
    )


def serialize_search_settings(settings: SearchSettings) -> dict[str, Any]:
    """Return the settings in the search key. A larger budget extends a search, so it is omitted."""
    return {
        "families": settings.families,
        "sample_size": settings.sample_size,
        "seed": settings.seed,
    }


def compute_champion_key(
    problem: TrainingProblem, holdout: HoldoutSet, trial_store: TrialStore
) -> str:
    """Hash the trials, formulas and test rows from which a champion is built."""
    return compute_hash(
        trial_store.key,
        trial_store.optuna_study_name,
        len(trial_store.trials),
        [column.to_record() for column in problem.derived.columns],
        problem.provenance,
        sorted(holdout.data.compute_row_keys()),
        np.sort(holdout.data.y, 0).tobytes(),
        *holdout.get_clustering_key(),
    )


def compute_calibration_key(problem: TrainingProblem, holdout: HoldoutSet) -> str:
    """Hash all that a champion's card and intervals depend on, except the learned functions."""
    tables = []
    for data in (problem.data, holdout.data):
        extended = problem.derived.extend_dataset(data)
        row_keys = extended.compute_row_keys()
        order = np.argsort(row_keys, kind="stable")
        tables.append([sorted(row_keys), extended.x[order].tobytes(), extended.y[order].tobytes()])
    domain = problem.domain.fill_from_data(problem.data)
    return compute_hash(tables, domain.to_record(), problem.provenance)
