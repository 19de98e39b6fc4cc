"""Transient task errors are recognized and retried."""

import pytest
import ray

from sweeps.execution import task_pool
from sweeps.execution.cluster import Cluster
from sweeps.execution.task_errors import is_transient_error
from tests.processes import wait_until


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("WorkerCrashedError: The worker died unexpectedly while executing this task.", True),
        ("OutOfMemoryError: 1 worker(s) were killed due to the node running low on memory.", True),
        ("MemoryError: Unable to allocate 7.28 TiB for an array", True),
        ("RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried to allocate", True),
        ("OSError: [Errno 12] Cannot allocate memory", True),
        ("FitError: The fit diverged: its predictions are not finite, or absurdly large.", False),
    ],
)
def test_transient_errors_are_recognized(description, expected):
    assert is_transient_error(description) == expected


@pytest.mark.usefixtures("ray_running")
def test_retry_for_memory_reserves_more_of_the_node():
    cpu_count = min(ray.cluster_resources()["CPU"], 4)

    def require_cpus():
        if ray.get_runtime_context().get_assigned_resources()["CPU"] < cpu_count:
            raise MemoryError
        return "done"

    results = []
    with Cluster() as cluster, task_pool.TaskPool(cluster, tasks_per_cpu=1) as pool:
        pool.submit("task", require_cpus)
        wait_until(lambda: results.extend(pool.collect_results()) or results)
    assert results[0].value == "done"
