"""A study resumes after its driver is killed at any point, or after its disk fills."""

import json
import random
import shutil
import signal
import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import closing, suppress

import optuna
import pandas as pd
import pytest

import sweeps
from tests.processes import read_database_rows, run_cli, start_cli, stop_process, wait_until
from tests.support import FUNCTION_SOURCE, list_mlflow_runs, write_function_study
from tracking.client import create_client


def compute_expected_outputs(table):
    namespace = {}
    exec(FUNCTION_SOURCE, namespace)
    return pd.DataFrame(map(namespace["model"], table[["a", "b", "wall"]].to_dict("records")))


def assert_study_is_complete(workspace, design_count, trial_count):
    table = pd.read_parquet(workspace / "toy" / "results.parquet")
    assert table["id"].tolist() == list(range(1, design_count + 1))
    pd.testing.assert_frame_equal(
        table[["y", "z"]], compute_expected_outputs(table), check_exact=True
    )
    runs = list_mlflow_runs(workspace, "toy")
    assert {run.info.status for run in runs} == {"FINISHED"}
    run_counts = Counter(run.data.tags["kind"] for run in runs)
    assert run_counts == {
        "study": 1,
        "simulation": design_count,
        "trial": trial_count,
        "champion": 1,
    }
    assert len({run.info.run_name for run in runs}) == len(runs)
    client = create_client(f"sqlite:///{workspace}/mlflow.db")
    for run in runs:
        if run.data.tags["kind"] == "simulation":
            row = table.iloc[int(run.info.run_name.removeprefix("design-")) - 1]
            assert (run.data.metrics["y"], float(run.data.params["a"])) == (row["y"], row["a"])
        elif run.data.tags["kind"] != "study":
            assert len(
                sweeps.predict(f"runs:/{run.info.run_id}/model", table[:2], workspace=workspace)
            )
    assert len(client.search_model_versions()) == 1
    search = optuna.load_study(study_name=None, storage=f"sqlite:///{workspace}/optuna.db")
    assert [trial.state.is_finished() for trial in search.trials] == [True] * trial_count


@pytest.mark.parametrize(
    ("design_count", "trial_count", "kill_counts"),
    [
        pytest.param(60, 30, (1, 1, 1), id="5 kills"),
        pytest.param(300, 80, (4, 8, 6), id="20 kills", marks=pytest.mark.soak),
    ],
)
def test_study_resumes_after_kills_at_random_points(
    tmp_path, design_count, trial_count, kill_counts
):
    """`kill_counts` covers start-up, simulation and search. Two more kills follow the search."""
    search = {"families": ["linear", "svr"], "trials": trial_count}
    study = write_function_study(tmp_path, design={"samples": design_count}, search=search)
    workspace = tmp_path / "workspace"
    call_log = tmp_path / "calls"
    cache_file = workspace / "cache" / "results.db"
    state_file = workspace / "toy" / "state.db"
    generator = random.Random(5)

    def create_row_count_condition(database, table, count):
        return lambda: len(read_database_rows(database, table)) >= count

    def is_registering():
        return json.loads((workspace / "toy" / "summary.json").read_text())["state"] == "register"

    # Each kill follows a random progress condition by a random delay, so that every stage is hit on
    # any machine. The first kills occur during start-up, while the databases are being created.
    start_up_kills, simulation_kills, search_kills = kill_counts
    kill_points = [(state_file.exists, start_up_kills)] * start_up_kills
    for count in sorted(generator.sample(range(1, design_count - 30), simulation_kills)):
        kill_points.append((create_row_count_condition(cache_file, "simulations", count), 0.3))
    for count in sorted(generator.sample(range(1, trial_count - 20), search_kills)):
        kill_points.append((create_row_count_condition(state_file, "trials", count), 0.1))
    kill_points += [
        (create_row_count_condition(state_file, "trials", trial_count), 0.3),
        (is_registering, 0.05),
    ]
    results = set()
    stored_trials = []
    for condition, max_delay in kill_points:
        call_log.write_text("")
        cached_values = {json.loads(row[2]) for row in results}
        with start_cli("run", study, cwd=tmp_path, CALL_LOG=str(call_log)) as driver:
            is_current_driver = (
                (lambda: True) if not results else lambda: has_written_summary(workspace, driver)
            )
            wait_until(
                lambda condition=condition, is_current_driver=is_current_driver: (
                    is_current_driver() and condition()
                )
            )
            time.sleep(generator.uniform(0, max_delay))
            assert stop_process(driver, signal.SIGKILL) == -signal.SIGKILL
        for path in workspace.rglob("*.db"):
            if not path.name.startswith(".partial"):
                with closing(sqlite3.connect(path)) as database:
                    assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        current_results = set(read_database_rows(cache_file, "results"))
        current_trials = read_database_rows(state_file, "trials")
        assert current_results >= results and current_trials[: len(stored_trials)] == stored_trials
        assert set(Counter(key for key, *_ in current_results).values()) <= {2}, (
            "both outputs, or neither"
        )
        repeated_calls = [
            a
            for a in map(float, call_log.read_text().split())
            if cached_values & compute_possible_z_values(a)
        ]
        assert not repeated_calls
        results = current_results
        stored_trials = current_trials
    assert sweeps.status(workspace=workspace)["state"].tolist() == ["interrupted"]
    call_log.unlink()
    summary = json.loads(
        run_cli("run", study, "--json", cwd=tmp_path, CALL_LOG=str(call_log)).stdout
    )
    assert (summary["ok"], summary["state"]) == (design_count, "finished")
    assert not call_log.exists()
    assert set(read_database_rows(cache_file, "results")) == results
    assert_study_is_complete(workspace, design_count, trial_count)


