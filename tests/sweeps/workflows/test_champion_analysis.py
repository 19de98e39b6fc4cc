import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import sweeps
from tests.processes import run_cli
from tests.support import (
    ENVELOPE_PARAMETERS,
    LOAD_METERS,
    list_mlflow_runs,
    write_function_study,
    write_room_study,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("ray_running")]

ISHIGAMI_MODEL = """
from math import sin

def model(p):
    return {"y": sin(p["x1"]) + 7 * sin(p["x2"]) ** 2 + 0.1 * p["x3"] ** 4 * sin(p["x1"])}
"""
LINEAR_MODEL = """
def model(p):
    wall = {"brick": 0, "timber": 1}[p["wall"]]
    return {"y": 2 * p["load"] + wall + 6 * (p["cool"] - p["heat"]), "z": 2 * p["load"]}
"""


def test_sobol_indices_of_the_surrogate_match_those_of_the_ishigami_function(tmp_path, workspace):
    study = write_function_study(
        tmp_path,
        ISHIGAMI_MODEL,
        parameters={f"x{n}": {"uniform": [-math.pi, math.pi]} for n in (1, 2, 3)},
        outputs={"y": {}},
        design={"samples": 300},
        search={"families": ["gp"], "trials": 2},
    )
    sweeps.run(study, workspace=workspace)
    table = sweeps.sensitivity(study, workspace=workspace).set_index("parameter").sort_index()
    for measure, expected in {
        "first": [0.3139, 0.4424, 0],
        "total": [0.5576, 0.4424, 0.2437],
    }.items():
        assert table[measure].tolist() == pytest.approx(expected, abs=0.02)
        assert ((table[f"{measure}_low"] < expected) & (expected < table[f"{measure}_high"])).all()
    (run,) = list_mlflow_runs(workspace, "toy", "sobol")
    assert run.data.metrics["y.x1.total"] == table.loc["x1", "total"]


@pytest.fixture(scope="module")
def linear_workspace(tmp_path_factory, ray_running):
    directory = tmp_path_factory.mktemp("linear_workspace")
    parameters = {
        "load": {"normal": {"mean": 5, "sd": 0.5}},
        "wall": {"choice": ["brick", "timber"], "weights": [4, 1]},
        "heat": {"uniform": [0, 1]},
        "cool": {"uniform": [0, 1]},
    }
    search = {"families": ["linear"], "trials": 1}
    constraints = ["heat <= cool", "load < 100"]
    study = write_function_study(
        directory, LINEAR_MODEL, parameters=parameters, constraints=constraints, search=search
    )
    sweeps.run(study, workspace=directory / "workspace")
    return directory / "workspace"


@pytest.mark.parametrize("source", ["toy", "models:/toy@champion"])
def test_sobol_indices_reflect_distributions_weights_and_constraints(linear_workspace, source):
    table = sweeps.sensitivity(source, workspace=linear_workspace).query("output == 'y'")
    variances = {"heat & cool": 36 / 18, "load": 1, "wall": 0.16}
    assert table["parameter"].tolist() == list(variances)
    fractions = np.array([*variances.values()]) / sum(variances.values())
    assert table["total"].tolist() == pytest.approx(fractions, abs=0.015)


def test_morris_gives_the_effect_over_the_range_and_no_direction_for_a_category(linear_workspace):
    table = sweeps.sensitivity("toy", method="morris", workspace=linear_workspace).set_index(
        ["output", "parameter"]
    )
    step = norm.ppf(0.01 + 0.98 * 2 / 3) - norm.ppf(0.01)
    assert table.loc[("z", "load"), "mu"] == pytest.approx(1.5 * step, rel=0.01)
    assert table.loc[("z", "wall"), "mu_star"] == pytest.approx(0, abs=1e-3)
    assert table.loc[("y", "wall"), "mu_star_low"] > 0.5
    assert math.isnan(table.loc[("y", "wall"), "mu"])


