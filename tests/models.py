"""Small models that together use every graph operator, and designs to evaluate them on."""

from dataclasses import replace
from functools import cache

import numpy as np

from surrogate.data.card import Column
from surrogate.data.dataset import Dataset
from surrogate.families.registry import DEFAULT_FAMILIES, load_family
from surrogate.training.assembly import assemble_model
from surrogate.training.candidate import Candidate, fit_candidate, get_dataset_shape
from surrogate.training.derived_outputs import DerivedOutputs
from surrogate.training.domain import Domain
from tests.support import create_toy_dataset

MODEL_KINDS = [*DEFAULT_FAMILIES, "c45", "classes", "lstm", "formulas", "domain"]


def _create_dataset(kind):
    if kind == "lstm":
        waves = np.sin(np.arange(70)[:, None] + np.arange(5) / 3)
        inputs = [Column(name=f"t{step}", series="t", step=step) for step in range(-3, 1)]
        return Dataset(
            inputs, [Column(name="next", series="t", step=1)], waves[:, :4], waves[:, 4:]
        )
    data = create_toy_dataset(70)
    if kind in ("c45", "classes"):
        output = Column(name="y", bin_edges=[5.0, 12, 14, 16, 30])
        return replace(data, outputs=[output], y=data.y[:, :1])
    return data


def _evaluate_formulas(x, learned):
    y, z = learned
    return [np.rint(x[:, 1] / 2) + np.floor(y) + np.power(y, x[:, 0]) - np.abs(-z)]


def _build_model_with_domain():
    """Build a model with active bounds, a constraint, and failures where `north` exceeds 240."""
    data = create_toy_dataset(70)
    has_failed = data.x[:, 2] > 240
    succeeded = data.select_rows(np.flatnonzero(~has_failed))
    (fitted,) = fit_candidate(Candidate("linear", {}), succeeded, [np.arange(len(succeeded))])
    constraints = {"a * b > 1": lambda x: ~(x[:, 0] * x[:, 1] > 1)}
    domain = Domain(bounds={"z": (2, 20)}, constraints=constraints)
    domain = domain.exclude_failures(succeeded, data.x[has_failed])
    return assemble_model(fitted.predictor, data, data.y, fitted.predict(data.x), domain)


@cache
def build_model(kind):
    """Build the model for `kind`, one of `MODEL_KINDS`."""
    if kind == "domain":
        return _build_model_with_domain()
    data = _create_dataset(kind)
    family = "linear" if kind in ("classes", "formulas") else kind
    params = load_family(family).get_initial_configurations(get_dataset_shape(data))[0]
    candidate = Candidate(family, params | {"trees": 30, "steps": 30})
    (fitted,) = fit_candidate(candidate, data, [np.arange(60)])
    derived = DerivedOutputs()
    if kind == "formulas":
        derived = DerivedOutputs([Column(name="f")], _evaluate_formulas)
    extended_data = derived.extend_dataset(data)
    return assemble_model(
        lambda x: derived.append_derived_values(x, fitted.predictor(x)),
        extended_data,
        extended_data.y,
        derived.append_derived_columns(data.x, fitted.predict(data.x)),
    )


def fit_validated_model(candidate, data, training_row_count):
    """Fit on all rows, and calibrate on those after `training_row_count`, as a trial does."""
    subsets = [np.arange(training_row_count), np.arange(len(data))]
    fold_fit, final_fit = fit_candidate(candidate, data, subsets)
    out_of_fold = fold_fit.predict(data.x[training_row_count:])
    domain = Domain().fill_from_data(data)
    return assemble_model(
        final_fit.predictor, data, data.y[training_row_count:], out_of_fold, domain
    )


def sample_designs_and_predictions(model, count):
    """Return `count` designs and the predictions of `model` for them, each as a list of dicts.

    Some values lie outside the trained ranges, and some halfway between integers.
    """
    generator = np.random.default_rng(1)
    columns = {}
    for column in model.card.inputs:
        if column.levels:
            columns[column.name] = np.resize(np.array(column.levels[::-1], object), count)
        else:
            values = generator.uniform(
                column.minimum, column.maximum + 0.3 * (column.maximum - column.minimum), count
            )
            columns[column.name] = (2 * values).round() / 2 if column.is_integer else values
    designs = [
        {name: values.tolist()[row] for name, values in columns.items()} for row in range(count)
    ]
    return designs, model.run(columns).astype(float).to_dict("records")
