import pytest

from simulation.energyplus.engine.installs import find_engine
from sweeps import InputError
from tests.support import (
    CHICAGO_WEATHER,
    load_first_design,
    simulate_first_design,
    write_room_study,
)

LIGHTS = {"meter": "InteriorLights:Electricity"}
WATTS = 1102.5  # for 50 of the week's 168 hours
SCHEDULE = {"variable": "Schedule Value"}
LESSONS = SCHEDULE | {"key": "Lessons"}
BOTH = SCHEDULE | {"key": ["Lessons", "Plant hours"]}
PEOPLE = {"variable": "Zone People Occupant Count"}
EXPECTED = {
    "joules": (LIGHTS, WATTS * 50 * 3600, "J"),
    "two_meters": (
        {"meter": ["InteriorLights:Electricity", "interiorequipment:electricity"], "unit": "kWh"},
        WATTS * 1.5 * 50 / 1000,
        "kWh",
    ),
    "peak": (LIGHTS | {"reduce": "max", "unit": "kW"}, WATTS / 1000, "kW"),
    "step_peak": (LIGHTS | {"reduce": "max", "unit": "W", "frequency": "timestep"}, WATTS, "W"),
    "best_day": (LIGHTS | {"reduce": "max", "unit": "Wh", "frequency": "daily"}, WATTS * 10, "Wh"),
    "mean_power": (LIGHTS | {"reduce": "mean", "unit": "W"}, WATTS * 50 / 168, "W"),
    "mean_hour": (LIGHTS | {"reduce": "mean", "unit": "Wh"}, WATTS * 50 / 168, "Wh"),
    "occupied_power": (LIGHTS | {"reduce": "mean", "unit": "W", "when": "occupied"}, WATTS, "W"),
    "amount": ({"variable": "Zone Lights Electricity Energy", "unit": "Wh"}, WATTS * 50, "Wh"),
    "integral": ({"variable": "Zone Lights Electricity Rate", "reduce": "sum"}, WATTS * 50, "Wh"),
    "level": (LESSONS, 50 / 168, ""),
    "above": (LESSONS | {"reduce": "hours", "above": 0.5}, 50, "h"),
    "below": (LESSONS | {"reduce": "hours", "below": 0.5, "frequency": "timestep"}, 118, "h"),
    "outside": (LESSONS | {"reduce": "hours", "outside": [0.4, 0.6]}, 168, "h"),
    "across_max": (BOTH | {"reduce": "hours", "above": 0.5, "across": "max"}, 55, "h"),
    "across_sum": (BOTH | {"reduce": "hours", "above": 0.5, "across": "sum"}, 105, "h"),
    "occupied": (BOTH | {"reduce": "hours", "above": -1, "when": "occupied"}, 50, "h"),
    "fewest": (PEOPLE | {"reduce": "min", "when": "occupied"}, 33.075, ""),
}


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    outputs = {name: case[0] for name, case in EXPECTED.items()}
    outputs["coldest"] = {"variable": "Site Outdoor Air Drybulb Temperature", "reduce": "min"}
    steps = {"class": "Timestep", "field": "Number of Timesteps per Hour", "value": 4}
    directory = tmp_path_factory.mktemp("week")
    return simulate_first_design(
        write_room_study(directory, simulator={"set": steps}, outputs=outputs)
    )


@pytest.mark.parametrize("name", EXPECTED)
def test_reductions_match_analytic_values(week, name):
    _, expected_value, expected_unit = EXPECTED[name]
    assert week.values[name] == pytest.approx(expected_value)
    assert week.units[name] == expected_unit


def test_minimum_matches_weather_file(week, tmp_path):
    rows = (
        (find_engine(None, tmp_path).weather_directory / CHICAGO_WEATHER)
        .read_text()
        .splitlines()[8:176]
    )
    assert week.values["coldest"] == pytest.approx(
        min(float(row.split(",")[6]) for row in rows), abs=0.7
    )


@pytest.mark.parametrize(
    ("output", "key_path", "hint"),
    [
        ({"meter": "Electricty:Facility"}, "meter", 'Did you mean "Electricity:Facility"'),
        ({"meter": ["Electricity:Facility", "NaturalGas:Facility"]}, "meter[1]", "nothing in the"),
        ({"variable": "Zone Operativ Temperature"}, "variable", '"Zone Operative Temperature"'),
        (PEOPLE | {"key": "Clasroom"}, "key", 'Did you mean "CLASSROOM"'),
        (LIGHTS | {"unit": "kwh"}, "unit", 'Did you mean "kWh"'),
    ],
)
def test_unknown_output_name_is_rejected_before_sweep(tmp_path, output, key_path, hint):
    with pytest.raises(InputError) as raised:
        load_first_design(write_room_study(tmp_path, outputs={"y": output}))
    assert str(raised.value).startswith(f"study.yaml:4  outputs.y.{key_path}\n")
    assert hint in str(raised.value)


def test_meter_of_other_designs_is_zero(tmp_path):
    (tmp_path / "stove.idf").write_text(
        "OtherEquipment, Stove, Electricity, Classroom, Lessons, EquipmentLevel, 1000;"
    )
    fuel = {"class": "OtherEquipment", "field": "Fuel Type"}
    study = write_room_study(
        tmp_path,
        simulator={"include": ["constructions.idf", "stove.idf"]},
        parameters={"fuel": {"choice": ["Electricity", "NaturalGas"], "set": fuel}},
        outputs={"gas": {"meter": "NaturalGas:Facility", "unit": "kWh"}},
    )
    simulator, _ = load_first_design(study)
    designs = [{"fuel": "Electricity"}, {"fuel": "NaturalGas"}]
    gas = [simulator.simulate(design).values["gas"] for design in designs]
    assert gas == pytest.approx([0, 50])


def test_energy_converted_to_power_is_summed_across_keys(tmp_path):
    sun = {"variable": "Surface Window Transmitted Solar Radiation Energy"}
    outputs = {"energy": sun | {"unit": "Wh"}, "power": sun | {"unit": "W"}}
    values = simulate_first_design(write_room_study(tmp_path, outputs=outputs)).values
    assert values["power"] * 168 == pytest.approx(values["energy"])
