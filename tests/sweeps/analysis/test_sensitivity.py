import numpy as np
import pandas as pd
import pytest

from surrogate.data.dataset import Dataset
from surrogate.data.table import Table
from surrogate.onnx.graph import gather_rows
from surrogate.training.assembly import assemble_model
from sweeps.analysis.factors import Factor, build_study_factors
from sweeps.analysis.sensitivity import compute_morris_effects
from sweeps.design.distributions import list_grid_values
from sweeps.design.space import ParameterSpace
from sweeps.study.parameter import Parameter

EFFECT = 36_219


def build_exact_model(values, effects=None):
    """Build a model whose `y` spans EFFECT over numeric `values`, or has `effects` by category."""
    frame = pd.DataFrame({"p": values, "q": np.linspace(0, 1, len(values)), "y": 0.0})
    data = Dataset.from_table(Table(frame), ["p", "q"], ["y"])

    def predict(x):
        if effects:
            return [gather_rows(np.array(effects, float), x[:, 0]) + x[:, 1] * 100]
        return [x[:, 0] * (EFFECT / np.ptp(values)) + x[:, 1] * 100]

    return assemble_model(predict, data, data.y, data.y)


def compute_effects(settings, effects=None, sample_count=200):
    parameter = Parameter(**settings)
    model = build_exact_model(list_grid_values(parameter, 50), effects)
    space = ParameterSpace({"p": parameter, "q": Parameter(uniform=(0, 1))})
    factors = build_study_factors(space, model.card.inputs, seed=0)
    return compute_morris_effects(model, factors, sample_count, seed=0).set_index("parameter")


@pytest.mark.parametrize(
    "settings",
    [
        {"choice": [0, 1]},
        {"choice": [0, 1], "weights": [200, 1]},
        {"choice": [10, 1, 2]},
        {"integer": [1, 3]},
        {"integer": [1, 7]},
        {"uniform": [0, 0.2], "step": 0.05},
    ],
    ids=str,
)
def test_morris_effect_of_discrete_number_spans_its_range(settings):
    table = compute_effects(settings)
    assert table.loc["p", ["mu_star", "mu"]].tolist() == pytest.approx([EFFECT, EFFECT])
    assert table.loc["p", "sigma"] == pytest.approx(0, abs=1e-6)
    assert table.loc["q", "mu_star"] == pytest.approx(98, rel=1e-3)


@pytest.mark.parametrize("weights", [None, [9, 1]])
def test_morris_effect_of_binary_choice_is_the_difference(weights):
    table = compute_effects({"choice": ["a", "b"], "weights": weights}, [0, EFFECT])
    assert table.loc["p", "mu_star"] == pytest.approx(EFFECT)


def test_morris_effect_of_larger_choice_is_the_mean_difference():
    table = compute_effects({"choice": ["a", "b", "c"]}, [0, 30, 90], sample_count=1000)
    assert table.loc["p", "mu_star"] == pytest.approx((30 + 90 + 60) / 3, rel=0.04)


def test_morris_effect_of_dependent_discrete_inputs_is_not_rescaled():
    model = build_exact_model(["a", "b"], [0, EFFECT])
    pool = pd.DataFrame({"p": ["a", "b"] * 50, "q": [0.0, 1.0] * 50})
    assert compute_morris_effects(model, [Factor(pool)], 50, 0).mu_star[0] == pytest.approx(
        EFFECT + 100
    )


def test_morris_step_between_close_levels_does_not_exceed_the_total_effect():
    pool = pd.DataFrame({"p": np.repeat([0.02, 0.05, 0.3], 20)})
    data = Dataset.from_table(Table(pool.assign(y=0.0)), ["p"], ["y"])
    model = assemble_model(lambda x: [1 / x[:, 0]], data, data.y, data.y)
    total_effect = 1 / 0.02 - 1 / 0.3
    mu_star = compute_morris_effects(model, [Factor(pool)], 200, 0).mu_star[0]
    assert 0.5 * total_effect < mu_star <= total_effect
