"""Which model becomes the champion, in the workspace and in MLflow."""

import json

import mlflow
import pandas as pd
import pytest

import sweeps
from sweeps.execution.cluster import NO_CLUSTER_ADDRESS
from sweeps.recording import background_writer
from tests.processes import find_free_port
from tests.support import list_mlflow_runs, write_function_study
from tests.training import FRAME, get_champion_version, train_table
from tracking.client import create_client
from tracking.server import run_mlflow_server

pytestmark = pytest.mark.usefixtures("ray_running")


@pytest.mark.slow
def test_alias_moves_unless_the_new_model_is_worse(workspace, capsys):
    assert get_champion_version(train_table(workspace)) == 1
    better = train_table(workspace, families="gp")
    assert get_champion_version(better) == 2
    retained = train_table(workspace, trials=2)
    assert "Version 2 stays champion" in capsys.readouterr().err
    pd.testing.assert_frame_equal(retained, better)
    assert get_champion_version(retained) == 2
    # The building has changed, so the old champion is now the worse one.
    assert (
        get_champion_version(train_table(workspace, FRAME.assign(y=FRAME.y * 3, z=FRAME.z + 50)))
        == 4
    )
    assert get_champion_version(train_table(workspace, outputs="y")) == 5


@pytest.mark.slow
def test_retained_champion_is_scored_on_the_current_rows(workspace):
    first = train_table(workspace, families="gp")
    retained = train_table(workspace, FRAME.assign(y=FRAME.y + 0.5))
    assert get_champion_version(retained) == 3  # version 2 lost, and version 1 is recalibrated
    assert retained.attrs["summary"]["champion"]["families"] == {"y": "gp", "z": "gp"}
    assert first.loc["y", "mae"] < 0.2
    assert retained.loc["y", "mae"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.slow
def test_tracking_server_stores_runs_and_models(tmp_path, workspace):
    port = find_free_port()
    with run_mlflow_server(f"sqlite:///{workspace}/mlflow.db", port):
        options = {"workspace": tmp_path / "other", "tracking_uri": f"http://127.0.0.1:{port}"}
        train_table(**options)
        remote = sweeps.predict("models:/table@champion", FRAME, **options)
    assert not (tmp_path / "other" / "mlflow.db").exists()
    pd.testing.assert_frame_equal(remote, sweeps.predict(tmp_path / "other/table/model", FRAME))


def run_during_outage(command, *arguments, **options):
    """Call `command` while no MLflow server listens at the tracking URI."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{find_free_port()}")
        patch.setattr(background_writer, "OUTAGE_TIMEOUT_SECONDS", 0)
        with pytest.raises(sweeps.BemsweepError, match="registers the champion"):
            command(*arguments, **options)


def read_summary(study_directory):
    return json.loads((study_directory / "summary.json").read_text())


def read_model_files(study_directory):
    return {path.name: path.read_bytes() for path in study_directory.glob("model/artifacts/*")}


def test_champion_is_written_during_an_outage_and_registered_by_the_next_run(tmp_path, workspace):
    study = write_function_study(tmp_path, search={"families": ["linear"], "trials": 1})
    directory = workspace / "toy"
    run_during_outage(sweeps.run, study, workspace=workspace)
    summary = read_summary(directory)
    model_files = read_model_files(directory)
    assert summary["champion"]["version"] is None
    assert summary["metrics"].keys() == {"y", "z"}
    report = (directory / "report.html").read_text()
    assert sweeps.status(workspace=workspace)["model"].tolist() == ["current"]
    results = pd.read_csv(directory / "results.csv")
    assert len(mlflow.pyfunc.load_model(str(directory / "model")).predict(results)) == 40

    metrics = sweeps.run(study, workspace=workspace, address=NO_CLUSTER_ADDRESS)
    assert metrics.attrs["summary"]["champion"] == summary["champion"] | {"version": 1}
    assert metrics.attrs["summary"]["metrics"] == summary["metrics"]
    assert read_model_files(directory) == model_files
    assert len(list_mlflow_runs(workspace, "toy", "champion")) == 1
    assert "test rows" in report and "Version None" not in report


@pytest.mark.slow
def test_unregistered_champion_outlasts_a_worse_search(workspace):
    run_during_outage(train_table, workspace, families="gp")
    model_files = read_model_files(workspace / "table")
    run_during_outage(train_table, workspace)
    assert read_model_files(workspace / "table") == model_files
    assert get_champion_version(train_table(workspace)) == 1
    assert read_model_files(workspace / "table") == model_files
    assert len(list_mlflow_runs(workspace, "table", "champion")) == 2


@pytest.mark.slow
def test_moved_alias_is_followed_and_kept_during_an_outage(workspace):
    train_table(workspace)
    expected = read_model_files(workspace / "table")
    assert get_champion_version(train_table(workspace, families="gp")) == 2
    client = create_client(f"sqlite:///{workspace}/mlflow.db")
    client.set_registered_model_alias("table", "champion", "1")
    assert get_champion_version(train_table(workspace, families="gp")) == 1
    assert read_model_files(workspace / "table") == expected
    run_during_outage(train_table, workspace, families="gp")
    assert read_model_files(workspace / "table") == expected
    assert read_summary(workspace / "table")["champion"]["version"] == 1


@pytest.mark.slow
def test_damaged_local_model_does_not_block_a_new_champion(workspace):
    train_table(workspace)
    (workspace / "table/model/artifacts/model.onnx").write_bytes(b"")
    assert get_champion_version(train_table(workspace, families="gp")) == 2
