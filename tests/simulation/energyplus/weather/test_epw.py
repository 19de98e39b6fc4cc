import io

import pandas as pd
import pytest

from tests.support import get_bundled_weather_path, simulate_first_design, write_room_study

OUTPUTS = {
    "air": {"variable": "Site Outdoor Air Drybulb Temperature", "by": "month"},
    "sun": {"variable": "Site Direct Solar Radiation Rate per Area"},
}
LINES = get_bundled_weather_path().read_text().splitlines()
HEADER = LINES[:7]
ROWS = LINES[8:]


def simulate_weather(
    directory, periods, rows, header=HEADER, edits=(), period=("06-29", "07-02"), **blocks
):
    simulator = {"weather": "site.epw", "period": period, "set": list(edits)}
    study = write_room_study(directory, simulator=simulator, **{"outputs": OUTPUTS} | blocks)
    (directory / "site.epw").write_text("\n".join([*header, f"DATA PERIODS,{periods}", *rows, ""]))
    return simulate_first_design(study)


@pytest.fixture(scope="module")
def hourly_values(tmp_path_factory):
    return simulate_weather(
        tmp_path_factory.mktemp("hourly"), "1,1,Data,Sunday,1/1,12/31", ROWS
    ).values


def test_weather_starting_in_july_supports_adaptive_comfort(tmp_path, hourly_values):
    july = 181 * 24
    adaptive = {
        "class": "People",
        "field": "Thermal Comfort Model 1 Type",
        "value": "AdaptiveASH55",
    }
    result = simulate_weather(
        tmp_path, "1,1,Data,Saturday,7/1,6/30", ROWS[july:] + ROWS[:july], edits=[adaptive]
    )
    assert result.values == hourly_values


@pytest.mark.parametrize("steps", [1, 2, 3, 4])
def test_half_hourly_weather_supports_any_timestep(tmp_path, hourly_values, steps):
    cells = [row.split(",") for row in ROWS]
    rows = [",".join([*row[:4], minute, *row[5:]]) for row in cells for minute in ("30", "60")]
    edit = {"class": "Timestep", "field": "Number of Timesteps per Hour", "value": steps}
    result = simulate_weather(tmp_path, "1,2,Data,Sunday,1/1,12/31", rows, edits=[edit])
    assert result.values == pytest.approx(hourly_values, rel=0.005)


def test_leap_day_is_simulated_in_leap_year(tmp_path):
    end = 59 * 24
    leap = [row.replace(",2,28,", ",2,29,", 1) for row in ROWS[end - 24 : end]]
    header = [line.replace("SAVINGS,No", "SAVINGS,Yes") for line in HEADER]
    years = [
        {"class": "RunPeriod", "field": field, "value": 2020}
        for field in ("Begin Year", "End Year")
    ]
    series = {"air": {"variable": "Site Outdoor Air Drybulb Temperature", "reduce": "none"}}
    rows = ROWS[:end] + leap + ROWS[end:]
    periods = "1,1,Data,Wednesday,1/1,12/31"
    result = simulate_weather(
        tmp_path, periods, rows, header, years, ("02-28", "03-01"), outputs=series
    )
    times = pd.read_parquet(io.BytesIO(result.series["air"]))["time"]
    assert (result.days, str(times[24])) == (3, "2020-02-29 00:00:00")


def test_leap_year_weather_supports_adaptive_comfort_in_common_year(tmp_path, hourly_values):
    header = [line.replace("SAVINGS,No", "SAVINGS,Yes") for line in HEADER]
    edit = {"class": "People", "field": "Thermal Comfort Model 1 Type", "value": "AdaptiveASH55"}
    assert (
        simulate_weather(tmp_path, "1,1,Data,Sunday,1/1,12/31", ROWS, header, [edit]).values
        == hourly_values
    )
