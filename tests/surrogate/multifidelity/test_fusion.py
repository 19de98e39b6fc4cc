from dataclasses import replace

import numpy as np
import pytest

from surrogate.multifidelity.fusion import fuse_fidelities
from surrogate.training.metrics import compute_regression_metrics, compute_relative_rmse
from tests.support import create_toy_dataset


def create_biased_results(row_count, noise=0.02):
    """Return high-fidelity outputs, a biased low-fidelity dataset, and auxiliary outputs.

    Part of the bias is explained only by the first auxiliary output.
    """
    data = create_toy_dataset(row_count)
    random = np.random.default_rng(1)
    latent = random.normal(size=(row_count, 1))
    y_low = 0.8 * data.y + 0.3 * latent + 0.5 * data.x[:, :1]
    y_low += noise * random.normal(size=(row_count, 2))
    return data.y, replace(data, y=y_low), np.column_stack([latent, np.zeros(row_count)])


def test_correction_uses_inputs_and_auxiliary_outputs():
    y_high, low_fidelity, auxiliary = create_biased_results(300)
    fused = fuse_fidelities(low_fidelity, auxiliary, np.arange(20), y_high[:20])
    without_latent = fuse_fidelities(low_fidelity, auxiliary[:, 1:], np.arange(20), y_high[:20])
    errors = compute_relative_rmse(y_high[20:], fused.values[20:])
    assert (fused.values[:20] == y_high[:20]).all()
    assert (errors < 4).all()
    assert errors[0] < compute_relative_rmse(y_high[20:], without_latent.values[20:])[0] / 3


def test_residuals_match_leave_one_out_refit():
    y_high, low_fidelity, auxiliary = create_biased_results(40, noise=0.3)
    residuals = fuse_fidelities(low_fidelity, auxiliary, np.arange(9), y_high[:9]).residuals
    refitted = fuse_fidelities(low_fidelity, auxiliary, np.arange(8), y_high[:8]).values
    np.testing.assert_allclose(residuals[8], y_high[8] - refitted[8], rtol=1e-4)


def test_unbiased_and_constant_outputs_are_reproduced():
    data = create_toy_dataset(30)
    data = replace(data, y=np.column_stack([data.y[:, 0], np.zeros(30), np.full(30, 7.0)]))
    y_high = data.y * [1, 1, 2]
    fused = fuse_fidelities(data, np.zeros((30, 1)), np.arange(6), y_high[:6])
    np.testing.assert_allclose(fused.values, y_high, rtol=1e-3)


def test_constant_output_stays_constant_and_has_no_error():
    low_fidelity = replace(create_toy_dataset(40), y=np.full((40, 2), 1300.2795))
    fused = fuse_fidelities(low_fidelity, low_fidelity.x, np.arange(8), np.full((8, 2), 1305.0))
    assert fused.values == pytest.approx(1305, rel=1e-14)
    y_true = 1305 * (1 + 1e-13 * low_fidelity.x[:, :2])
    assert compute_regression_metrics(y_true[:, 0], fused.values[:, 0])["error"] is None
    assert compute_relative_rmse(y_true, fused.values) == pytest.approx(0, abs=1e-6)
