"""Run the command line in a process that is forked with its libraries already imported.

Imports are two thirds of a small command's time. Tests of imports, installation and telemetry
start a new interpreter instead.
"""

import multiprocessing
import os
import signal
import socket
import sys
import tempfile
from pathlib import Path

import psutil

_CONTEXT = multiprocessing.get_context("forkserver")
# Neither Ray nor bemsweep: both read environment variables when they are imported.
_CONTEXT.set_forkserver_preload(
    [
        *("bs4", "onnx", "optuna", "pandas", "plotly.express", "pyarrow.parquet", "pydantic.v1"),
        *("pyDOE2", "psycopg", "sklearn.linear_model", "typer", "mlflow.pyfunc"),
        *("mlflow.store.tracking.sqlalchemy_store", "mlflow.store.model_registry.sqlalchemy_store"),
    ]
)


class ForkedCommand(psutil.Process):
    """With `poll`, `wait` and `returncode` as in `subprocess.Popen`.

    `host` is the name of a network namespace and a host name.
    """

    def __init__(self, arguments, *, cwd, environment, stdout, stderr, host=None):
        self._child = _CONTEXT.Process(
            target=_run_main,
            args=(arguments, cwd, environment, (stdout, stderr), host),
        )
        self._child.start()
        super().__init__(self._child.pid)

    @property
    def returncode(self):
        return self._child.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._child.join(timeout)
        assert self.returncode is not None, f"process {self.pid} still runs after {timeout} s"
        return self.returncode


def _run_main(arguments, cwd, environment, output_paths, host):
    for descriptor, path in enumerate(output_paths, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), descriptor)
    if host:
        namespace, host_name = host
        with Path("/run/netns", namespace).open() as file:
            os.setns(file, os.CLONE_NEWNET)
        os.unshare(os.CLONE_NEWUTS)
        socket.sethostname(host_name)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None  # the server cached its own TMPDIR
    # A suite that runs in the background ignores SIGINT, and so would its children.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = ["bemsweep", *arguments]
    from sweeps.cli.main import main

    main()
