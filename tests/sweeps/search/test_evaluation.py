from dataclasses import replace

import numpy as np
import pytest

from surrogate.training import confidence_intervals
from sweeps.search.evaluation import HoldoutSet, compute_test_errors
from sweeps.search.trial import TrainingProblem
from tests.models import build_model
from tests.support import create_toy_dataset


@pytest.mark.slow
def test_repeated_test_designs_do_not_narrow_the_confidence_intervals():
    problem = TrainingProblem(create_toy_dataset(40), [])
    distinct = create_toy_dataset(15, seed=5)
    repeated = distinct.select_rows(np.tile(np.arange(15), 10))
    expected, actual = (
        compute_test_errors(build_model("linear"), problem, HoldoutSet(rows))["test"]["y"]
        for rows in (distinct, repeated)
    )
    assert actual == pytest.approx(expected)
    assert HoldoutSet(distinct).get_clustering_key() == []
    assert HoldoutSet(repeated).get_clustering_key() != []
    assert HoldoutSet(replace(distinct, scenarios=["a", "b", "north"])).get_clustering_key() != []


def test_interval_covers_the_error_when_designs_repeat_unequally():
    random = np.random.default_rng(0)
    hit_count = 0
    for _ in range(500):
        clusters = np.repeat(np.arange(20), random.integers(1, 12, 20))
        estimate = confidence_intervals.estimate_mse(random.normal(size=20)[clusters], clusters)
        low, high = confidence_intervals.compute_rmse_interval(
            *estimate, confidence_intervals.count_effective_rows(clusters)
        )
        hit_count += low <= 1 <= high
    assert 0.85 <= hit_count / 500 <= 0.97
