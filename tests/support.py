"""Helpers that several test modules share."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

import sweeps
from simulation.energyplus.engine.installs import find_engine
from simulation.text import decode_text
from surrogate.data.dataset import Dataset
from surrogate.data.table import Table
from sweeps.design.plan import plan_designs
from sweeps.study.loader import load_study

ROOT = Path(__file__).resolve().parent.parent
CLASSROOM_DIRECTORY = ROOT / "sweeps" / "examples" / "classroom"
CHICAGO_WEATHER = "USA_IL_Chicago-OHare.Intl.AP.725300_TMY3.epw"
LOAD_METERS = ["DistrictHeatingWater:Facility", "DistrictCooling:Facility"]
ENVELOPE_PARAMETERS = {
    "leaks": {
        "uniform": [0.2, 2],
        "set": {"class": "ZoneInfiltration:DesignFlowRate", "field": "Air Changes per Hour"},
    },
    "windows": {"uniform": [0.1, 0.7], "set": {"measure": "window_to_wall_ratio"}},
}

FUNCTION_SOURCE = """
import math, os, time

def model(p):
    if log := os.environ.get("CALL_LOG"):
        time.sleep(0.1)
        with open(log, "a") as file:
            file.write(f"{p['a']!r}\\n")
    offset = {"brick": 0, "timber": 2}[p["wall"]]
    a, b = p["a"], p["b"]
    return {"y": 10 + 3 * math.sin(2 * a) + a * b + offset, "z": b**2 + a}
"""

SOLVER_SOURCE = """
import sys

a = float(open("case.in", encoding="cp1252").read().removeprefix("épaisseur ="))
open("out.csv", "w").write(f"y;letters\\n{2 * a};{len(sys.argv[1])}\\n")
"""


def create_toy_dataset(row_count, seed=0):
    """Return a dataset with two smooth outputs of two numbers, an angle and a category."""
    random = np.random.default_rng(seed)
    a = random.uniform(0.2, 2, row_count)
    b = random.integers(1, 6, row_count)
    north = random.uniform(0, 300, row_count)
    wall = random.choice(["brick", "steel", "timber"], row_count)
    y = 10 + 3 * np.sin(2 * a) + a * b + np.cos(np.radians(north)) + 2 * (wall == "steel")
    frame = pd.DataFrame({"a": a, "b": b, "north": north, "wall": wall, "y": y, "z": b**2 + a})
    return Dataset.from_table(Table(frame), list(frame)[:4], ["y", "z"], units={"north": "deg"})


def require_shared_file(*parts):
    path = ROOT.parent.joinpath("shared", *parts)
    if not path.exists():
        pytest.skip(f"needs the public file ../shared/{'/'.join(parts)}")
    return path


def write_study(directory, **blocks):
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / "study.yaml"
    path.write_text("".join(f"{key}: {json.dumps(value)}\n" for key, value in blocks.items()))
    return path


def write_function_study(directory, code=FUNCTION_SOURCE, **blocks):
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "model.py").write_text(code)
    defaults = {
        "name": "toy",
        "simulator": {"kind": "python", "function": "model.py:model"},
        "parameters": {
            "a": {"uniform": [0, 2]},
            "b": {"integer": [1, 5]},
            "wall": {"choice": ["brick", "timber"]},
        },
        "outputs": {"y": {"unit": "kWh"}, "z": {}},
        "design": {"samples": 40, "seed": 1},
        "search": {"families": ["linear", "svr"], "trials": 4},
    }
    return write_study(directory, **(defaults | blocks))


def write_command_study(directory, code=SOLVER_SOURCE, **simulator):
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "solver.py").write_text(code)
    (directory / "case.in").write_bytes("épaisseur = @@a@@\r\n".encode("cp1252"))
    settings = {"kind": "command", "command": [sys.executable, "solver.py", "@@wall@@"]}
    settings |= {"templates": "case.in", "files": "solver.py", "result": "out.csv"}
    return write_study(
        directory,
        name="solver",
        simulator=settings | simulator,
        parameters={"a": {"uniform": [0, 2]}, "wall": {"choice": ["brick; $(exit 3)"]}},
        outputs={"y": {}, "letters": {}},
        design={"samples": 4},
    )


def create_rectangle(west, south, east, north):
    return [[west, south], [east, south], [east, north], [west, north]]


def write_layout_study(directory, *, parameters=None, outputs=("sky_view",), **simulator):
    settings = {
        "kind": "layout",
        "weather": CHICAGO_WEATHER,
        "site": create_rectangle(0, 0, 100, 100),
    }
    settings |= {"buildings": {"b": {"footprint": create_rectangle(40, 40, 60, 55), "height": 31}}}
    return write_study(
        directory,
        name="site",
        simulator=settings | simulator,
        parameters=parameters or {"b_x": {"fixed": 0}},
        outputs={name: {} for name in outputs},
        design={"samples": 20},
    )


def get_bundled_weather_path():
    return find_engine("25.2", ROOT).weather_directory / CHICAGO_WEATHER


def write_room_study(directory, *, simulator=None, **blocks):
    """Write a one-week study of the classroom model. `blocks` replace the default blocks."""
    sweeps.init(directory, example="classroom")
    engine = {"kind": "energyplus", "model": "classroom.idf", "include": "constructions.idf"}
    engine |= {"weather": CHICAGO_WEATHER, "period": ["01-01", "01-07"]} | (simulator or {})
    lights = {"class": "Lights", "field": "Watts per Floor Area"}
    defaults = {
        "name": "room",
        "simulator": {key: value for key, value in engine.items() if value is not None},
        "parameters": {"x": {"fixed": 10, "set": lights}},
        "outputs": {"lights": {"meter": "InteriorLights:Electricity", "unit": "kWh"}},
        "design": {"samples": 4},
    }
    return write_study(directory, **(defaults | blocks))


def write_annual_room_study(directory, **design):
    """Write an annual study whose short time steps outweigh the engine's start-up time."""
    steps = {"class": "Timestep", "field": "Number of Timesteps per Hour", "value": 10}
    cooling = {"class": "Schedule:Constant", "name": "Cooling set-point", "field": "Hourly Value"}
    return write_room_study(
        directory,
        simulator={"period": None, "set": steps},
        parameters=ENVELOPE_PARAMETERS | {"cooling": {"uniform": [23, 28], "set": cooling}},
        outputs={"energy": {"meter": LOAD_METERS, "unit": "kWh"}},
        design=design,
        search={"families": ["gp"], "trials": 1},
    )


