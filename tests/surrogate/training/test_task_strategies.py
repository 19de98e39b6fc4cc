import numpy as np
import pytest

from surrogate.data.card import Column
from surrogate.training.task_strategies import create_task_strategy

REGRESSION = create_task_strategy([Column(name="y")])
CLASSIFICATION = create_task_strategy([Column(name="y", bin_edges=[0.0, 2.0, 4.0, 6.0])])
Y = np.array([[1.0], [3.0], [3.0], [3.0], [5.0], [5.0]])


@pytest.mark.parametrize("strategy", [REGRESSION, CLASSIFICATION], ids=["regression", "classes"])
def test_validation_error_is_relative_to_the_best_constant_model(strategy):
    targets = strategy.encode_targets(Y)
    constant = np.tile(targets.mean(axis=0), (len(Y), 1))
    assert strategy.compute_validation_error(Y, constant) == pytest.approx(100)
    # The regression error has a floor of 0.01%.
    assert strategy.compute_validation_error(Y, targets) < 0.011
    assert strategy.decode_predictions(targets) == pytest.approx(Y)


def test_naive_prediction_is_the_mean_or_the_most_frequent_class():
    assert REGRESSION.compute_naive_prediction(Y) == pytest.approx([20 / 6])
    assert CLASSIFICATION.compute_naive_prediction(Y) == pytest.approx([3])


def test_numeric_predictions_become_class_probabilities():
    probabilities = CLASSIFICATION.encode_predictions(Y, Y + np.resize([0.5, -0.5], Y.shape))
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities.argmax(axis=1).tolist() == [0, 1, 1, 1, 2, 2]
