from datetime import date

import pandas as pd
import pytest

import sweeps
from sweeps.analysis.calibration.observations import read_observations
from sweeps.study.loader import load_study
from tests.support import (
    ENVELOPE_PARAMETERS,
    LOAD_METERS,
    list_mlflow_runs,
    simulate_first_design,
    write_function_study,
    write_room_study,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("ray_running")]

LIGHTS = {"class": "Lights", "field": "Watts per Floor Area"}
METERS = {"heat": LOAD_METERS[0], "lights": "InteriorLights:Electricity"}
OUTPUTS = {name: {"meter": meter, "unit": "kWh"} for name, meter in METERS.items()}
RUN_PERIOD = {"period": ["01-01", "04-30"]}
METER_READ_DATES = pd.to_datetime(["2024-01-10", "2024-02-08", "2024-03-12", "2024-04-09"])


def write_calibration_study(directory, leaks, power, **blocks):
    inert = {"uniform": [0, 1], "set": {"class": "Building", "field": "North Axis"}}
    parameters = {
        "leaks": ENVELOPE_PARAMETERS["leaks"] | leaks,
        "power": power | {"set": LIGHTS},
        "turn": inert,
    }
    blocks = {"parameters": parameters, "outputs": OUTPUTS} | blocks
    return write_room_study(directory, simulator=RUN_PERIOD, **blocks)


@pytest.fixture(scope="module")
def bills(tmp_path_factory):
    """Bills summed from the daily results of the true design: leaks 0.6 and power 7."""
    directory = tmp_path_factory.mktemp("bills")
    daily = {n: output | {"reduce": "none", "frequency": "daily"} for n, output in OUTPUTS.items()}
    fixed = {
        "leaks": {"fixed": 0.6, "set": ENVELOPE_PARAMETERS["leaks"]["set"]},
        "power": {"fixed": 7, "set": LIGHTS},
    }
    result = simulate_first_design(
        write_calibration_study(directory, {}, {}, parameters=fixed, outputs=daily)
    )
    table = pd.DataFrame({"start": METER_READ_DATES[:-1], "end": METER_READ_DATES[1:]})
    for name, parquet in result.series.items():
        (directory / "days.parquet").write_bytes(parquet)
        days = pd.read_parquet(directory / "days.parquet")
        by_day = dict(zip(days["time"].dt.strftime("%m%d"), days["value"], strict=True))
        by_day["0229"] = by_day["0228"]
        periods = [
            pd.date_range(*ends, inclusive="left") for ends in table[["start", "end"]].values
        ]
        table[name] = [sum(map(by_day.get, period.strftime("%m%d"))) for period in periods]
    return table


def test_calibration_recovers_true_design_from_bills_that_span_months(tmp_path, workspace, bills):
    block = {"observed": "bills.csv", "budget": 24}
    study = write_calibration_study(
        tmp_path, {"default": 1.8}, {"uniform": [4, 16], "default": 14}, calibrate=block
    )
    bills.to_csv(tmp_path / "bills.csv", index=False)
    table = sweeps.calibrate(study, workspace=workspace)
    assert table["guideline_14"].tolist() == ["not met", "met"] * 2
    lights = table.set_index(["output", "source"]).loc[("lights", "start")]
    assert (lights["difference"], lights["nmbe"]) == pytest.approx((100, -100 * 3 / 2))
    summary = table.attrs["summary"]
    ranges = pd.DataFrame(summary["parameters"]).set_index("parameter")
    for name, true_value in (("leaks", 0.6), ("power", 7)):
        assert ranges.loc[name, "low"] < true_value < ranges.loc[name, "high"]
        assert ranges.loc[name, "width"] < 30
    assert ranges.loc["turn", "width"] > 75
    assert "barely constrain turn" in summary["remarks"][-1]
    (model,) = (workspace / "room" / "calibrated").glob("*/calibrated.idf")
    assert f"{ranges.loc['power', 'calibrated']:.5f}"[:-1] in model.read_text()
    (run,) = list_mlflow_runs(workspace, "room", "calibration")
    assert abs(run.data.metrics["calibrated.heat.nmbe"]) < 5
    assert sweeps.calibrate(study, workspace=workspace).attrs["summary"]["simulated_now"] == 0


