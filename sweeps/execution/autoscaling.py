"""Read a cluster's maximum size from its configuration, as Ray does not report it to drivers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError

from sweeps.execution.ray_compat import HEAD_NODE_RESOURCE

GPUS_ON_DEMAND_LABEL = "bemsweep/gpus-on-demand"
"""A head node's label: an autoscaler that `ray up` did not configure can start GPU nodes."""
_READ_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class AutoscalerLimits:
    """The resources of a cluster with all workers started. A fixed cluster has the defaults."""

    cpu_count: int = 0
    has_gpus: bool = False
    max_task_memory: float | None = None
    """The largest request in bytes for which a worker starts; 0 if no node type declares memory."""


def read_autoscaler_limits() -> AutoscalerLimits:
    """Return the limits of the connected cluster, from the autoscaler configuration on its head."""
    run_on_head = ray.remote(num_cpus=0, resources={HEAD_NODE_RESOURCE: 0.001})
    task = run_on_head(_create_config_reader()).remote()
    try:
        worker_types = ray.get(task, timeout=_READ_TIMEOUT_SECONDS)
    except RayError:
        ray.cancel(task)
        worker_types = []
    worker_types = [(max_count, resources) for max_count, resources in worker_types if max_count]
    all_resources = [resources for _, resources in worker_types]
    cpu_resources = [resources for resources in all_resources if not resources.get("GPU")]
    has_gpu_label = any(node["Labels"].get(GPUS_ON_DEMAND_LABEL) == "true" for node in ray.nodes())
    memory_sizes = [resources.get("memory", 0) for resources in cpu_resources or all_resources]
    return AutoscalerLimits(
        cpu_count=sum(max_count * resources.get("CPU", 0) for max_count, resources in worker_types),
        has_gpus=has_gpu_label or any(resources.get("GPU") for resources in all_resources),
        max_task_memory=max(memory_sizes, default=None),
    )


def _create_config_reader() -> Callable[[], list[tuple[int, dict[str, Any]]]]:
    # A nested function is pickled by value, so the head does not need bemsweep.
    def read_worker_types() -> list[tuple[int, dict[str, Any]]]:
        """Return the maximum count and the resources of each worker node type."""
        from pathlib import Path

        import yaml  # a dependency of Ray

        path = Path("~/ray_bootstrap_config.yaml").expanduser()  # written by `ray up`
        config = yaml.safe_load(path.read_bytes()) if path.exists() else {}
        default_max_count = config.get("max_workers", 0)
        return [
            (node_type.get("max_workers", default_max_count), node_type.get("resources", {}))
            for name, node_type in config.get("available_node_types", {}).items()
            if name != config.get("head_node_type")
        ]

    return read_worker_types
