"""The properties that new, split and merged windows inherit, and the exclusion of plenums."""

import numpy as np
import pytest

from simulation.energyplus.edits.measures.builtin import (
    set_skylight_ratio,
    set_window_to_wall_ratio,
)
from simulation.energyplus.edits.measures.geometry import compute_area, split_piece
from simulation.energyplus.edits.measures.surfaces import DETAILED_OPENING, Surfaces
from simulation.energyplus.model.idf import load_cached_model
from simulation.errors import ConfigurationError
from sweeps.design.plan import plan_designs
from sweeps.study.loader import load_study
from tests.box_model import (
    SOLAR,
    VERTEX_BOX,
    add_frame,
    format_vertex_room,
    load_box,
    write_edit_study,
)

WALLS = {"measure": "window_to_wall_ratio"}
SOUTH = WALLS | {"facing": "south"}
ROOFS = {"measure": "skylight_ratio"}
DOOR = "Door, Door, Opaque, South, 1, 3, 0.1, 1, 2;"
SECOND_PANE = "Window, Second, Glazing, South,, 1, 1, 1, 1, 1.5;"
UPPER_ROOM = format_vertex_room("Upper", "Upper ", base=3)
BLACKOUT = """
WindowMaterial:Shade, Blackout, 0, 0.5, 0, 0.5, 0.9, 0, 0.003, 0.1;
WindowShadingControl, Blinds, Room, 1, ExteriorShade,, AlwaysOn,,, No, No, Blackout,,,,,, Pane;
"""
EMS_BLACKOUT = (
    BLACKOUT.replace("AlwaysOn", "AlwaysOff")
    + """
EnergyManagementSystem:Actuator, Status, Pane, Window Shading Control, Control Status;
EnergyManagementSystem:Program, Close, SET Status = 3;
EnergyManagementSystem:ProgramCallingManager, Manager, BeginTimestepBeforePredictor, Close;
"""
)
SHADED_CONSTRUCTION = """
WindowMaterial:Shade, Blackout, 0, 0.5, 0, 0.5, 0.9, 0, 0.003, 0.1;
Construction, Shaded, Blackout, Glass;
WindowShadingControl, Blinds, Room, 1, ExteriorShade, Shaded, AlwaysOn,,, No, No,,,,,,, Pane;
WindowMaterial:SimpleGlazingSystem, Tint, 1.0, 0.3;
Construction, Tinted, Tint;
"""
AIRFLOW = """
AirflowNetwork:SimulationControl, Network, MultizoneWithoutDistribution;
AirflowNetwork:MultiZone:Zone, Room, Constant;
AirflowNetwork:MultiZone:Component:SimpleOpening, Opening, 0.001, 0.65, 0.0001, 0.6;
AirflowNetwork:MultiZone:Surface:Crack, Crack, 0.01;
AirflowNetwork:MultiZone:Surface, North, Crack, North node, 1;
AirflowNetwork:MultiZone:Surface, Pane, Opening, South node, 0.5;
"""
WIND_INPUT = AIRFLOW.replace("Distribution;", "Distribution, Input;")
TEMPLATE_PLENUM = f"HVACTemplate:System:Unitary, System{',' * 31} Upper;"


def simulate_by_key(directory, text, edits, outputs=None):
    study = load_study(write_edit_study(directory, text, edits, outputs))
    result = study.build_simulator().simulate(plan_designs(study)[0])
    assert result.ok, result.log
    assert result.severe == 0
    return {column.partition(".")[2].upper(): value for column, value in result.values.items()}


def get_host_names(model):
    return sorted(window.Building_Surface_Name for window in model.get_objects(DETAILED_OPENING))


