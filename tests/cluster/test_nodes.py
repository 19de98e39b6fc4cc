"""Studies on a cluster whose workers share no disk with the head."""

import json
import os
import re
import signal
import sys
from collections import Counter

import optuna
import pandas as pd
import torch
from ruamel.yaml import YAML

import sweeps
from tests.cluster.hosts import HEAD_ADDRESS
from tests.cluster.services import PASSWORD, run_mlflow_server
from tests.processes import read_database_rows, wait_until
from tests.support import (
    ENVELOPE_PARAMETERS,
    LOAD_METERS,
    ROOT,
    list_mlflow_runs,
    write_function_study,
    write_room_study,
)
from tracking.client import create_client

RESOURCE_REPORTING_FUNCTION = """
import os, socket, time
import numpy, ray, threadpoolctl

def model(p):
    time.sleep(0.2)
    reserved = ray.get_runtime_context().get_assigned_resources()
    return {
        "y": 3 * p["a"] + p["b"] ** 2,
        "gpus": reserved.get("GPU", 0),
        "cpus": reserved["CPU"],
        "on_gpu_node": socket.gethostname() == "gpu",
        "threads": max(pool["num_threads"] for pool in threadpoolctl.threadpool_info()),
    }
"""
OUTPUTS = {name: {} for name in ("y", "gpus", "cpus", "on_gpu_node", "threads")}
NEURAL_NETWORK_SEARCH = {"families": ["ann", "linear"], "trials": 4}
CLI_WITH_SHORT_GPU_TIMEOUT = """
from sweeps.execution import task_pool
from sweeps.cli.main import main
task_pool.GPU_TIMEOUT_SECONDS = 3
main()
"""


def write_envelope_study(directory, sample_count, **simulator):
    return write_room_study(
        directory,
        simulator={"period": "year"} | simulator,
        parameters=ENVELOPE_PARAMETERS,
        outputs={"energy": {"meter": LOAD_METERS, "unit": "kWh"}},
        design={"samples": sample_count},
        search={"families": ["linear", "svr"], "trials": 6},
    )


def read_results(workspace, name):
    return pd.read_csv(workspace / name / "results.csv").drop(columns="seconds")


def get_trial_placements(workspace):
    placements = {}
    for run in list_mlflow_runs(workspace, "toy", "trial"):
        assert run.info.status == "FINISHED"
        placement = run.data.tags["host"], run.data.tags["gpus"]
        placements.setdefault(run.data.params["family"], set()).add(placement)
    return placements


def test_sweep_survives_loss_of_a_node(network, postgres, tmp_path, workspace, ray_running):
    study = write_envelope_study(tmp_path / "study", 30, period=["01-01", "01-21"])
    head = network.start_head()
    first_worker = network.start_worker("first")
    second_worker = network.start_worker("second")
    first_worker.run_command(
        "-e", study, program="test", status=1
    )  # the worker cannot see the file
    mlflow_database = postgres.create_database(by_socket=True)
    optuna_database = postgres.create_database(by_socket=True)
    with run_mlflow_server(mlflow_database, tmp_path / "served", 5000, head.command_prefix):
        options = ("--address", HEAD_ADDRESS, "--tracking-uri", "http://127.0.0.1:5000")
        options += ("--optuna-storage", optuna_database, "--workspace", "remote")
        log = tmp_path / "driver.log"
        driver = head.start_command("run", study, *options, cwd=tmp_path, log=log)
        results = tmp_path / "remote" / "cache" / "results.db"
        wait_until(
            lambda: (
                driver.poll() is not None or len(read_database_rows(results, "simulations")) >= 8
            )
        )
        wait_until(lambda: driver.poll() is not None or second_worker.find_pids("energyplus"))
        second_worker.power_off()
        assert len(read_database_rows(results, "simulations")) < 25, log.read_text()
        assert driver.wait(300) == 0, log.read_text()
        prediction = head.run_command(
            *("predict", "models:/room@champion", "remote/room/results.csv", *options[2:4]),
            cwd=tmp_path,
        )
    assert len(prediction.stdout.splitlines()) == 31

    sweeps.simulate(study, workspace=workspace)
    pd.testing.assert_frame_equal(
        read_results(tmp_path / "remote", "room"), read_results(workspace, "room"), check_exact=True
    )
    assert set(read_results(workspace, "room")["status"]) == {"ok"}

    client = create_client(mlflow_database)
    runs = client.search_runs([client.get_experiment_by_name("room").experiment_id])
    names = Counter(re.sub(r"-(linear|svr)$", "", run.info.run_name) for run in runs)
    expected = [f"design-{n}" for n in range(1, 31)] + [f"trial-{n}" for n in range(6)]
    assert names == Counter(["room", "champion", *expected])
    assert {run.info.status for run in runs} == {"FINISHED"}
    assert all(run.info.artifact_uri.startswith("mlflow-artifacts:") for run in runs)
    assert len(optuna.load_study(study_name=None, storage=optuna_database).trials) == 6

    files = [log, *(tmp_path / "remote").rglob("*"), *(tmp_path / "served").rglob("*")]
    files += network.directory.rglob("logs/**/*")
    assert not [path for path in files if path.is_file() and PASSWORD.encode() in path.read_bytes()]
    assert PASSWORD not in repr([run.data for run in runs])


