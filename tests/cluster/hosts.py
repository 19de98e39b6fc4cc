"""Simulated hosts: network namespaces on one bridge, with no route to any other network."""

import json
import os
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.processes import run_cli, start_process, wait_until

BIN_DIRECTORY = Path(sys.executable).parent
MINIMAL_RAY = str(Path(__file__).with_name("minimal_ray"))
HEAD_IP = "10.99.0.1"
HEAD_ADDRESS = f"{HEAD_IP}:6379"
# Detect a lost node within seconds, but tolerate a slow one.
QUICK_HEALTH_CHECKS = {"health_check_period_ms": 1000, "health_check_timeout_ms": 3000}
# A raylet aborts if its agents take 15 s to report their ports, unless the ports are preassigned.
AGENT_PORTS = (
    *("--dashboard-agent-grpc-port=7001", "--dashboard-agent-listen-port=7002"),
    *("--metrics-export-port=7003", "--runtime-env-agent-port=7004"),
)


def run_ip_command(*arguments):
    return subprocess.run(["ip", *arguments], capture_output=True, text=True, check=True).stdout


class Network(ExitStack):
    def __init__(self, hidden_directory, *, has_dashboard=False):
        """`hidden_directory` appears empty on every host that does not have `shares_disk`."""
        super().__init__()
        self.has_dashboard = has_dashboard
        self.name = f"bemsweep-{secrets.token_hex(3)}"
        self.hosts = []
        self.hidden_directory = hidden_directory
        try:
            run_ip_command("netns", "add", self.name)
        except (OSError, subprocess.CalledProcessError) as error:
            pytest.skip(f"needs iproute2 and permission to create namespaces: {error}")
        self.callback(run_ip_command, "netns", "delete", self.name)
        run_ip_command("-n", self.name, "link", "add", "switch", "up", "type", "bridge")
        self.directory = Path(tempfile.mkdtemp(prefix="ray", dir="/tmp"))  # short socket paths
        self.callback(shutil.rmtree, self.directory, ignore_errors=True)
        self.environment = {
            "PATH": f"{BIN_DIRECTORY}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.directory),
            "TMPDIR": str(self.directory),
            "RAY_TMPDIR": str(self.directory),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            "no_proxy": "*",
            "NO_PROXY": "*",
        }
        # Without this file, a head queries cloud metadata endpoints to detect its provider.
        (self.directory / "ray_bootstrap_config.yaml").write_text("{}")

    def add_host(self, name, *, shares_disk=False):
        host = Host(self, name, len(self.hosts) + 1, shares_disk)
        self.hosts.append(host)
        self.callback(host.remove)
        return host

    def start_head(self, *options, shares_disk=True, **environment):
        """Add the first host, and start a Ray head on it that has no CPUs for tasks."""
        head = self.add_host("head", shares_disk=shares_disk)
        options += (f"--system-config={json.dumps(QUICK_HEALTH_CHECKS)}",)
        options += (
            f"--dashboard-host={HEAD_IP}" if self.has_dashboard else "--include-dashboard=false",
        )
        head.start_ray("--head", "--num-cpus=0", "--disable-usage-stats", *options, **environment)
        return head

    def start_worker(self, name, *options, **environment):
        worker = self.add_host(name)
        worker.start_ray(f"--address={HEAD_ADDRESS}", "--num-cpus=1", *options, **environment)
        return worker


class Host:
    def __init__(self, network, name, host_number, shares_disk):
        self.network = network
        self.name = name
        self.ip = f"10.99.0.{host_number}"
        self.namespace = f"{network.name}-{host_number}"
        self._bridge_port = f"port{host_number}"
        self._processes = []
        self._shares_disk = shares_disk
        run_ip_command("netns", "add", self.namespace)
        peer = ("type", "veth", "peer", "eth0", "netns", self.namespace)
        run_ip_command(
            "-n", network.name, "link", "add", self._bridge_port, "up", "master", "switch", *peer
        )
        run_ip_command("-n", self.namespace, "address", "add", f"{self.ip}/24", "dev", "eth0")
        for device in ("lo", "eth0"):
            run_ip_command("-n", self.namespace, "link", "set", device, "up")
        setup_commands = [f"echo {name} > /proc/sys/kernel/hostname"]
        if not shares_disk:
            setup_commands += [
                f"mount -t tmpfs none {shlex.quote(str(directory))}"
                for directory in (network.hidden_directory, network.directory)
            ]
            setup_commands.append(f"echo '{{}}' > {network.directory}/ray_bootstrap_config.yaml")
        script = " && ".join([*setup_commands, 'exec "$@"'])
        self.command_prefix = ["ip", "netns", "exec", self.namespace, "unshare", "--mount", "--uts"]
        self.command_prefix += ["sh", "-c", script, "sh"]

    def start_command(self, *arguments, log, cwd="/", program=None, **environment):
        """Start `program`, by default bemsweep, with its output in the file `log`."""
        program, arguments = self._wrap_command(program, arguments)
        process = start_process(
            arguments,
            cwd=cwd,
            environment=self.network.environment | environment,
            stdout=log,
            stderr=log,
            program=program,
            host=(self.namespace, self.name),
        )
        self._processes.append(process)
        return process

    def run_command(self, *arguments, cwd="/", program=None, **options):
        """Run `program`, by default bemsweep, to completion, and check its exit status."""
        program, arguments = self._wrap_command(program, arguments)
        options = self.network.environment | options
        return run_cli(
            *arguments, cwd=cwd, program=program, host=(self.namespace, self.name), **options
        )

    def _wrap_command(self, program, arguments):
        if program is None:
            assert self._shares_disk, "a forked command sees the whole disk"
            return None, arguments
        return self.command_prefix[0], (*self.command_prefix[1:], program, *arguments)

    def start_ray(self, *options, **environment):
        log_path = self.network.directory / f"{self.name}.log"
        options += (f"--node-ip-address={self.ip}", "--object-store-memory=100000000", "--block")
        options += AGENT_PORTS
        if not self.network.has_dashboard:
            options += ("--include-log-monitor=false",)
            paths = (environment.get("PYTHONPATH"), os.environ.get("PYTHONPATH"), MINIMAL_RAY)
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        ray_process = self.start_command(
            "start",
            *options,
            program=BIN_DIRECTORY / "ray",
            log=log_path,
            PYTHONUNBUFFERED="1",
            **environment,
        )
        wait_until(
            lambda: ray_process.poll() is not None or "Ray runtime started" in log_path.read_text()
        )
        assert ray_process.poll() is None, log_path.read_text()

    def list_pids(self):
        return list(map(int, run_ip_command("netns", "pids", self.namespace).split()))

    def find_pids(self, program):
        matching_pids = []
        for pid in self.list_pids():
            with suppress(OSError):
                if Path(f"/proc/{pid}/comm").read_text().strip() == program:
                    matching_pids.append(pid)
        return matching_pids

    def power_off(self):
        """Kill all processes after taking the link down, so that peers see no connection close."""
        run_ip_command("-n", self.network.name, "link", "set", self._bridge_port, "down")
        while pids := self.list_pids():
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        for process in self._processes:
            process.wait()

    def remove(self):
        self.power_off()
        run_ip_command("netns", "delete", self.namespace)
