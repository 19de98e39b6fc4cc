import numpy as np
import pandas as pd
import pytest

import sweeps
from sweeps.study.loader import load_study
from tests.support import ENVELOPE_PARAMETERS, LOAD_METERS, write_function_study, write_room_study

pytestmark = pytest.mark.usefixtures("ray_running")

FORMULAS = {
    "later": "2 * ratio",
    "ratio": "y / z",
    "cost": "0.2 * y + (100 if wall == 'brick' else 40) + glass * b + size",
    "curves": "sqrt(y) + log10(z) + log(y, 2) + exp(-a) + cos(radians(y)) + tan(a / 4) + y ** a",
    "steps": "floor(y) + ceil(z) + round(y, 1) + y // 2 + y % 3",
    "ends": "abs(-z) + max(y, z, 12) + min(a, 1)",
    "tests": "(1 < a <= 1.5) + 2 * (b in [1, 3]) + 4 * (a > 1 or not b != 2) + 8 * (b >= 3 and a)",
    "fixed_part": "y * price",
}
PARAMETERS = {
    "a": {"uniform": [0, 2]},
    "b": {"integer": [1, 5]},
    "wall": {"choice": ["brick", "timber"]},
    "glass": {"choice": {"double": 100, "triple": 180}},
    "price": {"fixed": 0.25},
}


def write_formula_study(directory, formulas):
    outputs = {"y": {}, "z": {}} | {name: {"formula": text} for name, text in formulas.items()}
    path = write_function_study(directory, parameters=PARAMETERS, outputs=outputs)
    sizes = 'parameters: {"size": {"choice": {3: 30, 1: 10, 2: 25}}, '
    path.write_text(path.read_text().replace("parameters: {", sizes))
    return path


def test_model_computes_formulas_exactly_and_new_formula_needs_no_trials(tmp_path, workspace):
    sweeps.run(write_formula_study(tmp_path, {}), workspace=workspace)
    path = write_formula_study(tmp_path, FORMULAS | {"gap": "y / (b - 3)"})
    metrics = sweeps.run(path, workspace=workspace)
    summary = metrics.attrs["summary"]
    assert (summary["simulated_now"], summary["trials"]["total"]) == (0, 4)
    assert list(metrics.index) == ["y", "z", *FORMULAS]
    results = pd.read_csv(workspace / "toy" / "results.csv")
    assert results["later"].tolist() == pytest.approx((2 * results["y"] / results["z"]).tolist())
    assert results["gap"].isna().tolist() == (results["b"] == 3).tolist()

    predicted = sweeps.predict(workspace / "toy" / "model", results)
    outputs = load_study(path).outputs
    for design, row in zip(results.to_dict("records"), predicted.to_dict("records"), strict=True):
        expected = outputs.evaluate_formulas(design, {"y": row["y"], "z": row["z"]})
        for name in FORMULAS:
            assert row[name] == pytest.approx(expected[name]), name
    assert (predicted["ratio_low"] < predicted["ratio"]).all()


@pytest.mark.slow
def test_run_supports_floor_area_monthly_outputs_and_series(tmp_path, workspace):
    outputs = {
        "monthly": {"meter": LOAD_METERS, "unit": "kWh", "by": "month"},
        "eui": {"formula": "monthly / floor_area", "unit": "kWh/m2"},
        "load": {"meter": LOAD_METERS, "unit": "kWh", "reduce": "none"},
    }
    blocks = {"simulator": {"period": ["01-30", "02-03"]}, "parameters": ENVELOPE_PARAMETERS}
    blocks |= {"design": {"samples": 12}, "search": {"families": "linear", "trials": 1}}
    metrics = sweeps.run(write_room_study(tmp_path, outputs=outputs, **blocks), workspace=workspace)
    assert list(metrics.index) == ["monthly.01", "monthly.02", "eui.01", "eui.02"]
    assert metrics["rmse"]["eui.02"] == pytest.approx(metrics["rmse"]["monthly.02"] / 110.25)

    outputs = {"heat": outputs["monthly"], "hourly": outputs["load"]}
    table = sweeps.simulate(
        write_room_study(tmp_path / "renamed", outputs=outputs, **blocks), workspace=workspace
    )
    assert table.attrs["summary"]["simulated_now"] == 0
    series = pd.read_parquet(workspace / "room" / "series.parquet")
    totals = series.groupby(["id", series["time"].dt.month])["value"].sum().unstack()
    assert np.allclose(totals, table[["heat.01", "heat.02"]])
    assert set(series["output"]) == {"hourly"}


@pytest.mark.parametrize(
    ("formulas", "message"),
    [
        ({"p": "q + y", "q": "2 * p"}, "needs itself"),
        ({"p": "y / floor_area"}, '"floor_area" is not a parameter or'),
        ({"p": "y * (wall == 'bricks')"}, 'Did you mean "brick"'),
        ({"p": "y", "p.1": "z"}, "already has a column"),
    ],
)
def test_invalid_formula_raises_input_error(tmp_path, formulas, message):
    with pytest.raises(sweeps.InputError, match=message):
        load_study(write_formula_study(tmp_path, formulas))