def test_only_neural_networks_run_on_gpu_node(network, tmp_path, workspace):
    study = write_function_study(
        tmp_path, RESOURCE_REPORTING_FUNCTION, outputs=OUTPUTS, search=NEURAL_NETWORK_SEARCH
    )
    head = network.start_head()
    network.start_worker("cpu", OMP_NUM_THREADS="8", OPENBLAS_NUM_THREADS="8")
    network.start_worker("gpu", "--num-gpus=1", "--labels=bemsweep/gpu-only=true")
    result = head.run_command("run", study, "--address", HEAD_ADDRESS, cwd=tmp_path)
    assert ("torch finds no CUDA on gpu" in result.stderr) != torch.cuda.is_available()
    reservations = read_results(workspace, "toy")[
        ["gpus", "cpus", "on_gpu_node", "threads"]
    ].drop_duplicates()
    assert reservations.to_numpy().tolist() == [[0, 1, 0, 1]]
    assert get_trial_placements(workspace) == {"ann": {("gpu", "0.25")}, "linear": {("cpu", "0")}}


def test_neural_networks_fall_back_to_cpus_after_gpu_timeout(network, tmp_path, workspace):
    study = write_function_study(tmp_path, search=NEURAL_NETWORK_SEARCH)
    head = network.start_head("--labels=bemsweep/gpus-on-demand=true")
    network.start_worker("cpu")
    result = head.run_command(
        "-c",
        CLI_WITH_SHORT_GPU_TIMEOUT,
        "run",
        study,
        "--address",
        HEAD_ADDRESS,
        cwd=tmp_path,
        program=sys.executable,
    )
    assert "Waiting for a node with a GPU" in result.stderr
    assert "neural networks train on CPUs" in result.stderr
    assert get_trial_placements(workspace)["ann"] == {("cpu", "0")}


def test_node_types_of_cluster_yaml_scale_from_zero_and_back(network, tmp_path, workspace):
    """Use Ray's real autoscaler, with its fake provider instead of AWS and with smaller nodes."""
    configured_types = YAML(typ="safe").load(ROOT / "cluster.yaml")["available_node_types"]
    node_types = {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0}
    }
    for name in ("simulation", "training"):
        resources = configured_types[name]["resources"] | {
            "CPU": 1,
            "object_store_memory": 100_000_000,
        }
        node_types[name] = {"resources": resources, "node_config": {}, "max_workers": 2}
        node_types[name] |= {
            key: configured_types[name][key]
            for key in ("min_workers", "labels")
            if key in configured_types[name]
        }
    head_id = "fffffffffffffffffffffffffffffffffffffffffffffffffff00000"
    provider_class = "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider"
    provider = {
        "type": "external",
        "module": provider_class,
        "gcs_address": HEAD_ADDRESS,
        "launch_multiple": True,
    }
    provider |= dict.fromkeys(
        ("use_node_id_as_ip", "disable_node_updaters", "disable_launch_config_check"), True
    )
    config = network.directory / "ray_bootstrap_config.yaml"
    settings = {"cluster_name": "test", "max_workers": 4, "idle_timeout_minutes": 0.1}
    settings |= {"provider": provider, "auth": {}, "head_node_type": "ray.head.default"}
    steps = ("initialization", "setup", "head_setup", "worker_setup")
    steps += ("head_start_ray", "worker_start_ray")
    settings |= {f"{step}_commands": [] for step in steps} | {
        "file_mounts": {},
        "cluster_synced_files": [],
    }
    config.write_text(json.dumps(settings | {"available_node_types": node_types}))
    head = network.start_head(
        f"--autoscaling-config={config}",
        RAY_FAKE_CLUSTER="1",
        RAY_enable_autoscaler_v2="1",
        RAY_CLOUD_INSTANCE_ID=head_id,
        AUTOSCALER_UPDATE_INTERVAL_S="1",
    )
    assert len(head.find_pids("raylet")) == 1
    study = write_function_study(
        tmp_path, RESOURCE_REPORTING_FUNCTION, outputs=OUTPUTS, search=NEURAL_NETWORK_SEARCH
    )
    result = head.run_command("run", study, "--address", HEAD_ADDRESS, cwd=tmp_path)
    assert "neural networks train on CPUs" not in result.stderr
    assert set(read_results(workspace, "toy")["gpus"]) == {0}
    assert get_trial_placements(workspace) == {"ann": {("head", "0.25")}, "linear": {("head", "0")}}
    wait_until(lambda: len(head.find_pids("raylet")) == 1)


