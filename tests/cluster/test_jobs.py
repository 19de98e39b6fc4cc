"""Ray Jobs and Ray Client, from a laptop whose files the cluster cannot read."""

import json
import signal
from collections import Counter

import pandas as pd
import pytest

from simulation.energyplus.engine.installs import list_installed_engines
from tests.cluster.hosts import HEAD_IP, Network
from tests.processes import wait_until
from tests.support import (
    ENVELOPE_PARAMETERS,
    FUNCTION_SOURCE,
    LOAD_METERS,
    list_mlflow_runs,
    write_function_study,
    write_room_study,
)

JOBS_ADDRESS = f"http://{HEAD_IP}:8265"
SLOW_FUNCTION = FUNCTION_SOURCE.replace("    offset =", "    time.sleep(0.5)\n    offset =")
CLIENT_ADDRESS = f"ray://{HEAD_IP}:10001"
EXIT_IN_FIRST_FORK = """
import os, sys

if "--mode=proxy" in sys.orig_argv:
    forks = []
    os.register_at_fork(
        before=lambda: forks.append(1), after_in_child=lambda: len(forks) == 1 and os._exit(1)
    )
"""


@pytest.fixture(scope="module")
def laptop(tmp_path_factory):
    with Network(hidden_directory=tmp_path_factory.getbasetemp(), has_dashboard=True) as network:
        network.start_head(shares_disk=False, GRPC_ENABLE_FORK_SUPPORT="0")
        network.start_worker("worker", "--num-cpus=2")
        yield network.add_host("laptop", shares_disk=True)


def test_submitted_job_survives_client_disconnect(laptop, tmp_path, workspace):
    designs = pd.DataFrame({"leaks": [0.2 + i / 20 for i in range(30)], "windows": [0.2, 0.5] * 15})
    designs.to_csv(tmp_path / "designs.csv", index=False)
    study = write_room_study(
        tmp_path / "study",
        parameters=ENVELOPE_PARAMETERS,
        outputs={"energy": {"meter": LOAD_METERS, "unit": "kWh"}},
        design={"file": "../designs.csv"},
        search={"families": ["linear", "svr"], "trials": 4},
    )
    log = tmp_path / "submit.log"
    engine_directory = tmp_path / "engine"  # a path that the cluster lacks
    engine_directory.mkdir()
    for path in list_installed_engines()[0].directory.iterdir():
        (engine_directory / path.name).symlink_to(path)
    command = ("submit", study, "--address", JOBS_ADDRESS)
    submitter = laptop.start_command(
        *command, cwd=tmp_path, log=log, ENERGYPLUS_DIR=str(engine_directory)
    )
    wait_until(lambda: submitter.poll() is not None or "Simulating" in log.read_text())
    submitter.send_signal(signal.SIGKILL)
    assert submitter.wait() == -signal.SIGKILL, log.read_text()

    assert "submitted" in laptop.run_command("status", cwd=tmp_path).stdout
    assert "bemsweep attach" in laptop.run_command("run", study, cwd=tmp_path, status=2).stderr
    result = laptop.run_command("attach", "room", "--json", cwd=tmp_path)
    assert "Searching: 4/4 done" in result.stderr
    summary = json.loads(result.stdout)
    assert (summary["ok"], summary["state"], summary["champion"]["version"]) == (30, "finished", 1)
    runs = list_mlflow_runs(workspace, "room")
    run_counts = Counter(run.data.tags["kind"] for run in runs)
    assert run_counts == {"study": 1, "simulation": 30, "trial": 4, "champion": 1}
    assert {run.data.tags["host"] for run in runs if "host" in run.data.tags} == {"worker"}
    prediction = laptop.run_command("predict", "models:/room@champion", "designs.csv", cwd=tmp_path)
    assert len(prediction.stdout.splitlines()) == 31
    assert (
        "no submitted study" in laptop.run_command("attach", study, cwd=tmp_path, status=2).stderr
    )


def test_next_job_resumes_from_results_of_stopped_job(laptop, tmp_path, workspace):
    study = write_function_study(tmp_path, SLOW_FUNCTION, design={"samples": 100})
    log = tmp_path / "attach.log"
    submit_command = ("submit", study, "--address", JOBS_ADDRESS, "--simulate-only")
    laptop.run_command(*submit_command, "--detach", cwd=tmp_path)
    assert (
        "has been submitted" in laptop.run_command(*submit_command, cwd=tmp_path, status=2).stderr
    )
    follower = laptop.start_command("attach", "toy", cwd=tmp_path, log=log)
    wait_until(lambda: follower.poll() is not None or " left" in log.read_text())
    follower.send_signal(signal.SIGINT)
    assert follower.wait(15) == 130
    assert "The job is not affected" in log.read_text()

    assert "stopped" in laptop.run_command("attach", "toy", "--stop", cwd=tmp_path, status=1).stderr
    finished_count = len(pd.read_csv(workspace / "toy" / "results.csv"))
    assert 0 < finished_count < 100
    result = laptop.run_command(*submit_command, cwd=tmp_path)
    assert f"Simulating: {finished_count}/100 done" in result.stderr
    assert len(list_mlflow_runs(workspace, "toy", "simulation")) == 100


def test_attach_downloads_results_after_study_is_edited(laptop, tmp_path, workspace):
    study = write_function_study(tmp_path)
    laptop.run_command("submit", study, "--address", JOBS_ADDRESS, "--detach", cwd=tmp_path)
    (tmp_path / "model.py").write_text(FUNCTION_SOURCE.replace("10 +", "1000 +"))
    result = laptop.run_command("attach", "toy", cwd=tmp_path)
    assert "completes the remaining work" in result.stderr
    results = pd.read_csv(workspace / "toy" / "results.csv")
    assert len(results) == 40
    assert results["y"].max() < 100
    laptop.run_command("predict", "workspace/toy/model", "workspace/toy/results.csv", cwd=tmp_path)


def test_failed_job_reports_its_error(laptop, tmp_path):
    study = write_function_study(tmp_path, "def model(p):\n    raise ValueError('no such wall')")
    result = laptop.run_command("submit", study, "--address", JOBS_ADDRESS, cwd=tmp_path, status=2)
    assert "no such wall" in result.stderr
    assert not (tmp_path / "workspace" / "toy" / "job.json").exists()
    result = laptop.run_command(
        "submit", study, "--address", f"http://{HEAD_IP}:1", cwd=tmp_path, status=2
    )
    assert "Cannot use Ray Jobs" in result.stderr


def test_driver_runs_trials_through_ray_client(laptop, tmp_path, workspace):
    laptop.run_command(
        "run", write_function_study(tmp_path), "--address", CLIENT_ADDRESS, cwd=tmp_path
    )
    assert {run.data.tags["host"] for run in list_mlflow_runs(workspace, "toy", "trial")} == {
        "worker"
    }


def test_ray_client_retries_when_its_server_process_exits(network, tmp_path, workspace):
    hook_directory = tmp_path / "hooks"
    hook_directory.mkdir()
    (hook_directory / "sitecustomize.py").write_text(EXIT_IN_FIRST_FORK)
    head = network.start_head(
        "--num-cpus=1", PYTHONPATH=str(hook_directory), GRPC_ENABLE_FORK_SUPPORT="0"
    )
    result = head.run_command(
        "simulate", write_function_study(tmp_path), "--address", CLIENT_ADDRESS, cwd=tmp_path
    )
    assert result.stderr.count("Trying again") == 1
    assert list(pd.read_csv(workspace / "toy" / "results.csv")["status"]) == ["ok"] * 40
