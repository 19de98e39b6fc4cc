"""A finished workspace with a truncated file, a newer revision, or no write access."""

import json
import os
import shutil
import subprocess
import sys

import optuna
import pandas as pd
import pytest

import sweeps
from sweeps.errors import DamagedFileError
from sweeps.execution.cluster import NO_CLUSTER_ADDRESS
from sweeps.storage import revisions
from sweeps.storage.workspace import Workspace
from tests.support import list_mlflow_runs, remove_completion_marker
from tests.sweeps.stored_workspace import extract_stored_workspace

CHAMPION = "models:/toy@champion"
READ_ONLY_COMMANDS = f"""
import json, sweeps
from sweeps.storage.workspace import Workspace
from tracking.registry import list_trial_models

states = sweeps.status()["state"].tolist()
predictions = sweeps.predict("{CHAMPION}", "toy/predicted.csv")["y"].tolist()
sweeps.export("{CHAMPION}", "exported")
uri = Workspace("workspace").get_existing_tracking_uri(None)
search = sweeps.status("toy").attrs["summaries"]["toy"]["optuna_study"]
sweeps.predict(list_trial_models(uri, "toy", search)[0][1], "toy/predicted.csv")
try:
    sweeps.run("toy")
except sweeps.InputError as error:
    print(json.dumps([states, predictions, str(error)]))
"""


@pytest.fixture
def root(tmp_path):
    return extract_stored_workspace(tmp_path)


def run_toy(root):
    """Run the study `toy` and return its summary. Any new computation raises."""
    metrics = sweeps.run(root / "toy", workspace=root / "workspace", address=NO_CLUSTER_ADDRESS)
    return metrics.attrs["summary"]


def predict_toy(root, model=CHAMPION):
    return sweeps.predict(model, root / "toy" / "predicted.csv", workspace=root / "workspace")


@pytest.mark.parametrize(
    ("name", "length"),
    [
        ("toy/state.db", 0),
        ("toy/state.db", 50),
        ("toy/state.db", -100),
        ("cache/results.db", 8192),
        ("cache/results.db", -100),
    ],
)
def test_truncated_primary_database_is_reported_and_left_unchanged(root, name, length):
    path = root / "workspace" / name
    content = path.read_bytes()[:length]
    path.write_bytes(content)
    with pytest.raises(DamagedFileError, match=f"{path.name} is damaged .* Restore it"):
        run_toy(root)
    assert path.read_bytes() == content
    assert set(sweeps.status(workspace=root / "workspace")["state"]) == {"finished"}
    assert len(predict_toy(root)) == 20


@pytest.mark.slow
def test_truncated_replicas_are_backed_up_and_rebuilt(root):
    workspace = root / "workspace"
    expected = predict_toy(root)["y"].tolist()
    os.truncate(workspace / "mlflow.db", 50_000)
    os.truncate(workspace / "optuna.db", 0)
    assert len(sweeps.status(workspace=workspace)) == 3
    with pytest.raises(DamagedFileError, match=r"mlflow\.db is damaged"):
        predict_toy(root)
    sweeps.export(workspace / "toy" / "model", root / "exported", workspace=workspace)
    summary = run_toy(root)
    assert [path.stat().st_size for path in workspace.glob("mlflow.db.damaged-*")] == [50_000]
    assert predict_toy(root)["y"].tolist() == pytest.approx(expected)
    assert len(list_mlflow_runs(workspace, "toy", "trial")) == 4
    storage = f"sqlite:///{workspace}/optuna.db"
    assert len(optuna.load_study(study_name=summary["optuna_study"], storage=storage).trials) == 4


@pytest.mark.slow
def test_truncated_summary_is_recovered_or_rebuilt(root):
    workspace = Workspace(root / "workspace")
    expected = workspace.read_summary("toy")
    os.truncate(workspace.get_study_directory("toy") / "summary.json", 100)
    assert workspace.read_summary("toy") == expected
    for copy_path in workspace.artifact_directory.rglob("summary.json"):
        copy_path.unlink()
    assert sweeps.status("toy", workspace=workspace.root)["state"].tolist() == ["interrupted"]
    run_toy(root)
    assert workspace.read_summary("toy")["metrics"].keys() == expected["metrics"].keys()


def test_search_restarts_only_for_a_revision_of_its_own_code(root, monkeypatch):
    monkeypatch.setitem(revisions.REVISIONS, "gp", 2)
    assert run_toy(root)["trials"]["total"] == 4
    monkeypatch.setitem(revisions.REVISIONS, "svr", 2)
    remove_completion_marker(root / "workspace" / "toy")
    with pytest.raises(sweeps.BemsweepError, match="to repeat"):
        run_toy(root)


@pytest.mark.slow
def test_moved_read_only_workspace_can_be_read(root):
    unshare_command = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare_command, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    script = 'mount --bind -o ro workspace workspace && exec "$@"'
    with Workspace(root / "workspace").lock_study("room"):
        process = subprocess.run(
            [*unshare_command, "sh", "-c", script, "sh", sys.executable, "-c", READ_ONLY_COMMANDS],
            cwd=root,
            capture_output=True,
            text=True,
        )
    assert process.returncode == 0, process.stderr
    states, predictions, error = json.loads(process.stdout)
    assert states == ["finished", "running", "finished"]
    assert predictions == pytest.approx(pd.read_csv(root / "toy" / "predicted.csv")["y"].tolist())
    assert (root / "exported" / "model.onnx").exists()
    assert "which is read-only" in error
