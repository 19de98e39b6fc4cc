"""Start commands as separate processes, read their databases, and stop them."""

import json
import os
import re
import signal
import socket
import sqlite3
import sys
import time
import urllib.request
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

import psutil

from tests.fork_server import ForkedCommand

BEMSWEEP = str(Path(sys.executable).with_name("bemsweep"))


def start_process(arguments, *, cwd, environment, stdout, stderr, program=None, host=None):
    """Without `program`, fork bemsweep's command line. `stdout` and `stderr` are paths."""
    arguments = [*map(str, arguments)]
    environment = os.environ | environment
    for path in (stdout, stderr):
        Path(path).write_bytes(b"")
    if program is None:
        return ForkedCommand(
            arguments, cwd=cwd, environment=environment, stdout=stdout, stderr=stderr, host=host
        )
    with Path(stdout).open("a") as output_file, Path(stderr).open("a") as error_file:
        return psutil.Popen(
            [program, *arguments],
            cwd=cwd,
            env=environment,
            stdout=output_file,
            stderr=error_file,
            # A suite that runs in the background ignores SIGINT, and so would its children.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )


def run_cli(*arguments, cwd, status=0, program=None, host=None, **environment):
    """Run a command to completion, and assert that it exits with `status`."""
    with TemporaryDirectory() as directory:
        stdout = Path(directory, "stdout")
        stderr = Path(directory, "stderr")
        options = {"stdout": stdout, "stderr": stderr, "program": program, "host": host}
        process = start_process(arguments, cwd=cwd, environment=environment, **options)
        with terminate_on_exit(process):
            assert process.wait(600) == status, stderr.read_text()
        return CompletedProcess(arguments, status, stdout.read_text(), stderr.read_text())


def start_cli(*arguments, cwd, program=None, **environment):
    """Return a context manager for a process that writes stderr to `cwd`/messages."""
    options = {"stdout": os.devnull, "stderr": cwd / "messages", "program": program}
    return terminate_on_exit(start_process(arguments, cwd=cwd, environment=environment, **options))


@contextmanager
def terminate_on_exit(process):
    try:
        yield process
    finally:
        if process.poll() is None:
            process.terminate()
            process.wait(60)


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def fetch_url(url, body=None):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    if body is None:
        return opener.open(url)
    headers = {"Content-Type": "application/json"}
    return opener.open(urllib.request.Request(url, json.dumps(body).encode(), headers))


def wait_for_address(server, cwd):
    """Return the URL that `server` prints to `cwd`/messages once it listens."""
    read_messages = (cwd / "messages").read_text
    wait_until(lambda: server.poll() is not None or " is at " in read_messages())
    assert server.poll() is None, read_messages()
    return re.search(r" is at (\S+)", read_messages())[1]


def read_database_rows(database, table):
    with suppress(sqlite3.OperationalError):
        if database.exists():
            with closing(sqlite3.connect(database)) as connection:
                return connection.execute(f"SELECT * FROM {table}").fetchall()
    return []


def stop_process(process, signal_number):
    descendants = process.children(recursive=True)
    process.send_signal(signal_number)
    status = process.wait(60)

    def has_exited(child):
        with suppress(psutil.NoSuchProcess):
            if "Agent" in child.name() + "".join(child.cmdline()[:1]):
                child.kill()  # Ray's agent takes a minute to notice that it is an orphan
            return not child.is_running() or child.status() == psutil.STATUS_ZOMBIE
        return True

    wait_until(lambda: all(map(has_exited, descendants)))
    return status
