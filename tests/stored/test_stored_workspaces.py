"""Workspaces of earlier releases open completely, and none of their work is repeated.

Every command gets `NO_CLUSTER_ADDRESS`, so any simulation, trial or cached task would fail.
"""

import json
import tarfile
from pathlib import Path

import mlflow
import pandas as pd
import pytest

import sweeps
from sweeps.execution.cluster import NO_CLUSTER_ADDRESS
from tests.support import list_mlflow_runs

ARCHIVE_DIRECTORY = Path(__file__).parent
RUN_KINDS = ("simulation", "trial", "champion")


def list_archives(prefix):
    return sorted(path.name for path in ARCHIVE_DIRECTORY.glob(f"{prefix}-*.tar.xz"))


def parametrize_archives(prefix):
    return pytest.mark.parametrize("root", list_archives(prefix), indirect=True)


@pytest.fixture
def root(request, tmp_path):
    """The extracted archive: `workspace`, and a directory with the files of each study."""
    with tarfile.open(ARCHIVE_DIRECTORY / request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture
def options(root):
    return {"workspace": root / "workspace", "address": NO_CLUSTER_ADDRESS}


def count_runs(workspace, name):
    return [len(list_mlflow_runs(workspace, name, kind)) for kind in RUN_KINDS]


def read_stored_summary(root, name):
    return json.loads((root / "workspace" / name / "summary.json").read_bytes())


@parametrize_archives("workspace")
def test_sampled_and_measured_studies_repeat_no_work(root, options):
    workspace = root / "workspace"
    stored_results = pd.read_csv(workspace / "toy" / "results.csv")
    stored_split = (workspace / "toy" / "split.csv").read_text()
    for name in ("toy", "homes"):
        assert sweeps.run(root / name, **options).attrs["summary"]["champion"]["version"] == 1
    assert sweeps.simulate(root / "room", **options)["status"].eq("ok").all()
    assert sweeps.optimize(root / "toy", **options).attrs["summary"]["simulations"] == 4
    assert pd.read_csv(workspace / "toy" / "results.csv").equals(stored_results)
    assert (workspace / "toy" / "split.csv").read_text() == stored_split
    assert count_runs(workspace, "toy") == [40, 4, 1]
    assert set(sweeps.status(workspace=workspace)["state"]) == {"finished"}
    assert "Optimisation" in (workspace / "toy" / "report.html").read_text()


@parametrize_archives("adaptive")
@pytest.mark.parametrize("name", ["room", "toy"])
def test_adaptive_study_repeats_no_work(root, options, name):
    directory = root / "workspace" / name
    stored_summary = read_stored_summary(root, name)
    stored_tables = {path: path.read_text() for path in directory.glob("*.csv")}
    stored_counts = count_runs(root / "workspace", name)
    summary = sweeps.run(root / name, **options).attrs["summary"]
    for key in ("spent", "full_runs", "cheap_runs", "cheap_version", "full_only", "pilot"):
        assert summary["adaptive"][key] == stored_summary["adaptive"][key]
    assert summary["optuna_study"] == stored_summary["optuna_study"]
    assert {path: path.read_text() for path in directory.glob("*.csv")} == stored_tables
    assert count_runs(root / "workspace", name)[:2] == stored_counts[:2]


@parametrize_archives("adaptive")
def test_tagged_model_and_calibration_repeat_no_simulation(root, options):
    stored_results = pd.read_csv(root / "workspace" / "tagged" / "results.csv")
    results = sweeps.simulate(root / "tagged", **options)
    assert results["plug"].tolist() == pytest.approx(stored_results["plug"].tolist())
    observed = pd.DataFrame({"y": [14], "z": [10]})
    comparison = sweeps.calibrate(root / "toy", observed=observed, budget=16, **options)
    assert comparison.attrs["summary"]["simulations"] == 16


@parametrize_archives("adaptive")
@pytest.mark.parametrize("name", ["cell", "homes"])
def test_forecast_and_classification_repeat_no_training(root, options, name):
    stored_summary = read_stored_summary(root, name)
    summary = sweeps.run(root / name, **options).attrs["summary"]
    for key in ("optuna_study", "trials", "data"):
        assert summary[key] == stored_summary[key]


@parametrize_archives("adaptive")
def test_stored_forecaster_predicts_same_values(root):
    expected = pd.read_csv(root / "cell" / "predicted.csv")
    forecast = sweeps.predict(root / "workspace" / "cell" / "model", root / "cell" / "recent.csv")
    assert forecast["air_high"].tolist() == pytest.approx(expected["air_high"].tolist(), rel=1e-9)


@pytest.mark.parametrize(
    ("root", "name", "column"),
    [
        (archive, name, column)
        for prefix, name, column in [
            ("workspace", "toy", "y_high"),
            ("workspace", "homes", "t_high"),
            ("adaptive", "room", "energy_high"),
            ("adaptive", "homes", "t_high"),
        ]
        for archive in list_archives(prefix)
    ],
    indirect=["root"],
)
def test_stored_model_predicts_same_values(root, name, column):
    workspace = root / "workspace"
    expected = pd.read_csv(root / name / "predicted.csv")
    through_bemsweep = sweeps.predict(f"models:/{name}@champion", expected, workspace=workspace)
    through_mlflow = mlflow.pyfunc.load_model(str(workspace / name / "model")).predict(expected)
    for predictions in (through_bemsweep, through_mlflow):
        assert predictions[column].tolist() == pytest.approx(expected[column].tolist(), rel=1e-9)