def test_true_design_matches_exactly_and_bill_beyond_run_period_is_rejected(
    tmp_path, workspace, bills
):
    study = write_calibration_study(tmp_path, {"default": 0.6}, {"uniform": [4, 16], "default": 7})
    study.write_text(study.read_text().replace('"uniform": [0, 1]', '"fixed": 0'))
    table = sweeps.calibrate(study, observed=bills, fit=False, workspace=workspace)
    assert table["cv_rmse"].tolist() == pytest.approx([0, 0], abs=1e-6)
    late_bills = bills.assign(end=[*METER_READ_DATES[1:-1], pd.Timestamp("2024-05-09")])
    with pytest.raises(sweeps.InputError, match="cover that whole period"):
        sweeps.calibrate(study, observed=late_bills, fit=False, workspace=workspace)


def test_engine_and_surrogate_are_compared_for_each_measured_room(tmp_path, workspace):
    study = write_function_study(tmp_path)
    sweeps.run(study, workspace=workspace)
    rooms = pd.DataFrame({"a": [0.5, 1.0], "b": [2, 3], "wall": ["Brick", "timber"], "z": [5, 11]})
    table = sweeps.calibrate(study, observed=rooms, fit=False, workspace=workspace).set_index(
        "source"
    )
    errors = table.loc["engine", ["mae", "rmse", "difference"]].tolist()
    assert errors == pytest.approx([0.75, 0.625**0.5, -100 * 1.5 / 16])
    predicted = sweeps.predict(workspace / "toy" / "model", rooms)["z"]
    assert table.loc["surrogate", "mae"] == pytest.approx((predicted - rooms["z"]).abs().mean())
    assert table["guideline_14"].tolist() == ["", ""]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("start,end,heat\n2024-01-10,2024-02-07,1\n2024-02-08,2024-03-01,2", date(2024, 2, 7)),
        ("Start;End;Heat\n08.02.2024;01.03.2024;2,5\n10.01.2024;08.02.2024;1", date(2024, 2, 7)),
        ("start,end,heat\n2025-01-01,2026-01-01,1", date(2025, 12, 31)),
        ("start,end,heat\n01/01/24,01/02/24,1\n01/02/24,01/03/24,2", "day or its month first"),
        ("start,end,heat\n2024-02-10,2024-01-07,1", "ends after its start"),
        ("start,end,heat\n2024-01-10,,1", "needs a date"),
        ("start,end,gas\n2024-01-10,2024-02-07,1", "named as an output"),
        ("start,heat\n2024-01-10,1", 'no column "end"'),
    ],
)
def test_bill_formats_are_parsed_or_rejected(tmp_path, text, expected):
    study = load_study(write_calibration_study(tmp_path, {}, {"uniform": [4, 16]}))
    (tmp_path / "bills.csv").write_text(text)
    read = sweeps.errors.translate_errors()(read_observations)
    if isinstance(expected, date):
        assert read(study, tmp_path / "bills.csv").measurements["last_day"].min() == expected
    else:
        with pytest.raises(sweeps.InputError, match=expected):
            read(study, tmp_path / "bills.csv")


def test_unreachable_measurements_produce_a_warning(tmp_path, workspace):
    observed = pd.DataFrame({"y": [15_000]})
    table = sweeps.calibrate(
        write_function_study(tmp_path), observed=observed, budget=15, workspace=workspace
    )
    assert "No design fits y" in table.attrs["summary"]["remarks"][1]


def test_constraints_hold_in_every_measured_case(tmp_path, workspace):
    study = write_function_study(tmp_path, constraints="a <= b / 2")
    rooms = pd.DataFrame({"b": [5, 1], "wall": "brick", "z": [25.4, 1.4]})
    sweeps.calibrate(study, observed=rooms, budget=30, workspace=workspace)
    runs = pd.read_csv(workspace / "toy" / "analysis" / "calibration_runs.csv")
    assert (len(runs), runs["a"].max() <= 0.5) == (30, True)
