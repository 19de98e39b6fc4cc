"""Each Ray internal that `ray_compat` uses. A failure names the one that changed."""

import inspect
import json
import os
from pathlib import Path

import pytest
import ray
from ray._common.constants import HEAD_NODE_RESOURCE_NAME
from ray._private import node, ray_constants, services, utils, worker
from ray._private.parameter import RayParams
from ray._private.runtime_env.constants import RAY_JOB_CONFIG_JSON_ENV_VAR
from ray.core.generated.common_pb2 import NodeDeathInfo
from ray.job_submission import JobSubmissionClient

from sweeps.execution import ray_compat
from sweeps.execution.cluster import Cluster
from sweeps.execution.overrides import override_environment


@pytest.mark.parametrize(
    "method_name",
    [
        "start_api_server",
        "start_monitor",
        "start_log_monitor",
        "start_raylet",
        "kill_all_processes",
    ],
)
def test_node_calls_method_that_embedded_node_overrides(method_name):
    assert method_name in vars(ray_compat.EmbeddedNode)
    assert f"self.{method_name}(" in inspect.getsource(node.Node)


@pytest.mark.parametrize(
    ("module", "usage"),
    [
        (worker, "ray._private.node.Node("),
        (worker, "ray._private.utils.get_entrypoint_name()"),
        (services, "ray_constants.ENABLE_RAY_CLUSTER"),
        (services, "= start_ray_process("),
        (services, "--dashboard_agent_command="),
        (node, "RAY_gcs_server_port_wait_time_s"),
        (node, "self._ray_params ="),
        (node, "self._webui_url ="),
        (node, "self._logs_dir ="),
        (node, "self.all_processes[ray_constants.PROCESS_TYPE_RAYLET] ="),
    ],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_ray_source_still_uses_patched_name(module, usage):
    assert usage in inspect.getsource(module)


@pytest.mark.parametrize(
    "name", ["metrics_agent_port", "metrics_export_port", "runtime_env_agent_port"]
)
def test_ray_params_has_agent_port(name):
    assert name in inspect.signature(RayParams).parameters


@pytest.mark.parametrize(
    "name",
    [
        "worker_register_timeout_seconds",
        "agent_register_timeout_ms",
        "dashboard_agent_listen_port",
        "enable_pipe_based_agent_to_parent_health_check",
    ],
)
def test_raylet_has_setting(name):
    raylet = Path(services.RAYLET_EXECUTABLE).read_bytes()
    assert name.encode() in raylet


def test_constants_equal_rays_definitions():
    assert ray_compat.HEAD_NODE_RESOURCE == HEAD_NODE_RESOURCE_NAME
    assert ray_compat.IDLE_DEATH_REASON == NodeDeathInfo.AUTOSCALER_DRAIN_IDLE
    assert ray_compat.JOB_CONFIG_VARIABLE == RAY_JOB_CONFIG_JSON_ENV_VAR
    assert isinstance(ray_constants.ENABLE_RAY_CLUSTER, bool)


def test_entrypoint_name_is_hidden_only_within_block():
    with ray_compat.hide_driver_command_line():
        assert utils.get_entrypoint_name() == "bemsweep"
    assert utils.get_entrypoint_name() != "bemsweep"


def test_authentication_token_loader_can_reset_its_cache():
    # Not called, because a Ray that other tests share may be using the cached token.
    assert callable(ray._raylet.AuthenticationTokenLoader.instance().reset_cache)


def test_get_num_cpus_returns_cpu_count():
    assert 0 <= ray_compat.get_cgroup_cpu_count() <= os.cpu_count()


def test_job_config_loses_only_its_runtime_environment():
    job_config = {"runtime_env": {"working_dir": "upload"}, "metadata": {"key": "value"}}
    with override_environment({RAY_JOB_CONFIG_JSON_ENV_VAR: json.dumps(job_config)}):
        ray_compat.clear_job_runtime_environment()
        actual_config = json.loads(os.environ[RAY_JOB_CONFIG_JSON_ENV_VAR])
    assert actual_config == {"runtime_env": {}, "metadata": {"key": "value"}}


def test_jobs_client_has_do_request_and_dashboard_has_log_file_route():
    inspect.signature(JobSubmissionClient._do_request).bind(None, "GET", "/", stream=True)
    state_head = Path(ray.__file__).parent / "dashboard" / "modules" / "state" / "state_head.py"
    assert "/api/v0/logs/{media_type}" in state_head.read_text()


@pytest.mark.usefixtures("ray_running")
def test_log_directory_is_in_session_directory():
    with Cluster() as cluster:
        assert (cluster.get_log_directory() / "raylet.out").exists()
