from collections import Counter
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

from surrogate.errors import DataError
from sweeps import InputError
from sweeps.design.plan import plan_designs
from sweeps.errors import translate_errors
from sweeps.storage.study_state import StudyState
from sweeps.study.loader import load_study
from tests.support import write_function_study

UNIT_SQUARE = {"a": {"uniform": [0, 1]}, "b": {"uniform": [0, 1]}}


def plan_design_table(directory, parameters, constraints=(), state=None, **design):
    study = write_function_study(
        directory, parameters=parameters, design=design, constraints=constraints
    )
    return pd.DataFrame(plan_designs(load_study(study), state))


@pytest.mark.parametrize(
    ("parameter", "reference"),
    [
        ({"uniform": [2, 5]}, stats.uniform(2, 3)),
        ({"loguniform": [0.01, 10]}, stats.loguniform(0.01, 10)),
        ({"triangular": [1, 2, 5]}, stats.triang(0.25, 1, 4)),
        ({"normal": {"mean": 3, "sd": 2}}, stats.norm(3, 2)),
        ({"normal": {"mean": 3, "sd": 2, "bounds": [2, 7]}}, stats.truncnorm(-0.5, 2, 3, 2)),
        ({"lognormal": {"mean": np.e**0.5, "sd": (np.e**2 - np.e) ** 0.5}}, stats.lognorm(1)),
    ],
)
def test_each_stratum_of_a_distribution_has_one_design(tmp_path, parameter, reference):
    values = plan_design_table(tmp_path, {"x": parameter}, samples=50)["x"]
    assert sorted((reference.cdf(values) * 50).astype(int)) == list(range(50))


@pytest.mark.parametrize("seed", range(5))
def test_discrete_parameters_are_balanced(tmp_path, seed):
    parameters = UNIT_SQUARE | {
        "c": {"choice": ["p", "q", "r"]},
        "w": {"choice": ["rare", "usual"], "weights": [1, 4]},
        "i": {"integer": [1, 5]},
        "s": {"uniform": [0.1, 0.5], "step": 0.1},
        "f": {"fixed": 7},
    }
    table = plan_design_table(tmp_path, parameters, ["a < b"], samples=10, seed=seed)
    assert sorted(Counter(table.c).values()) == [3, 3, 4]
    assert Counter(table.w) == {"rare": 2, "usual": 8}
    assert Counter(table.i) == dict.fromkeys(range(1, 6), 2)
    assert Counter(table.s) == dict.fromkeys([0.1, 0.2, 0.3, 0.4, 0.5], 2)
    assert set(table.f) == {7}


@pytest.mark.parametrize(
    "criterion", [None, "center", "maximin", "centermaximin", "correlation", "lhsmu"]
)
def test_every_criterion_gives_a_reproducible_hypercube(tmp_path, criterion):
    first, repeated, other = (
        plan_design_table(tmp_path, UNIT_SQUARE, samples=12, seed=seed, criterion=criterion)
        for seed in (0, 0, 1)
    )
    assert sorted((first.a * 12).astype(int)) == list(range(12))
    assert first.equals(repeated)
    assert not first.equals(other)


def test_maximin_increases_minimum_distance(tmp_path):
    maximin_table = plan_design_table(
        tmp_path, UNIT_SQUARE, samples=30, criterion="maximin", iterations=200
    )
    assert (
        pdist(maximin_table).min()
        > 1.3 * pdist(plan_design_table(tmp_path, UNIT_SQUARE, samples=30)).min()
    )


@pytest.mark.parametrize("method", ["lhs", "sobol"])
def test_samples_counts_feasible_designs_and_more_samples_append(tmp_path, method):
    with closing(StudyState(tmp_path / "state.db")) as state:
        initial, extended, truncated = (
            plan_design_table(
                tmp_path, UNIT_SQUARE, ["a + 0.5 <= b"], state, method=method, samples=count
            )
            for count in (20, 50, 10)
        )
    assert len(extended.drop_duplicates()) == 50
    assert (extended.a + 0.5 <= extended.b).all()
    assert extended[:20].equals(initial)
    assert extended[:10].equals(truncated)


def test_sobol_fills_every_cell(tmp_path):
    table = plan_design_table(tmp_path, UNIT_SQUARE, method="sobol", samples=64)
    assert len((table * 8).astype(int).drop_duplicates()) == 64


def test_factorial_has_every_feasible_combination(tmp_path):
    parameters = UNIT_SQUARE | {"c": {"choice": ["p", "q"]}, "i": {"integer": [1, 4]}}
    table = plan_design_table(
        tmp_path, parameters, ["c == 'p' or a > 0"], method="factorial", levels={"b": 2}
    )
    assert len(table.drop_duplicates()) == len(table) == 5 * 2 * 4
    assert (set(table.a), set(table.b)) == ({0, 0.5, 1}, {0, 1})


@pytest.mark.parametrize(
    ("constraint", "message"), [("a > 2", "Only 0 of"), ("a + b", "not a condition")]
)
def test_unsatisfiable_or_invalid_constraint_is_rejected(tmp_path, constraint, message):
    with pytest.raises(InputError, match=message):
        plan_design_table(tmp_path, UNIT_SQUARE, [constraint], samples=5)


def test_design_file_is_read_and_validated(tmp_path):
    parameters = {"a": {"uniform": [0, 1]}, "b": {"uniform": [0, 1], "default": 0.5}}
    parameters |= {"c": {"choice": ["Brick", "Timber"]}, "n": {"choice": [1, 2.5]}}
    (tmp_path / "d.csv").write_text("note,A,c,n\nx,0.1234567890123456,brick,2.50\ny,1,Timber,1.0\n")
    rows = plan_design_table(tmp_path, parameters, file="d.csv").to_numpy().tolist()
    assert rows == [[0.1234567890123456, 0.5, "Brick", 2.5], [1, 0.5, "Timber", 1]]
    with pytest.raises(InputError, match=r"d\.csv row 3 violates the constraint"):
        plan_design_table(tmp_path, parameters, ["a < b"], file="d.csv")
    with pytest.raises(DataError, match='row 2, column "c"'):
        plan_design_table(tmp_path, parameters | {"c": {"choice": ["Steel"]}}, file="d.csv")


def test_misspelled_column_is_reported_instead_of_using_default(tmp_path):
    (tmp_path / "d.csv").write_text("insulaton\n0.2\n")
    with pytest.raises(InputError, match='Did you mean "insulaton"'), translate_errors():
        plan_design_table(
            tmp_path, {"insulation": {"uniform": [0, 1], "default": 0.1}}, file="d.csv"
        )


def test_doubling_the_samples_repeats_no_design(tmp_path):
    with closing(StudyState(tmp_path / "state.db")) as state:
        plan_design_table(tmp_path, UNIT_SQUARE, state=state, samples=10)
        assert (
            len(plan_design_table(tmp_path, UNIT_SQUARE, state=state, samples=20).drop_duplicates())
            == 20
        )


def test_misspelled_category_gets_a_suggestion(tmp_path):
    (tmp_path / "d.csv").write_text("wall\nbrik\n")
    expected = 'row 2, column "wall": "brik" is not a known category.\nDid you mean "brick"'
    with pytest.raises(InputError, match=expected), translate_errors():
        plan_design_table(tmp_path, {"wall": {"choice": ["brick", "timber"]}}, file="d.csv")
