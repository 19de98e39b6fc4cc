"""A write that fails does not block later writes."""

import pytest

from sweeps.execution.cluster import NO_CLUSTER_ADDRESS
from sweeps.recording import background_writer
from sweeps.recording.services import Services
from sweeps.storage.workspace import Workspace
from sweeps.workflows.context import lock_and_open_context
from tests.support import list_mlflow_runs
from tracking.experiment_logger import ChildRun


def test_rejected_record_does_not_block_later_ones(workspace, capsys):
    def create_child(name, **fields):
        return ChildRun(kind="simulation", key=name, name=name, **fields)

    with lock_and_open_context(
        "toy", Workspace(workspace), Services(NO_CLUSTER_ADDRESS)
    ) as context:
        context.run_logger.log_child_run(create_child("before"))
        context.run_logger.writer.submit(
            lambda experiment: experiment.set_tag("invalid/../name", "value")
        )
        context.run_logger.log_files("missing.csv")
        context.run_logger.log_child_run(create_child("after"))
        context.run_logger.writer.submit_if_none_rejected(
            lambda experiment: experiment.set_tag("complete", "yes")
        )
    names = {run.info.run_name for run in list_mlflow_runs(workspace, "toy", "simulation")}
    assert names == {"before", "after"}
    (parent,) = list_mlflow_runs(workspace, "toy", "study")
    assert parent.info.status == "FINISHED"
    assert "complete" not in parent.data.tags
    assert context.store.has_deferred_work
    assert "MLflow rejected 2 of the records" in capsys.readouterr().err


@pytest.mark.parametrize(("failure_count", "expected"), [(1, ["first", "second"]), (9, ["second"])])
def test_unclassified_error_is_retried_a_limited_number_of_times(
    monkeypatch, failure_count, expected
):
    monkeypatch.setattr(background_writer, "_MAX_ATTEMPTS", 2)
    errors = [OSError("status 500")] * failure_count
    fake_connection = ["connection"]

    def write_first(connection):
        if errors:
            raise errors.pop()
        connection.append("first")

    writer = background_writer.BackgroundWriter(
        "service", lambda: fake_connection, lambda error: False
    )
    writer.submit(write_first)
    writer.submit(lambda connection: connection.append("second"))
    assert writer.flush()[1:] == expected
    writer.stop()