@pytest.mark.parametrize(
    ("objects", "edits", "window_count"),
    [
        (BLACKOUT, WALLS, 4),
        (BLACKOUT + DOOR, SOUTH, 2),
        (BLACKOUT, ROOFS, 2),
        (BLACKOUT + UPPER_ROOM, WALLS, 8),
        (BLACKOUT.replace("Pane;", "Pane, Second;") + SECOND_PANE, SOUTH, 1),
        (EMS_BLACKOUT + DOOR, WALLS, 5),
        (SHADED_CONSTRUCTION, WALLS | {"facing": "east", "construction": "Tinted"}, 2),
        (
            BLACKOUT,
            [SOUTH | {"value": 0}, WALLS | {"facing": "east", "construction": "Glazing"}],
            1,
        ),
    ],
    ids=["new", "split", "skylight", "other zone", "merged", "EMS", "other glass", "after removal"],
)
def test_windows_stay_shaded(tmp_path, objects, edits, window_count):
    solar = simulate_by_key(tmp_path, VERTEX_BOX + objects, edits)
    assert list(solar.values()) == pytest.approx([0] * window_count, abs=1e-3)


def test_partly_shaded_wall_keeps_shaded_fraction(tmp_path):
    text = VERTEX_BOX + SECOND_PANE + DOOR
    unshaded = simulate_by_key(tmp_path / "unshaded", text, SOUTH)
    solar = simulate_by_key(tmp_path / "shaded", text + BLACKOUT, SOUTH)
    assert solar["PANE"] == 0
    assert sum(solar.values()) == pytest.approx(sum(unshaded.values()) / 4, rel=1e-3)


def test_output_key_of_split_window_selects_all_panes(tmp_path):
    rate = {"variable": "Surface Window Transmitted Solar Radiation Rate"}
    temperature = {"variable": "Surface Inside Face Temperature", "key": "Pane"}
    outputs = {
        "energy": SOLAR | {"key": "Pane"},
        "each": SOLAR | {"key": "pan*", "across": "each"},
        "rate": rate | {"key": "Pane"},
        "temperature": temperature,
    }
    study = load_study(write_edit_study(tmp_path, VERTEX_BOX + DOOR, [SOUTH, WALLS], outputs))
    values = study.build_simulator().simulate(plan_designs(study)[0]).values
    keys = ["Pane", "South Glazing 2"]
    outputs = {"energy": SOLAR | {"key": keys}, "temperature": temperature | {"key": keys}}
    study = load_study(write_edit_study(tmp_path, VERTEX_BOX + DOOR, WALLS, outputs))
    expected = study.build_simulator().simulate(plan_designs(study)[0]).values
    assert values == pytest.approx(
        {**expected, "each.PANE": expected["energy"], "rate": expected["energy"] * 1000 / 24},
        rel=1e-3,
    )


def test_zero_ratio_removes_window_references(tmp_path):
    objects = BLACKOUT + "Shading:Overhang, Canopy, Pane, 0, 90, 0, 0, 1;"
    outputs = {"air": {"variable": "Zone Mean Air Temperature", "reduce": "mean"}}
    assert simulate_by_key(tmp_path, VERTEX_BOX + objects, WALLS | {"value": 0}, outputs)


def test_shading_control_accepts_more_windows_than_idd_lists():
    rooms = "".join(
        format_vertex_room("Room", f"{floor} ", 3 * floor).partition(";")[2] for floor in (1, 2, 3)
    )
    model = load_box(VERTEX_BOX + BLACKOUT + rooms)
    set_window_to_wall_ratio(model, 0.3)
    (control,) = model.get_objects("WindowShadingControl")
    assert sorted(control.obj[17:]) == sorted(model.list_names(DETAILED_OPENING))
    assert control.Fenestration_Surface_16_Name == "3 West Glazing 1"


def test_non_numeric_vertex_is_reported():
    model = load_box(VERTEX_BOX.replace("5,0,2.5,", "5 m,0,2.5,"))
    with pytest.raises(ConfigurationError, match=r'"Pane" needs three numbers per vertex.*5 m'):
        set_window_to_wall_ratio(model, 0.3)


def test_new_windows_inherit_the_frame():
    model = load_box(add_frame(VERTEX_BOX) + DOOR)
    set_window_to_wall_ratio(model, 0.3)
    assert [window.Frame_and_Divider_Name for window in model.get_objects(DETAILED_OPENING)] == [
        "Frame"
    ] * 5


