import numpy as np
import pytest

from surrogate.training.assembly import assemble_model
from surrogate.training.blending import (
    blend_models,
    cross_validate_blend,
    is_significantly_better,
    select_blend_weights,
)
from surrogate.training.candidate import Candidate, fit_candidate
from surrogate.training.derived_outputs import DerivedOutputs
from tests.support import create_toy_dataset

TRAIN = create_toy_dataset(80)
TEST = create_toy_dataset(50, seed=1)


def fit_model(family, **params):
    (fitted,) = fit_candidate(Candidate(family, params), TRAIN, [np.arange(len(TRAIN))])
    return assemble_model(fitted.predictor, TRAIN, TEST.y, fitted.predict(TEST.x))


def test_blend_is_weighted_sum_of_members():
    models = {
        4: fit_model("linear"),
        9: fit_model("boosting", trees=20, depth=3, learning_rate=0.3, leaf_rows=2),
    }
    weights = [{4: 0.25, 9: 0.75}, {4: 1.0}]
    blend = blend_models(weights, models, TRAIN, TEST, TEST.y + 1, DerivedOutputs())
    linear, boosted, blended = (
        model.run(TEST.decode_inputs()) for model in (*models.values(), blend)
    )
    assert blended["y"].to_numpy() == pytest.approx(0.25 * linear["y"] + 0.75 * boosted["y"])
    assert blended["z"].to_numpy() == pytest.approx(linear["z"])


def test_weights_are_inversely_proportional_to_error_variance():
    noise = np.random.default_rng(0).normal(size=(3, 5000))
    predictions = {1: noise[0], 2: 2 * noise[1], 3: 50 * noise[2]}
    weights = select_blend_weights(np.zeros(5000), predictions, 6)
    assert weights == pytest.approx({1: 0.8, 2: 0.2}, abs=0.02)


def test_cross_validated_blend_has_no_selection_bias():
    predictions = dict(enumerate(np.random.default_rng(0).normal(size=(300, 20))))
    assert min(values.std() for values in predictions.values()) < 0.65
    assert cross_validate_blend(np.zeros(20), predictions, 6).std() > 0.8


@pytest.mark.parametrize(
    ("fold_errors", "expected"),
    [
        ([0.9, 0.9, 0.99, 0.2], True),
        ([0.5, 0.5, 0.5, 0.5, 1.05], True),
        ([0.3, 1.1, 1.1, 1], False),
    ],
)
def test_gain_in_only_one_fold_is_not_significant(fold_errors, expected):
    fold_ids = np.repeat(np.arange(len(fold_errors)), 5)
    predictions = np.repeat(fold_errors, 5)
    y_true = np.zeros_like(predictions)
    baseline = np.ones_like(predictions)
    assert is_significantly_better(y_true, predictions, baseline, fold_ids) is expected
