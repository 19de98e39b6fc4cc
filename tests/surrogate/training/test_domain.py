import math

import numpy as np
import pytest

from surrogate.data.card import Column
from surrogate.data.dataset import Dataset
from surrogate.export import runtime
from surrogate.export.portable import create_portable_model
from surrogate.training.assembly import assemble_model
from surrogate.training.blending import assemble_with_formulas
from surrogate.training.candidate import Candidate, fit_candidate
from surrogate.training.derived_outputs import DerivedOutputs
from surrogate.training.domain import Domain
from surrogate.training.output_bounds import infer_bounds, infer_formula_bounds

INF = math.inf


def create_dataset(x, y=None, output="y"):
    inputs = [Column(name=f"x{index}") for index in range(x.shape[1])]
    y = x.sum(axis=1) if y is None else y
    return Dataset(inputs, [Column(name=output)], x, y[:, None])


def fit_linear_candidate(data):
    (fitted,) = fit_candidate(Candidate("linear", {}), data, [np.arange(len(data))])
    return fitted


def build_model(data, domain):
    fitted = fit_linear_candidate(data)
    return assemble_model(
        fitted.predictor, data, data.y, fitted.predict(data.x), domain.fill_from_data(data)
    )


def run_model(model, x):
    return model.run({column.name: x[:, index] for index, column in enumerate(model.card.inputs)})


@pytest.mark.parametrize(
    ("name", "unit", "values", "expected"),
    [
        ("y", "kWh", [900, 950, 1000], (0, INF)),
        ("c0: Heating [J](RunPeriod)", None, [900, 950, 1000], (0, INF)),
        ("hours_temp_above_28", None, [3, 50, 900], (0, INF)),
        ("power_consumption", None, [900, 950, 1000], (0, INF)),
        ("y1", None, [6, 20, 43], (0, INF)),
        ("unmet", "h", [10, 8760, 8760], (0, 8760)),
        ("ppd", "%", [5, 40, 97], (0, 100)),
        ("shaded", None, [0.2, 1, 1], (0, 1)),
        ("loss", "kWh", [-40, 0, 0], (-INF, 0)),
        ("energy", "kWh", [-1, 50, 900], (-INF, INF)),
        ("ElectricityNet:Facility", "kWh", [1, 50, 900], (-INF, INF)),
        ("savings", "%", [1, 20, 40], (-INF, INF)),
        ("coldest", "°C", [0, 0, 9], (-INF, INF)),
        ("min_temperature", None, [0.3, 4, 9], (-INF, INF)),
        ("mean PMV", None, [0.1, 0.5, 1], (-INF, INF)),
    ],
)
def test_bounds_are_inferred_from_name_unit_and_values(name, unit, values, expected):
    assert infer_bounds(Column(name=name, unit=unit), np.array(values, float)) == expected


def test_unidentified_output_is_bounded_only_if_values_concentrate_near_zero():
    x = np.random.default_rng(0).random((100, 4))
    signed = create_dataset(x, x.sum(axis=1) - 0.3)
    assert signed.y.min() > 0
    corner = run_model(build_model(signed, Domain()), np.zeros((1, 4)))
    assert corner["y"][0] == pytest.approx(-0.3, abs=0.01)
    assert infer_bounds(Column(name="y"), x.prod(axis=1)) == (0, INF)
    assert infer_bounds(Column(name="overheating"), signed.y[:, 0]) == (0, INF)


def test_clipping_removes_negative_energy_and_keeps_coverage():
    random = np.random.default_rng(0)
    x = random.random((4400, 2))
    energy = 1000 * x[:, 0] ** 3 + 20 * x[:, 1]
    data = create_dataset(x[:400], energy[:400], "energy")
    assert fit_linear_candidate(data).predict(x).min() < -100
    predicted = run_model(build_model(data, Domain()), x[400:])
    assert predicted[["energy", "energy_low"]].min().tolist() == [0, 0]
    is_covered = (predicted["energy_low"] <= energy[400:]) & (
        energy[400:] <= predicted["energy_high"]
    )
    assert is_covered.mean() == pytest.approx(0.9, abs=0.03)


