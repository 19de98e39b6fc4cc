"""Classification by the C4.5 family, and by a regression family through binning."""

import numpy as np
import pandas as pd
import pytest

from surrogate.data.card import Column
from surrogate.data.class_bins import compute_bin_edges
from surrogate.data.dataset import Dataset
from surrogate.data.table import Table
from surrogate.families.c45 import C45_DEFAULT_PARAMS, fit_c45_tree
from surrogate.training.candidate import Candidate
from tests.models import fit_validated_model

C45 = Candidate("c45", C45_DEFAULT_PARAMS)


@pytest.fixture(scope="module")
def data():
    generator = np.random.default_rng(0)
    x = np.column_stack([generator.normal(size=(900, 2)), generator.integers(3, size=900)])
    y = 22 + 2 * x[:, :1] + np.where(x[:, 2:] == 1, 2, 0) + generator.normal(0, 0.3, (900, 1))
    x[generator.random(x.shape) < 0.1] = np.nan
    inputs = [Column(name="a"), Column(name="b"), Column(name="c", levels=["p", "q", "r"])]
    return Dataset(inputs, [Column(name="t", bin_edges=compute_bin_edges(y[:, 0], 2))], x, y)


def test_graph_matches_tree_with_missing_inputs(data):
    predicted = fit_validated_model(C45, data, 600).run(data.decode_inputs())
    probabilities = fit_c45_tree(data).predict_probabilities(data.x)
    assert predicted["t_probability"].to_numpy() == pytest.approx(probabilities.max(axis=1))
    has_unique_maximum = np.diff(np.sort(probabilities)[:, -2:]).ravel() > 1e-9
    expected_centers = np.array(data.bin_edges)[probabilities.argmax(axis=1)] + 1
    assert (predicted["t"] == expected_centers)[has_unique_maximum].all()
    assert ((predicted["t_low"] < predicted["t"]) & (predicted["t"] < predicted["t_high"])).all()


@pytest.mark.parametrize("candidate", [C45, Candidate("linear", {})])
def test_prediction_accepts_empty_cells_and_missing_columns(data, candidate):
    table = Table(pd.DataFrame({"a": ["0.5", "", "-1.5"], "c": ["q", "q", ""]}))
    predicted = fit_validated_model(candidate, data, 600).predict(table)
    assert predicted["t_class"][0] == "24 to 26"
    assert predicted["t"][2] < 21
    assert not predicted["extrapolated"].any()
