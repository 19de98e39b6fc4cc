import numpy as np
import pytest

from surrogate.training.confidence_intervals import (
    compute_proportion_interval,
    compute_rmse_interval,
    estimate_mse,
    estimate_multifidelity_mse,
)


@pytest.mark.parametrize("is_multifidelity", [False, True])
def test_rmse_interval_has_90_percent_coverage(is_multifidelity):
    random = np.random.default_rng(0)
    true_mse = 1.09
    is_covered = []
    estimates = []
    for _ in range(2000):
        low_fidelity_residuals = random.normal(size=60)
        paired_residuals = low_fidelity_residuals[:14]
        residuals = paired_residuals + 0.3 * random.normal(size=14)
        mse, relative_error = (
            estimate_multifidelity_mse(residuals, paired_residuals, low_fidelity_residuals)
            if is_multifidelity
            else estimate_mse(residuals)
        )
        lower, upper = compute_rmse_interval(mse, relative_error, 14)
        is_covered.append(lower <= np.sqrt(true_mse) <= upper)
        estimates.append(mse)
    assert 0.87 < np.mean(is_covered) < 0.97
    assert np.mean(estimates) == pytest.approx(true_mse, rel=0.04)
    assert (np.std(estimates) < 0.33) == is_multifidelity


def test_multifidelity_mse_includes_unpaired_outliers():
    random = np.random.default_rng(0)
    low_fidelity_residuals = np.append(random.normal(size=29), 12)
    paired_residuals = low_fidelity_residuals[:13]
    residuals = paired_residuals + 0.3 * random.normal(size=13)
    mse, _ = estimate_multifidelity_mse(residuals, paired_residuals, low_fidelity_residuals)
    assert mse > 5


def test_proportion_interval_matches_closed_form_at_extremes():
    limit = 100 * 0.05 ** (1 / 12)
    assert compute_proportion_interval(12, 12) == pytest.approx((limit, 100))
    assert compute_proportion_interval(0, 12) == pytest.approx((0, 100 - limit))