def test_percentiles_and_probabilities_match_the_closed_form(linear_workspace):
    limits = ["z <= 11", "y > 100"]
    table = sweeps.uncertainty("toy", limits=limits, workspace=linear_workspace)
    assert table.loc["z", ["p5", "p50", "p95"]].tolist() == pytest.approx(
        norm.ppf([0.05, 0.5, 0.95], 10), abs=0.01
    )
    probabilities = [row["chance"] for row in table.attrs["summary"]["chances"]]
    assert probabilities == pytest.approx([100 * norm.cdf(1), 0, 0], abs=0.3)
    fixed = sweeps.uncertainty(
        "toy", fix={"heat": "0.5", "wall": "Timber"}, workspace=linear_workspace
    )
    assert fixed.loc["y", "mean"] == pytest.approx(10 + 1 + 6 * 0.25, abs=0.03)
    assert "held at Timber" in (linear_workspace / "toy" / "report.html").read_text()
    assert len(list_mlflow_runs(linear_workspace, "toy", "uncertainty")) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"limits": "yy < 3"}, 'Did you mean "y"'),
        ({"limits": "y"}, "needs a comparison"),
        ({"limits": "wall == 'straw'"}, 'never "straw"'),
        ({"fix": {"wal": "brick"}}, 'Did you mean "wall"'),
        ({"fix": {"heat": 0.9, "cool": 0.1}}, "meet the constraints"),
    ],
)
def test_invalid_request_is_rejected_and_study_stays_finished(linear_workspace, arguments, message):
    with pytest.raises(sweeps.InputError, match=message):
        sweeps.uncertainty("toy", workspace=linear_workspace, **arguments)
    assert sweeps.status(workspace=linear_workspace)["state"].tolist() == ["finished"]


def test_associated_table_columns_form_one_factor(tmp_path, workspace):
    a, b, c = np.random.default_rng(0).random((3, 300))
    rows = pd.DataFrame({"width": a, "wall area": a + b / 10, "gain": c, "Heat load": 2 * a + c})
    options = {"name": "t", "families": "linear", "trials": 1, "workspace": workspace}
    sweeps.train(rows, outputs="Heat load", **options)
    table = sweeps.sensitivity(workspace / "t" / "model", workspace=workspace)
    assert table["parameter"].tolist() == ["width & wall area", "gain"]
    assert table["total"].tolist() == pytest.approx([0.8, 0.2], abs=0.04)
    printed = run_cli("uncertainty", "t", "--limit", "Heat load < 9", cwd=tmp_path).stdout
    assert "Heat load < 9  100" in printed


def test_new_champion_removes_old_analyses_from_the_report(tmp_path, workspace):
    study = write_function_study(tmp_path)
    report = workspace / "toy" / "report.html"
    sweeps.run(study, trials=1, workspace=workspace)
    sweeps.sensitivity(study, samples=16, workspace=workspace)
    sweeps.run(study, trials=1, workspace=workspace)
    assert "by Sobol" in report.read_text()
    study.write_text(study.read_text().replace('"kWh"', '"MWh"'))
    sweeps.run(study, trials=1, workspace=workspace)
    assert "by Sobol" not in report.read_text()
    assert len(list_mlflow_runs(workspace, "toy", "sobol")) == 1


def test_stale_champion_is_rejected_for_an_edited_study(tmp_path, workspace):
    lights = {"fixed": 10.5, "set": {"class": "Lights", "field": "Watts per Floor Area"}}
    study = write_room_study(
        tmp_path,
        parameters=ENVELOPE_PARAMETERS | {"lights": lights},
        outputs={
            "energy": {"meter": LOAD_METERS, "unit": "kWh"},
            "cost": {"formula": "energy * 0.25"},
        },
        design={"samples": 20},
        search={"families": ["linear"], "trials": 1},
    )
    model = tmp_path / "classroom.idf"
    text = study.read_text()

    def compute_mean_energy(source=study):
        return sweeps.uncertainty(source, samples=100, workspace=workspace).loc["energy", "mean"]

    def assert_rejected():
        with pytest.raises(sweeps.InputError, match="changed since its champion"):
            compute_mean_energy()

    sweeps.run(study, workspace=workspace)
    before = compute_mean_energy()
    study.write_text(text + 'constraints: ["leaks > 1"]\n')
    assert compute_mean_energy() > before
    for edit in (("10.5", "12"), ("* 0.25", "* 0.3"), ("01-07", "01-08")):
        study.write_text(text.replace(*edit))
        assert_rejected()

    study.write_text(text)
    model.write_text(model.read_text() + "\nSite:GroundReflectance" + ",0.9" * 12 + ";\n")
    assert_rejected()
    sweeps.simulate(study, workspace=workspace)
    assert_rejected()
    assert compute_mean_energy("room") == before
    sweeps.run(study, workspace=workspace)
    assert compute_mean_energy() < before
