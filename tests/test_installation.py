"""Install bemsweep outside the checkout, and load its models in a separate environment."""

import io
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pandas as pd
import pytest
from uv import find_uv_bin

from tests.processes import run_cli
from tests.support import ROOT, set_period

pytestmark = pytest.mark.slow

PREDICTION_SCRIPT = """
import importlib.util, sys, mlflow, pandas
assert not any(map(importlib.util.find_spec, ["torch", "sweeps", "surrogate", "tracking"]))
mlflow.set_tracking_uri(sys.argv[1])
model = mlflow.pyfunc.load_model("models:/classroom@champion")
model.predict(pandas.read_csv(sys.argv[2])).to_csv(sys.argv[3], index=False)
"""


def install_with_pip(python, *arguments):
    run_cli(
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--quiet",
        *arguments,
        cwd=ROOT,
        program=sys.executable,
    )


def create_environment(directory):
    venv.create(directory)
    return directory / "bin" / "python"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, so that uncommitted changes are tested too."""
    directory = tmp_path_factory.mktemp("source") / "bemsweep"
    ignored = shutil.ignore_patterns(".*", "__pycache__", "workspace", "demo", "tests")
    shutil.copytree(ROOT, directory, ignore=ignored)
    shutil.copy(ROOT / ".gitignore", directory)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
        subprocess.run(["git", *command], cwd=directory, check=True, capture_output=True)
    return directory


def install_and_init(requirement, directory):
    """Install `requirement` into a new environment that reuses this one's dependencies."""
    python = create_environment(directory / "env")
    install_with_pip(python, "--no-deps", requirement)
    (site,) = (directory / "env").glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    for name in ("simulation", "surrogate", "tracking"):
        (directory / f"{name}.py").write_text(
            "raise SystemExit('the user has a file of this name')"
        )
    import_result = run_cli(
        "-c", "import sweeps, simulation; print(simulation.__file__)", cwd=directory, program=python
    )
    assert Path(import_result.stdout.strip()).is_relative_to(site.resolve())
    command = {"cwd": directory, "program": python.with_name("bemsweep")}
    run_cli("init", ".", "--example", "classroom", **command)
    set_period(directory / "study.yaml", "04-20", "04-26")
    return command


def test_installation_from_git_url_simulates(repository, tmp_path):
    command = install_and_init(f"git+{repository.as_uri()}", tmp_path)
    assert "energy" in run_cli("simulate", "study.yaml", "--design=1", **command).stdout


def test_wheel_trains_champion_that_loads_without_bemsweep(repository, tmp_path):
    run_cli("-m", "build", "--outdir", tmp_path / "dist", cwd=repository, program=sys.executable)
    command = install_and_init(next((tmp_path / "dist").glob("*.whl")), tmp_path)
    assert (
        "Champion" in run_cli("run", "study.yaml", "--samples=12", "--trials=3", **command).stdout
    )
    results = tmp_path / "workspace" / "classroom" / "results.csv"
    expected = pd.read_csv(
        io.StringIO(run_cli("predict", "models:/classroom@champion", results, **command).stdout)
    )

    model = results.with_name("model")
    assert not list(model.rglob("*.pkl"))
    python = create_environment(tmp_path / "clean" / "env")
    requirements = ("-r", model / "requirements.txt", "-c", ROOT / "requirements.lock")
    run_cli("pip", "install", "--python", python, *requirements, cwd=ROOT, program=find_uv_bin())
    uri = f"sqlite:///{tmp_path}/workspace/mlflow.db"
    run_cli(
        "-c", PREDICTION_SCRIPT, uri, results, "pyfunc.csv", cwd=tmp_path / "clean", program=python
    )
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "clean" / "pyfunc.csv"), expected.iloc[:, 15:]
    )