def test_overhang_is_copied_only_to_windows_of_same_wall():
    model = load_box(VERTEX_BOX + DOOR + "Shading:Overhang, Canopy, Pane, 0, 90, 0, 0, 1;")
    set_window_to_wall_ratio(model, 0.3)
    window_names = [item.Window_or_Door_Name for item in model.get_objects("Shading:Overhang")]
    assert window_names == ["Pane", "South Glazing 2"]


def test_new_and_split_windows_inherit_airflow_opening(tmp_path):
    factor = {"variable": "AFN Surface Venting Window or Door Opening Factor", "reduce": "mean"}
    outputs = {"factor": factor | {"across": "each"}}
    factors = simulate_by_key(tmp_path, VERTEX_BOX + AIRFLOW + DOOR, [WALLS, ROOFS], outputs)
    assert list(factors.values()) == pytest.approx([0.5] * 5)


def test_crack_is_not_duplicated():
    model = load_box(VERTEX_BOX + DOOR + AIRFLOW.replace("Pane, Opening", "Pane, Crack"))
    set_window_to_wall_ratio(model, 0.3)
    assert model.list_names("AirflowNetwork:MultiZone:Surface") == ["North", "Pane"]


def test_airflow_opening_gets_external_node_of_its_facade():
    model = load_box(VERTEX_BOX + WIND_INPUT)
    set_window_to_wall_ratio(model, 0.3, facing=["north"])
    linkage = model.get_objects("AirflowNetwork:MultiZone:Surface")[-1]
    assert linkage.obj[1:4] == ["North Glazing 1", "Opening", "North node"]
    with pytest.raises(ConfigurationError, match=r'"East".*wind pressure coefficients'):
        set_window_to_wall_ratio(model, 0.3, facing=["east"])


def test_glare_control_requires_daylighting_in_new_zone():
    model = load_box(VERTEX_BOX + UPPER_ROOM + BLACKOUT.replace("AlwaysOn", "OnIfHighGlare"))
    with pytest.raises(ConfigurationError, match='Daylighting:Controls in zone "Upper"'):
        set_window_to_wall_ratio(model, 0.3)


def test_removing_window_with_light_shelf_is_rejected():
    model = load_box(VERTEX_BOX + "DaylightingDevice:Shelf, Shelf, Pane;")
    with pytest.raises(ConfigurationError, match='"Shelf" refers to "Pane"'):
        set_window_to_wall_ratio(model, 0)


@pytest.mark.parametrize(
    "outline",
    [[(0, 0, 2), (0, 0, 0), (4, 0, 0), (4, 0, 5)], [(0, 0, 2), (0, 0, 0), (4, 0, 0)]],
    ids=["trapezoid", "triangle"],
)
def test_strips_have_proportional_areas(outline):
    piece = np.array(outline, float)
    strip_areas = [compute_area(strip) for strip in split_piece(piece, [1, 2, 5])]
    assert strip_areas == pytest.approx(compute_area(piece) * np.array([1, 2, 5]) / 8)


def load_box_with_plenum(class_name, field):
    model = load_box(VERTEX_BOX + UPPER_ROOM)
    model.add_object(class_name, "Declaration")[field] = "upper"
    return model


@pytest.mark.parametrize(
    ("class_name", "field"),
    [
        ("HVACTemplate:System:VAV", "Return_Plenum_Name"),
        ("HVACTemplate:System:DualDuct", "Hot_Supply_Plenum_Name"),
        ("HVACTemplate:Zone:Unitary", "Supply_Plenum_Name"),
        ("AirLoopHVAC:ReturnPlenum", "Zone_Name"),
    ],
)
def test_plenum_is_glazed_only_if_named(class_name, field):
    model = load_box_with_plenum(class_name, field)
    set_window_to_wall_ratio(model, 0.3)
    set_skylight_ratio(model, 0.1)
    assert get_host_names(model) == ["East", "North", "Roof", "South", "West"]
    set_skylight_ratio(model, 0.1, name=["Upper Roof"])
    assert "Upper Roof" in get_host_names(model)


def test_plenum_space_is_not_glazed():
    spaces = "Space, Void, Room,,,, Plenum; Space, Office, Room;"
    model = load_box(
        VERTEX_BOX.replace("North, Wall, Opaque, Room,", "North, Wall, Opaque, Room, Void") + spaces
    )
    set_window_to_wall_ratio(model, 0.3)
    assert get_host_names(model) == ["East", "South", "West"]


