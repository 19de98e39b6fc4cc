import pandas as pd
import pytest

import sweeps
from sweeps.design.plan import plan_designs
from sweeps.study.loader import load_study
from tests.support import CHICAGO_WEATHER, write_annual_room_study, write_function_study

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("ray_running")]

WALLS = {"choice": ["brick", "timber"], "role": "scenario"}
PARAMETERS = {"a": {"uniform": [0, 2]}, "wall": WALLS, "b": {"integer": [1, 5]}}


def read_roles_by_design(directory, design_columns):
    results = pd.read_csv(directory / "results.csv")
    results["role"] = pd.read_csv(directory / "split.csv").iloc[:, -1]
    return results.groupby(design_columns)["role"].agg(list)


@pytest.mark.parametrize("design", [{"samples": 20}, {"budget": 40}])
def test_each_design_runs_in_each_scenario_and_has_one_role(tmp_path, workspace, design):
    sweeps.run(
        write_function_study(tmp_path, parameters=PARAMETERS, design=design), workspace=workspace
    )
    roles = read_roles_by_design(workspace / "toy", ["a", "b"])
    assert len(roles) == 20
    assert all(len(pair) == 2 and pair[0] == pair[1] for pair in roles)
    assert ["test", "test"] in roles.tolist()


@pytest.mark.timed
def test_low_fidelity_simulations_support_several_climates(tmp_path, workspace):
    path = write_annual_room_study(tmp_path, budget=26)
    tampa = "USA_FL_Tampa.Intl.AP.722110_TMY3.epw"
    climate = f"{{choice: {{cold: {CHICAGO_WEATHER}, hot: {tampa}}}, set: weather, role: scenario}}"
    text = path.read_text().replace("parameters: {", f"parameters: {{climate: {climate}, ")
    added_outputs = (
        "eui: {formula: energy / floor_area}, load: {meter: Electricity:Facility, reduce: none}, "
        "warm: {variable: Zone Operative Temperature, across: each}, "
    )
    path.write_text(text.replace("outputs: {", "outputs: {" + added_outputs))
    metrics = sweeps.run(path, workspace=workspace)
    assert metrics.attrs["summary"]["adaptive"]["cheap_runs"] > 0
    assert set(metrics.index) == {"energy", "eui", "warm.CLASSROOM"}
    assert all(a == b for a, b in read_roles_by_design(workspace / "room", "leaks"))


def test_design_file_is_expanded_to_scenarios_without_duplicates(tmp_path):
    path = write_function_study(tmp_path, parameters=PARAMETERS, design={"file": "designs.csv"})
    (tmp_path / "designs.csv").write_text("a,b,wall\n1,2,brick\n1,2,timber\n0.5,3,brick\n")
    assert [tuple(design.values()) for design in plan_designs(load_study(path))] == [
        *((1, "brick", 2), (1, "timber", 2), (0.5, "brick", 3), (0.5, "timber", 3))
    ]


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ({"constraints": "wall == 'brick' or a > 1"}, "wall is a scenario"),
        ({"design": {"budget": 20}}, "at least 24"),
        ({"design": {"samples": 600_000}}, "1,200,000 simulations; the limit is 1,000,000"),
        ({"parameters": {"a": {"uniform": [0, 1], "role": "scenario"}}}, "is a `choice`"),
    ],
)
def test_invalid_scenario_raises_input_error(tmp_path, blocks, message):
    with pytest.raises(sweeps.InputError, match=message):
        plan_designs(
            load_study(write_function_study(tmp_path, **{"parameters": PARAMETERS} | blocks))
        )