def test_node_that_joins_receives_tasks(network, tmp_path, workspace):
    study = write_function_study(
        tmp_path, RESOURCE_REPORTING_FUNCTION, outputs=OUTPUTS, design={"samples": 200}
    )
    head = network.start_head()
    log = tmp_path / "driver.log"
    driver = head.start_command("simulate", study, "--address", HEAD_ADDRESS, cwd=tmp_path, log=log)
    wait_until(lambda: "Waiting for a node with CPUs" in log.read_text())
    network.start_worker("cpu")
    wait_until(lambda: read_database_rows(workspace / "cache" / "results.db", "simulations"))
    driver.suspend()  # the sweep must not finish while the node starts
    network.start_worker("gpu", "--num-gpus=1", "--num-cpus=3")
    driver.resume()
    assert driver.wait(300) == 0, log.read_text()
    results = read_results(workspace, "toy")
    # With the two tasks in flight that one CPU allows, the new node could get half at most.
    assert results["on_gpu_node"].sum() > 100
    assert set(results["gpus"]) == {0}


def test_workers_with_other_versions_are_excluded_by_name(network, tmp_path, workspace):
    def start_patched_worker(name, code):
        directory = tmp_path.with_name(f"{tmp_path.name}-{name}")  # outside the hidden directory
        directory.mkdir()
        (directory / "sitecustomize.py").write_text(code)
        return network.start_worker(name, PYTHONPATH=str(directory))

    study = write_envelope_study(tmp_path, 8, period=["01-01", "01-31"])
    head = network.start_head()
    network.start_worker("compatible")
    start_patched_worker(
        "older",
        "import importlib.metadata as m; real = m.version\n"
        "m.version = lambda name: '0.5.1' if name == 'eppy' else real(name)",
    )
    command = ("simulate", study, "--address", HEAD_ADDRESS)
    result = head.run_command(*command, cwd=tmp_path)
    assert "older (10.99.0.3) is excluded: its eppy is 0.5.1, not 0.6." in result.stderr
    assert read_results(workspace, "room")["status"].tolist() == ["ok"] * 8

    start_patched_worker("bare", "import sys; sys.modules['sweeps'] = None")
    start_patched_worker(
        "other-engine",
        "from dataclasses import replace\n"
        "from simulation.energyplus.engine import installs\n"
        "original = installs.read_engine\n"
        "installs.read_engine = lambda path: (\n"
        "    original(path) and replace(original(path), version='24.1.0'))",
    )
    # The command stops once excluded workers outnumber the others, which takes all three.
    result = head.run_command(*command, "--samples", 40, cwd=tmp_path, status=1)
    assert "bare (10.99.0.4) is excluded: it lacks this version of bemsweep" in result.stderr
    assert "other-engine (10.99.0.5) is excluded: its EnergyPlus is 24.1.0-" in result.stderr
    assert set(read_results(workspace, "room")["status"]) == {"ok"}


def test_no_engine_on_a_worker_outlives_its_driver(network, tmp_path, workspace):
    short_timestep = {"class": "Timestep", "field": "Number of Timesteps per Hour", "value": 60}
    study = write_envelope_study(tmp_path, 4, set=short_timestep)
    head = network.start_head()
    worker = network.start_worker("worker")
    log = tmp_path / "driver.log"

    def find_engine_pids():
        return worker.find_pids("energyplus")

    for signal_number in (signal.SIGINT, signal.SIGKILL):
        driver = head.start_command(
            "simulate", study, "--address", HEAD_ADDRESS, cwd=tmp_path, log=log
        )
        wait_until(find_engine_pids)
        os.kill(find_engine_pids()[0], signal.SIGSTOP)  # the engine now never exits
        driver.send_signal(signal_number)
        status = driver.wait(15)
        wait_until(lambda: not find_engine_pids())
        if signal_number == signal.SIGINT:
            assert status == 130
            assert "the same command resumes" in log.read_text()
