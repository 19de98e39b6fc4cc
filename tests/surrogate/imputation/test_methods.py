from dataclasses import replace

import numpy as np
import pytest

from surrogate.imputation.methods import IMPUTATION_METHODS, IncompleteMatrix, impute_gaps
from surrogate.imputation.selection import GAP_PATTERNS, estimate_imputation_error, score_method


def create_weather_matrix(row_count=1500):
    """Return hourly values of three correlated series and a constant."""
    random = np.random.default_rng(0)
    temperature = np.convolve(random.normal(size=row_count), np.hanning(24), "same")
    values = np.column_stack(
        [temperature, 2 * temperature + 5, np.tanh(temperature / 3), np.zeros(row_count)]
    )
    values[:, :3] += random.normal(0, 0.02, (row_count, 3))
    return IncompleteMatrix(values, np.zeros(row_count, int), np.arange(row_count) * 3600.0)


@pytest.mark.parametrize("method", IMPUTATION_METHODS)
def test_imputation_keeps_measurements_and_outperforms_mean(method):
    matrix = create_weather_matrix()
    true_values = matrix.values
    is_masked = np.random.default_rng(1).random(true_values.shape) < 0.2
    incomplete = replace(matrix, values=np.where(is_masked, np.nan, true_values))
    result = impute_gaps(incomplete, method, 0)
    assert np.array_equal(result.values[~is_masked], true_values[~is_masked])
    assert (result.values[:, 3] == 0).all()
    rmse = np.sqrt(np.mean((result.values - true_values)[is_masked[:, 0], 0] ** 2))
    expected = pytest.approx(1, abs=0.1) if method == "mean" else pytest.approx(0, abs=0.4)
    assert rmse / true_values[:, 0].std() == expected
    if method == "gan":
        losses = result.loss_curves["reconstruction_loss"]
        assert losses[-1] < 0.7 * losses[0]


@pytest.mark.parametrize(
    ("missing_rows", "expected"),
    [(slice(5, None, 10), "interpolation"), (slice(100, 200), "iterative")],
)
def test_best_method_depends_on_gap_lengths(missing_rows, expected):
    matrix = create_weather_matrix()
    matrix.values[missing_rows, 0] = np.nan

    def estimate_error(method):
        scores = [score_method(matrix, method, pattern, 0) for pattern in GAP_PATTERNS]
        return estimate_imputation_error(matrix, *scores)

    assert min(("interpolation", "iterative"), key=estimate_error) == expected
