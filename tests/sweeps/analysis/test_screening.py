import os
from itertools import combinations

import pytest

import sweeps
from sweeps.design.contexts import select_contexts
from sweeps.design.plan import plan_designs
from sweeps.design.space import ParameterSpace
from sweeps.study.loader import load_study
from tests.support import write_function_study, write_room_study

CONDITIONAL_MODEL = """
def model(p):
    if p["heating"] == "oil" and p["fragile"] == 0:
        raise ValueError("cracked")
    terms = [
        100 / p["thickness"] if p["heating"] == "oil" else 0,
        p["fan"] if p["climate"] == "hot" else 0,
        p["area"] * p["efficiency"],
        p["pump"] if p["heating"] == "oil" and p["climate"] == "hot" else 0,
        p["offset"] ** 2,
    ]
    return {"y": 1 + sum(terms)}
"""


@pytest.mark.slow
def test_only_parameter_without_effect_in_any_context_is_inert(tmp_path, ray_running):
    parameters = {
        "heating": {"choice": ["oil", "heat_pump"], "default": "heat_pump"},
        "climate": {"choice": ["hot", "mild"], "role": "scenario", "default": "mild"},
        "thickness": {"uniform": [0.05, 0.2]},
        "fan": {"uniform": [0, 1]},
        "area": {"uniform": [0, 1], "default": 0},
        "efficiency": {"uniform": [0, 1], "default": 0},
        "pump": {"uniform": [0, 1]},
        "offset": {"uniform": [-1, 1]},
        "fragile": {"uniform": [0, 1]},
        "unused": {"uniform": [0, 1]},
    }
    study = write_function_study(
        tmp_path, CONDITIONAL_MODEL, parameters=parameters, outputs={"y": {}}
    )
    table = sweeps.check(study, workspace=tmp_path / "workspace")
    assert table.attrs["summary"]["no_effect"] == ["unused"]
    assert table.index[table["moves"].map(len) == 0].tolist() == ["fragile", "unused"]
    assert table.loc["thickness", "context"]["heating"] == "oil"
    assert table.loc["pump", "context"].items() >= {("heating", "oil"), ("climate", "hot")}
    assert table.loc["offset", "context"] == {}
    assert table.loc["offset", "tried"] == [-1, 0, 1]
    assert "heating = oil" in table.loc["fragile", "error"]


@pytest.mark.slow
def test_parameter_that_changes_only_a_series_is_not_inert(tmp_path, ray_running):
    lights = {"class": "Lights", "field": "Watts per Floor Area"}
    outputs = {
        "hourly": {"meter": "InteriorLights:Electricity", "reduce": "none"},
        "outdoors": {"variable": "Site Outdoor Air Drybulb Temperature", "reduce": "mean"},
    }
    study = write_room_study(
        tmp_path,
        simulator={"period": ["01-03", "01-04"]},
        parameters={"power": {"uniform": [5, 10], "set": lights}},
        outputs=outputs,
    )
    table = sweeps.check(study, workspace=tmp_path / "workspace")
    assert table.loc["power", "moves"] == ["hourly"]
    assert table.loc["power", "hourly range"] == pytest.approx(50)


def test_contexts_are_feasible_and_cover_every_option_and_pair_of_range_ends(tmp_path):
    ranges = {name: {"uniform": [0, 1]} for name in "abcdef"}
    parameters = ranges | {"wall": {"choice": [f"wall_{index}" for index in range(20)]}}
    study = load_study(
        write_function_study(tmp_path, parameters=parameters, constraints="a + b < 2")
    )
    contexts = select_contexts(ParameterSpace.from_study_file(study.file), [], plan_designs(study))
    assert len(contexts) == 20 + 3
    assert len({context["wall"] for context in contexts}) == 20
    for first, second in combinations(ranges, 2):
        pairs = {(context[first], context[second]) for context in contexts}
        assert pairs >= {(0, 0), (0, 1), (1, 0)}
        assert ((1, 1) in pairs) == ((first, second) != ("a", "b"))


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_estimate_from_cached_results_uses_the_cpu_affinity(tmp_path, ray_running):
    study = write_function_study(tmp_path)
    sweeps.check(study, workspace=tmp_path / "workspace")
    affinity = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(affinity)})
    try:
        table = sweeps.check(study, workspace=tmp_path / "workspace")
    finally:
        os.sched_setaffinity(0, affinity)
    assert table.attrs["summary"]["cores"] == 1


@pytest.mark.slow
def test_check_reports_edits_ranges_errors_and_inert_parameters(tmp_path, workspace, ray_running):
    lights = {"class": "Lights", "field": "Watts per Floor Area"}
    brick = {"class": "Material", "name": "Brick", "field": "Thickness"}
    parameters = {
        "used": {"uniform": [5, 10], "set": lights},
        "ignored": {"uniform": [1, 900], "set": lights | {"field": "Lighting Level"}},
        "broken": {"uniform": [-0.1, 0.3], "set": brick},
    }
    study = write_room_study(tmp_path, parameters=parameters, constraints="used <= 8")
    table = sweeps.check(study, workspace=workspace)
    assert table.attrs["summary"]["no_effect"] == ["ignored"]
    assert table.loc["used", "edits"] == ['Lights "Lighting": Watts per Floor Area']
    assert table.loc["used", "tried"] == [5, 8]
    assert table.loc["used", "lights range"] == pytest.approx(37.5)
    assert table.loc["broken", "error"].startswith("at -0.1")
