import numpy as np
import pandas as pd
import pytest

from surrogate.data.table import Table
from surrogate.errors import DataError
from surrogate.model import Model
from surrogate.training.assembly import assemble_model
from surrogate.training.candidate import Candidate, fit_candidate
from tests.support import create_toy_dataset

TRAIN = create_toy_dataset(80)
TEST = create_toy_dataset(50, seed=1)
ROW = {"a": 1.0, "b": 3, "north": 100.0, "wall": "brick"}


def fit_linear_model(**params):
    (fitted,) = fit_candidate(Candidate("linear", params), TRAIN, [np.arange(len(TRAIN))])
    return assemble_model(fitted.predictor, TRAIN, TEST.y, fitted.predict(TEST.x))


def predict_rows(*overrides, **params):
    table = Table(pd.DataFrame([ROW | override for override in overrides]))
    return fit_linear_model(**params).predict(table)


def test_predictions_list_inputs_then_outputs_with_intervals():
    predictions = predict_rows({})
    output_names = ["y", "y_low", "y_high", "z", "z_low", "z_high", "extrapolated"]
    assert list(predictions) == [*ROW, *output_names]
    assert predictions["y_low"][0] < predictions["y"][0] < predictions["y_high"][0]


def test_rows_outside_training_ranges_are_flagged():
    minimum = TRAIN.x[:, 0].min()
    maximum = TRAIN.x[:, 0].max()
    predictions = predict_rows(
        {"a": minimum}, {"a": maximum}, {"a": maximum + 0.01}, {"b": 0}, {"north": 330}
    )
    assert predictions["extrapolated"].tolist() == [False, False, True, True, True]


@pytest.mark.parametrize("as_numbers", [False, True])
def test_angle_input_is_periodic(as_numbers):
    overrides = [{"north": angle} for angle in (100, 460, -260, 140)]
    predictions = predict_rows(*overrides, as_numbers=as_numbers)
    y = predictions["y"]
    assert y[:3].to_numpy() == pytest.approx(y[0])
    assert y[3] != pytest.approx(y[0])
    assert not predictions["extrapolated"].any()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ({"wall": "brik"}, 'row 1, column "wall": "brik" is not a known category'),
        ({"wall": None}, 'row 1, column "wall": the value is missing'),
        ({"a": np.nan}, 'row 1, column "a": the value is missing'),
        ({"a": "thick"}, 'row 1, column "a": "thick" is not a number'),
    ],
)
def test_invalid_cell_error_names_row_and_column(override, message):
    with pytest.raises(DataError, match=message):
        predict_rows({}, override)


def test_unknown_category_error_carries_valid_levels():
    with pytest.raises(DataError) as raised:
        predict_rows({"wall": "brik"})
    assert raised.value.unknown_name == "brik"
    assert raised.value.valid_names == TRAIN.inputs[-1].levels


def test_graph_rejects_unknown_category():
    columns = TEST.decode_inputs() | {"wall": np.array(["straw"] * len(TEST), object)}
    with pytest.raises(Exception, match="out of data bounds"):
        fit_linear_model().run(columns)


def test_saved_model_loads_unchanged(tmp_path):
    model = fit_linear_model()
    for name, content in model.to_files().items():
        (tmp_path / name).write_bytes(content)
    assert Model.load(tmp_path) == model
