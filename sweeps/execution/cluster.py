"""Connect to a Ray cluster, or start an embedded one, on first use. Ray is imported only then."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import current_thread, main_thread
from types import ModuleType
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from sweeps.errors import BemsweepError, InputError
from sweeps.execution.installation import get_installed_versions

if TYPE_CHECKING:
    from sweeps.execution.autoscaling import AutoscalerLimits

logger = logging.getLogger(__name__)

GPU_ONLY_LABEL = "bemsweep/gpu-only"
"""The label of a node that runs only tasks that request a GPU."""
NO_CLUSTER_ADDRESS = "<nowhere>"
"""The address for a command that may only record stored results. Using the cluster then fails."""
_MAX_CONNECT_ATTEMPTS = 4
_CONNECT_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class ObjectReference:
    """A task argument that a worker replaces by its value from Ray's object store."""

    reference: Any


@dataclass(frozen=True)
class Node:
    """The total resources of a node. `memory` is in bytes."""

    cpu_count: float
    gpu_count: float
    memory: float
    is_gpu_only: bool


class Cluster(ExitStack):
    """A lazy connection to Ray, which is closed when the `with` block exits.

    Attributes:
        is_embedded: Whether this object started Ray on this machine.
        excluded_nodes: The reason that each node cannot run tasks, by node id.
    """

    def __init__(
        self, address: str | None = None, on_start: Callable[[], None] = lambda: None
    ) -> None:
        """Store the arguments without connecting.

        Args:
            address: The head's address, "auto" or "local". Default: RAY_ADDRESS, then "local",
                which starts an embedded Ray. It is ignored if Ray is already initialized.
            on_start: Called once, after the connection is established.
        """
        super().__init__()
        self._address = address or os.environ.get("RAY_ADDRESS")
        self._on_start = on_start
        self.is_embedded = False
        self.excluded_nodes: dict[str, str] = {}

    @cached_property
    def ray(self) -> ModuleType:
        """The initialized `ray` module. The first access connects."""
        if self._address == NO_CLUSTER_ADDRESS:
            raise BemsweepError("The study's files have changed, or it has simulations to repeat.")
        import ray

        from sweeps.execution.embedded_ray import start_embedded_ray

        # Ray prints warnings, such as for a lost node, to the stream that holds the results.
        self.enter_context(redirect_stdout(sys.stderr))
        sigterm_handler = signal.getsignal(signal.SIGTERM)
        if ray.is_initialized():
            pass  # the caller started Ray, and also stops it
        elif self._address is None or self._address == "local":
            self.enter_context(start_embedded_ray())
            self.is_embedded = True
        else:
            _connect_to_cluster(self._address)
            self.callback(ray.shutdown)
        if sigterm_handler is signal.default_int_handler and current_thread() is main_thread():
            signal.signal(signal.SIGTERM, sigterm_handler)  # Ray's handler prints a stack and exits
        self._on_start()
        return ray

    @cached_property
    def required_versions(self) -> dict[str, str]:
        """The package versions that a worker must have; none for an embedded Ray."""
        return {} if self.is_embedded else get_installed_versions()

    @cached_property
    def autoscaler_limits(self) -> AutoscalerLimits:
        from sweeps.execution.autoscaling import AutoscalerLimits, read_autoscaler_limits

        _ = self.ray  # connects, which also sets `is_embedded`
        return AutoscalerLimits() if self.is_embedded else read_autoscaler_limits()

    def list_nodes(self) -> list[Node]:
        """Return the nodes that are alive, have a CPU and are not excluded."""
        return [
            Node(
                cpu_count=node["Resources"]["CPU"],
                gpu_count=node["Resources"].get("GPU", 0),
                memory=node["Resources"].get("memory", 0),
                is_gpu_only=node["Labels"].get(GPU_ONLY_LABEL) == "true",
            )
            for node in self.ray.nodes()
            if node["Alive"]
            and node["Resources"].get("CPU", 0) >= 1
            and node["NodeID"] not in self.excluded_nodes
        ]

    def get_lost_node_ids(self) -> set[str]:
        """Return the ids of dead nodes, except idle ones that the autoscaler removed."""
        from sweeps.execution.ray_compat import IDLE_DEATH_REASON

        return {
            node["NodeID"]
            for node in self.ray.nodes()
            if not node["Alive"] and node["DeathReason"] != IDLE_DEATH_REASON
        }

    def count_cpus(self) -> int:
        """Return the number of CPUs that can run tasks without a GPU."""
        return int(sum(node.cpu_count for node in self.list_nodes() if not node.is_gpu_only))

    def get_log_directory(self) -> Path:
        """Return Ray's log directory on this node, whose files the dashboard serves."""
        runtime_context = self.ray.get_runtime_context()
        return Path(runtime_context.get_temp_dir(), runtime_context.get_session_name(), "logs")

    def exclude_node(self, node_id: str, reason: str) -> None:
        """Send no more tasks to a node, and log a warning with `reason`.

        Raises:
            BemsweepError: Most nodes are excluded, which indicates a misconfigured cluster.
        """
        if node_id in self.excluded_nodes:
            return
        node = next(node for node in self.ray.nodes() if node["NodeID"] == node_id)
        name = f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']})"
        self.excluded_nodes[node_id] = f"The worker {name} is excluded: {reason}."
        if len(self.excluded_nodes) > len(self.list_nodes()):
            advice = "Fix these workers and run the same command: finished work is kept."
            raise BemsweepError("\n".join([*self.excluded_nodes.values(), advice]))
        logger.warning(f"{self.excluded_nodes[node_id]} Continuing without it.")

    def put_object(self, value: object) -> ObjectReference:
        """Serialize `value` once, and return a reference that tasks accept as an argument."""
        return ObjectReference(self.ray.put(self.ray.cloudpickle.dumps(value)))


def _connect_to_cluster(address: str) -> None:
    from ray.exceptions import AuthenticationError

    if address.startswith("http"):
        raise InputError(
            f"{address} is an address for Ray Jobs, which `bemsweep submit` takes. "
            "This command needs the head's address, such as 10.0.0.1:6379, or `auto`."
        )
    try:
        if address != "auto":
            _probe_address(address)  # Ray would retry for many minutes
        _connect_with_retries(address)
    except (OSError, ValueError, RuntimeError, AuthenticationError) as error:
        raise InputError(f"Cannot join a Ray cluster at {address}: {error}") from None


def _probe_address(address: str) -> None:
    parts = urlsplit(address if "://" in address else f"//{address}")
    if not parts.port:
        raise ValueError("the address needs a port, as in 10.0.0.1:6379")
    socket.create_connection((parts.hostname, parts.port), timeout=_CONNECT_TIMEOUT_SECONDS).close()


def _connect_with_retries(address: str) -> None:
    """Retry, because a race in gRPC kills some of the servers that a head forks for `ray://`."""
    import ray

    from sweeps.execution.ray_compat import hide_driver_command_line

    for attempt in range(1, _MAX_CONNECT_ATTEMPTS + 1):
        try:
            with hide_driver_command_line():
                ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
            return
        except ConnectionAbortedError as error:
            ray.shutdown()
            message = f"The head at {address} could not start a server for this client"
            if attempt == _MAX_CONNECT_ATTEMPTS:
                raise BemsweepError(f"{message}, in {attempt} attempts. {error}") from None
            logger.warning(f"{message}. Trying again.")
