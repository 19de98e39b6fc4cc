"""Severe errors and location warnings reach every summary."""

import json

import pandas as pd
import pytest
import yaml

import sweeps
from simulation.hashing import compute_hash
from simulation.protocols import EngineMessage, SimulationResult
from sweeps.execution.engine_messages import format_engine_messages, summarize_engine_messages
from tests.box_model import DESIGN, LIGHTS, build_simulator
from tests.support import LOAD_METERS, call_cli, get_bundled_weather_path, write_room_study

WARMUP_ERROR = "maximum warmup days=2 is insufficient"
LOCATION_WARNING = "Weather file location will be used"


@pytest.fixture
def study(tmp_path, ray_running):
    """Two days in Chicago of a model sited in Sydney. Only `warmup_days = 2` has Severe errors."""
    (tmp_path / "site.idf").write_text("Site:Location, Sydney, -33.9, 151.2, 10, 6;")
    minimum = {"class": "Building", "field": "Minimum Number of Warmup Days", "value": 1}
    maximum = {"class": "Building", "field": "Maximum Number of Warmup Days"}
    return write_room_study(
        tmp_path,
        simulator={
            "include": ["constructions.idf", "site.idf"],
            "period": ["01-03", "01-04"],
            "set": minimum,
        },
        parameters={"warmup_days": {"choice": [50, 2], "default": 2, "set": maximum}},
        outputs={"heating": {"meter": LOAD_METERS[0], "unit": "kWh"}},
        design={"method": "factorial"},
    )


def assert_lists_messages(text):
    assert WARMUP_ERROR in text
    assert LOCATION_WARNING in text


@pytest.mark.slow
def test_every_summary_of_a_sweep_lists_the_messages(study, workspace, capsys):
    call_cli("simulate", study, "--workspace", workspace)
    assert_lists_messages(capsys.readouterr().out)
    summary = json.loads((workspace / "room" / "summary.json").read_text())
    assert [(group["count"], group["design"]) for group in summary["severe_errors"]] == [(1, 2)] * 2
    assert [group["count"] for group in summary["location_warnings"]] == [2]
    assert_lists_messages((workspace / "room" / "report.html").read_text())
    for arguments in (
        ["simulate"],
        ["status"],
        ["check"],
        ["check", "--json"],
        ["simulate", "--design", 2],
        ["simulate", "--design", 2, "--json"],
    ):
        call_cli(*arguments, study, "--workspace", workspace)
        assert_lists_messages(capsys.readouterr().out)


@pytest.mark.slow
def test_optimize_and_calibrate_report_the_selected_design_separately(study, workspace):
    options = {"budget": 4, "workspace": workspace}
    front = sweeps.optimize(study, maximize="warmup_days", **options)
    assert front.attrs["summary"]["with_severe_errors"] > 0
    assert front.attrs["summary"]["selected"]["severe_errors"] == []
    assert "severe" not in front

    front = sweeps.optimize(study, minimize="warmup_days", **options)
    assert set(front["severe"]) == {2}
    assert front.attrs["summary"]["selected"]["severe_errors"][0]["design"] == front["id"][0]
    report = (workspace / "room" / "report.html").read_text()
    assert_lists_messages(report)
    assert "For the front: Severe error" in report

    observed = pd.DataFrame({"heating": [100.0]})
    table = sweeps.calibrate(study, observed=observed, fit=False, workspace=workspace)
    summary = table.attrs["summary"]
    assert summary["selected"]["with_severe_errors"] == 1
    assert_lists_messages("\n".join(summary["remarks"]))


@pytest.mark.slow
def test_adaptive_sweep_and_fitted_calibration_report_severe_errors(study, workspace):
    content = yaml.safe_load(study.read_text())
    content["parameters"]["warmup_days"] |= {"choice": [1, 2]}
    study.write_text(yaml.safe_dump(content | {"design": {"method": "adaptive", "budget": 15}}))
    sweeps.simulate(study, workspace=workspace)
    summary = json.loads((workspace / "room" / "summary.json").read_text())
    assert summary["with_severe_errors"] == summary["adaptive"]["full_runs"] == 2

    observed = pd.DataFrame({"heating": [100.0]})
    summary = sweeps.calibrate(study, observed=observed, workspace=workspace).attrs["summary"]
    assert summary["selected"]["with_severe_errors"] == 1
    assert any("For the calibrated design: Severe" in remark for remark in summary["remarks"])


def test_low_fidelity_simulation_omits_errors_of_its_shortened_warmup(tmp_path):
    tolerance = {"class": "Building", "field": "Temperature Convergence Tolerance Value"}
    slab = "Material, Concrete, Rough, 0.3, 1.4, 2200, 900; Construction, Slab, Concrete;"
    objects = slab + "InternalMass, Mass, Slab, Room, , 100;"
    simulator = build_simulator(
        tmp_path, {"y": LIGHTS}, objects=objects, set=tolerance | {"value": 0.01}
    )
    assert simulator.simulate(DESIGN).severe > 0
    days = {"dates": [[1, 2]], "first_weekday": 0, "weights": [1], "periods": [0]}
    fidelity_config = {
        "steps": 1,
        "days": {compute_hash(get_bundled_weather_path().read_bytes()): days},
    }
    result = simulator.create_low_fidelity_simulator(fidelity_config).simulate(
        DESIGN, tmp_path / "run"
    )
    assert "did not converge after 3" in (tmp_path / "run" / "eplusout.err").read_text()
    assert (result.ok, result.severe, result.engine_messages) == (True, 0, ())


def test_groups_are_sorted_by_count_and_skip_failed_simulations():
    rare = EngineMessage("severe", "rare", "Rare error.")
    frequent = EngineMessage("severe", "frequent", "Frequent error.")
    results = [
        SimulationResult(error="Fatal.", severe=1, engine_messages=[rare]),
        SimulationResult(severe=2, engine_messages=[rare, frequent]),
        SimulationResult(severe=1, engine_messages=[frequent]),
    ]
    assert format_engine_messages(summarize_engine_messages(enumerate(results, start=1))) == [
        "Severe error in 2 simulations (first: design 2): Frequent error.",
        "Severe error in 1 simulation (design 2): Rare error.",
    ]
