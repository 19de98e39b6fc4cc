import io

import pandas as pd
import pytest

from sweeps import InputError
from tests.support import load_first_design, simulate_first_design, write_room_study

LIGHTS = {"meter": "InteriorLights:Electricity", "unit": "kWh"}
KW = 1.1025
HOURS = {"variable": "Schedule Value", "key": ["Lessons", "Plant hours"]}
HOURS |= {"reduce": "hours", "above": 0.5}
SUMMARY = "AnnualBuildingUtilityPerformanceSummary"
END_USE = [SUMMARY, "End Uses", "Interior Lighting", "Electricity"]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """The result of one week, from Tuesday 30 January to Monday 5 February."""
    outputs = {
        "monthly": LIGHTS | {"by": "month"},
        "peak": LIGHTS | {"by": "month", "reduce": "max", "unit": "kW"},
        "on": HOURS | {"across": "each"},
        "both": HOURS | {"across": "each", "by": "month"},
        "cell": {"table": END_USE, "unit": "kWh"},
        "wall": {
            "table": ["envelope summary", "Opaque Exterior", "facade south", "Gross Area"],
        },
        "power": LIGHTS | {"reduce": "none", "unit": "kW"},
        "switches": {"variable": "Schedule Value", "key": HOURS["key"], "reduce": "none"},
    }
    period = {"period": ["01-30", "02-05"]}
    return simulate_first_design(
        write_room_study(tmp_path_factory.mktemp("forms"), simulator=period, outputs=outputs)
    )


def test_months_keys_and_report_cells_give_expected_columns(result):
    assert result.values == pytest.approx(
        {
            "monthly.01": 20 * KW,
            "monthly.02": 30 * KW,
            "peak.01": KW,
            "peak.02": KW,
            "on.LESSONS": 50,
            "on.PLANT HOURS": 55,
            "cell": 50 * KW,
            "wall": 36.75,
            "both.LESSONS.01": 20,
            "both.LESSONS.02": 30,
            "both.PLANT HOURS.01": 22,
            "both.PLANT HOURS.02": 33,
        }
    )
    assert (result.units["monthly.02"], result.units["wall"]) == ("kWh", "m2")


def test_series_timestamps_mark_interval_starts(result):
    power = pd.read_parquet(io.BytesIO(result.series["power"])).set_index("time")["value"]
    assert len(power) == 7 * 24
    assert f"{power.index[0]:%a %d %b %H:%M}" == "Tue 30 Jan 00:00"
    assert power.iloc[7:9].tolist() == pytest.approx([0, KW])
    switches = pd.read_parquet(io.BytesIO(result.series["switches"]))
    assert switches.groupby("key")["value"].sum().to_dict() == {"LESSONS": 50, "PLANT HOURS": 55}


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ({"table": [SUMMARY, "End Use", "Fans", "Electricity"]}, 'Did you mean "End Uses"'),
        ({"table": ["EnvelopSummary", "a", "b", "c"]}, 'Did you mean "Envelope Summary"'),
        ({"table": END_USE, "reduce": "max"}, "does not apply to a table"),
        (LIGHTS | {"across": "each"}, "A meter has no"),
        (LIGHTS | {"reduce": "none", "by": "month"}, "not allowed with `reduce: none`"),
    ],
)
def test_invalid_output_form_is_rejected_before_sweep(tmp_path, output, message):
    with pytest.raises(InputError, match=message):
        load_first_design(write_room_study(tmp_path, outputs={"y": output}))
