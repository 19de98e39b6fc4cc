import numpy as np
import pytest

from surrogate.data.card import Column
from surrogate.data.dataset import Dataset
from surrogate.training.assembly import assemble_model
from surrogate.training.conformal import ConformalInterval


def test_interval_covers_90_percent_of_small_and_large_values():
    random = np.random.default_rng(0)
    y_predicted = random.uniform(2, 10, 6000)
    y_true = y_predicted * (1 + random.normal(0, 0.05, 6000))
    interval = ConformalInterval.calibrate(y_true[:1000], y_predicted[:1000])
    is_covered = np.abs(y_true - y_predicted) <= interval.compute_half_width(y_predicted)
    for mask in (y_predicted < 5, y_predicted > 7):
        assert is_covered[1000:][mask[1000:]].mean() == pytest.approx(0.9, abs=0.03)


def test_replicates_do_not_narrow_interval():
    random = np.random.default_rng(0)
    x = random.random((20, 1))
    y = 100 + x + random.normal(size=(20, 1))
    distinct = Dataset([Column(name="x")], [Column(name="y")], x, y)
    replicated = distinct.select_rows(np.tile(np.arange(20), 10))

    def predict_upper_limits(data):
        model = assemble_model(lambda matrix: [100 + matrix[:, 0]], data, data.y, 100 + data.x)
        return model.run(distinct.decode_inputs())["y_high"].tolist()

    assert predict_upper_limits(replicated) == pytest.approx(predict_upper_limits(distinct))
