"""Resource reservations and retries, on one node that declares a GPU."""

import os
import signal
import threading
from contextlib import suppress

import psutil
import pytest

import sweeps
from sweeps.execution.cluster import Cluster
from sweeps.execution.embedded_ray import start_embedded_ray
from sweeps.execution.task_pool import TaskPool
from tests.processes import wait_until
from tests.support import list_mlflow_runs, write_function_study, write_room_study

pytestmark = pytest.mark.slow

MEMORY_INTENSIVE_FUNCTION = """
import subprocess, sys
import ray

def model(p):
    engine = "import time; buffer = b'x' * (300 << 20); time.sleep(0.8)"
    subprocess.run([sys.executable, "-c", engine], check=True)
    reserved = ray.get_runtime_context().get_assigned_resources()
    return {"y": reserved.get("memory", 0) / 2**20, "z": reserved.get("GPU", 0)}
"""
SHORT_TIMESTEP = {"class": "Timestep", "field": "Number of Timesteps per Hour", "value": 30}


@pytest.fixture(scope="module", autouse=True)
def node(ray_stopped):
    with start_embedded_ray(num_cpus=2, num_gpus=1, _memory=4 << 30):
        yield


def find_engine_processes():
    processes = []
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            is_worker_engine = "energyplus" in child.name() and child.ppid() != os.getpid()
            if is_worker_engine and child.status() != psutil.STATUS_ZOMBIE:
                processes.append(child)
    return processes


def signal_first_engine(signal_number):
    def send_signal():
        wait_until(find_engine_processes)
        find_engine_processes()[0].send_signal(signal_number)

    threading.Thread(target=send_signal, daemon=True).start()


def test_simulations_reserve_their_measured_memory_and_no_gpu(tmp_path, workspace):
    study = write_function_study(tmp_path, MEMORY_INTENSIVE_FUNCTION, design={"samples": 12})
    table = sweeps.simulate(study, workspace=workspace)
    # Tasks that were submitted before the first result have no measurement to reserve.
    assert table["y"].between(300, 700).sum() >= 6
    assert set(table["z"]) == {0}


def test_only_neural_networks_request_a_gpu(tmp_path, workspace):
    study = write_function_study(tmp_path, search={"families": ["ann", "svr"], "trials": 2})
    sweeps.run(study, workspace=workspace)
    trials = list_mlflow_runs(workspace, "toy", "trial")
    gpu_fractions = {run.data.params["family"]: run.data.tags["gpus"] for run in trials}
    assert gpu_fractions == {"ann": "0.25", "svr": "0"}


def test_memory_request_is_clamped_to_largest_node():
    with Cluster() as cluster, TaskPool(cluster, tasks_per_cpu=2) as pool:
        assert pool.free_slot_count == 4
        pool.submit("big", abs, -1, memory=1 << 50)
        results = []
        wait_until(lambda: results.extend(pool.collect_results()) or results)
    assert [(result.tag, result.value) for result in results] == [("big", 1)]


def test_externally_killed_engine_is_retried(tmp_path, workspace):
    study = write_room_study(tmp_path, simulator={"period": "year", "set": SHORT_TIMESTEP})
    signal_first_engine(signal.SIGKILL)
    assert set(sweeps.simulate(study, workspace=workspace)["status"]) == {"ok"}


def test_hung_engine_is_killed_after_timeout(tmp_path, workspace):
    study = write_room_study(
        tmp_path, simulator={"period": "year", "set": SHORT_TIMESTEP, "timeout": 3}
    )
    signal_first_engine(signal.SIGSTOP)
    with pytest.raises(sweeps.InputError, match="Timed out after 3 s"):
        sweeps.simulate(study, workspace=workspace)
    assert not find_engine_processes()


def test_interrupt_kills_engines_while_ray_keeps_running(tmp_path, workspace):
    def interrupt_driver():
        wait_until(find_engine_processes)
        find_engine_processes()[0].send_signal(signal.SIGSTOP)
        signal.raise_signal(signal.SIGINT)

    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt_driver, daemon=True).start()
    study = write_room_study(tmp_path, simulator={"period": "year", "set": SHORT_TIMESTEP})
    with pytest.raises(KeyboardInterrupt):
        sweeps.simulate(study, workspace=workspace)
    signal.signal(signal.SIGINT, previous_handler)
    wait_until(lambda: not find_engine_processes())


@pytest.mark.parametrize(
    ("failure", "attempt_count"), [("raise ValueError", 1), ("os._exit(1)", 2)]
)
def test_lost_worker_is_retried_and_model_error_is_not(tmp_path, workspace, failure, attempt_count):
    code = f"""
import os
def model(p):
    with open({str(tmp_path / "attempts")!r}, "a+") as log:
        log.write("x")
        is_first = log.tell() == 1
    if is_first:
        {failure}
    return {{"y": 1, "z": 2}}
"""
    with suppress(sweeps.InputError):
        sweeps.simulate(
            write_function_study(tmp_path, code, design={"samples": 1}), workspace=workspace
        )
    assert (tmp_path / "attempts").read_text() == "x" * attempt_count
    assert sweeps.status(workspace=workspace)["ok"].tolist() == [attempt_count - 1]
