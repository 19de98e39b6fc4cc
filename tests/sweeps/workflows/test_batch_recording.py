"""A sweep with too many designs for one MLflow run each."""

import mlflow
import pandas as pd
import pytest

import sweeps
from sweeps.workflows import simulation_recorder
from tests.support import FUNCTION_SOURCE, list_mlflow_runs, write_function_study
from tracking.client import create_client


@pytest.mark.usefixtures("ray_running")
@pytest.mark.slow
def test_large_sweep_records_each_design_once_in_batches(tmp_path, workspace, monkeypatch):
    monkeypatch.setattr(simulation_recorder, "MAX_CHILD_RUNS", 30)
    monkeypatch.setattr(simulation_recorder, "BATCH_ROW_COUNT", 40)
    failing_function = FUNCTION_SOURCE.replace(
        "    offset =", '    assert p["a"] < 1.9\n    offset ='
    )
    study = write_function_study(tmp_path, failing_function)
    uri = f"sqlite:///{workspace}/mlflow.db"
    for sample_count in (20, 200, 25):
        sweeps.simulate(study, workspace=workspace, samples=sample_count)
    # Simulate a kill after a batch has logged its table but before its run is closed.
    create_client(uri).update_run(
        list_mlflow_runs(workspace, "toy", "batch")[-1].info.run_id, "RUNNING"
    )
    table = sweeps.simulate(study, workspace=workspace, samples=300)

    batches = list_mlflow_runs(workspace, "toy", "batch")
    assert len(list_mlflow_runs(workspace, "toy", "simulation")) == 20
    assert {run.info.status for run in batches} == {"FINISHED"}
    # The count depends on timing. At most: 5 for 180 rows, minus the killed batch; 3 for the rows
    # of that batch, as the 200 cached results are scanned 80 at a time; and 3 for the last 100.
    assert 3 <= len(batches) <= 10
    rows = mlflow.MlflowClient(uri).load_table(batches[0].info.experiment_id, "rows.json")
    rows = rows.sort_values("id", ignore_index=True)
    assert "failed" in set(rows["status"])
    columns = ["id", "a", "b", "wall", "y", "status", "error"]
    pd.testing.assert_frame_equal(rows[columns], table[20:].reset_index()[columns])
