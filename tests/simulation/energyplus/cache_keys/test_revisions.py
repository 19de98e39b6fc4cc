"""Of the cached results of release 0.1.0, exactly the incorrect ones get new keys."""

import json
from pathlib import Path

import pytest

from simulation.hashing import compute_hash
from tests.box_model import DESIGN, END_USES, LIGHTS, build_simulator, format_room
from tests.support import get_bundled_weather_path

RELEASED_KEYS = Path(__file__).with_name("released_keys.json")
ZONE_LIGHTS = {"variable": "Zone Lights Electricity Energy", "unit": "kWh"}
MULTIPLIED = {"rooms": format_room(multiplier=5)}
JULY_START = {"run_periods": "RunPeriod, A, 7, 1, , 6, 30, , Saturday;"}
LEAP_YEAR = {"run_periods": "RunPeriod, A, 1, 1, 2020, 12, 31, 2020;"}
WINDOW_SOLAR = {"variable": "Surface Window Heat Gain Energy", "key": "Window of Room"}
GLAZED = {"set": {"measure": "window_to_wall_ratio", "value": 0.3}}
DOOR = {"objects": "Door, Door, Opaque, Wall of Room, 1, 3.5, 0.1, 1, 2;"}
CUSTOM_VARIABLE = "EnergyManagementSystem:OutputVariable, Copied, X, Summed, ZoneTimestep, , {};"


def create_fixed_edit(class_name, field, value):
    return {"set": {"class": class_name, "field": field, "value": value}}


UNCHANGED = {
    "plain": (ZONE_LIGHTS, {}),
    "cell": ({"table": [*END_USES, "Electricity [GJ]"]}, {}),
    "cell with unit": ({"table": [*END_USES, "Electricity [kWh]"], "unit": "kWh"}, {}),
    "multiplied meter": (LIGHTS, MULTIPLIED),
    "multiplied, each key": (ZONE_LIGHTS | {"across": "each"}, MULTIPLIED),
    "multiplied ideal loads": (
        {"variable": "Zone Ideal Loads Zone Total Heating Energy"},
        MULTIPLIED,
    ),
    "period in first year": (LIGHTS, JULY_START | {"period": ["08-01", "08-07"]}),
    "edited run period": (LIGHTS, create_fixed_edit("RunPeriod", "End Month", 5)),
    "leap year": (LIGHTS, LEAP_YEAR),
    "period before leap day": (LIGHTS, LEAP_YEAR | {"period": ["02-01", "03-07"]}),
    "whole window": (WINDOW_SOLAR, GLAZED),
    "all panes": (WINDOW_SOLAR | {"key": "*"}, GLAZED | DOOR),
    "two seasons": (LIGHTS, {"run_periods": "RunPeriod, A, 7,1,,7,9; RunPeriod, B, 1,1,,1,9;"}),
    "EMS unit": ({"variable": "Copied", "unit": "kWh"}, {"objects": CUSTOM_VARIABLE.format("J")}),
    "gaps at file step": (LIGHTS, {"weather": "gaps.epw", "steps": 2}),
}
CHANGED = {
    "multiplier": (ZONE_LIGHTS, MULTIPLIED),
    "edited multiplier": (ZONE_LIGHTS, create_fixed_edit("Zone", "Multiplier", 2)),
    "group": (ZONE_LIGHTS, {"objects": "ZoneList, L, Room; ZoneGroup, G, L, 2;"}),
    "named unit": ({"table": [*END_USES, "Electricity [kWh]"]}, {}),
    "LEED": ({"table": ["LEED Summary", "a", "b", "c"]}, {}),
    "climate": ({"table": ["Climatic Data Summary", "a", "b", "c"]}, {}),
    "heat index": ({"variable": "Zone Heat Index"}, {}),
    "no EMS unit": ({"variable": "Copied", "unit": "kWh"}, {"objects": CUSTOM_VARIABLE.format("")}),
    "two years": (LIGHTS, {"run_periods": "RunPeriod, A, 1, 1, 2021, 12, 31, 2022;"}),
    "overlap": (LIGHTS, {"run_periods": "RunPeriod, A, 1,1,,12,31; RunPeriod, B, 7,1,,7,9;"}),
    "edited end year": (
        LIGHTS,
        {"run_periods": "RunPeriod, A, 1, 1, 2021, 12, 31;"}
        | create_fixed_edit("RunPeriod", "End Year", 2022),
    ),
    "period in second year": (LIGHTS, JULY_START | {"period": ["01-01", "01-07"]}),
    "period after leap day": (LIGHTS, LEAP_YEAR | {"period": ["03-01", "03-07"]}),
    "split window": (WINDOW_SOLAR, GLAZED | DOOR),
    "DElight": (LIGHTS, {"objects": "Daylighting:Controls, Dimmer, Room, DElight;"}),
    "statistics": (LIGHTS, {"objects": "Site:WaterMainsTemperature, CorrelationFromWeatherFile;"}),
    "resampled gaps": (LIGHTS, {"weather": "gaps.epw", "steps": 4}),
}


def compute_cache_key(directory, output, options):
    lines = get_bundled_weather_path().read_text().splitlines()
    rows = [lines[8], lines[8].replace(",-12.2,", ",99.9,")]
    periods = "DATA PERIODS,1,2,Data,Sunday,1/1,1/1"
    (directory / "gaps.epw").write_text("\n".join([*lines[:7], periods, *rows]))
    simulator = build_simulator(directory, {"y": output}, **options)
    return compute_hash(simulator.compute_key(DESIGN), simulator.compute_output_keys())


@pytest.mark.parametrize("name", UNCHANGED | CHANGED)
def test_key_changes_only_with_result(tmp_path, name):
    key = compute_cache_key(tmp_path, *(UNCHANGED | CHANGED)[name])
    assert (key == json.loads(RELEASED_KEYS.read_text())[name]) == (name in UNCHANGED)
