import io
import re

import pandas as pd
import pytest

from simulation.hashing import compute_hash
from simulation.protocols import VERSION_WARNING_KEY
from tests.box_model import DESIGN, END_USES, LIGHTS, build_simulator, simulate_box
from tests.support import get_bundled_weather_path

OUTPUTS = {
    "total": LIGHTS,
    "monthly": LIGHTS | {"by": "month"},
    "hours": {"variable": "Zone Lights Electricity Rate", "reduce": "hours", "above": 1},
    "cell": {"table": [*END_USES, "Electricity"], "unit": "kWh"},
}
AIR = {"variable": "Site Outdoor Air Drybulb Temperature"}
WEEKDAY = {"variable": "Site Day Type Index", "reduce": "none", "frequency": "daily"}


def read_series(result, name):
    return pd.read_parquet(io.BytesIO(result.series[name])).set_index("time")["value"]


def write_two_year_weather(directory):
    """Write 2021 at 0 °C and 2022 at 10 °C."""
    lines = get_bundled_weather_path().read_text().splitlines()
    rows = [
        ",".join([year, *fields[1:6], air, "-20", *fields[8:]])
        for year, air in (("2021", "0"), ("2022", "10"))
        for fields in (line.split(",") for line in lines[8:])
    ]
    periods = "DATA PERIODS,1,1,Data,Friday,1/1/2021,12/31/2022"
    (directory / "years.epw").write_text("\n".join([*lines[:7], periods, *rows, ""]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("run_periods", "year", "run_day_count"),
    [
        ("RunPeriod, A, 1, 1, 2021, 12, 31, 2022;", "2022-01-01 to 2022-12-31", 730),
        ("RunPeriod, A, 12, 1, 2021, 12, 31, 2022;", "2022-01-01 to 2022-12-31", 396),
    ],
    ids=["two years", "thirteen months"],
)
def test_long_run_gives_values_of_last_year(tmp_path, run_periods, year, run_day_count):
    outputs = OUTPUTS | {
        "series": LIGHTS | {"reduce": "none", "frequency": "daily"},
        "cost": {"table": ["Tariff Report", "Charges", "Flat ($)", "Sum"]},
    }
    tariff = """
        UtilityCost:Tariff, Grid, Electricity:Facility, kWh;
        UtilityCost:Charge:Simple, Flat, Grid, totalEnergy, Annual, EnergyCharges, 0.5;
    """
    simulator = build_simulator(tmp_path, outputs, run_periods=run_periods, objects=tariff)
    result = simulator.simulate(DESIGN)
    values = [result.values[name] for name in ("total", "hours", "cell", "monthly.12")]
    assert values == pytest.approx([8760, 8760, 8760, 744])
    assert result.values["cost"] == pytest.approx(4380, rel=1e-3)
    assert result.days == 365
    assert year in simulator.get_versions()[VERSION_WARNING_KEY]
    assert len(read_series(result, "series")) == run_day_count


@pytest.mark.parametrize(
    "second_period",
    ["1, 3, , 1, 4", "1, 2, , 1, 8", "1, 7, , 1, 8"],
    ids=["contained", "longer", "partial"],
)
def test_overlapping_days_count_once(tmp_path, second_period):
    last_day = 8 if second_period.endswith("4") else 7
    run_periods = f"RunPeriod, A, 1, 1, , 1, {last_day}; RunPeriod, B, {second_period};"
    outputs = OUTPUTS | {"series": LIGHTS | {"reduce": "none"}}
    result = simulate_box(tmp_path, outputs, run_periods=run_periods)
    assert list(result.values.values()) == pytest.approx([8 * 24] * 4)
    assert read_series(result, "series").index.nunique() == 8 * 24


def test_periods_of_different_years_give_latest_year_and_keep_dated_values(tmp_path):
    write_two_year_weather(tmp_path)
    run_periods = "".join(
        f"RunPeriod, {year}, 3, 1, {year}, 3, 2, {year}, , , , , , , Yes;" for year in (2022, 2021)
    )
    days = [[f"{year}-03-02"] * 2 for year in (2021, 2022)]
    outputs = OUTPUTS | {"air": AIR, "dated": AIR | {"by": days}}
    values = simulate_box(tmp_path, outputs, run_periods=run_periods, weather="years.epw").values
    names = ("total", "cell", "air", "dated.01", "dated.02")
    assert [values[name] for name in names] == pytest.approx([48, 48, 10, 0, 10])


def test_ordinary_run_periods_give_no_warning(tmp_path):
    run_periods = "RunPeriod, A, 1, 1, , 1, 31; RunPeriod, B, 7, 1, , 7, 31;"
    assert (
        VERSION_WARNING_KEY
        not in build_simulator(tmp_path, OUTPUTS, run_periods=run_periods).get_versions()
    )


@pytest.mark.parametrize(
    ("run_periods", "expected"),
    [
        # 184 days after a Saturday, a Thursday and a Friday; the engine numbers Sunday as 1.
        ("RunPeriod, A, 7, 1, , 6, 30, , Saturday;", 2),
        ("RunPeriod, A, 7, 1, 2021, 6, 30;", 7),
        ("RunPeriod, A, 7, 1, , 7, 31, , Sunday; RunPeriod, B, 1, 1, , 1, 31, , Wednesday;", 4),
    ],
    ids=["no year", "no end year", "second run period"],
)
def test_period_keeps_weekday_of_model(tmp_path, run_periods, expected):
    options = {"run_periods": run_periods, "period": ["01-01", "01-01"]}
    result = simulate_box(tmp_path, {"weekday": WEEKDAY}, **options)
    assert read_series(result, "weekday").tolist() == [expected]


@pytest.mark.parametrize("has_leap_day", [False, True])
def test_period_after_february_of_leap_year_equals_full_run(tmp_path, has_leap_day):
    text = get_bundled_weather_path().read_text()
    if has_leap_day:
        last_day = "".join(re.findall(r"(?m)^\d+,2,28,.*\n", text))
        text = text.replace(last_day, last_day + last_day.replace(",2,28,", ",2,29,"))
        text = text.replace("SAVINGS,No", "SAVINGS,Yes")
    (tmp_path / "site.epw").write_text(text)
    options = {"run_periods": "RunPeriod, A, 2, 28, 2020, 3, 2, 2020;", "weather": "site.epw"}
    full, part = (
        read_series(simulate_box(tmp_path, {"weekday": WEEKDAY}, **options, **period), "weekday")
        for period in ({}, {"period": ["03-01", "03-02"]})
    )
    assert part.to_dict() == full["2020-03-01":].to_dict()
    assert part.tolist() == ([1, 2] if has_leap_day else [7, 1])


def test_period_reads_weather_year_of_full_run(tmp_path):
    write_two_year_weather(tmp_path)
    options = {"run_periods": "RunPeriod, A, 7, 1, , 6, 30;", "weather": "years.epw"}
    result = simulate_box(tmp_path, {"air": AIR}, period=["03-01", "03-02"], **options)
    assert result.values == {"air": pytest.approx(10)}


@pytest.mark.slow
def test_report_cell_reads_weather_of_reporting_year(tmp_path):
    write_two_year_weather(tmp_path)
    cell = {"table": ["Air", "Custom Monthly Report", "February", AIR["variable"]]}
    result = simulate_box(
        tmp_path,
        {"cell": cell},
        run_periods="RunPeriod, A, 12, 1, 2021, 12, 31, 2022;",
        weather="years.epw",
        objects=f"Output:Table:Monthly, Air, 2, {AIR['variable']}, SumOrAverage;",
    )
    assert result.values == {"cell": pytest.approx(10)}


@pytest.mark.parametrize(
    ("run_period", "expected"),
    [
        ("3, 1, 2022, 3, 7, 2022, , , , , , , Yes", 10),
        ("3, 1, 2021, 3, 7, 2022", 10),
        ("7, 1, , 6, 30", 10),
        ("1, 1, , 12, 31", 0),
    ],
    ids=["actual weather", "long run", "July to June", "first year"],
)
def test_low_fidelity_run_reads_weather_year_of_full_run(tmp_path, run_period, expected):
    write_two_year_weather(tmp_path)
    options = {"run_periods": f"RunPeriod, A, {run_period};", "weather": "years.epw"}
    simulator = build_simulator(tmp_path, {"air": AIR}, **options)
    days = {"dates": [[3, 2], [3, 6]], "first_weekday": 2, "weights": [1, 1], "periods": [0, 1]}
    weather_key = compute_hash((tmp_path / "years.epw").read_bytes())
    result = simulator.create_low_fidelity_simulator(
        {"steps": 1, "days": {weather_key: days}}
    ).simulate(DESIGN)
    assert result.values == {"air": pytest.approx(expected)}, result.error
