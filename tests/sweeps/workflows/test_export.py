import ast
import json
import re
import runpy
import urllib.error
import urllib.request

import onnxruntime
import pandas as pd
import pytest

import sweeps
from surrogate.export import program
from tests.processes import start_cli, wait_until
from tests.support import list_mlflow_runs, write_function_study

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@pytest.fixture(scope="module")
def trained_workspace(tmp_path_factory, ray_running):
    directory = tmp_path_factory.mktemp("export")
    study = write_function_study(directory, search={"families": ["linear", "gp"], "trials": 3})
    sweeps.run(study, workspace=directory / "workspace")
    return directory / "workspace"


def test_onnx_and_python_exports_match_predict_and_are_logged(trained_workspace, tmp_path):
    for format_name in ("onnx", "python"):
        sweeps.export(
            "models:/toy@champion", tmp_path, format=format_name, workspace=trained_workspace
        )
    rows = pd.read_csv(tmp_path / "check.csv")
    expected = sweeps.predict(trained_workspace / "toy" / "model", rows)
    pd.testing.assert_frame_equal(rows, expected, check_dtype=False)
    inputs = {
        name: rows[name].to_numpy(object if name == "wall" else float)
        for name in ("a", "b", "wall")
    }
    (y,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(["y"], inputs)
    assert y == pytest.approx(expected["y"], rel=1e-9)
    predict = runpy.run_path(tmp_path / "toy_surrogate.py")["predict"]
    actual = [predict(row)["y_high"] for row in rows.to_dict("records")]
    assert actual == pytest.approx(expected["y_high"], rel=1e-6)
    formats = {
        run.data.params["format"] for run in list_mlflow_runs(trained_workspace, "toy", "export")
    }
    assert formats >= {"onnx", "python"}


def test_exported_code_parses_on_python_3_7(trained_workspace, tmp_path):
    model = trained_workspace / "toy" / "model"
    sweeps.export(model, tmp_path, format="python", workspace=trained_workspace)
    for file in (tmp_path / "toy_surrogate.py", model / "onnx_pyfunc.py"):
        assert ast.parse(file.read_text(), feature_version=(3, 7)).body


def test_edited_file_is_not_overwritten(trained_workspace, tmp_path):
    options = {"format": "xlsx", "workspace": tmp_path / "none"}
    for _ in range(2):
        sweeps.export(trained_workspace / "toy" / "model", tmp_path, **options)
    (tmp_path / "toy_surrogate.xlsx").write_text("mine")
    with pytest.raises(sweeps.InputError, match="--overwrite"):
        sweeps.export(trained_workspace / "toy" / "model", tmp_path, **options)
    assert (tmp_path / "toy_surrogate.xlsx").read_text() == "mine"
    assert not (tmp_path / "none").exists()


def test_oversized_champion_falls_back_to_the_best_trial_that_fits(
    trained_workspace, tmp_path, monkeypatch
):
    monkeypatch.setattr(program, "MAX_CONSTANT_COUNT", 700)
    rows = sweeps.export(
        trained_workspace / "toy" / "model", tmp_path, format="python", workspace=trained_workspace
    )
    description = runpy.run_path(tmp_path / "toy_surrogate.py")["MODEL"]["about"]
    assert rows.attrs["summary"]["stand_in"]
    assert re.search(
        r"-linear, the best trial that does. RMSE on validation rows: y \d", description
    )


@pytest.mark.slow
def test_rest_server_listens_on_loopback_and_rejects_other_origins(trained_workspace, tmp_path):
    with start_cli(
        "serve", "models:/toy@champion", "--workspace", trained_workspace, cwd=tmp_path
    ) as process:
        wait_until(lambda: "is at" in (tmp_path / "messages").read_text() or process.poll())
        address = re.search(r"http://\S+", (tmp_path / "messages").read_text())[0]
        design = {"a": 1.0, "b": 2, "wall": "timber"}
        body = json.dumps({"dataframe_records": [design]}).encode()

        def post_design(**headers):
            headers["Content-Type"] = "application/json"
            return OPENER.open(urllib.request.Request(f"{address}/invocations", body, headers))

        (actual,) = json.load(post_design())["predictions"]
        expected = sweeps.predict(trained_workspace / "toy" / "model", pd.DataFrame([design])).iloc[
            0
        ]
        assert actual == pytest.approx({name: expected[name] for name in actual})
        assert {connection.laddr.ip for connection in process.net_connections()} == {"127.0.0.1"}
        for headers in ({"Host": "elsewhere.test"}, {"Origin": "http://elsewhere.test"}):
            with pytest.raises(urllib.error.HTTPError, match="403"):
                post_design(**headers)
