"""The contract tests that every simulator must pass."""

import pickle
import shutil
from pathlib import Path

import pytest

from sweeps.study.loader import load_study
from tests.support import (
    get_bundled_weather_path,
    load_first_design,
    write_command_study,
    write_function_study,
    write_layout_study,
    write_room_study,
)

LIGHTS = {"x": {"uniform": [1, 20], "set": {"class": "Lights", "field": "Watts per Floor Area"}}}


@pytest.fixture(params=["energyplus", "python", "command", "layout"])
def case(request, tmp_path):
    """A study, a file that it depends on, text that can be appended to it, and a parameter name."""
    directory = tmp_path / "my (first) study [1]"
    if request.param == "python":
        return write_function_study(directory), directory / "model.py", "\nunused = 1\n", "a"
    if request.param == "command":
        return write_command_study(directory), directory / "solver.py", "\nunused = 1\n", "a"
    if request.param == "layout":
        study = write_layout_study(directory, weather="site.epw")
        return (
            study,
            Path(shutil.copy(get_bundled_weather_path(), directory / "site.epw")),
            "\n",
            "b_x",
        )
    return (
        write_room_study(directory, parameters=LIGHTS),
        directory / "constructions.idf",
        "\n! note\n",
        "x",
    )


def test_pickled_simulator_reproduces_result_without_its_files(case):
    study, source, _, _ = case
    simulator, design = load_first_design(study)
    expected = simulator.simulate(design)
    source.unlink()
    result = pickle.loads(pickle.dumps(simulator)).simulate(design)
    assert result.ok
    assert result.values == expected.values
    assert result.values.keys() == simulator.compute_output_keys().keys()


def test_key_depends_on_design_and_file_content(case):
    study, source, addition, parameter = case
    simulator, design = load_first_design(study)
    key = simulator.compute_key(design)
    assert simulator.compute_key(design | {parameter: 1.5}) != key
    source.touch()
    assert load_study(study).build_simulator().compute_key(design) == key
    source.write_text(source.read_text() + addition)
    assert load_study(study).build_simulator().compute_key(design) != key


def test_each_parameter_has_a_target(case):
    simulator, design = load_first_design(case[0])
    targets = simulator.list_targets(design)
    assert targets.keys() == design.keys()
    assert all(targets.values())
