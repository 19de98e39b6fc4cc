"""A finished command returns its stored summary, but only while nothing has changed."""

import json
import shutil
import sys

import pytest
from mlflow import MlflowClient

import sweeps
from tests.measurement_files import write_logger_study
from tests.processes import BEMSWEEP, run_cli
from tests.support import FUNCTION_SOURCE, create_toy_dataset, write_function_study

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("ray_running")]

UNCHANGED_MESSAGE = "Nothing has changed"
FUNCTION_WITH_ONE_FAILURE = FUNCTION_SOURCE.replace(
    "    offset =", "    assert p['a'] > 0.05, 'too thin'\n    offset ="
)
QUICK_SEARCH = {"families": ["linear"], "trials": 1}


def test_finished_rerun_returns_the_same_summary_without_slow_imports(tmp_path, workspace):
    study = write_function_study(tmp_path, FUNCTION_WITH_ONE_FAILURE, search=QUICK_SEARCH)
    first = sweeps.run(study, workspace=workspace).attrs["summary"]
    sweeps.train(
        create_toy_dataset(40).to_frame(),
        outputs="y,z",
        name="t",
        workspace=workspace,
        **QUICK_SEARCH,
    )
    sweeps.run(study, workspace=workspace)  # another study has searched since
    sweeps.train(
        create_toy_dataset(40).to_frame(),
        outputs="y,z",
        name="t",
        workspace=workspace,
        **QUICK_SEARCH,
    )
    arguments = ("-X", "importtime", BEMSWEEP, "run", study, "--json")
    process = run_cli(*arguments, cwd=tmp_path, program=sys.executable)
    rerun = json.loads(process.stdout)
    assert (rerun["simulated_now"], rerun["metrics"]) == (0, first["metrics"])
    assert "1 of 40 simulations failed" in process.stderr
    imported = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert "pandas" in imported
    assert not imported & {"torch", "ray", "optuna", "mlflow"}


def test_changed_input_or_stored_result_invalidates_the_marker(tmp_path, workspace, capsys):
    study = write_function_study(tmp_path, FUNCTION_WITH_ONE_FAILURE, search=QUICK_SEARCH)
    directory = workspace / "toy"

    def run_if_outdated(**options):
        """Return the summary, or False if the run was skipped."""
        capsys.readouterr()
        summary = sweeps.run(study, workspace=workspace, **options).attrs["summary"]
        return UNCHANGED_MESSAGE not in capsys.readouterr().err and summary

    assert run_if_outdated() and not run_if_outdated()
    assert run_if_outdated(retry_failed=True)["simulated_now"] == 1
    assert run_if_outdated(trials=2)["trials"]["total"] == 2
    assert run_if_outdated() and not run_if_outdated()

    shutil.rmtree(directory / "model")
    assert run_if_outdated() and (directory / "model" / "MLmodel").exists()
    table = (directory / "results.csv").read_text()
    (directory / "results.csv").write_text(table.replace("brick", "stone"))
    assert run_if_outdated() and (directory / "results.csv").read_text() == table

    client = MlflowClient(f"sqlite:///{workspace}/mlflow.db", f"sqlite:///{workspace}/mlflow.db")
    client.delete_registered_model_alias("toy", "champion")
    assert run_if_outdated() and client.get_model_version_by_alias("toy", "champion")
    client.delete_experiment(client.get_experiment_by_name("toy").experiment_id)
    assert run_if_outdated() and client.get_experiment_by_name("toy").lifecycle_stage == "active"
    assert run_if_outdated(tracking_uri=f"sqlite:///{tmp_path}/other.db")

    assert run_if_outdated() and not run_if_outdated()
    (tmp_path / "model.py").write_text(FUNCTION_SOURCE)
    assert run_if_outdated()["ok"] == 40


def test_search_of_another_study_keeps_a_simulation_marker_valid(tmp_path, workspace, capsys):
    study = write_function_study(tmp_path, FUNCTION_SOURCE)
    sweeps.simulate(study, workspace=workspace)
    sweeps.train(
        create_toy_dataset(40).to_frame(),
        outputs="y,z",
        name="t",
        workspace=workspace,
        **QUICK_SEARCH,
    )
    capsys.readouterr()
    sweeps.simulate(study, workspace=workspace)
    assert UNCHANGED_MESSAGE in capsys.readouterr().err


def test_table_marker_depends_on_cell_values(workspace, capsys):
    rows = create_toy_dataset(40).to_frame()

    def is_rerun_skipped(table):
        sweeps.train(table, outputs="y,z", name="t", workspace=workspace, **QUICK_SEARCH)
        return UNCHANGED_MESSAGE in capsys.readouterr().err

    assert [is_rerun_skipped(rows), is_rerun_skipped(rows.copy())] == [False, True]
    rows.loc[3, "y"] += 1
    assert not is_rerun_skipped(rows)


def test_measurement_marker_depends_on_joined_files(tmp_path, workspace, capsys):
    def is_rerun_skipped(wind_offset=0):
        def shift_wind(name, frame):
            return frame.assign(wind=frame["wind"] + wind_offset) if name == "weather" else frame

        sweeps.run(
            write_logger_study(tmp_path, transform=shift_wind, impute="none"), workspace=workspace
        )
        return UNCHANGED_MESSAGE in capsys.readouterr().err

    assert [is_rerun_skipped(), is_rerun_skipped(), is_rerun_skipped(wind_offset=1)] == [
        False,
        True,
        False,
    ]


def test_measurement_marker_is_valid_in_another_process(tmp_path, workspace):
    study = write_logger_study(tmp_path, impute="none")
    sweeps.run(study, workspace=workspace)
    for hash_seed in "123":
        process = run_cli("run", study, cwd=tmp_path, program=BEMSWEEP, PYTHONHASHSEED=hash_seed)
        assert UNCHANGED_MESSAGE in process.stderr
