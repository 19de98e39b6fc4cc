"""No command sends network traffic. The commands run in a namespace that has only loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest

from tests.cluster.hosts import HEAD_IP
from tests.processes import BEMSWEEP, fetch_url, run_cli, start_cli, stop_process, wait_for_address
from tests.support import write_function_study

# These variables would disable or redirect telemetry regardless of what bemsweep does.
MASKING_VARIABLES = (
    *("CI", "GITHUB_ACTIONS", "GITLAB_CI", "PYTEST_CURRENT_TEST", "DO_NOT_TRACK"),
    *("MLFLOW_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"),
)
# Without bemsweep, disabling MLflow's own telemetry is the user's responsibility.
LOAD_WITHOUT_BEMSWEEP = """
import os
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
import mlflow, pandas
model = mlflow.pyfunc.load_model("workspace/toy/model")
print(len(model.predict(pandas.read_csv("workspace/toy/results.csv"))))
"""
# Loaded by every Python process of a command. It logs and blocks any access beyond loopback.
AUDIT_HOOK = """
import os, sys

def audit_socket_event(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in (None, "", "localhost", "127.0.0.1", "::1", os.uname().nodename):
        with open(os.environ["AUDIT_LOG"], "a") as log:
            log.write(f"reached {host}\\n")
        raise OSError("the test allows loopback only")

sys.addaudithook(audit_socket_event)
with open(os.environ["AUDIT_LOG"], "a") as log:
    log.write("started\\n")
"""


def list_socket_addresses(process):
    """Return the remote, or else local, IP address of each socket in the process tree."""
    addresses = set()
    with suppress(psutil.NoSuchProcess):
        for descendant in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                for connection in descendant.net_connections():
                    addresses.add((connection.raddr or connection.laddr).ip)
    return {getattr(ip, "ipv4_mapped", None) or ip for ip in map(ip_address, addresses)}


def count_unroutable_packets():
    """Read the kernel's counter for this namespace, which covers native code too."""
    names, values = Path("/proc/thread-self/net/snmp").read_text().splitlines()[:2]
    return int(values.split()[names.split().index("OutNoRoutes")])


@pytest.fixture
def network_namespace():
    """A new namespace for this thread and for the processes that it starts."""
    with Path("/proc/thread-self/ns/net").open() as original_namespace:
        try:
            os.unshare(os.CLONE_NEWNET)
        except PermissionError:
            pytest.skip("needs permission to create a network namespace")
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            os.setns(original_namespace, os.CLONE_NEWNET)


def test_no_command_sends_telemetry_or_listens_beyond_loopback(
    network_namespace, tmp_path, workspace, monkeypatch
):
    for name in MASKING_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    home = tmp_path / "home"
    home.mkdir()
    hook_directory = tmp_path / "hooks"
    hook_directory.mkdir()
    log = tmp_path / "audit.log"
    (hook_directory / "sitecustomize.py").write_text(AUDIT_HOOK)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PYTHONPATH", str(hook_directory), prepend=os.pathsep)
    monkeypatch.setenv("AUDIT_LOG", str(log))
    model = "models:/toy@champion"
    observed_addresses = set()

    study = write_function_study(tmp_path, search={"families": ["ann", "svr"], "trials": 2})
    with start_cli("run", study, cwd=tmp_path, program=BEMSWEEP) as process:
        while process.poll() is None:
            observed_addresses |= list_socket_addresses(process)
            time.sleep(0.2)
    assert process.returncode == 0, (tmp_path / "messages").read_text()
    run_cli("predict", model, "workspace/toy/results.csv", cwd=tmp_path, program=BEMSWEEP)
    assert (
        run_cli("-c", LOAD_WITHOUT_BEMSWEEP, cwd=tmp_path, program=sys.executable).stdout == "40\n"
    )

    design = {"dataframe_records": [{"a": 1.0, "b": 2, "wall": "brick"}]}
    alias = "/api/2.0/mlflow/registered-models/alias?name=toy&alias=champion"
    requests = {
        ("serve", model): [("/invocations", design, b"y_high")],
        ("app", "--no-browser"): [("/api/model?uri=models:/toy/1", None, b"timber")],
        ("ui", "--no-browser"): [("/", None, b"MLflow"), (alias, None, b'"version": "1"')],
    }
    for command, exchanges in requests.items():
        with start_cli(*command, cwd=tmp_path, program=BEMSWEEP) as process:
            address = wait_for_address(process, tmp_path)
            for path, body, expected in exchanges:
                assert expected in fetch_url(address + path, body).read()
            observed_addresses |= list_socket_addresses(process)
            stop_process(process, signal.SIGTERM)

    assert observed_addresses and all(address.is_loopback for address in observed_addresses), (
        observed_addresses
    )
    entries = log.read_text().splitlines()
    assert len(entries) > 10, "the audit hook must also load in Ray's processes"
    assert set(entries) == {"started"}
    assert [path for path in home.rglob("*") if path.is_file()] == [], "no device id may be stored"
    assert count_unroutable_packets() == 0
    with pytest.raises(OSError, match="unreachable"):
        socket.create_connection((HEAD_IP, 9))
    assert count_unroutable_packets() > 0
