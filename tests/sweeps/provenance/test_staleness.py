"""Whether a registered model still describes its study, and which commands report that."""

import json
import shutil
import tarfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import sweeps
from surrogate.export import runtime
from surrogate.export.portable import create_portable_model
from surrogate.model import Model
from sweeps.recording.services import Services
from sweeps.storage.study_state import StudyState
from sweeps.storage.workspace import Workspace
from sweeps.webapp.routes import Routes
from tests.support import ROOT, create_toy_dataset, write_function_study

FUNCTION = """
def model(p):
    assert p["b"] < 0.8, "diverged"
    return {"energy": 1000 * p["a"] ** 3 + 10 * p["b"], "coldest": 9 * p["a"] ** 3 + 0.01}
"""
BLOCKS = {
    "parameters": {
        "a": {"uniform": [0, 1]},
        "b": {"uniform": [0, 1]},
        "wall": {"choice": {"brick": 1, "timber": 2}},
    },
    "constraints": ["a >= (0.1 if wall == 'brick' else 0)"],
    "outputs": {
        "energy": {"unit": "kWh"},
        "coldest": {"unit": "C"},
        "cost": {"formula": "0.2 * energy"},
    },
    "design": {"samples": 50},
    "search": {"families": ["linear"], "trials": 1},
}
DESIGNS = pd.DataFrame(
    [(0.0, 0.0, "timber"), (1.0, 0.5, "brick"), (0.05, 0.5, "brick"), (0.5, 0.9, "brick")],
    columns=["a", "b", "wall"],
)


@pytest.fixture(scope="module")
def finished_project(tmp_path_factory, ray_running, empty_mlflow_database):
    directory = tmp_path_factory.mktemp("validity")
    (directory / "workspace").mkdir()
    shutil.copy(empty_mlflow_database, directory / "workspace")
    sweeps.run(
        write_function_study(directory, FUNCTION, **BLOCKS), workspace=directory / "workspace"
    )
    return directory


@pytest.fixture
def project(finished_project, tmp_path, monkeypatch):
    """A copy, which must be compared with its own files instead of the originals."""
    shutil.copytree(finished_project, tmp_path / "copy")
    monkeypatch.chdir(tmp_path / "copy")
    return tmp_path / "copy"


