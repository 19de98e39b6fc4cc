"""A workspace that is moved, copied, or shared by concurrent studies."""

import shutil

import pandas as pd
import pytest

import sweeps
from tests.processes import run_cli, start_cli
from tests.support import list_mlflow_runs, write_function_study
from tracking.client import create_client


def count_artifacts(workspace, name):
    client = create_client(f"sqlite:///{workspace}/mlflow.db".replace("%", "%25"))
    runs = client.search_runs([client.get_experiment_by_name(name).experiment_id])
    return {run.info.run_name: len(client.list_artifacts(run.info.run_id)) for run in runs}


@pytest.mark.usefixtures("ray_running")
def test_moved_or_copied_workspace_keeps_models_and_artifacts(tmp_path, workspace):
    study = write_function_study(tmp_path, name="büro 2")
    model = "models:/büro 2@champion"
    sweeps.run(study, workspace=workspace)
    table = pd.read_csv(workspace / "büro 2" / "results.csv")
    expected_predictions = sweeps.predict(model, table, workspace=workspace)
    artifact_counts = count_artifacts(workspace, "büro 2")
    assert artifact_counts["champion"]
    assert artifact_counts.get("trial-0-linear") or artifact_counts["trial-0-svr"]

    moved_workspace = workspace.rename(tmp_path / "moved (50%) é")
    pd.testing.assert_frame_equal(
        sweeps.predict(model, table, workspace=moved_workspace), expected_predictions
    )
    assert count_artifacts(moved_workspace, "büro 2") == artifact_counts

    copied_workspace = shutil.copytree(moved_workspace, tmp_path / "copy")
    original_paths = sorted(moved_workspace.rglob("*"))
    summary = sweeps.run(study, workspace=copied_workspace, trials=6).attrs["summary"]
    assert (summary["simulated_now"], summary["trials"]["total"]) == (0, 6)
    assert sorted(moved_workspace.rglob("*")) == original_paths
    assert not workspace.exists()
    shutil.rmtree(moved_workspace)
    predictions = sweeps.predict("models:/büro 2/1", table, workspace=copied_workspace)
    pd.testing.assert_frame_equal(predictions, expected_predictions)


@pytest.mark.slow
def test_two_studies_run_concurrently_in_new_workspace(tmp_path):
    first_study, second_study = (
        write_function_study(tmp_path / name, name=name, design={"samples": 60}) for name in "ab"
    )
    with start_cli("run", first_study, cwd=tmp_path) as first_driver:
        run_cli("run", second_study, cwd=tmp_path)
        assert first_driver.wait(120) == 0, (tmp_path / "messages").read_text()
    workspace = tmp_path / "workspace"
    assert sweeps.status(workspace=workspace)["champion"].tolist() == [1, 1]
    assert [len(list_mlflow_runs(workspace, name)) for name in "ab"] == [1 + 60 + 4 + 1] * 2
