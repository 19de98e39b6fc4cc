"""The embedded Ray's start-up and limits. Subprocesses avoid this process's own Ray."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from sweeps.execution import embedded_ray, ray_compat
from tests.support import ROOT

START_RAY = """
import json, os, tempfile
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import psutil, ray
from sweeps.errors import BemsweepError
from sweeps.execution.embedded_ray import start_embedded_ray

try:
    with start_embedded_ray():
        scratch = ray.get(ray.remote(lambda: tempfile.gettempdir()).remote())
        print(json.dumps({"scratch": scratch, "cpus": ray.cluster_resources()["CPU"]}))
except BemsweepError as error:
    print(json.dumps({"error": str(error), "children": len(psutil.Process().children())}))
"""
STALL_AGENTS = """
import sys, time
if any(argument.endswith(("agent.py", "agent/main.py")) for argument in sys.orig_argv):
    time.sleep(100)
"""
RUN_TASK_OVER_MEMORY_LIMIT = """
import json, time
from sweeps.execution import task_pool
from sweeps.execution.cluster import Cluster

task_pool._MAX_RETRIES = 1
with Cluster() as cluster, task_pool.TaskPool(cluster, tasks_per_cpu=1) as pool:
    pool.submit("task", time.sleep, 100)
    while not (results := pool.collect_results()):
        pass
print(json.dumps(type(results[0].value).__name__))
"""


def run_script(script, **environment):
    process = subprocess.run(
        [sys.executable, "-c", script],
        cwd=ROOT,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
        timeout=90,
    )
    return json.loads(process.stdout)


@pytest.mark.slow
def test_ray_starts_with_stalled_agents_and_respects_tmpdir_and_affinity(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(STALL_AGENTS)
    temporary_directory = tmp_path / ("user's long path " * 8).strip()
    temporary_directory.mkdir()
    result = run_script(START_RAY, TMPDIR=str(temporary_directory), PYTHONPATH=f"{tmp_path}:{ROOT}")
    assert Path(result["scratch"]).parent == temporary_directory
    assert result["cpus"] == 1
    assert not list(temporary_directory.iterdir())


@pytest.mark.slow
def test_failed_start_names_the_cause_and_leaves_no_process():
    result = run_script(START_RAY, RAY_memory_usage_threshold="7")
    assert result["error"].startswith("Ray did not start on this machine: the raylet exited")
    assert "threshold" in result["error"]
    assert result["children"] == 0


@pytest.mark.parametrize(("quota", "affinity", "expected"), [(3, 8, 3), (8, 3, 3), (0, 8, 1)])
def test_cpu_count_is_the_lower_of_quota_and_affinity(monkeypatch, quota, affinity, expected):
    monkeypatch.setattr(ray_compat, "get_cgroup_cpu_count", lambda: quota)
    monkeypatch.setattr(os, "process_cpu_count", lambda: affinity)
    assert embedded_ray.count_usable_cpus() == expected


@pytest.mark.slow
def test_task_that_ray_kills_for_memory_fails_after_retries():
    limits = {"RAY_memory_usage_threshold": "0.001", "RAY_min_memory_free_bytes": "-1"}
    assert run_script(RUN_TASK_OVER_MEMORY_LIMIT, **limits) == "OutOfMemoryError"
