"""The forecasting families."""

import numpy as np
import pytest

from surrogate.data.card import Column
from surrogate.data.forecast_windows import WindowSpec
from surrogate.families.lstm import REFERENCE_PARAMS
from surrogate.training.candidate import Candidate, fit_candidate
from surrogate.training.forecast_metrics import compute_forecast_errors
from tests.models import fit_validated_model

WINDOW_SPEC = WindowSpec([Column(name="t"), Column(name="set")], ["set"], 12, 2, 600)


def simulate_rooms(window_count, seed):
    """At each step, the temperature moves a third of the way to a set-point that may jump."""
    generator = np.random.default_rng(seed)
    jump_sizes = generator.normal(0, 2, (window_count, 12))
    has_jump = generator.random((window_count, 12)) < 0.3
    set_points = 21 + np.where(has_jump, jump_sizes, 0).cumsum(axis=1)
    temperatures = [generator.normal(21, 2, window_count)]
    for step in range(1, 12):
        temperatures.append(temperatures[-1] + (set_points[:, step] - temperatures[-1]) / 3)
    return WINDOW_SPEC.build_dataset(np.stack([np.array(temperatures).T, set_points], axis=2))


@pytest.mark.parametrize(
    ("candidate", "max_mse_ratio"),
    [
        (Candidate("persistence", {}), 1.0001),
        (Candidate("autoregression", {}), 0.01),
        (Candidate("lstm", REFERENCE_PARAMS | {"steps": 300}), 0.5),
        (
            Candidate(
                "lstm", REFERENCE_PARAMS | {"steps": 300, "base": "last", "members": 2, "stride": 2}
            ),
            0.1,
        ),
        (
            Candidate(
                "lstm", REFERENCE_PARAMS | {"steps": 50, "base": "autoregression", "history": 3}
            ),
            0.01,
        ),
    ],
)
def test_forecaster_beats_persistence_and_matches_its_graph(candidate, max_mse_ratio):
    training_data = simulate_rooms(600, 0)
    test_data = simulate_rooms(200, 1)
    model = fit_validated_model(candidate, training_data, 500)
    predicted = model.predict_matrix(test_data, test_data.x)
    persistence_mse = compute_forecast_errors(test_data, test_data.x[:, [9]])["mse"].mean()
    mse = compute_forecast_errors(test_data, predicted)["mse"].mean()
    assert mse < max_mse_ratio * persistence_mse
    fitted = fit_candidate(candidate, training_data, [np.arange(500), np.arange(600)])[1]
    assert predicted == pytest.approx(fitted.predict(test_data.x))
