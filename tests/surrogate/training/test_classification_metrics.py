import numpy as np
import pytest

from surrogate.training.classification_metrics import compute_classification_metrics


def test_metrics_weight_classes_by_row_count():
    metrics = compute_classification_metrics(np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1]))
    assert metrics["accuracy"] == 75
    assert metrics["precision"] == 87.5
    assert metrics["f1"] == pytest.approx(0.75 * 80 + 0.25 * 200 / 3)