def test_formula_is_bounded_by_expression_and_uses_clipped_outputs():
    x = np.random.default_rng(0).random((100, 1))
    data = create_dataset(x, 1000 * x[:, 0] ** 3, "energy")
    derived = DerivedOutputs(
        [Column(name=name, formula="...") for name in ("cost", "saving", "share")],
        lambda x, y: [y[0] * 0.2, (1 - y[0] / 1001) * 100, y[0] / (y[0] + 50)],
    )
    bounds = {"energy": (0, INF)}
    bounds |= infer_formula_bounds(derived, data, bounds)
    assert [*bounds.values()][1:] == [(0, INF), (-INF, 100), (0, 1)]
    fitted = fit_linear_candidate(data)
    model = assemble_with_formulas(
        fitted.predictor, data, data, fitted.predict(x), derived, Domain(bounds=bounds)
    )
    predicted = run_model(model, np.linspace(0, 1.5, 50)[:, None])
    assert predicted["cost"].to_numpy() == pytest.approx(0.2 * predicted["energy"])
    assert predicted["cost_low"].min() == 0
    assert predicted["saving_high"].max() == 100
    assert predicted["saving"].min() < 0


@pytest.mark.parametrize(("row_count", "input_count"), [(170, 6), (400, 200)])
def test_rows_from_training_distribution_are_rarely_flagged(row_count, input_count):
    x = np.random.default_rng(0).random((row_count + 2000, input_count))
    model = build_model(create_dataset(x[:row_count]), Domain())
    assert run_model(model, x[row_count:])["extrapolated"].mean() < 0.02
    outside = np.full((2, input_count), 0.5)
    outside[:, 0] = [-0.001, 1.11]
    assert run_model(model, outside)["extrapolated"].all()


FAILURE_RULES = {
    "threshold": lambda x: x[:, 0] > 0.8,
    "diagonal": lambda x: x[:, 0] + x[:, 1] > 1.4,
    "corner": lambda x: (x[:, 0] > 0.6) & (x[:, 2] < 0.4),
    "disc": lambda x: np.hypot(x[:, 0] - 0.5, x[:, 1] - 0.5) < 0.25,
}


def build_model_with_failures(x, has_failed):
    data = create_dataset(x[~has_failed])
    domain = Domain(ranges={column.name: (0, 1) for column in data.inputs})
    return build_model(data, domain.exclude_failures(data, x[has_failed]))


@pytest.mark.parametrize("rule", FAILURE_RULES)
def test_failure_region_is_flagged_by_graph_and_export(rule):
    x, new_x = np.split(np.random.default_rng(0).random((2300, 6)), [300])
    model = build_model_with_failures(x, FAILURE_RULES[rule](x))
    is_flagged = run_model(model, new_x)["extrapolated"]
    would_fail = FAILURE_RULES[rule](new_x)
    assert is_flagged[would_fail].mean() > 0.8
    assert is_flagged[~would_fail].mean() < 0.04
    portable = create_portable_model(model, "", "")
    designs = create_dataset(new_x[:40]).to_frame().to_dict("records")
    exported = [runtime.predict(design, portable)["extrapolated"] for design in designs]
    assert exported == is_flagged[:40].tolist()


def test_random_failures_flag_only_failed_designs():
    random = np.random.default_rng(0)
    x, new_x = np.split(random.random((2300, 6)), [300])
    has_failed = random.random(300) < 0.1
    model = build_model_with_failures(x, has_failed)
    assert run_model(model, x)["extrapolated"].tolist() == has_failed.tolist()
    assert run_model(model, new_x)["extrapolated"].mean() < 0.01


def test_failure_at_end_of_range_shortens_range():
    x = np.linspace(0, 0.95, 40)[:, None]
    model = build_model_with_failures(x, x[:, 0] > 0.94)
    assert run_model(model, np.array([[0.93], [0.99]]))["extrapolated"].tolist() == [False, True]
