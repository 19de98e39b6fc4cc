import subprocess

import pandas as pd
import pytest

import sweeps
from simulation.energyplus.engine.installs import find_engine
from tests.support import (
    CHICAGO_WEATHER,
    ENVELOPE_PARAMETERS,
    LOAD_METERS,
    list_mlflow_runs,
    read_report_rows,
    write_function_study,
    write_room_study,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("ray_running")]

# The front is cost = a, loss = (1 - a)², with timber, b = 3 and c = 0.25.
QUADRATIC_MODEL = """
def model(p):
    if p["a"] > 0.9 and p["wall"] == "brick":
        raise ValueError("cracks")
    penalty = (p["b"] - 3) ** 2 / 4 + 2 * (p["c"] - 0.25) ** 2 + (p["wall"] != "timber") / 2
    return {"cost": p["a"] + penalty, "loss": (1 - p["a"]) ** 2 + penalty + p.get("climate", 0)}
"""
PARAMETERS = {
    "a": {"uniform": [0, 1]},
    "b": {"integer": [1, 5]},
    "c": {"uniform": [0, 1]},
    "wall": {"choice": ["brick", "timber", "steel"]},
}


def write_quadratic_study(directory, parameters=None, **blocks):
    outputs = {"cost": {}, "loss": {}, "both": {"formula": "cost + loss"}}
    return write_function_study(
        directory,
        QUADRATIC_MODEL,
        parameters=PARAMETERS | (parameters or {}),
        outputs=outputs,
        **blocks,
    )


def test_constrained_mixed_front_is_found_and_larger_budget_resumes(tmp_path, workspace):
    block = {"minimize": ["cost", "loss"], "subject_to": "loss <= 0.6", "budget": 16}
    study = write_quadratic_study(tmp_path, optimize=block, constraints="a + c <= 1.05")
    sweeps.optimize(study, workspace=workspace)
    front = sweeps.optimize(study, budget=48, workspace=workspace)
    summary = front.attrs["summary"]
    assert (summary["simulations"], summary["simulated_now"]) == (48, 32)
    assert len(front) >= 8
    assert (set(front["wall"]), set(front["b"])) == ({"timber"}, {3})
    assert (front["loss"] <= 0.6).all() and (front["a"] + front["c"] <= 1.05).all()
    assert front["cost"].min() < 0.3 and front["loss"].min() < 0.08
    assert front["cost"].tolist() == pytest.approx(front["a"] + 2 * (front["c"] - 0.25) ** 2)
    assert (front["cost"] - front["a"]).median() < 0.01
    rerun = sweeps.optimize(study, budget=48, workspace=workspace)
    assert rerun.attrs["summary"]["simulated_now"] == 0
    assert rerun.equals(front)
    assert len(list_mlflow_runs(workspace, "toy", "optimization")) == 2


def test_scenarios_are_aggregated_and_study_results_are_reused(tmp_path, workspace):
    climate = {"climate": {"choice": {"mild": 0, "harsh": 2}, "role": "scenario"}}
    block = {"maximize": "-both", "over_scenarios": "worst", "budget": 24}
    study = write_quadratic_study(tmp_path, climate, optimize=block, design={"samples": 20})
    sweeps.run(study, workspace=workspace)
    front = sweeps.optimize(study, workspace=workspace)
    assert front.attrs["summary"]["reused"] == 40
    assert front["climate"].tolist() == ["mild", "harsh"]
    assert front["-both, worst of the scenarios"].tolist() == pytest.approx([-2.75] * 2, abs=0.1)
    assert len(pd.read_csv(workspace / "toy" / "results.csv")) == 40


def test_unsatisfiable_constraint_gives_empty_front(tmp_path, workspace):
    options = {"minimize": "cost", "subject_to": "loss < -1", "budget": 8}
    front = sweeps.optimize(write_quadratic_study(tmp_path), workspace=workspace, **options)
    assert front.empty
    assert "No simulated design meets" in (workspace / "toy" / "report.html").read_text()


def test_exhausted_space_stops_before_the_budget(tmp_path, workspace):
    study = write_quadratic_study(
        tmp_path, {"a": {"fixed": 0.5}, "c": {"fixed": 0.25}, "b": {"integer": [2, 3]}}
    )
    front = sweeps.optimize(study, minimize="both", workspace=workspace)
    assert front[["b", "wall", "both"]].to_numpy().tolist() == [[3, "timber", 0.75]]
    assert front.attrs["summary"]["simulated_now"] == 6


def test_misspelled_objective_is_reported_with_its_line(tmp_path):
    with pytest.raises(sweeps.InputError, match=r'(?s)study.yaml:7  optimize.minimize.*"cost"'):
        sweeps.optimize(write_quadratic_study(tmp_path, optimize={"minimize": ["cots"]}))


def test_exported_model_file_reproduces_the_reported_value(tmp_path, workspace):
    outputs = {"energy": {"meter": LOAD_METERS, "unit": "kWh"}}
    study = write_room_study(tmp_path / "room", parameters=ENVELOPE_PARAMETERS, outputs=outputs)
    front = sweeps.optimize(study, minimize="energy", budget=10, workspace=workspace)
    assert front["leaks"].tolist() == pytest.approx([0.2], abs=0.02)
    directory = front.attrs["summary"]["models"]
    engine = find_engine("25.2", tmp_path)
    command = [engine.directory / "energyplus", "-w", CHICAGO_WEATHER, "-d", tmp_path / "out"]
    subprocess.run([*command, f"design-{front['id'][0]}.idf"], cwd=directory, check=True)
    heating = float(read_report_rows(tmp_path / "out", "Heating")[0][11])
    assert heating / 0.0036 == pytest.approx(front["energy"][0], rel=0.01)
