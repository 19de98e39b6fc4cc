import gc
import os
import shutil
from contextlib import ExitStack

import pytest
from hypothesis import settings

import sweeps  # noqa: F401  (disables telemetry before a test imports MLflow or ONNX Runtime)

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

for name in ("RAY_ADDRESS", "MLFLOW_TRACKING_URI"):
    os.environ.pop(name, None)
# At Ray's default niceness of 15, the other test processes would starve these workers.
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112
# The test processes fill the cores, so the threads of numpy and torch would only spin.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
gc.set_threshold(100_000)  # as the command line does


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    # Modules go to the processes in this order, and a long one must not start last.
    items.sort(key=lambda item: item.path.name != "test_installation.py")
    for item in items:
        if item.path.parent.name in ("browser", "cluster") or item.get_closest_marker("timed"):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def ray_stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="module")
def ray_running(ray_stack):
    """An embedded Ray that commands in this process use. Later modules share its warm workers."""
    import ray

    from sweeps.execution.embedded_ray import start_embedded_ray

    if not ray.is_initialized():
        ray_stack.enter_context(start_embedded_ray())


@pytest.fixture(scope="module")
def ray_stopped(ray_stack):
    """For a module that starts a Ray of its own in this process."""
    ray_stack.close()


@pytest.fixture(scope="session")
def empty_mlflow_database(tmp_path_factory):
    from tracking.client import create_client

    path = tmp_path_factory.mktemp("empty") / "mlflow.db"
    create_client(f"sqlite:///{path}").search_experiments()
    return path


@pytest.fixture
def workspace(tmp_path, empty_mlflow_database):
    """A workspace whose MLflow tables exist already, as creating them takes seconds."""
    (tmp_path / "workspace").mkdir()
    shutil.copy(empty_mlflow_database, tmp_path / "workspace")
    return tmp_path / "workspace"
