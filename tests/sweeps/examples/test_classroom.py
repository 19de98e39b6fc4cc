"""Compare the classroom example with Table 1 of its paper."""

import pytest

import sweeps
from sweeps.study.loader import load_study
from tests.support import (
    CLASSROOM_DIRECTORY,
    load_first_design,
    read_report_rows,
    set_period,
    simulate_first_design,
)

U_VALUES = {
    "glazing": ("Window South", 9, [6.25, 5.30, 2.70, 3.20, 1.80]),
    "wall": ("Facade South", 4, [1.95, 0.95, 0.40, 0.35, 2.75]),
    "roof": ("Roof", 4, [3.45, 2.60, 1.45, 6.22, 0.25, 0.23]),
}


@pytest.mark.slow
def test_each_of_the_15_parameters_affects_both_outputs(tmp_path, workspace, ray_running):
    """April needs both heating and cooling."""
    study = set_period(sweeps.init(tmp_path, example="classroom"), "04-01", "04-30")
    table = sweeps.check(study, workspace=workspace)
    assert len(table) == 15
    assert (table["energy range"] > 0.5).all()
    assert (table["discomfort range"] > 0).all()
    assert not table["error"].any()


def test_example_simulates_a_year():
    assert simulate_first_design(CLASSROOM_DIRECTORY).days == 365


@pytest.mark.parametrize("level", range(6))
def test_engine_reports_the_published_u_values(tmp_path, level):
    simulator, design = load_first_design(
        set_period(sweeps.init(tmp_path / "study", example="classroom"), "01-01", "01-01")
    )
    parameters = load_study(CLASSROOM_DIRECTORY).file.parameters
    options = {name: parameters[name].options for name in U_VALUES}
    constructions = {name: labels[level % len(labels)] for name, labels in options.items()}
    simulator.simulate(design | constructions, tmp_path / "output")
    for name, (surface, column, values) in U_VALUES.items():
        assert len(options[name]) == len(values)
        construction = constructions[name].upper()
        row = next(
            row for row in read_report_rows(tmp_path / "output", surface) if row[0] == construction
        )
        assert float(row[column]) == pytest.approx(values[level % len(values)], abs=0.006)
