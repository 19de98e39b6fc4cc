import numpy as np
import pytest

from surrogate.algorithms.gaussian_process import regression
from surrogate.algorithms.gaussian_process.covariance import (
    KernelHyperparameters,
    KernelSpec,
    PiecewiseLinearBasis,
    compute_negative_log_likelihood,
)
from surrogate.training.metrics import compute_relative_rmse


def sample_wave(row_count):
    x = np.random.default_rng(row_count).uniform(-2, 2, (row_count, 2))
    return x, np.sin(x[:, 0]) + 0.3 * x[:, 0] * x[:, 1]


def compute_test_error(x, y, *, robust):
    spec = KernelSpec(kernels=["matern52"], feature_count=2)
    predict = regression.fit_gaussian_process(x, y, spec, 0, robust=robust)
    test_x, test_y = sample_wave(99)
    return compute_relative_rmse(test_y, predict(test_x))


@pytest.mark.parametrize("kernels", [["matern32"], ["rbf", "matern52"]])
def test_likelihood_gradient_matches_finite_differences(kernels):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(25, 3))
    y = generator.normal(size=25)
    spec = KernelSpec(
        kernels=kernels,
        feature_count=3,
        warped_feature_count=2,
        direction_count=2,
        amplitude_basis=PiecewiseLinearBasis.fit(x),
    )
    prior_mean = spec.build_priors(0)[0]
    point = prior_mean + generator.normal(0, 0.3, len(prior_mean))

    def evaluate_likelihood(vector):
        return compute_negative_log_likelihood(
            KernelHyperparameters(spec, vector), x, y, np.full(25, 0.1)
        )

    expected = [
        (evaluate_likelihood(point + step)[0] - evaluate_likelihood(point - step)[0]) / 2e-5
        for step in 1e-5 * np.eye(len(point))
    ]
    assert evaluate_likelihood(point)[1] == pytest.approx(expected, rel=1e-4, abs=1e-5)


def test_robust_fit_tolerates_an_outlier():
    x, y = sample_wave(80)
    y[3] += 4
    assert compute_test_error(x, y, robust=True) < 0.2 * compute_test_error(x, y, robust=False)


def test_approximation_uses_rows_beyond_the_inducing_points(monkeypatch):
    monkeypatch.setattr(regression, "MAX_EXACT_ROWS", 30)
    x, y = sample_wave(400)
    y += np.random.default_rng(0).normal(0, 0.1, 400)
    subset_error = compute_test_error(x[:30], y[:30], robust=False)
    assert compute_test_error(x, y, robust=False) < 0.6 * subset_error
