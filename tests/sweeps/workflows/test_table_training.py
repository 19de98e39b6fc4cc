import numpy as np
import pandas as pd
import pytest

import sweeps
from tests.support import create_toy_dataset, write_function_study
from tests.training import FRAME, train_table

pytestmark = pytest.mark.usefixtures("ray_running")


@pytest.mark.slow
def test_held_out_rows_do_not_affect_the_model_and_stay_held_out(workspace):
    def read_roles(name):
        return pd.read_csv(workspace / name / "split.csv")["role"]

    clean = train_table(workspace, families="gp", name="clean")
    corrupted = FRAME.assign(y=FRAME.y.mask(read_roles("clean") == "test", 1e6))
    assert (
        train_table(workspace, corrupted, families="gp", name="corrupted").loc["y", "rmse"]
        > 1e4 * clean.loc["y", "rmse"]
    )
    graphs = [
        (workspace / name / "model/artifacts/model.onnx").read_bytes()
        for name in ("clean", "corrupted")
    ]
    assert graphs[0] == graphs[1]
    before = read_roles("clean")
    train_table(
        workspace,
        pd.concat([FRAME, create_toy_dataset(70, seed=3).to_frame()], ignore_index=True),
        name="clean",
        seed=9,
    )
    assert read_roles("clean")[:80].equals(before)


def test_rows_of_a_test_table_are_excluded_from_training(workspace):
    summary = train_table(workspace, test=FRAME[:25]).attrs["summary"]
    assert (summary["rows"]["fitted"], summary["rows"]["test"]) == (55, 25)


def test_workbook_with_special_characters_and_failed_runs_is_trained(tmp_path, workspace, capsys):
    frame = FRAME.rename(columns={"a": "in:Depth, total [ft]", "y": "c2: Heat [J](Run)"})
    frame.loc[5, "z"] = np.nan
    frame.to_excel(tmp_path / "My runs (2).xlsx", index=False)
    names = {"inputs": '"in:depth, total [ft]",b,wall', "outputs": ["c2: Heat [J](Run)", "z"]}
    metrics = train_table(workspace, tmp_path / "My runs (2).xlsx", categories="b", **names)
    assert "Left out 1 of 80 rows" in capsys.readouterr().err
    assert metrics.attrs["summary"]["name"] == "My runs _2_"
    predicted = sweeps.predict("models:/My runs _2_@champion", frame, workspace=workspace)
    assert predicted["z"].corr(frame["z"]) > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": "a,nort"}, 'Did you mean "north"'),
        ({"inputs": "a,y"}, "duplicate column name"),
        ({"families": "svm"}, 'Did you mean "svr"'),
        ({"outputs": "wall", "inputs": "a"}, "is not a number"),
        ({"test": FRAME}, "too few to learn from"),
        ({"table": FRAME[:5]}, "at least 10 different designs"),
    ],
)
def test_invalid_argument_raises_input_error(workspace, options, message):
    with pytest.raises(sweeps.InputError, match=message):
        train_table(workspace, **options)


def test_table_and_simulation_study_cannot_share_a_name(tmp_path, workspace):
    sweeps.simulate(write_function_study(tmp_path), samples=2, workspace=workspace)
    with pytest.raises(sweeps.InputError, match="a study of simulations"):
        train_table(workspace, name="toy")
    train_table(workspace, trials=1)
    with pytest.raises(sweeps.InputError, match="a study of a table"):
        sweeps.run(write_function_study(tmp_path, name="table"), workspace=workspace)


def test_coverage_excludes_values_above_and_below_the_interval(workspace):
    test = create_toy_dataset(20, seed=5).to_frame()
    assert train_table(workspace, test=test.assign(y=test.y + 100, z=test.z - 100))[
        "coverage"
    ].tolist() == [0, 0]
