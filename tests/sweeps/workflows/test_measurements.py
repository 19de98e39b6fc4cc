import mlflow
import numpy as np
import pandas as pd
import pytest

import sweeps
from surrogate.data.table import Table
from surrogate.model import Model
from tests.measurement_files import write_logger_study
from tests.support import list_mlflow_runs, set_period
from tracking.client import create_client

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("ray_running")]


def test_regression_study_writes_its_analyses_and_predicts_from_raw_logs(tmp_path, workspace):
    study = write_logger_study(tmp_path, accuracy={"out": 0.5}, inputs=["out", "before"])
    metrics = sweeps.run(study, workspace=workspace)
    assert metrics["rmse"]["t"] < 0.4
    directory = workspace / "homes"
    tables = {path.stem: pd.read_csv(path) for path in (directory / "analysis").iterdir()}
    errors = tables["methods"].set_index("method")["rmse"]
    assert (errors.drop("mean") < errors["mean"] / 4).all() and len(errors) == 6
    slope = tables["coefficients"][["out", "before"]].sum(axis=1)[0]
    uncertainty = tables["sensor_uncertainty"].set_index("method").loc["MLR"]
    assert uncertainty["sigma_input"] == pytest.approx(0.5 * slope, rel=0.02)
    expected_half_width = 1.96 * np.hypot(0.5 * slope, errors["MLR"])
    assert uncertainty["interval_95"] == pytest.approx(expected_half_width, rel=0.02)
    assert tables["filling_effect"]["rows"].is_monotonic_increasing
    table = pd.read_csv(directory / "table.csv")
    assert set(table.loc[table["t_filled"], "role"]) == {"train, not scored"}
    assert "Effect of imputation" in (directory / "report.html").read_text()
    imputation_runs = list_mlflow_runs(workspace, "homes", "imputation")
    (gan_run,) = (run for run in imputation_runs if run.data.params["method"] == "gan")
    client = create_client(f"sqlite:///{workspace}/mlflow.db")
    assert len(client.get_metric_history(gan_run.info.run_id, "discriminator_loss")) == 50

    predictions = sweeps.predict(directory / "model", tmp_path / "weather.csv")
    assert str(predictions["time"][0]) == "2024-05-01 02:00:00"
    expected = 12.2 + 0.5 * predictions["out"].to_numpy()
    assert predictions["t"].to_numpy() == pytest.approx(expected, abs=0.7)


@pytest.mark.parametrize("test", [{"group": "h0"}, {"after": "2024-05-12 14:00"}])
def test_changing_test_rows_does_not_affect_training(tmp_path, workspace, test):
    def shift_test_rows(name, frame):
        is_test = frame["when"] >= test.get("after", "2000" if name == "h0" else "2100")
        frame.loc[is_test, frame.columns[1]] += 9
        return frame

    def run_study(name, **options):
        search = {"families": ["c45", "svr"], "trials": 2}
        study = write_logger_study(tmp_path / name, search=search, test=test, classes=2, **options)
        study.write_text(study.read_text().replace('"homes"', name))
        f1 = sweeps.run(study, workspace=workspace)["f1"]["t"]
        table = pd.read_csv(workspace / name / "table.csv")
        models = [Model.load(workspace / name / kind) for kind in ("model", "tree")]
        scored_rows = Table(table[table["role"] == "train"])
        training_rows = table[table["role"].str.startswith("train")]
        return f1, [training_rows, *(model.predict(scored_rows) for model in models)]

    original_f1, original_frames = run_study("original")
    shifted_f1, shifted_frames = run_study("shifted", transform=shift_test_rows)
    assert original_f1 > 70 > shifted_f1
    for original, shifted in zip(original_frames, shifted_frames, strict=True):
        pd.testing.assert_frame_equal(original, shifted)


def test_classification_study_exports_a_tree_that_accepts_missing_inputs(tmp_path, workspace):
    search = {"families": ["c45", "linear"], "trials": 3}
    study = write_logger_study(tmp_path, classes=2, search=search)
    summary = sweeps.run(study, workspace=workspace).attrs["summary"]
    assert list(summary["data"]["c45_f1"]) == ["leave one home out", "random 10-fold"]
    assert summary["metrics"]["t"]["f1"] > 2 * summary["baselines"]["mean"]["t"]["f1"]
    tree = workspace / "homes" / "tree"
    assert (tree / "rules.txt").read_text().startswith("if ")
    assert "PMV, 1 clo" in pd.read_csv(workspace / "homes" / "analysis" / "classes.csv")
    rows = pd.DataFrame({"out": [14.5, 26.5], "before": np.nan, "top": np.nan, "wind": np.nan})
    assert mlflow.pyfunc.load_model(str(tree)).predict(rows)["t"].tolist() == [19, 25]
    assert sweeps.predict(tree, rows[["out"]])["t_class"].tolist() == ["18 to 20", "24 to 26"]
    for invalid_rows in (rows.rename(columns={"before": "befor"}), pd.DataFrame({"other": [1]})):
        with pytest.raises(sweeps.InputError, match="has no column"):
            sweeps.predict(tree, invalid_rows)
    weather = pd.read_csv(tmp_path / "weather.csv")
    assert len(sweeps.predict(tree, weather.drop(columns="wind"))) == len(weather)
    with pytest.raises(sweeps.InputError, match='Did you mean "winds"'):
        sweeps.predict(tree, weather.rename(columns={"wind": "winds"}))


@pytest.mark.parametrize("example", ["rooms", "dwellings", "forecast"])
def test_example_builds_its_table_from_simulations(tmp_path, workspace, example):
    study = sweeps.init(tmp_path, example=example)
    if example == "dwellings":
        set_period(tmp_path / "homes.yaml", "05-01", "05-31")
    table = sweeps.check(study, workspace=workspace)
    assert (table["distinct"] > 1).all()
    assert 15 < table["mean"].iloc[-1] < 35


@pytest.mark.parametrize(("curvature", "is_linear"), [(0, True), (0.1, False)])
def test_linear_regression_is_champion_unless_clearly_outperformed(
    tmp_path, workspace, curvature, is_linear
):
    def add_curvature(name, frame):
        if name != "weather":
            values = frame["Temp (°C)"]
            is_valid = values > 0
            frame.loc[is_valid, "Temp (°C)"] = values + curvature * (values - 22) ** 2
        return frame

    search = {"families": ["linear", "polynomial"], "trials": 2}
    study = write_logger_study(
        tmp_path, transform=add_curvature, search=search, impute="none", inputs=["out"]
    )
    champion = sweeps.run(study, workspace=workspace).attrs["summary"]["champion"]
    assert (champion["families"]["t"] == "linear") is is_linear