def edit_file(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def get_model_states(**options):
    return sweeps.status(**options).set_index("study")["model"].to_dict()


@pytest.mark.slow
def test_domain_and_bounds_apply_to_predictions_exports_and_uncertainty(project):
    predicted = sweeps.predict("models:/toy@champion", DESIGNS)
    assert predicted["extrapolated"].tolist() == [False, False, True, True]
    assert predicted.loc[0, ["energy", "energy_low", "cost", "cost_low"]].tolist() == [0] * 4
    assert predicted.loc[0, "coldest"] < 0
    program = create_portable_model(Model.load(project / "workspace/toy/model"), "", "")
    for row in predicted.to_dict("records"):
        exported = runtime.predict(row, program)
        assert exported == pytest.approx({name: row[name] for name in exported})
    lowest = sweeps.uncertainty("toy", samples=1000)["p1"]
    assert lowest["energy"] == lowest["cost"] == 0 > lowest["coldest"]


@pytest.mark.parametrize(
    ("file", "old", "new", "change"),
    [
        ("model.py", "1000", "2000", "the model, weather, edits or outputs"),
        ("study.yaml", "0.2 * energy", "0.3 * energy", "the model, weather, edits or outputs"),
        ("study.yaml", '"b": {"uniform": [0, 1]', '"b": {"uniform": [0, 2]', "the range of b"),
        ("study.yaml", "0.1 if", "0.2 if", "the constraints"),
        ("study.yaml", '"b": {', '"c": {', "the parameters"),
    ],
)
def test_stale_model_warning_names_the_change(project, capsys, file, old, new, change):
    edit_file(file, old, new)
    expected = f"is stale. Changed since it was fitted: {change}."
    assert get_model_states() == {"toy": "stale"}
    for reference in ("models:/toy@champion", "models:/toy/1"):
        sweeps.predict(reference, DESIGNS)
        assert expected in capsys.readouterr().err
    sweeps.predict("workspace/toy/model", DESIGNS, workspace="elsewhere")
    assert expected in capsys.readouterr().err
    edit_file(file, new, old)
    assert get_model_states() == {"toy": "current"}


def test_app_warns_of_a_stale_model(project):
    routes = Routes(Workspace("workspace"), Services(), project)
    assert routes.describe_model("models:/toy/1")["warning"] == ""
    edit_file("model.py", "1000", "2000")
    assert "is stale" in routes.describe_model("models:/toy/1")["warning"]


def test_serve_warns_of_a_stale_model_before_it_starts(project, capsys, monkeypatch):
    monkeypatch.setattr("sweeps.api.serve.serve_forever", lambda *_, **__: None)
    monkeypatch.setattr("tracking.mlflow_compat.create_scoring_application", lambda _: None)
    edit_file("model.py", "1000", "2000")
    sweeps.serve("workspace/toy/model")
    assert "is stale" in capsys.readouterr().err


def test_irrelevant_edit_keeps_the_model_current_and_missing_source_makes_it_unknown(
    project, capsys
):
    edit_file("study.yaml", '"samples": 50', '"samples": 80')
    edit_file("study.yaml", "a >= (", "a>=(")
    sweeps.predict("workspace/toy/model", DESIGNS)
    assert get_model_states() == {"toy": "current"}
    assert "Warning" not in capsys.readouterr().err
    (project / "model.py").unlink()
    assert get_model_states() == {"toy": "unknown"}
    sweeps.predict("workspace/toy/model", DESIGNS)
    assert "Cannot tell whether" in capsys.readouterr().err


@pytest.mark.slow
def test_report_export_and_analyses_warn_of_a_stale_model(project, capsys):
    def list_calibration_sources():
        observed = pd.DataFrame({"energy": [130.0]})
        return sweeps.calibrate("study.yaml", observed=observed, fit=False)["source"].tolist()

    assert "is stale" not in sweeps.report()[0].read_text()
    assert list_calibration_sources() == ["engine", "surrogate"]
    edit_file("model.py", "1000", "2000")
    assert "is stale" in sweeps.report()[0].read_text()
    assert "is stale" in sweeps.export("workspace/toy/model", "out").attrs["summary"]["warning"]
    assert "is stale" in sweeps.uncertainty("toy", samples=100).attrs["summary"]["remarks"][0]
    assert list_calibration_sources() == ["engine"]
    sweeps.run("study.yaml")
    assert get_model_states() == {"toy": "current"}
    assert "is stale" not in (project / "workspace/toy/report.html").read_text()
    capsys.readouterr()
    sweeps.predict("models:/toy/1", DESIGNS)
    assert "is stale" in capsys.readouterr().err


def test_damaged_state_does_not_block_prediction(project, capsys):
    state_file = project / "workspace/toy/state.db"
    state_file.write_bytes(state_file.read_bytes()[:1000])
    assert len(sweeps.predict("workspace/toy/model", DESIGNS)) == len(DESIGNS)
    assert "Cannot tell whether" in capsys.readouterr().err
    assert get_model_states() == {"toy": "unknown"}


@pytest.mark.parametrize("name", ["card.json", "model.onnx"])
def test_error_names_a_truncated_model_file(project, name):
    path = project / "workspace/toy/model/artifacts" / name
    path.write_bytes(path.read_bytes()[:500])
    assert len(sweeps.status()) == 1
    with pytest.raises(sweeps.InputError, match=f"{name} is damaged"):
        sweeps.predict("workspace/toy/model", DESIGNS)


def test_legacy_fingerprint_detects_a_stale_champion(tmp_path):
    with tarfile.open(ROOT / "tests" / "stored" / "workspace-0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    # The record as commit 1ef75f6 writes it; the archive is older.
    record = [[{"a": 0.5, "b": 2, "wall": "brick"}], "2c9248ba3d05a9f3dd60030149a332cf"]
    with closing(StudyState(tmp_path / "workspace/toy/state.db")) as state:
        state.set_metadata("origin of the champion", json.dumps(record))
    study = {"study": tmp_path / "toy", "workspace": tmp_path / "workspace"}
    assert get_model_states(**study) == {"toy": "current"}
    edit_file(tmp_path / "toy" / "study.yaml", "[0, 2]", "[0, 3]")
    assert get_model_states(**study) == {"toy": "stale"}


@pytest.mark.slow
@pytest.mark.usefixtures("ray_running")
def test_retained_champion_becomes_current_with_the_card_and_intervals_of_the_new_table(
    tmp_path, workspace
):
    def train_on_frame(frame, family):
        frame.to_csv(tmp_path / "runs.csv", index=False)
        options = {"outputs": "y,z", "families": family, "trials": 1, "workspace": workspace}
        return sweeps.train(tmp_path / "runs.csv", **options).attrs["summary"]

    def predict_frame():
        return sweeps.predict("models:/runs@champion", frame, workspace=workspace)

    frame = create_toy_dataset(80).to_frame()
    train_on_frame(frame, "gp")
    before = predict_frame()
    frame[1:].to_csv(tmp_path / "runs.csv", index=False)
    assert get_model_states(workspace=workspace) == {"runs": "stale"}
    summary = train_on_frame(frame.assign(y=frame.y + 0.5), "linear")
    assert get_model_states(workspace=workspace) == {"runs": "current"}
    after = predict_frame()
    assert summary["champion"]["version"] == 3
    assert after.y.to_numpy() == pytest.approx(before.y)
    assert (before.y_high - before.y).mean() < 0.5 < (after.y_high - after.y).mean()
    card = json.loads((workspace / "runs/model/artifacts/card.json").read_text())
    assert card["errors"]["test"] == summary["metrics"]
    assert card["errors"]["test"]["y"]["mae"] == pytest.approx(0.5, abs=0.1)
