"""Cached tasks run once for each revision of their code."""

import pytest

from simulation.hashing import compute_hash
from sweeps.errors import BemsweepError
from sweeps.recording.services import Services
from sweeps.storage import revisions
from sweeps.storage.cached_task_types import CachedTaskType
from sweeps.storage.workspace import Workspace
from sweeps.workflows.context import lock_and_open_context


@pytest.mark.usefixtures("ray_running")
def test_cached_task_is_recomputed_only_after_loss_or_revision(workspace, monkeypatch):
    def exhaust_memory():
        raise MemoryError

    def run_cached_task(context, function):
        results = context.task_runner.run_tasks(
            CachedTaskType.IMPUTATION, "key", {"tag": function}, label="Imputing"
        )
        return results["tag"]["value"]

    with lock_and_open_context("toy", Workspace(workspace), Services()) as context:
        with pytest.raises(BemsweepError, match="the same command retries"):
            run_cached_task(context, exhaust_memory)
        assert run_cached_task(context, lambda: {"value": 1}) == 1
        released_key = compute_hash("Filling gaps", "key", "tag")  # as in version 0.1.0
        assert context.store.state.get_task_result(released_key)
        monkeypatch.setitem(revisions.REVISIONS, "synthesis", 2)
        assert run_cached_task(context, lambda: {"value": 2}) == 1
        monkeypatch.setitem(revisions.REVISIONS, "imputation", 2)
        assert run_cached_task(context, lambda: {"value": 3}) == 3
