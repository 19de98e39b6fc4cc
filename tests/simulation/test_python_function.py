import sys
from types import ModuleType

import pytest

from sweeps import InputError
from tests.support import load_first_design, simulate_first_design, write_function_study

SINGLE_OUTPUT = {"outputs": {"y": {}}}


def simulate_function_body(directory, body, **overrides):
    settings = {"kind": "python", "function": "model.py:model"} | overrides
    study = write_function_study(
        directory, f"def model(p):\n    {body}\n", simulator=settings, **SINGLE_OUTPUT
    )
    simulator, design = load_first_design(study)
    return simulator.simulate(design)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("raise ValueError('no convergence')", "ValueError: no convergence"),
        ("return {'yy': 1}", 'the result has no "y". Did you mean "yy"?'),
        ("return {'y': float('nan')}", 'the result has nan for "y"'),
        ("return 3", "must be a dict"),
        ("raise SystemExit(3)", "SystemExit: 3"),
    ],
)
def test_failure_is_returned_with_its_cause(tmp_path, body, reason):
    result = simulate_function_body(tmp_path, body)
    assert reason in result.error
    assert not result.transient


def test_timeout_is_transient(tmp_path):
    result = simulate_function_body(tmp_path, "import time; time.sleep(30)", timeout=0.1)
    assert "Timed out" in result.error
    assert result.transient


def test_helper_modules_and_data_files_are_copied_and_hashed(tmp_path):
    code = "import helper\ndef model(p):\n    return {'y': helper.K * float(open('k.txt').read())}"
    settings = {"kind": "python", "function": "model.py:model", "files": "k.txt"}
    study = write_function_study(tmp_path, code, simulator=settings, **SINGLE_OUTPUT)
    keys = set()
    for helper, data in [(2, 5), (3, 5), (3, 7)]:
        (tmp_path / "helper.py").write_text(f"K = {helper}")
        (tmp_path / "k.txt").write_text(str(data))
        simulator, design = load_first_design(study)
        assert simulator.simulate(design).values == {"y": helper * data}
        keys.add(simulator.compute_key(design))
    assert len(keys) == 3


def test_function_receives_value_of_option_label(tmp_path):
    code = "def model(p):\n    return {'y': p['u']}"
    study = write_function_study(
        tmp_path, code, parameters={"u": {"choice": {"double": 1.8}}}, **SINGLE_OUTPUT
    )
    assert simulate_first_design(study).values == {"y": 1.8}


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def modell(p): ...", 'Did you mean "modell"'),
        ("def model(p:", "model.py:1"),
        ("import no_such_package", "No module named 'no_such_package'"),
    ],
)
def test_invalid_code_is_rejected_before_sweep(tmp_path, code, message):
    with pytest.raises(InputError, match=message):
        load_first_design(write_function_study(tmp_path, code))


def test_each_design_starts_from_the_original_files(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "fill.py").write_text("def fill(text, a): return text.replace('A', str(a))")
    (tmp_path / "template.txt").write_text("A")
    code = (
        "from pathlib import Path\n"
        "from lib import fill\n"
        "def model(p):\n"
        "    Path('results').mkdir()\n"
        "    template = Path(__file__).with_name('template.txt')\n"
        "    template.write_text(fill.fill(template.read_text(), p['a']))\n"
        "    return {'y': float(template.read_text())}"
    )
    settings = {"kind": "python", "function": "model.py:model", "files": "template.txt"}
    simulator, design = load_first_design(
        write_function_study(tmp_path, code, simulator=settings, **SINGLE_OUTPUT)
    )
    assert [simulator.simulate(design | {"a": a}).values["y"] for a in (1, 2)] == [1, 2]


RUN_SHELL = "import subprocess; subprocess.run({!r}, shell=True, check=True, capture_output=True)"


@pytest.mark.parametrize(
    ("body", "transient", "killed"),
    [
        (RUN_SHELL.format("kill -KILL $$"), True, True),
        (RUN_SHELL.format("exit 137"), True, True),
        (RUN_SHELL.format("cat model.py > /dev/full"), True, False),
        ("raise RuntimeError('solver failed') from MemoryError()", True, False),
        ("import subprocess; subprocess.run(['sleep', '9'], timeout=0.01)", True, False),
        (RUN_SHELL.format("exit 1"), False, False),
    ],
)
def test_only_host_failures_are_transient(tmp_path, body, transient, killed):
    result = simulate_function_body(tmp_path, body)
    assert not result.ok
    assert (result.transient, result.killed) == (transient, killed)


@pytest.mark.parametrize(
    ("helper_path", "statement"),
    [
        ("helper.py", "import helper"),
        ("lib/helper.py", "from lib import helper"),
        ("lib/helper.py", "import sys; sys.path.append('lib'); import helper"),
    ],
)
def test_alternating_versions_import_their_own_helper(tmp_path, helper_path, statement):
    code = f"def model(p):\n    {statement}\n    return {{'y': helper.K}}"
    settings = {"kind": "python", "function": "model.py:model", "files": helper_path}
    study = write_function_study(tmp_path, code, simulator=settings, **SINGLE_OUTPUT)
    (tmp_path / "lib").mkdir()
    values = []
    for version in (1, 2, 1, 2):
        (tmp_path / helper_path).write_text(f"K = {version}")
        values.append(simulate_first_design(study).values["y"])
    assert values == [1, 2, 1, 2]


def test_helper_shadows_loaded_module_only_during_call(tmp_path, monkeypatch):
    loaded_module = ModuleType("helper")
    monkeypatch.setitem(sys.modules, "helper", loaded_module)
    (tmp_path / "helper.py").write_text("K = 41")
    search_paths = list(sys.path)
    assert simulate_function_body(tmp_path, "import helper; return {'y': helper.K}").values == {
        "y": 41
    }
    assert sys.modules["helper"] is loaded_module
    assert sys.path == search_paths
