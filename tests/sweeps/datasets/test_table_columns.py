import numpy as np
import pandas as pd
import pytest

import sweeps
from sweeps.datasets.training_data import build_table_dataset
from sweeps.readers.table import load_table
from tests.support import require_shared_file


def resolve_columns(table, inputs=(), outputs=()):
    data, _ = build_table_dataset(load_table(table, [*inputs, *outputs]), inputs, outputs)
    input_names = [column.name for column in data.inputs]
    output_names = [column.name for column in data.outputs]
    return input_names, output_names, len(data)


def test_uninformative_columns_and_incomplete_rows_are_dropped_and_logged(capsys):
    numbers = np.arange(30)
    frame = pd.DataFrame({"Run ID": numbers, "floors": numbers, "site": "Oslo", "y": numbers**2.0})
    frame["file"] = [f"run{n}.idf" for n in numbers]
    frame["wall"] = ["none", "brick", "N/A"] * 10
    frame.loc[0, "y"] = None
    assert resolve_columns(frame, outputs=["Y"]) == (["floors", "wall"], ["y"], 19)
    messages = capsys.readouterr().err
    for phrase in ('"Run ID": it only identifies', '"file": it only', '"site": it is the same'):
        assert phrase in messages
    assert "1 of 30 rows" in messages and "10 of 30 rows" in messages


def test_jeplus_columns_are_inferred(tmp_path):
    rows = [
        f"{n},J{n},a.epw, m{n % 2}.imf,{n % 5},Completed,2,0,0,0,8.{n},{n}E+9" for n in range(30)
    ]
    header = "#,Job_ID,WeatherFile, ModelFile, @@a@@,Message, Warnings, Errors, Hours, Minutes"
    failed = "30,J30,a.epw, m0.imf,1,EnergyPlus Terminated--Fatal Error Detected.,2,1,0,0,1,0"
    (tmp_path / "all.csv").write_text("\n".join([f"{header}, Seconds,c0: Heat [J]", *rows, failed]))
    assert resolve_columns(tmp_path / "all.csv") == (["ModelFile", "@@a@@"], ["c0: Heat [J]"], 30)


def test_design_explorer_table_is_accepted_by_train_and_predict(workspace, ray_running):
    table = require_shared_file("data", "tables", "design_explorer.csv")
    metrics = sweeps.train(table, families="linear", trials=1, workspace=workspace)
    assert len(metrics) == 8
    assert len(sweeps.predict(workspace / "design_explorer" / "model", table)) == 648


def test_unmarked_table_requires_outputs():
    with pytest.raises(sweeps.InputError, match=r"--outputs.*has: a, b"):
        resolve_columns(pd.DataFrame({"a": [1, 2], "b": [3, 4]}))


def test_numbers_with_a_unit_are_not_read_as_categories():
    with pytest.raises(sweeps.InputError, match='with a unit, as in "40%"'):
        resolve_columns(pd.DataFrame({"a": ["40%", "60%"], "b": [3, 4]}), outputs=["b"])


@pytest.mark.parametrize(
    ("columns", "message"),
    [("a y z", '"z" comes after "y"'), ("id a z y status error severe seconds", "does not say")],
)
def test_unselected_result_is_not_inferred_as_an_input(columns, message):
    frame = pd.DataFrame({name: np.arange(30) * 1.5 for name in columns.split()})
    with pytest.raises(sweeps.InputError, match=f"{message}.*--inputs"):
        resolve_columns(frame, outputs=["y"])
    assert resolve_columns(frame, ["a"], ["y"]) == (["a"], ["y"], 30)


@pytest.mark.parametrize("order", [1, -1])
def test_result_between_inputs_and_output_is_not_inferred_as_an_input(order):
    a, b = np.random.default_rng(0).random((2, 60))
    wall = np.tile(["brick", "timber"], 30)
    heating = np.sin(6 * a) + 2 * (wall == "brick")
    frame = pd.DataFrame({"wall": wall, "a": a, "b": b, "heating": heating, "cooling": a * b})
    frame = frame.iloc[:, ::order]
    with pytest.raises(sweeps.InputError, match='"heating" follows from the other columns'):
        resolve_columns(frame, outputs=["cooling"])
    assert resolve_columns(frame, outputs=["heating", "cooling"])[0] == ["wall", "a", "b"][::order]


def test_outputs_may_precede_inputs():
    assert resolve_columns(pd.DataFrame({"y": [1, 2], "a": [3, 4]}), outputs=["y"])[0] == ["a"]
