"""A test PostgreSQL server, and an MLflow server that uses it and proxies artifacts."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil
import psycopg
import pytest

from tests.processes import find_free_port, wait_until

PASSWORD = "hush-5ecret"


class Postgres:
    def __init__(self):
        packaged_initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        if not (initdb := packaged_initdb or shutil.which("initdb")):
            (pytest.fail if os.environ.get("CI") else pytest.skip)("needs PostgreSQL's server")
        self._bin_directory = Path(initdb).parent
        self.port = find_free_port()
        self.directory = Path(tempfile.mkdtemp(prefix="postgres", dir="/tmp"))
        (self.directory / "password").write_text(PASSWORD)
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL rejects root
        if self._user:
            shutil.chown(self.directory, self._user)
        login_options = ("--username=lab", "--pwfile=password", "--auth=scram-sha-256")
        self._run_program("initdb", "--no-sync", "--encoding=UTF8", "--locale=C", *login_options)
        self.start()

    def _run_program(self, program, *arguments):
        command = [self._bin_directory / program, "--pgdata=data", *arguments]
        subprocess.run(
            command, cwd=self.directory, user=self._user, check=True, capture_output=True
        )

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.directory} -F"
        self._run_program("pg_ctl", "--log=log", f"--options={options}", "start")

    def stop(self):
        self._run_program("pg_ctl", "--mode=immediate", "stop")

    def get_url(self, database, *, by_socket=False):
        """With `by_socket`, use the Unix socket, which every network namespace can reach."""
        if by_socket:
            return f"postgresql://lab:{PASSWORD}@/{database}?host={self.directory}&port={self.port}"
        return f"postgresql://lab:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def create_database(self, **options):
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.get_url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.get_url(name, **options)


@contextmanager
def run_mlflow_server(database, artifact_directory, port, command_prefix=()):
    """Yield the server process once it listens on `port`."""
    artifact_directory.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "mlflow", "server", "--host=127.0.0.1", f"--port={port}"]
    log_path = artifact_directory.with_suffix(".log")
    with log_path.open("w") as log_file:
        server = psutil.Popen(
            [
                *command_prefix,
                *command,
                "--workers=1",
                f"--artifacts-destination={artifact_directory}",
            ],
            cwd=artifact_directory,
            env=os.environ
            | {"MLFLOW_BACKEND_STORE_URI": database, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
            stdout=log_file,
            stderr=log_file,
        )
    try:
        wait_until(lambda: server.poll() is not None or "Uvicorn running" in log_path.read_text())
        assert server.poll() is None, log_path.read_text()
        yield server
    finally:
        processes = [server, *server.children(recursive=True)] if server.poll() is None else []
        for process in processes:
            process.kill()
        server.wait()