def test_skylights_are_rejected_if_only_plenums_have_roofs():
    model = load_box_with_plenum("HVACTemplate:System:VAV", "Return_Plenum_Name")
    model.remove_object(Surfaces(model).list_exterior("Roof")[0])
    with pytest.raises(ConfigurationError, match=r"belongs to a plenum.*`name`"):
        set_skylight_ratio(model, 0.1)


ATTIC = UPPER_ROOM.replace("Zone, Upper;", "Zone, Upper,,,,,,,,,,,, No;")
# The model, the edit, and whether the result differs from that of release 0.1.0.
KEY_CASES = {
    "plain": (VERTEX_BOX + DOOR, WALLS, False),
    "plain skylight": (VERTEX_BOX, ROOFS, False),
    "attic walls": (VERTEX_BOX + ATTIC, WALLS, False),
    "resized": (add_frame(VERTEX_BOX) + BLACKOUT + AIRFLOW, SOUTH, False),
    "split frame": (add_frame(VERTEX_BOX) + DOOR, SOUTH, False),
    "tagged": (
        VERTEX_BOX.replace("2.0, 0.6", "2.0, @@g@@") + BLACKOUT,
        [{"tag": "@@g@@"}, SOUTH],
        False,
    ),
    "attic skylight": (VERTEX_BOX + ATTIC, ROOFS, True),
    "new frame": (add_frame(VERTEX_BOX), WALLS, True),
    "new shade": (VERTEX_BOX + BLACKOUT, WALLS, True),
    "split opening": (VERTEX_BOX + AIRFLOW + DOOR, SOUTH, True),
    "mixed": (VERTEX_BOX + BLACKOUT + SECOND_PANE, SOUTH, True),
    "template plenum": (VERTEX_BOX + UPPER_ROOM + TEMPLATE_PLENUM, WALLS, True),
}
RELEASED_KEYS = {
    "plain": "72b4ffa988012ffca79e51d9c0a518cc",
    "plain skylight": "f650eeaabb0f84afb01edc0f5b5d8438",
    "attic walls": "56bcc3cd158c88d794effa4774ffca91",
    "resized": "81b18d97f01640ccdaaa5b2c8b479bfd",
    "split frame": "e388578063720b2988e9dad9acf42e11",
    "tagged": "a7bafffa6501e116bca8e38d7172b96c",
    "attic skylight": "eb197c09e3beb0a6ea1de010d02004e2",
    "new frame": "dd550591ea0f539fe184305f5db96a84",
    "new shade": "43f1dc8909ff78ee2cca042edcbfb1d3",
    "split opening": "a949128428d3f1c9eaaaa02c31a1e76b",
    "mixed": "60510bbd47876899a242396a8fbbbf7b",
    "template plenum": "3e70d597db1fae97ef660b594b177858",
}


@pytest.mark.parametrize("case", KEY_CASES)
def test_glazing_cache_key_changes_only_with_result(tmp_path, case):
    text, edit, is_changed = KEY_CASES[case]
    study = load_study(write_edit_study(tmp_path, text, edit))
    key = study.build_simulator().compute_key(plan_designs(study)[0])
    assert (key != RELEASED_KEYS[case]) == is_changed


@pytest.mark.parametrize(
    ("addition", "is_parsed"),
    [("", False), (UPPER_ROOM + "AirLoopHVAC:ReturnPlenum, Return, Upper, In, Out;", True)],
    ids=["plain", "plenum"],
)
def test_skylight_key_parses_only_models_with_plenums(tmp_path, addition, is_parsed):
    """Parsing takes over a second, which would double the duration of a finished rerun."""
    study = load_study(write_edit_study(tmp_path, f"{VERTEX_BOX}{addition}! {tmp_path}", ROOFS))
    simulator = study.build_simulator()
    load_cached_model.cache_clear()
    simulator.compute_key(plan_designs(study)[0])
    assert bool(load_cached_model.cache_info().misses) == is_parsed
