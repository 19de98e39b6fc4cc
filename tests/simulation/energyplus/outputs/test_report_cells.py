"""Units of cells and variables, and results that depend on which reports are requested."""

import pytest

from simulation.errors import ConfigurationError
from tests.box_model import DESIGN, END_USES, LIGHTS, build_simulator, simulate_box

AREA = ["AnnualBuildingUtilityPerformanceSummary", "Building Area", "Total Building Area"]
MONTHLY = ["Lamps", "Custom Monthly Report", "January"]
CUSTOM_TABLE = """
Output:Table:Monthly, Lamps, 3, Lights Electricity Rate, SumOrAverage,
    Lights Electricity Energy, SumOrAverage, Lights Electricity Energy, Maximum;
"""
EMS_COPY = """
EnergyManagementSystem:Sensor, Used, Room, Zone Lights Electricity Energy;
EnergyManagementSystem:GlobalVariable, Copy;
EnergyManagementSystem:Program, Assign, SET Copy = Used;
EnergyManagementSystem:ProgramCallingManager, Call, EndOfZoneTimestepBeforeZoneReporting, Assign;
EnergyManagementSystem:OutputVariable, Copied, Copy, Summed, ZoneTimestep, , {};
"""
UNIT_CASES = {
    "engine": ({"table": [*END_USES, "Electricity"]}, 0.1728, "GJ"),
    "column": ({"table": [*END_USES, "Electricity [kWh]"]}, 48, "kWh"),
    "letter_case": ({"table": [*END_USES, "electricity [kwh]"]}, 48, "kWh"),
    "explicit": ({"table": [*END_USES, "Electricity [kWh]"], "unit": "Wh"}, 48_000, "Wh"),
    "title": ({"table": [END_USES[0], "End Uses [MJ]", END_USES[2], "Electricity"]}, 172.8, "MJ"),
    "inch_pound": ({"table": [*AREA, "Area [ft2]"]}, 269.0978, "ft2"),
    "row": (
        {
            "table": [
                "Input Verification and Results Summary",
                "Window-Wall Ratio",
                "Gross Wall Area [ft2]",
                "Total",
            ]
        },
        161.4587,
        "ft2",
    ),
    "aggregation": ({"table": [*MONTHLY, "Lights Electricity Energy {Maximum}"]}, 1000, "W"),
    "fahrenheit": ({"variable": "Site Ground Temperature", "unit": "F"}, 64.4, "F"),
    "label": ({"variable": "People Occupant Count", "unit": "people"}, 2, "people"),
    "ems": ({"variable": "Copied", "unit": "kWh"}, 48, "kWh"),
}


@pytest.fixture(scope="module")
def unit_result(tmp_path_factory):
    outputs = {name: case[0] for name, case in UNIT_CASES.items()}
    objects = CUSTOM_TABLE + EMS_COPY.format("J") + "OutputControl:Table:Style, HTML, InchPound;"
    return simulate_box(tmp_path_factory.mktemp("units"), outputs, objects=objects)


@pytest.mark.parametrize("name", UNIT_CASES)
def test_value_is_in_requested_unit(unit_result, name):
    _, expected_value, expected_unit = UNIT_CASES[name]
    assert unit_result.values[name] == pytest.approx(expected_value, rel=1e-6)
    assert unit_result.units[name] == expected_unit


@pytest.mark.parametrize(
    ("output", "message", "key"),
    [
        ({"variable": "Copied", "unit": "kWh/year"}, "State its source unit", "unit"),
        ({"variable": "Copied", "unit": "W"}, "State its source unit", "unit"),
        ({"table": [*END_USES, "Electricity [kW]"]}, 'does not convert to "kW"', "table"),
    ],
)
def test_inconvertible_unit_is_rejected(tmp_path, output, message, key):
    simulator = build_simulator(tmp_path, {"y": output}, objects=EMS_COPY.format(""))
    with pytest.raises(ConfigurationError, match=message) as raised:
        simulator.verify_designs([DESIGN])
    assert raised.value.key_path == ("outputs", "y", key)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ({"table": ["LEED Summary", "EAp2-1. Space Usage Type", "Room", "Space Area"]}, 25),
        ({"table": ["Initialization Summary", "Timesteps per Hour", "1", "#TimeSteps"]}, 1),
        ({"table": [*MONTHLY, "Lights Electricity Rate"]}, 1000),
    ],
    ids=["LEED", "Initialization", "custom table"],
)
def test_cell_does_not_need_other_outputs(tmp_path, output, expected):
    assert simulate_box(tmp_path, {"y": output}, objects=CUSTOM_TABLE).values == {"y": expected}


def test_keeping_output_files_does_not_change_values(tmp_path):
    outputs = {
        "heat_index": {"variable": "Zone Heat Index"},
        "emission": {"variable": "Site Total Surface Heat Emission to Air"},
        "lights": {"variable": "Lights Electricity Energy", "reduce": "max"},
    }
    objects = """
        Schedule:Compact, Noon, , Through: 12/31, For: AllDays, Until: 12:00, 0, Until: 24:00, 1;
        Output:Variable, *, Lights Electricity Energy, Hourly, Noon;
    """
    simulator = build_simulator(tmp_path, outputs, objects=objects)
    values = simulator.simulate(DESIGN).values
    assert len(values) == 3 and all(values.values())
    assert values == simulator.simulate(DESIGN, tmp_path / "kept").values


def test_monthly_cell_of_site_variable_does_not_depend_on_other_requests(tmp_path):
    air = "Site Outdoor Air Drybulb Temperature"
    outputs = {
        "cell": {"table": ["AverageOutdoorConditionsMonthly", *MONTHLY[1:], air]},
        "monthly": {"variable": air, "by": "month"},
    }
    simulator = build_simulator(tmp_path, outputs, objects=f"Output:Variable, *, {air}, Hourly;")
    for output_directory in (None, tmp_path / "kept"):
        values = simulator.simulate(DESIGN, output_directory).values
        assert values["cell"] == pytest.approx(values["monthly.01"])


def test_delight_dims_lights_with_and_without_kept_files(tmp_path):
    objects = """
        Daylighting:ReferencePoint, Desk, Room, 2, 1, 0.8;
        Daylighting:Controls, Dimmer, Room, DElight, , Continuous, 0.3, 0.2, 1, 1, , , , 1,
            Desk, 1, 300;
    """
    simulator = build_simulator(tmp_path, {"lights": LIGHTS}, objects=objects)
    result = simulator.simulate(DESIGN)
    assert result.ok, result.error
    assert result.values["lights"] < 47
    assert result.values == simulator.simulate(DESIGN, tmp_path / "kept").values
