"""The measures on surfaces that are defined as rectangles, checked against the engine."""

import re

import pytest

from tests.support import read_report_rows, simulate_first_design, write_room_study

WALLS = """
Wall:Exterior, Facade South, Insulated brick and block, Classroom, , 180, , 0, 0, 0, 10.5, 3.5;
Wall:Exterior, Side East, Insulated brick and block, Classroom, , 90, 90, 10.5, 0, 0, 10.5, 3.5;
Wall:Exterior, Facade North, Insulated brick and block, Classroom, , 0, , 10.5, 10.5, 0, 10.5, 3.5;
Wall:Exterior, Side West, Insulated brick and block, Classroom, , 270, , 0, 10.5, 0, 10.5, 3.5;
Roof, Roof, Insulated concrete deck, Classroom, , 180, , 0, 0, 3.5, 10.5, 10.5;
"""
OPENINGS = """
Window, Window South, Double clear, Facade South, , 1, 1, 1, 7.5, 1.5;
Door, Door, Low mass, Side East, 1, 2, 0, 1, 2.1;
"""
SUN = {"sun": {"variable": "Surface Window Transmitted Solar Radiation Energy", "key": "*South"}}
SYSTEMS = [
    f"{vertex_system}, , {rectangle_system}"
    for vertex_system in ("Relative", "World")
    for rectangle_system in ("Relative", "World")
]


def simulate_rectangular_room(directory, edit, system, *, walls=WALLS, objects=""):
    parameters = {"parameters": {"x": {"fixed": 1, "set": edit}}} if edit else {}
    study = write_room_study(directory, outputs=SUN, **parameters)
    model_path = directory / "classroom.idf"
    removed_objects = r"FenestrationSurface:Detailed[^;]*;"
    if walls:
        removed_objects += r"|BuildingSurface:Detailed,[^;]*Outdoors[^;]*;"
    text = re.sub(removed_objects, "", model_path.read_text())
    text = text.replace("Counterclockwise, Relative", f"Counterclockwise, {system}")
    text = text.replace("Zone, Classroom;", "Zone, Classroom, 20, 5, 7, 0;")
    model_path.write_text(
        text.replace("0,                       !- North", "10, !") + walls + OPENINGS + objects
    )
    return simulate_first_design(study, directory / "kept")


@pytest.mark.parametrize("system", SYSTEMS)
def test_glazing_stays_inside_wall(tmp_path, system):
    edits = [
        {"measure": "window_to_wall_ratio", "value": 0.7},
        {"measure": "skylight_ratio", "value": 0.2},
    ]
    result = simulate_rectangular_room(tmp_path, edits, system)
    assert float(read_report_rows(tmp_path / "kept", "Gross Window-Wall Ratio [%]")[0][0]) == 70
    assert float(read_report_rows(tmp_path / "kept", "Skylight-Roof Ratio [%]")[0][0]) == 20
    assert result.severe == 0
    assert "Base surface does not" not in (tmp_path / "kept" / "eplusout.err").read_text()


@pytest.mark.parametrize(
    ("system", "walls"), [*((system, WALLS) for system in SYSTEMS), (SYSTEMS[0], "")]
)
def test_overhang_matches_native_overhang_object(tmp_path, system, walls):
    result = simulate_rectangular_room(tmp_path / "a", {"measure": "overhang"}, system, walls=walls)
    native_overhang = "Shading:Overhang, Own, Window South, 0, 90, 0, 0, 1;"
    expected = simulate_rectangular_room(
        tmp_path / "b", None, system, walls=walls, objects=native_overhang
    )
    assert result.values["sun"] == pytest.approx(expected.values["sun"], rel=1e-4)
