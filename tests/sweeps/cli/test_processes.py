"""The command line as a separate process: exit statuses, signals and imports."""

import signal
import sys
from contextlib import suppress

import pandas as pd
import psutil
import pytest

import sweeps
from tests.processes import (
    BEMSWEEP,
    read_database_rows,
    run_cli,
    start_cli,
    stop_process,
    wait_until,
)
from tests.support import (
    ENVELOPE_PARAMETERS,
    call_cli,
    list_mlflow_runs,
    write_annual_room_study,
    write_function_study,
    write_room_study,
)

pytestmark = pytest.mark.slow


@pytest.mark.timed
def test_adaptive_design_resumes_after_timeouts_and_kills(tmp_path, workspace, ray_running):
    study = write_annual_room_study(tmp_path, budget=22, max_failures=1)  # tolerate every failure
    text = study.read_text()
    study.write_text(text.replace('"kind":', '"timeout": 0.01, "kind":'))
    with pytest.raises(sweeps.InputError, match="Timed out"):
        sweeps.simulate(study, workspace=workspace)
    study.write_text(text)

    cache_file = workspace / "cache" / "results.db"
    for count in (3, 20, 45):  # during the pilot, the fidelity comparison and a batch
        with start_cli("simulate", study, cwd=tmp_path) as process:
            wait_until(
                lambda count=count: len(read_database_rows(cache_file, "simulations")) >= count
            )
            stop_process(process, signal.SIGKILL)
    cached_count = len(read_database_rows(cache_file, "simulations"))
    summary = sweeps.simulate(study, workspace=workspace).attrs["summary"]
    adaptive_summary = summary["adaptive"]
    assert adaptive_summary["cheap_version"], (
        "low-fidelity runs are tried again after a pilot's timeouts"
    )
    total_count = adaptive_summary["full_runs"] + adaptive_summary["cheap_runs"]
    assert (
        summary["simulated_now"] + adaptive_summary["cheap_simulated_now"]
        == total_count - cached_count
        > 0
    )
    assert len(read_database_rows(cache_file, "simulations")) == total_count
    assert adaptive_summary["spent"] < 26
    statuses = [run.info.status for run in list_mlflow_runs(workspace, "room", "simulation")]
    assert statuses.count("FINISHED") == adaptive_summary["full_runs"]
    assert set(statuses) <= {"FINISHED", "FAILED"}  # the timeouts of designs that were replaced


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_no_engine_outlives_its_driver(tmp_path, workspace, signal_number):
    short_timestep = {"class": "Timestep", "field": "Number of Timesteps per Hour", "value": 60}
    study = write_room_study(tmp_path, simulator={"period": "year", "set": short_timestep})

    def is_engine_running_on_worker():
        with suppress(psutil.NoSuchProcess):
            return any(
                "energyplus" in child.name() and child.ppid() != process.pid
                for child in process.children(recursive=True)
            )

    with start_cli("simulate", study, cwd=tmp_path) as process:
        wait_until(is_engine_running_on_worker)
        status = stop_process(process, signal_number)
    assert not read_database_rows(workspace / "cache" / "results.db", "simulations")
    if signal_number == signal.SIGINT:
        assert status == 130
        assert [run.info.status for run in list_mlflow_runs(workspace, "room")] == ["KILLED"]


def test_predict_writes_csv_without_heavy_imports(
    tmp_path, workspace, ray_running, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    call_cli("run", write_function_study(tmp_path))
    output = capsys.readouterr().out
    assert "held-out test rows" in output
    run_cli(*output.splitlines()[-1].split()[1:], cwd=tmp_path)  # the suggested command
    written_csv = (tmp_path / "predictions.csv").read_text()
    assert len(pd.read_csv(tmp_path / "predictions.csv")) == 40
    for model in ("models:/toy@champion", "workspace/toy/model"):
        arguments = ("-X", "importtime", BEMSWEEP, "predict", model, "workspace/toy/results.csv")
        result = run_cli(*arguments, cwd=tmp_path, program=sys.executable)
        assert result.stdout == written_csv
        imported_modules = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
        assert "onnxruntime" in imported_modules
        assert not imported_modules & {"torch", "ray", "optuna", "mlflow"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "stduy.yaml"], 'Did you mean "study.yaml"'),
        (["init", "new", "--example", "class"], 'Did you mean "classroom"'),
        (["init", ".", "--example", "classroom"], "exists and differs"),
        (["predict", "nowhere", "t.csv"], "is not a model"),
        (["predict", "models:/toy@champion", "t.csv"], "holds no runs"),
        (["status", "toy"], 'no study "toy"'),
        (["ui"], "holds no runs"),
    ],
)
def test_invalid_input_exits_with_status_2_and_creates_no_files(tmp_path, arguments, message):
    write_function_study(tmp_path)
    result = run_cli(*arguments, cwd=tmp_path, status=2)
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"study.yaml", "model.py"}


def test_finished_study_skips_heavy_imports(tmp_path, workspace, ray_running):
    study = write_room_study(
        tmp_path, parameters=ENVELOPE_PARAMETERS, design={"samples": 12}, search={"trials": 1}
    )
    call_cli("run", study, "--workspace", workspace)

    def list_heavy_imports():
        result = run_cli("run", study, cwd=tmp_path, program=BEMSWEEP, PYTHONPROFILEIMPORTTIME="1")
        lines = result.stderr.splitlines()
        heavy_modules = {
            "mlflow",
            "ray",
            "torch",
            "onnx",
            "sklearn",
            "plotly",
            "pyDOE2",
            "scipy.stats",
        }
        return heavy_modules & {line.rpartition("|")[2].strip() for line in lines}

    assert not list_heavy_imports()
    (workspace / "optuna.db").touch()  # invalidates the completion marker, as another search would
    assert list_heavy_imports() == {"mlflow"}
