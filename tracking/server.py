"""Run MLflow's web interface in a subprocess."""

import os
import signal
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

LOOPBACK_HOST = "127.0.0.1"
_START_TIMEOUT_SECONDS = 120


@contextmanager
def run_mlflow_server(tracking_uri: str, port: int) -> Iterator[subprocess.Popen[bytes]]:
    """Serve `tracking_uri` on the loopback `port` until the block exits.

    Yields:
        The server process, once its health check passes.

    Raises:
        OSError: The server exited or timed out during start-up.
    """
    environment = os.environ | {
        # Not an argument, because every user can read a command line, including any password.
        "MLFLOW_BACKEND_STORE_URI": tracking_uri,
        "MLFLOW_MODEL_CATALOG_URI": "",  # otherwise some pages fetch LLM prices from GitHub
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # would start a dozen unused processes
    }
    options = ["--host", LOOPBACK_HOST, "--port", str(port), "--workers", "1"]
    with TemporaryDirectory(prefix="bemsweep-ui-") as scratch_directory:
        log_path = Path(scratch_directory, "log")
        with log_path.open("wb") as log_file:
            server = subprocess.Popen(
                [sys.executable, "-m", "mlflow", "server", *options],
                env=environment,
                cwd=scratch_directory,
                stdout=log_file,
                stderr=log_file,
            )
        try:
            _wait_for_server(server, port, log_path)
            yield server
        finally:
            server.send_signal(signal.SIGTERM)
            server.wait()


def _wait_for_server(server: subprocess.Popen[bytes], port: int, log_path: Path) -> None:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + _START_TIMEOUT_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), opener.open(f"http://{LOOPBACK_HOST}:{port}/health", timeout=5):
            return
        time.sleep(0.2)
    log_tail = log_path.read_text(errors="replace")[-2000:]
    raise OSError(f"MLflow's server did not start:\n{log_tail}")
