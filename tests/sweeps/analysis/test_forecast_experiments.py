import numpy as np
import pytest

from sweeps.analysis.forecast_experiments import compute_paired_change


def test_improvement_on_a_single_test_series_is_not_significant():
    reference = np.ones((20, 10))
    errors = reference * ([0.1] + [1.02] * 9)
    change, low, high = compute_paired_change(errors, reference, 0)
    assert low < change < 0 < high
    assert compute_paired_change(0.9 * reference, reference, 0) == pytest.approx([-10] * 3)
