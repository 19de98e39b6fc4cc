from datetime import date

import pandas as pd
import pytest

import sweeps
from sweeps.analysis.calibration.observations import read_observations, require_whole_run_values
from sweeps.errors import translate_errors
from sweeps.study.loader import load_study
from tests.support import write_room_study

FIRST_DAYS = pd.date_range("2023-01-01", periods=12, freq="MS")
LAST_DAYS = FIRST_DAYS + pd.offsets.MonthEnd()
NEXT_FIRST_DAYS = FIRST_DAYS + pd.offsets.MonthBegin()
INVOICE_DAYS = LAST_DAYS + pd.Timedelta("5D")


@pytest.fixture
def study(tmp_path):
    power = {"uniform": [4, 16], "set": {"class": "Lights", "field": "Watts per Floor Area"}}
    outputs = {"lights": {"meter": "InteriorLights:Electricity", "unit": "kWh"}}
    outputs["air"] = {"variable": "Zone Mean Air Temperature"}
    return load_study(write_room_study(tmp_path, parameters={"power": power}, outputs=outputs))


def read_bills(study, columns, last_line=""):
    path = study.directory / "bills.csv"
    text = pd.DataFrame(columns | {"lights": 24 * LAST_DAYS.day}).to_csv(index=False)
    path.write_text(text + last_line)
    return translate_errors()(read_observations)(study, path).measurements


@pytest.mark.parametrize(
    "columns",
    [
        {"Start Date": FIRST_DAYS, "End Date": LAST_DAYS},
        {"Invoice date": INVOICE_DAYS, "periodTo": NEXT_FIRST_DAYS, "periodFrom": FIRST_DAYS},
        {"From": FIRST_DAYS.strftime("%d/%m/%Y"), "To": LAST_DAYS.strftime("%d/%m/%Y")},
        {"start": FIRST_DAYS.strftime("%y-%m-%d"), "end": LAST_DAYS.strftime("%y-%m-%d")},
        {"Current read": NEXT_FIRST_DAYS, "Previous read": FIRST_DAYS},
        {"Start Date": FIRST_DAYS, "End Date": LAST_DAYS, "Start reading": range(40_000, 40_012)},
        {"Billing period": FIRST_DAYS.strftime("%b-%y")},
        {"when": FIRST_DAYS.strftime("%Y-%m")},
        {"Month": FIRST_DAYS},
        {"Year": 2023, "Month": FIRST_DAYS.month},
        {"Year": 2023, "Month": FIRST_DAYS.strftime("%B")},
    ],
)
def test_periods_are_read_under_other_headers(study, columns):
    measurements = read_bills(study, columns)
    assert measurements["first_day"].tolist() == list(FIRST_DAYS.date)
    assert measurements["last_day"].tolist() == list(LAST_DAYS.date)


def test_total_row_is_not_read_as_a_bill(study):
    measurements = read_bills(
        study, {"Start Date": FIRST_DAYS, "End Date": LAST_DAYS}, "Total,,8760"
    )
    assert (measurements["measured"].sum(), measurements["last_day"].max()) == (
        8760,
        date(2023, 12, 31),
    )


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"Read on": LAST_DAYS}, 'period from "Read on"'),
        ({"Start Date": FIRST_DAYS, "Days": LAST_DAYS.day}, 'period from "Start Date"'),
        (
            {"Issued": INVOICE_DAYS, "Due": INVOICE_DAYS + pd.Timedelta("14D")},
            'from "Issued" and "Due"',
        ),
        ({"Quarter": FIRST_DAYS.quarter}, 'period from "Quarter"'),
        ({}, "12 rows for the same parameter values, and no dates"),
    ],
)
def test_ambiguous_periods_are_rejected(study, columns, message):
    with pytest.raises(sweeps.InputError, match=f"{message}.*`start` and `end`"):
        read_bills(study, columns)


def test_undated_rows_of_different_cases_are_for_the_whole_run(study):
    names = ["Marketing", "Decking", "Mary", "Junction"] * 3
    assert "first_day" not in read_bills(
        study, {"power": range(4, 16), "room": names, "Year": 2023}
    )


def test_undated_quarters_are_rejected_and_annual_totals_accepted(study):
    quarters = read_observations(study, pd.DataFrame({"lights": [2160, 2184, 2208, 2208]}))
    with pytest.raises(sweeps.InputError, match=r"4 undated values .* parts of it"):
        require_whole_run_values(quarters, 8760)
    years = read_observations(study, pd.DataFrame({"lights": [7000, 7400, 8100]}))
    require_whole_run_values(years, 8760)


def test_many_undated_replicates_of_a_mean_are_accepted(study):
    survey = read_observations(study, pd.DataFrame({"air": [21.0, 22.0, 24.0] * 10}))
    require_whole_run_values(survey, 200)
    assert len(survey.measurements) == 30
