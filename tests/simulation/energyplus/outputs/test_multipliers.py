"""A zone with a multiplier must give the same results as that many separate zones."""

import io

import pandas as pd
import pytest

from simulation.energyplus.outputs.multipliers import is_hvac_variable
from tests.box_model import LIGHTS, format_room, simulate_box

ZONE_LIGHTS = {"variable": "Zone Lights Electricity Energy", "unit": "kWh"}
COOLING = {"variable": "Zone Ideal Loads Supply Air Sensible Cooling Energy"}
DISCOMFORT = "Zone Thermal Comfort ASHRAE 55 Simple Model Summer Clothes Not Comfortable Time"
MONTHLY = ["Lamps", "Custom Monthly Report", "January"]
OUTPUTS = {
    "meter": LIGHTS,
    "zone": ZONE_LIGHTS,
    "space": {"variable": "Space Lights Electricity Energy"},
    "object": {"variable": "Lights Electricity Energy", "by": "month"},
    "list_member": {"variable": "Electric Equipment Electricity Energy"},
    "people": {"variable": "People Occupant Count", "across": "sum"},
    "window": {"variable": "Surface Window Transmitted Solar Radiation Energy"},
    "wall": {"variable": "Surface Inside Face Conduction Heat Transfer Energy"},
    "enclosure": {"variable": "Enclosure Windows Total Transmitted Solar Radiation Energy"},
    "infiltration": {"variable": "Zone Infiltration Sensible Heat Loss Energy"},
    "air_system": {"variable": "Zone Air System Sensible Cooling Energy"},
    "ideal_loads": COOLING,
    "mean_ideal_loads": COOLING | {"across": "mean"},
    "mean_radiant": {"variable": "Zone Mean Radiant Temperature"},
    "hours": {"variable": "Zone Mean Radiant Temperature", "reduce": "hours", "above": 22},
    "discomfort": {"variable": DISCOMFORT},
    "maximum": ZONE_LIGHTS | {"across": "max"},
    "schedule": {"variable": "Schedule Value", "key": ["Always", "Copy"], "across": "sum"},
    "cell": {"table": [*MONTHLY, "Zone Lights Electricity Energy"], "across": "sum"},
}


def simulate_rooms(directory, copies, multiplier, objects, outputs):
    rooms = format_room("Single", window_width=0.5, has_hvac=True) + "".join(
        format_room(name, multiplier=multiplier, window_width=3.5, has_hvac=True) for name in copies
    )
    objects += f"""
        ZoneList, Everywhere, Single, {", ".join(copies)};
        ElectricEquipment, Desks, Everywhere, Always, EquipmentLevel, 100;
        ZoneInfiltration:DesignFlowRate, Leak, Everywhere, Always, Flow/Zone, 0.005;
        Schedule:Constant, Copy, , 1;
        Output:Table:Monthly, Lamps, 3, Zone Lights Electricity Energy, SumOrAverage;
    """
    return simulate_box(directory, outputs, rooms=rooms, objects=objects)


@pytest.fixture(scope="module")
def multiplied(tmp_path_factory):
    group = "ZoneList, Floor, Copy; ZoneGroup, Floors, Floor, 3;"
    outputs = OUTPUTS | {
        "each": ZONE_LIGHTS | {"across": "each"},
        "series": ZONE_LIGHTS | {"reduce": "none", "across": "sum"},
    }
    return simulate_rooms(tmp_path_factory.mktemp("multiplied"), ["Copy"], 2, group, outputs)


@pytest.fixture(scope="module")
def separate(tmp_path_factory):
    copies = [f"Copy{number}" for number in range(6)]
    return simulate_rooms(tmp_path_factory.mktemp("separate"), copies, 1, "", OUTPUTS)


@pytest.mark.parametrize("name", OUTPUTS)
def test_multiplied_zone_equals_separate_zones(multiplied, separate, name):
    column = f"{name}.01" if "by" in OUTPUTS[name] else name
    assert separate.values[column] != 0
    assert multiplied.values[column] == pytest.approx(separate.values[column], rel=1e-4)


def test_variable_total_equals_meter(multiplied):
    assert (multiplied.values["zone"], multiplied.values["meter"]) == pytest.approx((336, 336))
    series = pd.read_parquet(io.BytesIO(multiplied.series["series"]))
    assert series["value"].tolist() == pytest.approx([7] * 48)


def test_heat_balance_of_baseboards_is_multiplied_once():
    assert is_hvac_variable("Zone Air Heat Balance System Convective Heat Gain Rate")
    assert not is_hvac_variable("Zone Air Heat Balance Internal Convective Heat Gain Rate")


def test_each_key_keeps_engine_value(multiplied):
    assert multiplied.values["each.COPY"] == pytest.approx(48)
