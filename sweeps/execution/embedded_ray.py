"""Start a single-machine Ray that listens only on loopback and makes no outbound requests."""

import logging
import os
import secrets
import shutil
import site
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import Any

import ray
from filelock import FileLock

from simulation.errors import is_disk_full
from sweeps.errors import BemsweepError
from sweeps.execution import ray_compat
from sweeps.execution.overrides import override_environment

_DIRECTORY_PREFIX = "bemsweep-ray-"
# Ray's socket paths are about 90 bytes longer than their parent; the limit is 104 to 108 bytes.
_MAX_SOCKET_PARENT_BYTES = 15


@contextmanager
def start_embedded_ray(**options: Any) -> Iterator[None]:
    """Run Ray until the block exits, and then delete its files. `options` go to `ray.init`.

    Raises:
        BemsweepError: Ray did not start.
    """
    temporary_directory = Path(tempfile.gettempdir())
    with (
        _create_private_directory(temporary_directory) as scratch_directory,
        _create_private_directory(_choose_socket_parent(temporary_directory)) as ray_directory,
    ):
        # Without this file, Ray queries cloud metadata endpoints to detect its provider.
        (ray_directory / "ray_bootstrap_config.yaml").write_text("{}")
        empty_directory = ray_directory / "empty"
        empty_directory.mkdir()
        environment = {
            "HOME": str(ray_directory),
            "USERPROFILE": str(ray_directory),
            "BEMSWEEP_USER_HOME": str(Path.home()),
            "PYTHONUSERBASE": site.getuserbase(),
            "TMPDIR": str(scratch_directory),
            "RAY_TMPDIR": str(ray_directory),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
        }
        default_options = {
            "num_cpus": count_usable_cpus(),
            # Ray's default is 30% of the memory, which simulations then cannot reserve.
            "object_store_memory": 512 << 20,
            "object_spilling_directory": str(scratch_directory / "spilled"),
        }
        try:
            # Workers import from the driver's directory, where user files could shadow modules.
            with override_environment(environment), chdir(empty_directory):
                _initialize_ray(ray_directory, default_options | options)
            yield
        finally:
            ray.shutdown()
            ray_compat.reset_authentication_token()


def count_usable_cpus() -> int:
    """Return the number of CPUs that both the cgroup quota and the affinity mask allow."""
    cgroup_count = ray_compat.get_cgroup_cpu_count()
    return max(1, int(min(cgroup_count, os.process_cpu_count() or cgroup_count)))


def _initialize_ray(ray_directory: Path, options: dict[str, Any]) -> None:
    try:
        ray_compat.initialize_embedded_node(
            ray_directory,
            include_dashboard=False,
            logging_level=logging.ERROR,
            log_to_driver=False,
            **options,
        )
    except Exception as error:  # Ray raises many types, including `Exception` itself
        if is_disk_full(error):
            raise
        raise BemsweepError(
            f"Ray did not start on this machine: {str(error).strip()}\n"
            "If the machine is overloaded or short of memory, run the same command later: "
            "finished work is kept."
        ) from None


def _choose_socket_parent(temporary_directory: Path) -> Path:
    """Return a writable directory with a path short enough for Ray's sockets and logs."""
    if os.name != "posix":
        return temporary_directory
    for parent in (temporary_directory, Path("/tmp"), Path("/var/tmp"), Path("/dev/shm")):
        if len(bytes(parent)) <= _MAX_SOCKET_PARENT_BYTES and os.access(parent, os.W_OK):
            return parent
    raise BemsweepError(
        "Ray's sockets need a writable directory whose path has at most "
        f"{_MAX_SOCKET_PARENT_BYTES} bytes, and /tmp is not writable. Set TMPDIR to one."
    )


@contextmanager
def _create_private_directory(parent: Path) -> Iterator[Path]:
    """Yield a locked temporary directory in `parent`, after deleting those of killed processes."""
    for marker in parent.glob(f"{_DIRECTORY_PREFIX}*/in-use"):
        with suppress(OSError), FileLock(marker.with_name("lock")).acquire(blocking=False):
            shutil.rmtree(marker.parent, ignore_errors=True)
    directory = Path(tempfile.mkdtemp(prefix=_DIRECTORY_PREFIX, dir=parent))
    try:
        with FileLock(directory / "lock"):
            (directory / "in-use").touch()
            yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)
