import numpy as np
import pytest

from surrogate.algorithms.decision_tree.c45 import fit_tree
from surrogate.algorithms.decision_tree.c45_kernels import estimate_leaf_errors
from surrogate.data.card import Column

# Quinlan's golf example: outlook (sunny, overcast, rain), temperature, humidity, windy; play.
GOLF = np.array(
    [
        [0, 0, 1, 2, 2, 2, 1, 0, 0, 2, 0, 1, 1, 2],
        [85, 80, 83, 70, 68, 65, 64, 72, 69, 75, 75, 72, 81, 71],
        [85, 90, 86, 96, 80, 70, 65, 95, 70, 80, 70, 90, 75, 91],
        [0, 1, 0, 0, 0, 1, 1, 0, 0, 0, 1, 1, 0, 1],
        [0, 0, 1, 1, 1, 0, 1, 0, 1, 1, 1, 1, 1, 0],
    ]
).T


def test_golf_example_gives_the_published_tree():
    tree = fit_tree(GOLF[:, :4], [3, 0, 0, 2], GOLF[:, 4], 2)
    inputs = [Column(name="outlook", levels=["sunny", "overcast", "rain"]), Column(name="t")]
    inputs += [Column(name="humidity"), Column(name="windy", levels=["no", "yes"])]
    assert {rule.partition(" (")[0] for rule in tree.format_rules(inputs, ["stay", "play"])} == {
        "if outlook is overcast: play",
        "if outlook is sunny and humidity <= 75: play",
        "if outlook is sunny and humidity > 75: stay",
        "if outlook is rain and windy is no: play",
        "if outlook is rain and windy is yes: stay",
    }
    # With the outlook missing, only the sunny branch (5 of 14 rows) predicts "stay".
    probabilities = tree.predict_probabilities(np.array([[np.nan, 70, 90, 0]]))
    assert probabilities[0] == pytest.approx([5 / 14, 9 / 14])


def test_leaf_error_estimate_matches_the_published_limit():
    errors = estimate_leaf_errors(np.array([6.0, 0]), 0.25, 0.6745)
    assert errors == pytest.approx(6 * 0.206, abs=0.01)


def test_pruning_removes_splits_on_label_noise():
    generator = np.random.default_rng(0)
    x = generator.random((3000, 3))
    y = (x[:, 0] > 0.5) ^ (generator.random(3000) < 0.1)
    root = fit_tree(x, [0, 0, 0], y.astype(int), 2).root
    assert root.input_index == 0
    assert root.threshold == pytest.approx(0.5, abs=0.01)
    assert not any(child.children for child in root.children)
