"""Small EnergyPlus models whose results are known exactly.

`format_room` defines rooms by rectangles, with 1 kW of lights each. `VERTEX_BOX` is one zone with a
south window, defined by vertices. Tests compare cache keys with released values, so the IDF text
must not change.
"""

import re

from simulation.energyplus.model.idf import Model
from sweeps.study.loader import load_study
from tests.support import CHICAGO_WEATHER, get_bundled_weather_path, write_study

TWO_DAYS = "RunPeriod, Run, 1, 2, , 1, 3, , Monday;"
LIGHTS = {"meter": "InteriorLights:Electricity", "unit": "kWh"}
END_USES = ["AnnualBuildingUtilityPerformanceSummary", "End Uses", "Interior Lighting"]
DESIGN = {"north": 0}

_BUILDING = """
Version, 25.2;
Building, Box, 0, Suburbs, , , MinimalShadowing, 6, 1;
GlobalGeometryRules, UpperLeftCorner, Counterclockwise, Relative;
Material:NoMass, Board, Smooth, 2;
Construction, Opaque, Board;
WindowMaterial:SimpleGlazingSystem, Pane, 2.5, 0.5, 0.6;
Construction, Glazing, Pane;
Schedule:Constant, Always, , 1;
Schedule:Constant, Activity, , 100;
Schedule:Constant, Dual, , 4;
Schedule:Constant, Low, , 20;
Schedule:Constant, High, , 24;
ThermostatSetpoint:DualSetpoint, Band, Low, High;
"""
_ROOM = """
Zone, {0}, 0, 0, 0, 0, 1, {multiplier}, 3, 75;
Wall:Exterior, Wall of {0}, Opaque, {0}, , 180, 90, 0, 0, 0, 5, 3;
Window, Window of {0}, Glazing, Wall of {0}, , 1, 1, 1, {window_width}, 1;
Floor:Adiabatic, Floor of {0}, Opaque, {0}, , 180, 180, 0, 5, 0, 5, 5;
Lights, Lamps of {0}, {0}, Always, LightingLevel, 1000;
People, Staff of {0}, {0}, Always, People, 2, , , 0.3, , Activity;
"""
_IDEAL_LOADS = """
ZoneControl:Thermostat, Thermostat of {0}, {0}, Dual, ThermostatSetpoint:DualSetpoint, Band;
ZoneHVAC:IdealLoadsAirSystem, Unit of {0}, , Inlet of {0};
ZoneHVAC:EquipmentList, List of {0}, , ZoneHVAC:IdealLoadsAirSystem, Unit of {0}, 1, 1;
ZoneHVAC:EquipmentConnections, {0}, List of {0}, Inlet of {0}, , Air of {0}, Return of {0};
"""


def format_room(name="Room", *, multiplier=1, window_width=2, has_hvac=False):
    template = _ROOM + (_IDEAL_LOADS if has_hvac else "")
    return template.format(name, multiplier=multiplier, window_width=window_width)


def format_vertex_room(name="Room", prefix="", base=0, roof_boundary="Outdoors"):
    """Return a zone of 10 x 10 x 3 m, defined by vertices, `base` meters above the ground."""
    top = base + 3
    walls = {"South": (0, 0, 10, 0), "North": (10, 10, 0, 10)}
    walls |= {"East": (10, 0, 10, 10), "West": (0, 10, 0, 0)}
    surface = f"BuildingSurface:Detailed, {prefix}{{}}, {{}}, Opaque, {name},, {{}},,,,, 4, {{}};"
    lines = [f"Zone, {name};"]
    for side, (x0, y0, x1, y1) in walls.items():
        vertices = f"{x0},{y0},{top}, {x0},{y0},{base}, {x1},{y1},{base}, {x1},{y1},{top}"
        lines.append(surface.format(side, "Wall", "Outdoors", vertices))
    floor = f"0,0,{base}, 0,10,{base}, 10,10,{base}, 10,0,{base}"
    lines.append(surface.format("Floor", "Floor", "Adiabatic", floor))
    roof = f"0,10,{top}, 0,0,{top}, 10,0,{top}, 10,10,{top}"
    lines.append(surface.format("Roof", "Roof", roof_boundary, roof))
    return "\n".join(lines) + "\n"


VERTEX_BOX = f"""
Version, 25.2;
Timestep, 4;
Building, Box, 0, Suburbs,,, FullExterior;
GlobalGeometryRules, UpperLeftCorner, Counterclockwise, World;
RunPeriod, Run, 6,1,, 6,1,, Sunday;
Material, Board, Rough, 0.05, 0.1, 500, 900;
Construction, Opaque, Board;
WindowMaterial:SimpleGlazingSystem, Glass, 2.0, 0.6;
Construction, Glazing, Glass;
Schedule:Constant, On,, 1;
{format_vertex_room()}
FenestrationSurface:Detailed, Pane, Window, Glazing, South,,,, 1, 4,
    5,0,2.5, 5,0,1, 8,0,1, 8,0,2.5;
"""
SOLAR = {"variable": "Surface Window Transmitted Solar Radiation Energy", "unit": "kWh"}


def load_box(text):
    return Model(text, "box.idf", get_bundled_weather_path().parent.parent / "Energy+.idd")


def add_frame(text):
    framed = re.sub(r"(Pane, Window, Glazing, South,,,)", r"\1 Frame", text)
    return framed + "WindowProperty:FrameAndDivider, Frame, 0.05, 0, 0, 5;"


def write_box_study(directory, text, parameters, outputs, **settings):
    path = write_study(
        directory,
        name="box",
        simulator={"kind": "energyplus", "model": "box.idf", "weather": CHICAGO_WEATHER} | settings,
        parameters=parameters,
        outputs=outputs,
        design={"samples": 1},
    )
    (directory / "box.idf").write_text(text)
    return path


def write_edit_study(directory, text, edits, outputs=None):
    """Write a study of the model `text`, in which each of `edits` has the default value 0.3."""
    parameters = {"x": {"fixed": 0.3, "set": edits}}
    outputs = outputs or {"solar": SOLAR | {"across": "each"}}
    return write_box_study(directory, text, parameters, outputs)


def build_simulator(
    directory, outputs, *, objects="", rooms=None, run_periods=TWO_DAYS, steps=1, **settings
):
    """Return a simulator of `rooms` and further IDF `objects`, whose only design is `DESIGN`."""
    parts = [_BUILDING, f"Timestep, {steps};", run_periods, rooms or format_room(), objects]
    parameters = {"north": {"fixed": 0, "set": {"class": "Building", "field": "North Axis"}}}
    path = write_box_study(directory, "\n".join(parts), parameters, outputs, **settings)
    return load_study(path).build_simulator()


def simulate_box(directory, outputs, **options):
    result = build_simulator(directory, outputs, **options).simulate(DESIGN)
    assert result.ok, result.error
    return result
