import pytest

import sweeps
from sweeps.recording.services import Services
from sweeps.storage.cached_task_types import CachedTaskType
from sweeps.storage.workspace import Workspace
from sweeps.workflows.context import lock_and_open_context

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("ray_running")]


def test_failed_task_resumes_from_its_last_checkpoint(tmp_path, workspace):
    call_log = tmp_path / "calls"

    def count_steps(checkpoint=None):
        step_count = int(checkpoint["steps"]) + 1 if checkpoint else 1
        with call_log.open("a") as file:
            file.write(str(step_count))
        if call_log.read_text() == "123":
            raise RuntimeError("injected failure")
        return {"steps": step_count, "done": step_count / 4}

    arguments = (CachedTaskType.SYNTHESIZER_TRAINING, "", {"job": count_steps})
    with lock_and_open_context("long", Workspace(workspace), Services(None, None)) as context:
        with pytest.raises(sweeps.BemsweepError, match="injected failure"):
            context.task_runner.run_tasks(*arguments, label="Counting")
        assert context.task_runner.run_tasks(*arguments, label="Counting")["job"]["steps"] == 4
    assert call_log.read_text() == "12334"
