"""Every use of Ray's private API. Importing this module imports Ray.

Each patch serves privacy, security or start-up time. tests/sweeps/execution/test_ray_compat.py
checks each dependency against the installed release.
"""

import json
import logging
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import ray
from ray import _raylet
from ray._private import node, ray_constants, services, utils

from sweeps.execution.overrides import override_attribute, override_environment

HEAD_NODE_RESOURCE = "node:__internal_head__"
"""A resource that only the head node has."""
IDLE_DEATH_REASON = 4
"""The "DeathReason" in `ray.nodes()` of an idle node that the autoscaler removed."""
JOB_CONFIG_VARIABLE = "RAY_JOB_CONFIG_JSON_ENV_VAR"

_START_TIMEOUT_SECONDS = 300
_START_TIMEOUT_ENVIRONMENT = {
    "RAY_gcs_server_port_wait_time_s": str(_START_TIMEOUT_SECONDS),
    "RAY_worker_register_timeout_seconds": str(_START_TIMEOUT_SECONDS),
    "RAY_agent_register_timeout_ms": str(1000 * _START_TIMEOUT_SECONDS),
}
_DOWNLOAD_TIMEOUT_SECONDS = 3600
_DISABLED_PORT = -1
# The raylet requires a live process as its dashboard agent, although there is no dashboard.
_IDLE_COMMAND = [sys.executable, "-I", "-S", "-c", "import sys; sys.stdin.read()"]
_NO_DASHBOARD_AGENT_FLAGS = (
    f"--dashboard_agent_command={subprocess.list2cmdline(_IDLE_COMMAND)}",
    f"--dashboard_agent_listen_port={_DISABLED_PORT}",
)


class EmbeddedNode(node.Node):
    """A head node that runs only the services of a single machine, and tolerates a slow start."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        try:
            super().__init__(*args, **kwargs)
        except BaseException:
            # `ray.shutdown` has no reference to a node whose constructor raised.
            if hasattr(self, "all_processes"):
                self.kill_all_processes(check_alive=False, allow_graceful=True)
            raise

    # A single machine needs none of these three services, which take 2 s to start and stop.
    def start_api_server(self, **_: object) -> None:
        self._webui_url = None

    def start_monitor(self) -> None:
        pass

    def start_log_monitor(self) -> None:
        pass

    def start_raylet(self, *args: Any, **kwargs: Any) -> None:
        """Start the raylet with preassigned agent ports, and wait until it has registered.

        Without them, the raylet aborts unless its agents report their ports within a fixed 15 s.
        """
        self._ray_params.metrics_agent_port = _DISABLED_PORT
        self._ray_params.metrics_export_port = _DISABLED_PORT
        self._ray_params.runtime_env_agent_port = self._reserve_port()
        start_process = services.start_ray_process

        def start_without_dashboard_agent(command: list[str], *rest: Any, **options: Any) -> Any:
            return start_process([*command, *_NO_DASHBOARD_AGENT_FLAGS], *rest, **options)

        with (
            override_attribute(services, "start_ray_process", start_without_dashboard_agent),
            # Each agent's standard input is then a pipe that closes when the raylet exits.
            override_environment({"RAY_enable_pipe_based_agent_to_parent_health_check": "1"}),
        ):
            super().start_raylet(*args, **kwargs)
        self._wait_for_raylet()

    def kill_all_processes(self, *args: Any, **kwargs: Any) -> None:
        super().kill_all_processes(*args, **kwargs)
        if hasattr(self, "_port_reservation"):
            self._port_reservation.close()

    def _reserve_port(self) -> int:
        self._port_reservation = socket.socket()
        self._port_reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._port_reservation.bind(("127.0.0.1", 0))
        port = int(self._port_reservation.getsockname()[1])
        if sys.platform != "linux":  # only Linux lets the agent bind a port that is still reserved
            self._port_reservation.close()
        return port

    def _wait_for_raylet(self) -> None:
        """Replace Ray's fixed wait of 30 s, which also elapses in full if the raylet has exited."""
        raylet = self.all_processes[ray_constants.PROCESS_TYPE_RAYLET][0].process
        deadline = time.monotonic() + _START_TIMEOUT_SECONDS
        gcs_client = self.get_gcs_client()  # type: ignore[no-untyped-call]
        while raylet.poll() is None:
            if gcs_client.get_all_node_info(timeout=_START_TIMEOUT_SECONDS):
                return
            if time.monotonic() > deadline:
                raise TimeoutError(f"the raylet did not register within {_START_TIMEOUT_SECONDS} s")
            time.sleep(0.05)
        log_path = Path(self._logs_dir, "raylet.err")
        log_text = log_path.read_text(errors="replace") if log_path.exists() else ""
        first_line = log_text.strip().partition("\n")[0]
        raise RuntimeError(f"the raylet exited with status {raylet.returncode}. {first_line}")


def initialize_embedded_node(temporary_directory: Path, **options: Any) -> None:
    """Call `ray.init(**options)` so that it starts an `EmbeddedNode` that listens on loopback."""
    with (
        # Ray read the environment variable for this when it was imported, possibly by user code.
        override_attribute(ray_constants, "ENABLE_RAY_CLUSTER", False),
        override_attribute(node, "Node", EmbeddedNode),
        override_environment(_START_TIMEOUT_ENVIRONMENT),
        hide_driver_command_line(),
    ):
        reset_authentication_token()
        ray.init(address="local", _temp_dir=str(temporary_directory), **options)


def hide_driver_command_line() -> AbstractContextManager[None]:
    """Keep the command line, which may hold a password, out of Ray's logs and dashboard."""
    return override_attribute(utils, "get_entrypoint_name", lambda: "bemsweep")


def reset_authentication_token() -> None:
    """Make Ray read RAY_AUTH_TOKEN again, which it otherwise caches for the whole process."""
    _raylet.AuthenticationTokenLoader.instance().reset_cache()  # type: ignore[attr-defined]


def get_cgroup_cpu_count() -> float:
    """Return the machine's CPU count, limited by the cgroup quota but not by the affinity mask."""
    return utils.get_num_cpus(override_docker_cpu_warning=True)


def clear_job_runtime_environment() -> None:
    """In a Ray job, stop tasks from inheriting its working directory. Call it before `ray.init`."""
    job_config = json.loads(os.environ[JOB_CONFIG_VARIABLE])
    os.environ[JOB_CONFIG_VARIABLE] = json.dumps(job_config | {"runtime_env": {}})


def silence_upload_messages() -> None:
    """Hide the messages that Ray's Jobs client logs for each upload."""
    logging.getLogger("ray.dashboard.modules.dashboard_sdk").setLevel(logging.ERROR)


def stream_log_file(client: Any, node_id: str | None, file_name: str) -> Iterator[bytes]:
    """Yield the chunks of a file in a node's log directory, through a `JobSubmissionClient`.

    Ray's public `get_log` needs a second port of the head, which a dashboard tunnel lacks.
    """
    query = {
        "node_id": node_id,
        "filename": file_name,
        "lines": -1,
        "timeout": _DOWNLOAD_TIMEOUT_SECONDS,
    }
    with client._do_request("GET", "/api/v0/logs/file", params=query, stream=True) as response:
        response.raise_for_status()
        yield from response.iter_content(1 << 20)
