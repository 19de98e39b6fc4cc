import os

import pandas as pd
import pytest
import ray

import sweeps
from sweeps.storage.workspace import Workspace
from tests.processes import run_cli
from tests.support import FUNCTION_SOURCE, list_mlflow_runs, write_function_study, write_room_study

pytestmark = pytest.mark.usefixtures("ray_running")

BRICK = {"class": "Material", "name": "Brick", "field": "Thickness"}


@pytest.fixture
def simulate(workspace):
    return lambda study, **options: sweeps.simulate(study, workspace=workspace, **options)


def get_simulated_count(table):
    return table.attrs["summary"]["simulated_now"]


def test_results_are_written_to_files_and_mlflow(tmp_path, workspace, simulate, capsys):
    (tmp_path / "designs.csv").write_text("x\n0.1\n-1\n0.2\n")
    parameters = {"x": {"uniform": [0, 1], "set": BRICK}}
    table = simulate(
        write_room_study(tmp_path, parameters=parameters, design={"file": "designs.csv"})
    )
    assert list(table) == ["id", "x", "lights", "status", "error", "severe", "seconds"]
    assert table["status"].tolist() == ["ok", "failed", "ok"]
    assert "[Brick][thickness]" in table["error"][1]
    assert table.attrs["summary"]["days_simulated"] == 7
    assert "Only 7 days are simulated" in capsys.readouterr().err
    pd.testing.assert_frame_equal(pd.read_parquet(workspace / "room" / "results.parquet"), table)
    assert pd.read_csv(workspace / "room" / "results.csv")["lights"][2] == pytest.approx(44.1)
    runs = {run.info.run_name: run for run in list_mlflow_runs(workspace, "room")}
    assert runs["room"].data.tags["version.energyplus"].startswith("25.2.0")
    assert runs["design-3"].data.params == {"x": "0.2"}
    assert runs["design-3"].data.metrics["lights"] == pytest.approx(44.1)
    assert runs["design-2"].info.status == "FAILED"
    artifacts = {path.name for path in (workspace / "artifacts").rglob("*")}
    assert artifacts >= {"study.yaml", "results.csv", "summary.json", "error.txt"}


def test_only_uncached_designs_and_outputs_are_simulated(tmp_path, workspace, simulate):
    study = write_function_study(tmp_path, outputs={"y": {}})
    first = simulate(study, samples=10)
    assert (get_simulated_count(first), get_simulated_count(simulate(study, samples=10))) == (10, 0)
    extended = simulate(study, samples=15)
    assert get_simulated_count(extended) == 5
    pd.testing.assert_frame_equal(extended[:10], first)
    assert len(list_mlflow_runs(workspace, "toy", "simulation")) == 15
    assert (
        get_simulated_count(simulate(write_function_study(tmp_path), samples=15)) == 15
    )  # an additional output
    assert (
        get_simulated_count(simulate(write_function_study(tmp_path, outputs={"z": {}}), samples=15))
        == 0
    )
    assert (
        get_simulated_count(
            simulate(write_function_study(tmp_path, FUNCTION_SOURCE + "# new"), samples=15)
        )
        == 15
    )


def test_failing_sweep_stops_early_and_groups_failure_causes(tmp_path, workspace, simulate):
    study = write_room_study(tmp_path, parameters={"x": {"uniform": [-1, 0], "set": BRICK}})
    with pytest.raises(sweeps.InputError, match=r"stopped early:\n  \d+ × .*thickness.*\nSee one"):
        simulate(study, samples=500)
    assert 7 <= len(pd.read_csv(workspace / "room" / "results.csv")) < 100
    assert sweeps.status(workspace=workspace)["state"].tolist() == ["failed"]


def test_failures_are_cached_but_timeouts_and_crashes_are_not(tmp_path, workspace, simulate):
    code = (
        "import os, time\n"
        "def model(p):\n"
        f"    is_fixed = os.path.exists({str(tmp_path / 'is_fixed')!r})\n"
        "    if p['x'] == 1 and not is_fixed: raise ValueError('bad')\n"
        "    if p['x'] == 2 and not is_fixed: time.sleep(60)\n"
        "    if p['x'] == 3 and not is_fixed: os._exit(1)\n"
        "    return {'y': p['x']}\n"
    )
    study = write_function_study(
        tmp_path,
        code,
        simulator={"kind": "python", "function": "model.py:model", "timeout": 0.5},
        parameters={"x": {"integer": [1, 8]}},
        outputs={"y": {}},
        design={"method": "factorial"},
    )
    assert [error[:9] for error in simulate(study)["error"][:4]] == [
        "ValueErro",
        "Timed out",
        "WorkerCra",
        "",
    ]
    (tmp_path / "is_fixed").touch()
    assert simulate(study)["status"][:3].tolist() == ["failed", "ok", "ok"]
    assert simulate(study, retry_failed=True)["y"].tolist() == list(range(1, 9))
    assert [run.info.status for run in list_mlflow_runs(workspace, "toy", "simulation")] == [
        "FINISHED"
    ] * 8


def test_single_design_keeps_its_simulation_files(tmp_path, simulate):
    study = write_room_study(tmp_path, parameters={"x": {"uniform": [0.1, 0.2], "set": BRICK}})
    single_result = simulate(study, design=3, keep=tmp_path / "kept")
    assert single_result["x"][0] == simulate(study)["x"][2]
    assert {"in.idf", "eplusout.err", "eplustbl.htm"} <= {
        path.name for path in (tmp_path / "kept").iterdir()
    }
    with pytest.raises(sweeps.InputError, match="is not empty"):
        simulate(study, design=3, keep=tmp_path)


def test_second_driver_is_rejected(tmp_path, workspace, simulate):
    with (
        Workspace(workspace).open_study_state("toy"),
        pytest.raises(sweeps.InputError, match="already running"),
    ):
        simulate(write_function_study(tmp_path))


@pytest.mark.slow
def test_command_connects_to_the_cluster_at_ray_address(tmp_path, workspace):
    context = ray.get_runtime_context()
    code = "import ray\ndef model(p):\n"
    code += "    return {'y': int(ray.get_runtime_context().get_node_id()[:8], 16)}"
    study = write_function_study(tmp_path, code, outputs={"y": {}}, design={"samples": 3})
    names = ("RAY_AUTH_MODE", "RAY_AUTH_TOKEN", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "RAY_TMPDIR")
    environment = ray.get(ray.remote(lambda: {name: os.environ[name] for name in names}).remote())
    run_cli("simulate", study, cwd=tmp_path, RAY_ADDRESS=context.gcs_address, **environment)
    assert set(pd.read_csv(workspace / "toy" / "results.csv")["y"]) == {
        int(context.get_node_id()[:8], 16)
    }
