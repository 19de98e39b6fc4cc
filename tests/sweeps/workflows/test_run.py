import json

import mlflow
import numpy as np
import pandas as pd
import pytest

import sweeps
from sweeps.design.space import ParameterSpace
from sweeps.study.loader import load_study
from tests.support import list_mlflow_runs, remove_completion_marker, write_function_study
from tests.training import get_champion_version

pytestmark = pytest.mark.usefixtures("ray_running")


def test_run_records_every_trial_and_registers_the_champion(tmp_path, workspace, monkeypatch):
    study = write_function_study(tmp_path, search={"trials": 12})
    metrics = sweeps.run(study, workspace=workspace)
    assert (metrics["error"] < 0.3 * metrics["linear_error"]).all()
    assert {"mae", "mse", "rmse", "mape", "r", "r2", "cv_rmse", "nmbe", "within_2.5"} <= set(
        metrics
    )
    assert json.loads((workspace / "toy" / "summary.json").read_text()) == metrics.attrs["summary"]

    results = pd.read_csv(workspace / "toy" / "results.csv")
    expected = sweeps.predict("models:/toy@champion", results, workspace=workspace)
    pd.testing.assert_frame_equal(expected, sweeps.predict(workspace / "toy" / "model", results))
    is_test = pd.read_csv(workspace / "toy" / "split.csv")["role"] == "test"
    assert metrics.loc["y", "mae"] == pytest.approx((expected.y - results.y)[is_test].abs().mean())

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{workspace}/mlflow.db")
    model = mlflow.pyfunc.load_model("models:/toy@champion")
    assert model.metadata.signature.inputs.input_names() == ["a", "b", "wall"]
    pd.testing.assert_frame_equal(model.predict(results), expected.iloc[:, 3:])
    with pytest.raises(ValueError, match='Row 0, column "wall"'):
        model.predict(results.assign(wall="straw"))
    trials = list_mlflow_runs(workspace, "toy", "trial")
    assert len(trials) == 12
    assert {run.data.params["family"] for run in trials} >= {"ann", "svr", "gp", "linear"}
    for run in trials:
        predicted = mlflow.pyfunc.load_model(f"runs:/{run.info.run_id}/model").predict(results)
        assert np.corrcoef(predicted.z, results.z)[0, 1] > 0.8
        assert run.data.metrics["validation.y.rmse"] > 0
        assert not any(name.startswith("test") for name in run.data.metrics)

    remove_completion_marker(workspace / "toy")
    rerun = sweeps.run(study, workspace=workspace)
    assert len(list_mlflow_runs(workspace, "toy", "trial")) == 12
    pd.testing.assert_frame_equal(rerun, metrics)
    assert (get_champion_version(rerun), rerun.attrs["summary"]["simulated_now"]) == (1, 0)


@pytest.mark.slow
def test_renaming_a_parameter_keeps_designs_and_test_rows(tmp_path, workspace):
    def run_study(name, samples):
        study = write_function_study(
            tmp_path,
            "def model(p): return {'y': sum(p.values())}",
            parameters={name: {"uniform": [0, 1]}, "m": {"uniform": [0, 2]}},
            constraints=f"{name} < m",
            outputs={"y": {}},
        )
        sweeps.run(study, samples=samples, trials=1, workspace=workspace)
        return [
            pd.read_csv(workspace / "toy" / f"{table}.csv").iloc[:, 1].tolist()
            for table in ("results", "split")
        ]

    run_study("a", 20)
    assert run_study("a", 40) == run_study("z", 40)


@pytest.mark.slow
def test_editing_a_range_keeps_the_test_rows_of_a_design_file(tmp_path, workspace):
    designs = pd.DataFrame(np.random.default_rng(0).random((40, 2)), columns=["a", "m"])
    designs.to_csv(tmp_path / "designs.csv", index=False)
    orders = set()
    splits = set()
    for high in range(2, 40):
        study = write_function_study(
            tmp_path,
            "def model(p): return {'y': sum(p.values())}",
            parameters={"a": {"uniform": [0, high]}, "m": {"uniform": [0, 1]}},
            outputs={"y": {}},
            design={"file": "designs.csv"},
        )
        space = ParameterSpace.from_study_file(load_study(study).file)
        order = tuple(space.get_canonical_names())
        if order not in orders:
            sweeps.run(study, trials=1, workspace=workspace)
            orders.add(order)
            splits.add((workspace / "toy" / "split.csv").read_text())
    assert (len(orders), len(splits)) == (2, 1)
