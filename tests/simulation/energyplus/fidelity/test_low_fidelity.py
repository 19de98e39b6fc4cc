import json

import numpy as np
import pytest

from simulation.energyplus.engine.installs import find_engine
from simulation.energyplus.outputs.eso import read_report
from simulation.energyplus.weather.epw import parse_weather_file
from simulation.protocols import LowFidelityUnavailableError
from sweeps.design.plan import plan_designs
from sweeps.study.loader import load_study
from tests.support import (
    CHICAGO_WEATHER,
    ENVELOPE_PARAMETERS,
    LOAD_METERS,
    ROOT,
    read_report_rows,
    require_shared_file,
    write_room_study,
    write_study,
)

pytestmark = pytest.mark.slow

AIR = "Zone Operative Temperature"
HOLIDAYS = (
    "RunPeriodControl:SpecialDays, Break, July 20, 30, Holiday;"
    "RunPeriodControl:SpecialDays, Fair, 3rd Monday in February, 1, Holiday;"
)
OUTPUTS = {
    "energy": {"meter": LOAD_METERS, "unit": "kWh"},
    "lights": {"meter": "InteriorLights:Electricity", "reduce": "mean", "unit": "kWh"},
    "peak": {"meter": LOAD_METERS[1], "reduce": "max", "unit": "kW"},
    "cool": {"variable": AIR, "reduce": "hours", "below": 21, "when": "occupied"},
    "low": {"variable": AIR, "reduce": "min", "frequency": "timestep"},
    "air": {"variable": AIR},
}


def run_pilot(path, count=3):
    study = load_study(path)
    simulator = study.build_simulator()
    designs = plan_designs(study)
    simulator.verify_designs(designs[:3])
    pilot_simulator = simulator.enable_auxiliary_outputs()
    pilot = [(design, pilot_simulator.simulate(design)) for design in designs[:count]]
    assert all(result.ok for _, result in pilot), pilot[0][1].error
    return simulator, designs, pilot


def write_year_study(directory, objects="", **simulator):
    directory.mkdir(exist_ok=True)
    path = write_room_study(
        directory,
        simulator={"period": None, **simulator},
        parameters=ENVELOPE_PARAMETERS,
        outputs=OUTPUTS,
        design={"samples": 6},
    )
    with (directory / "constructions.idf").open("a") as file:
        file.write(objects)
    return path


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    simulator, designs, pilot = run_pilot(
        write_year_study(tmp_path_factory.mktemp("room"), HOLIDAYS)
    )
    stored_configs = json.loads(json.dumps(simulator.propose_fidelity_configs(pilot)))
    return simulator, designs, pilot, stored_configs


def assert_energy_close(simulator, config, design, tolerance=0.15):
    high = simulator.simulate(design)
    low = simulator.create_low_fidelity_simulator(config).simulate(design)
    assert low.ok, low.error
    assert low.units == high.units
    assert low.values["energy"] == pytest.approx(high.values["energy"], rel=tolerance)
    return low, high


def test_auxiliary_outputs_sum_to_unchanged_values(room):
    simulator, _, [(design, pilot_result), *_], _ = room
    assert simulator.enable_auxiliary_outputs().compute_key(design) == simulator.compute_key(design)
    assert pilot_result.values == simulator.simulate(design).values
    daily = {
        name: pilot_result.auxiliary_outputs[key]
        for name, key in simulator.compute_output_keys().items()
    }
    assert sum(daily["energy"]) == pytest.approx(pilot_result.values["energy"])
    assert sum(daily["cool"]) == pytest.approx(pilot_result.values["cool"])
    assert max(daily["peak"]) == pilot_result.values["peak"]
    assert pilot_result.auxiliary_outputs["weekday"].count(-1) == 31


def test_low_fidelity_outputs_approximate_high_fidelity_for_new_design(room):
    simulator, designs, _, configs = room
    assert [config["label"] for config in configs] == [
        "28 days at 2 steps an hour",
        "42 days at 3 steps an hour",
        "56 days at 4 steps an hour",
    ]
    keys = {
        simulator.create_low_fidelity_simulator(config).compute_key(designs[0])
        for config in configs
    }
    assert len(keys - {simulator.compute_key(designs[0])}) == 3
    low, high = assert_energy_close(simulator, configs[1], designs[-1])
    assert low.days == 42
    # The lights are off on holidays, which only the selected weekend days represent.
    for name, tolerance in {"lights": 0.05, "peak": 0.05, "cool": 0.15, "air": 0.05}.items():
        assert low.values[name] == pytest.approx(high.values[name], rel=tolerance), name


def test_representative_days_keep_their_dates_and_weekdays(room, tmp_path):
    simulator, _, [(design, pilot_result), *_], configs = room
    assert simulator.create_low_fidelity_simulator(configs[1]).simulate(design, tmp_path).ok
    year = zip(
        *(pilot_result.auxiliary_outputs[name] for name in ("month", "day", "weekday")), strict=True
    )
    calendar = read_report(tmp_path).calendar.tolist()
    assert set(map(tuple, calendar)) <= set(year)
    assert len({month for month, *_ in calendar}) >= 9
    ((_, days),) = configs[1]["days"].items()
    assert sum(days["weights"]) == pytest.approx(365, abs=0.01)


