import numpy as np
import pytest

from sweeps.analysis.calibration.posterior import sample_posterior

pytestmark = pytest.mark.slow


def test_sampler_recovers_narrow_ridge_and_unconstrained_dimensions():
    def compute_log_likelihood(x):
        return -0.5 * ((x[:, 0] + x[:, 1] - 1) / 0.002) ** 2 - 0.5 * ((x[:, 2] - 0.3) / 0.01) ** 2

    random = np.random.default_rng(0)
    points, _ = sample_posterior(random.random((1000, 8)), compute_log_likelihood, 12, random)
    stds = [(points[:, 0] + points[:, 1]).std(), *points[:, [0, 2, 7]].std(axis=0)]
    assert stds == pytest.approx([0.002, 12**-0.5, 0.01, 12**-0.5], rel=0.12)