def set_period(study, first_day, last_day):
    """Shorten the run period of an EnergyPlus study that `init` wrote."""
    yaml = YAML()
    content = yaml.load(study)
    content["simulator"]["period"] = [first_day, last_day]
    yaml.dump(content, study)
    return study


def load_first_design(path):
    """Return the verified simulator and the first design of the study at `path`."""
    study = load_study(path)
    simulator = study.build_simulator()
    designs = plan_designs(study)
    with study.add_source_location():
        simulator.verify_designs(designs[:4])
    return simulator, designs[0]


def simulate_first_design(path, keep=None):
    simulator, design = load_first_design(path)
    result = simulator.simulate(design, keep)
    assert result.ok, result.error
    return result


def read_report_rows(directory, first_cell):
    """Return the rows of the engine's summary tables that start with `first_cell`."""
    lines = decode_text((directory / "eplustbl.csv").read_bytes()).splitlines()
    return [
        line.split(",")[2:] for line in lines if line.upper().startswith(f",{first_cell.upper()},")
    ]


def call_cli(*arguments):
    """Run the command line in this process, which saves the start-up of Python and Ray."""
    from sweeps.cli.main import app

    assert not app([*map(str, arguments)], standalone_mode=False)


def remove_completion_marker(study_directory):
    """Make the next command repeat its work. With the marker, it returns the stored summary."""
    (study_directory / ".receipt").unlink()


def list_mlflow_runs(workspace, name, kind=None):
    from tracking.client import create_client

    client = create_client(f"sqlite:///{workspace}/mlflow.db")
    experiment = client.get_experiment_by_name(name).experiment_id
    return client.search_runs([experiment], f"tags.kind = '{kind}'" if kind else "")
