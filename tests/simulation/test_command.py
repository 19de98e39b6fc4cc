import shlex
import shutil
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

import sweeps
from simulation.errors import MissingEngineError
from tests.support import load_first_design, simulate_first_design, write_command_study, write_study

SPAWN_CHILD_SCRIPT = """
import subprocess, sys
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
open({pid_path!r}, "w").write(str(child.pid))
child.wait()
"""


def test_sweep_fills_placeholders_and_is_cached(tmp_path, workspace, ray_running):
    table = sweeps.simulate(write_command_study(tmp_path), workspace=workspace)
    assert table["y"].tolist() == pytest.approx((2 * table["a"]).tolist())
    assert set(table["letters"]) == {len("brick; $(exit 3)")}
    rerun = sweeps.simulate(write_command_study(tmp_path), workspace=workspace)
    assert rerun.attrs["summary"]["simulated_now"] == 0


@pytest.mark.parametrize(
    ("code", "result_name", "message"),
    [
        ("raise SystemExit('no licence')", "out.csv", "exit status 1"),
        ("", "out.csv", "wrote no out.csv"),
        ("open('out.csv', 'w').write('y\\n1\\n')", "out.csv", 'no "letters"'),
        ("open('out.csv', 'w').write('y,letters\\n1,2\\n3,4')", "out.csv", "one row"),
        ("open('o.json', 'w').write('{\"y\": NaN, \"letters\": 1}')", "o.json", "nan"),
    ],
)
def test_failure_is_returned_with_its_cause(tmp_path, code, result_name, message):
    simulator, design = load_first_design(write_command_study(tmp_path, code, result=result_name))
    result = simulator.simulate(design)
    assert message in result.error
    assert not result.transient
    assert ("no licence" in result.log) == ("licence" in code)


def test_timeout_kills_child_processes(tmp_path):
    pid_path = tmp_path / "pid"
    study = write_command_study(
        tmp_path, SPAWN_CHILD_SCRIPT.format(pid_path=str(pid_path)), timeout=2
    )
    simulator, design = load_first_design(study)
    result = simulator.simulate(design)
    assert result.transient and "Timed out" in result.error
    time.sleep(0.5)
    pid = int(pid_path.read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_missing_program_raises_missing_engine_error(tmp_path):
    simulator, design = load_first_design(
        write_command_study(tmp_path, command=["no-such", "@@wall@@"])
    )
    with pytest.raises(MissingEngineError, match="no-such"):
        simulator.simulate(design)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"command": [sys.executable, "@@wal@@"]}, 'Did you mean "wall"'),
        ({"command": [sys.executable]}, "changes nothing"),
        ({"result": "../out.csv"}, "in its working directory"),
    ],
)
def test_invalid_settings_are_rejected(tmp_path, settings, message):
    with pytest.raises(sweeps.InputError, match=message):
        load_first_design(write_command_study(tmp_path, **settings))


def test_upgraded_program_changes_cache_key(tmp_path, monkeypatch):
    def compute_key(release):
        (tmp_path / "solver").write_text(f"#!/bin/sh\n# {release}")
        (tmp_path / "solver").chmod(0o755)
        study = write_command_study(tmp_path / "study", command=["solver", "@@wall@@"])
        simulator, design = load_first_design(study)
        return simulator.compute_key(design)

    monkeypatch.setenv("PATH", str(tmp_path))
    assert compute_key(1) == compute_key(1) != compute_key(2)


def format_wrapper(script):
    """Return a Python command that runs `script`, and exits with status 1 if that fails."""
    code = f"import subprocess; subprocess.run({script!r}, shell=True, check=True)"
    return shlex.join([sys.executable, "-S", "-c", code])


def simulate_shell_script(directory, script, **settings):
    study = write_command_study(directory, command=["sh", "-c", script, "@@wall@@"], **settings)
    simulator, design = load_first_design(study)
    return simulator.simulate(design)


@pytest.mark.parametrize(
    ("script", "transient", "killed"),
    [
        ("sh -c 'kill -KILL $$'; exit $?", True, True),
        ("sh -c 'kill -KILL $$'; true", True, True),
        ("exit 143", True, True),
        (format_wrapper("kill -KILL $$"), True, True),
        (format_wrapper("exit 137"), True, True),
        (format_wrapper("exit 3"), False, False),
        ("echo 'make: *** [Makefile:2: out.csv] Error 137'; exit 2", True, True),
        ("echo 'make: *** [Makefile:2: out.csv] Killed'; exit 2", True, True),
        ("echo 'solver exited with code -1'; exit 1", False, False),
        ("kill -HUP $$", True, True),
        ("cat case.in > /dev/full", True, False),
        ("cat case.in > /dev/full; true", True, False),
        ("echo 'what():  std::bad_alloc'; exit 134", True, False),
        ("no-such-solver", True, False),
        ("echo 'Terminated after 50 iterations'; exit 3", False, False),
        ("exit 139", False, False),
    ],
)
def test_only_host_failures_are_transient(tmp_path, script, transient, killed):
    result = simulate_shell_script(tmp_path, script)
    assert not result.ok
    assert (result.transient, result.killed) == (transient, killed)


def test_result_on_full_disk_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0))
    with pytest.raises(OSError, match="No space left"):
        simulate_shell_script(tmp_path, "printf 'y,letters\\n1,2' > out.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_result_column_is_read(tmp_path, encoding):
    (tmp_path / "source.csv").write_bytes("energy,Δp\n12.5,3.25\n".encode(encoding))
    settings = {"kind": "command", "command": ["sh", "-c", "cp source.csv out.csv", "@@a@@"]}
    study = write_study(
        tmp_path,
        name="pressure",
        simulator=settings | {"files": "source.csv", "result": "out.csv"},
        parameters={"a": {"fixed": 1}},
        outputs={"Δp": {}},
        design={"samples": 1},
    )
    assert simulate_first_design(study).values == {"Δp": 3.25}