@pytest.mark.parametrize(
    "weather", ["Paris_2020.epw", "pessac_2021_07_2022_06.epw", "weather_30m.epw", "mannheim.epw"]
)
def test_low_fidelity_supports_leap_day_july_start_and_half_hourly_weather(tmp_path, weather):
    steps = {"class": "Timestep", "field": "Number of Timesteps per Hour", "value": 2}
    path = write_year_study(
        tmp_path, weather=str(require_shared_file("data", "weather", weather)), set=steps
    )
    simulator, designs, pilot = run_pilot(path, 2)
    assert_energy_close(simulator, simulator.propose_fidelity_configs(pilot)[0], designs[-1])


@pytest.mark.parametrize("period", [["05-01", "09-30"], ["11-01", "03-31"]])
def test_partial_year_uses_proportionally_fewer_days(tmp_path, period):
    simulator, designs, pilot = run_pilot(write_year_study(tmp_path, period=period), 2)
    low, _ = assert_energy_close(
        simulator, simulator.propose_fidelity_configs(pilot)[0], designs[-1]
    )
    assert low.days == 14


ENABLE_SIZING = {
    "class": "SimulationControl",
    "field": "Do Zone Sizing Calculation",
    "value": "Yes",
}
YEAR = {"class": "RunPeriod", "name": "Year"}


@pytest.mark.parametrize(
    ("objects", "edits"),
    [
        (
            "RunPeriod, Second half, 7, 1, , 12, 31, , Thursday;",
            [YEAR | {"field": "End Month", "value": 5}],
        ),
        ("", [YEAR | {"field": "Begin Year", "value": 2024}]),
        (
            "SizingPeriod:WeatherFileDays, Hot, 7, 9, 7, 10, Monday;"
            "SizingPeriod:WeatherFileConditionType, Cold, WinterExtreme, Monday;"
            "Sizing:Zone, Classroom, SupplyAirTemperature, 14, , SupplyAirTemperature, 40, ,"
            "0.008, 0.008;",
            [ENABLE_SIZING],
        ),
    ],
    ids=["two run periods", "a leap year", "sizing from the weather file"],
)
def test_low_fidelity_supports_split_periods_leap_years_and_weather_sizing(
    tmp_path, objects, edits
):
    simulator, designs, pilot = run_pilot(write_year_study(tmp_path, objects, set=edits), 2)
    assert_energy_close(simulator, simulator.propose_fidelity_configs(pilot)[0], designs[-1])


def test_low_fidelity_key_depends_on_output_set(room, tmp_path):
    simulator, designs, _, configs = room
    path = write_year_study(tmp_path, HOLIDAYS)
    path.write_text(path.read_text().replace(', "air": {"variable": "' + AIR + '"}', ""))
    reduced_simulator = load_study(path).build_simulator()
    assert reduced_simulator.compute_key(designs[0]) == simulator.compute_key(designs[0])
    first, second = (
        item.create_low_fidelity_simulator(configs[0]) for item in (simulator, reduced_simulator)
    )
    assert first.compute_key(designs[0]) != second.compute_key(designs[0])


def test_short_run_period_has_no_low_fidelity_config(tmp_path):
    simulator, _, pilot = run_pilot(write_year_study(tmp_path, period=["01-01", "01-31"]), 1)
    with pytest.raises(LowFidelityUnavailableError, match="only 31 days"):
        simulator.propose_fidelity_configs(pilot)


def test_sizing_start_dates_are_read_from_weather_header():
    content = (find_engine(None, ROOT).weather_directory / CHICAGO_WEATHER).read_bytes()
    starts = parse_weather_file(content).find_sizing_start_dates()
    assert len(starts) == 6 and {(7, 13), (1, 27)} <= starts


def test_low_fidelity_keeps_equipment_sizing(tmp_path):
    office = require_shared_file("benchmarks", "office", "office.idf")
    path = write_study(
        tmp_path,
        name="office",
        simulator={"kind": "energyplus", "model": str(office), "weather": CHICAGO_WEATHER}
        | {"period": ["04-01", "06-30"]},
        parameters={"north": {"fixed": 30, "set": {"class": "Building", "field": "North Axis"}}},
        outputs={"energy": {"meter": "Electricity:Facility"}},
        design={"samples": 1},
    )
    simulator, (design,), pilot = run_pilot(path, 1)
    low_fidelity_simulator = simulator.create_low_fidelity_simulator(
        simulator.propose_fidelity_configs(pilot)[0]
    )
    sizes = []
    for name, variant in (("high", simulator), ("low", low_fidelity_simulator)):
        assert variant.simulate(design, tmp_path / name).ok
        parts = ("COOLC DXCOIL", "HEATC", "FAN")
        rows = [read_report_rows(tmp_path / name, f"PSZ-AC:3_{part}")[0] for part in parts]
        sizes.append([float(cell) for row in rows for cell in row])
    np.testing.assert_allclose(*sizes, rtol=0.05)
