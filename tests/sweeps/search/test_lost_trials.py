"""Trials that are lost to a crashed worker or to lack of memory are repeated."""

import sqlite3
from contextlib import closing

import pytest

from sweeps.recording.services import Services
from sweeps.search import loop
from sweeps.search.trial import fit_trial
from sweeps.storage.workspace import Workspace
from sweeps.study.schema import SearchSettings
from sweeps.workflows.context import lock_and_open_context
from sweeps.workflows.training import search_models, split_dataset
from tests.support import create_toy_dataset


def run_search(workspace, **budget):
    """Return the family and state of each stored trial, and whether no work is deferred."""
    settings = SearchSettings(families=["linear", "polynomial"], **budget)
    with lock_and_open_context("toy", Workspace(workspace), Services()) as context:
        problem, *_ = split_dataset(create_toy_dataset(40), context.store.state, 0)
        trial_store = search_models(context, problem, settings)
    states = sorted((trial.family, trial.state) for trial in trial_store.trials)
    return states, not context.store.has_deferred_work


def inject_polynomial_error(monkeypatch, error):
    def fit_trial_or_raise(problem, candidate, *arguments):
        if candidate.family == "polynomial":
            raise error
        return fit_trial(problem, candidate, *arguments)

    monkeypatch.setattr(loop, "fit_trial", fit_trial_or_raise)


@pytest.mark.slow
@pytest.mark.usefixtures("ray_running")
def test_lost_trial_is_not_stored_and_is_repeated_past_the_time_limit(workspace, monkeypatch):
    with monkeypatch.context() as patch:
        inject_polynomial_error(patch, MemoryError())
        assert run_search(workspace, trials=2) == ([("linear", "complete")], False)
    expected = [("linear", "complete"), ("polynomial", "complete")]
    assert run_search(workspace, minutes=1e-9) == (expected, True)


@pytest.mark.slow
@pytest.mark.usefixtures("ray_running")
def test_stored_failure_is_repeated_only_if_its_worker_was_lost(workspace, monkeypatch):
    with monkeypatch.context() as patch:
        inject_polynomial_error(patch, ArithmeticError("diverged"))
        run_search(workspace, trials=2)
    expected = [("linear", "complete"), ("polynomial", "failed")]
    assert run_search(workspace, trials=2) == (expected, True)
    # Version 0.1.0 stored a trial whose worker crashed as a failed one.
    with closing(sqlite3.connect(workspace / "toy" / "state.db")) as database, database:
        database.execute(
            "UPDATE trials SET trial = replace(trial, 'ArithmeticError', 'WorkerCrashedError')"
        )
    expected.insert(1, ("polynomial", "complete"))
    assert run_search(workspace, minutes=1e-9) == (expected, True)
    assert run_search(workspace, trials=2) == (expected, True)