def compute_possible_z_values(a):
    return {b**2 + a for b in range(1, 6)}


def has_written_summary(workspace, driver):
    """Return whether `driver`, as opposed to the previous driver, wrote the summary last."""
    summary = workspace / "toy" / "summary.json"
    return summary.stat().st_mtime > driver.create_time() + 1


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount_result = subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=40m", "none", disk], check=False
    )
    if mount_result.returncode:
        pytest.skip("needs permission to mount a file system")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("table", ["simulations", "trials"])
def test_full_disk_is_reported_and_study_resumes(tmp_path, small_disk, table):
    search = {"families": ["linear", "svr"], "trials": 40}
    study = write_function_study(tmp_path, design={"samples": 100}, search=search)
    workspace = small_disk / "workspace"
    filler_file = small_disk / "filler"
    database = workspace / ("toy/state.db" if table == "trials" else "cache/results.db")
    command = ("run", study, "--workspace", workspace)
    with start_cli(*command, cwd=tmp_path, CALL_LOG=str(tmp_path / "calls")) as driver:
        wait_until(lambda: len(read_database_rows(database, table)) >= 5)
        while driver.poll() is None:
            with suppress(OSError), filler_file.open("ab", buffering=0) as file:
                file.write(bytes(shutil.disk_usage(small_disk).free))
            time.sleep(0.01)
    messages = (tmp_path / "messages").read_text()
    assert driver.returncode == 1, messages
    assert "The disk is full" in messages and "Traceback" not in messages
    filler_file.unlink()
    cached_count = len(read_database_rows(workspace / "cache" / "results.db", "simulations"))
    assert (
        json.loads(run_cli(*command, "--json", cwd=tmp_path).stdout)["simulated_now"]
        == 100 - cached_count
    )
    assert_study_is_complete(workspace, 100, 40)


def test_full_scratch_disk_marks_no_design_as_failed(tmp_path, workspace, small_disk):
    code = f"""
def model(p):
    with open({str(small_disk)!r} + f"/{{p['a']}}", "wb") as file:
        file.write(bytes(50 << 20))
"""
    result = run_cli("simulate", write_function_study(tmp_path, code), cwd=tmp_path, status=1)
    assert "is full" in result.stderr
    assert pd.read_csv(workspace / "toy" / "results.csv").empty
