"""Measure the throughput of one driver, with a trivial simulator and one Ray task per design.

python benchmarks/scale.py [--designs 10000 100000] [--in-flight 4000] [--peer]
"""

import argparse
import json
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

MODEL_SOURCE = """
def evaluate_design(design):
    total = sum(design.values())
    return {"y": total, "z": total**2, "w": -total}
"""
PARAMETERS = {f"p{index}": {"uniform": [0, 1]} for index in range(10)}


def write_study(directory, design_count):
    (directory / "model.py").write_text(MODEL_SOURCE)
    study = {
        "name": "scale",
        "simulator": {"kind": "python", "function": "model.py:evaluate_design"},
        "parameters": PARAMETERS,
        "outputs": {"y": {}, "z": {}, "w": {}},
        "design": {"samples": design_count},
    }
    (directory / "study.yaml").write_text(json.dumps(study))


def run_driver(directory, in_flight_count):
    """Simulate the study in `directory`, and print this process's resource usage as JSON.

    Args:
        in_flight_count: The number of tasks to keep submitted, as on a cluster with half as many
            cores. 0 keeps the task pool's own limit.
    """
    import resource

    import sweeps
    from sweeps.cli.program import run_as_program
    from sweeps.execution.task_pool import TaskPool

    if in_flight_count:
        TaskPool.free_slot_count = property(lambda pool: in_flight_count - len(pool))

    def simulate_study():
        summary = sweeps.simulate(directory, workspace=directory / "workspace").attrs["summary"]
        usage = resource.getrusage(resource.RUSAGE_SELF)
        measurements = {
            "success_count": summary["ok"],
            "simulation_seconds": summary["seconds"]["simulate"],
            "megabytes": usage.ru_maxrss / 1024,
            "cpu_seconds": usage.ru_utime + usage.ru_stime,
        }
        print(json.dumps(measurements))

    run_as_program(simulate_study)


def time_driver(directory, in_flight_count):
    """Call `run_driver` in a new process, so that the peak memory is the driver's alone."""
    command = [sys.executable, __file__, "--drive", str(directory)]
    command += ["--in-flight", str(in_flight_count)]
    start = time.perf_counter()
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    return json.loads(process.stdout) | {"total_seconds": time.perf_counter() - start}


def measure_sweep(design_count, in_flight_count):
    """Time a sweep of `design_count` designs, and then its repetition from the result cache."""
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        write_study(directory, design_count)
        first_run = time_driver(directory, in_flight_count)
        cached_run = time_driver(directory, in_flight_count)
        with closing(sqlite3.connect(directory / "workspace" / "mlflow.db")) as database:
            batch_count, logged_count = database.execute(
                "SELECT count(*), sum(value) FROM latest_metrics JOIN runs USING (run_uuid) "
                "WHERE key = 'designs' AND name LIKE 'batch-%'"
            ).fetchone()
    assert first_run["success_count"] == cached_run["success_count"] == logged_count == design_count
    simulation_seconds = first_run["simulation_seconds"]
    print(
        f"{design_count:>8,} designs: {first_run['total_seconds']:.0f} s in total, of which "
        f"{simulation_seconds:.0f} s simulating ({design_count / simulation_seconds:.0f} per "
        f"second); driver {first_run['megabytes']:.0f} MB and {first_run['cpu_seconds']:.0f} s of "
        f"CPU; {batch_count} batches in MLflow; cached: {cached_run['total_seconds']:.0f} s",
        flush=True,
    )


def measure_baseline_script(design_count):
    """Time a typical script without bemsweep: Ray tasks, and one MLflow run for each result."""
    import sweeps  # noqa: F401  (disables telemetry before MLflow loads)  # isort: skip
    import mlflow
    import numpy as np
    import ray

    from sweeps.execution.embedded_ray import start_embedded_ray

    namespace = {}
    exec(MODEL_SOURCE, namespace)
    rows = np.random.default_rng(0).random((design_count, len(PARAMETERS))).tolist()
    with tempfile.TemporaryDirectory() as directory, start_embedded_ray():
        mlflow.set_tracking_uri(f"sqlite:///{directory}/mlflow.db")
        mlflow.set_experiment("scale")
        remote_function = ray.remote(namespace["evaluate_design"])
        start = time.perf_counter()
        designs = [dict(zip(PARAMETERS, row, strict=True)) for row in rows]
        tasks = [remote_function.remote(design) for design in designs]
        for design, task in zip(designs, tasks, strict=True):
            with mlflow.start_run():
                mlflow.log_params(design)
                mlflow.log_metrics(ray.get(task))
        print(f"baseline script: {design_count / (time.perf_counter() - start):.0f} per second")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--designs", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--in-flight", type=int, default=0)
    parser.add_argument("--peer", action="store_true", help="also time a Ray and MLflow script")
    parser.add_argument("--drive", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.drive:
        run_driver(arguments.drive, arguments.in_flight)
        return
    for design_count in arguments.designs:
        measure_sweep(design_count, arguments.in_flight)
    if arguments.peer:
        measure_baseline_script(1000)


if __name__ == "__main__":
    main()
