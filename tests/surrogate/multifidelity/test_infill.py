import numpy as np

from surrogate.multifidelity.infill import GaussianProcessEmulator, PosteriorCovariance
from tests.support import create_toy_dataset


def test_infill_selects_distinct_designs_in_unsampled_region():
    data = create_toy_dataset(200)
    simulated = data.select_rows(np.flatnonzero(data.x[:, 0] < 1.1)[:50])
    candidates = np.tile(create_toy_dataset(200, seed=1).x, (2, 1))
    emulator = GaussianProcessEmulator.tune_hyperparameters(simulated)
    first_batch = emulator.rank_candidates(simulated, simulated.x, candidates, 8)
    assert (candidates[first_batch[:4], 0] > 1.1).all()
    assert len(set(first_batch % 200)) == 8
    # Pending designs count as observed.
    planned_x = np.concatenate([simulated.x, candidates[first_batch]])
    second_batch = emulator.rank_candidates(simulated, planned_x, candidates, 8)
    assert not set(second_batch % 200) & set(first_batch % 200)


def test_rank_one_updates_match_direct_conditioning():
    random = np.random.default_rng(0)
    factor = random.normal(size=(12, 12))
    weights = random.uniform(1, 2, 12)
    covariance = factor @ factor.T
    observed = [3, 7]
    posterior = PosteriorCovariance(covariance, 0.1, weights, len(observed))
    for index in observed:
        posterior.add_observation(index)
    noisy_covariance = covariance[np.ix_(observed, observed)] + 0.1 * np.eye(2)
    explained = covariance[:, observed] @ np.linalg.solve(noisy_covariance, covariance[observed])
    expected = PosteriorCovariance(covariance - explained, 0.1, weights, 0)
    np.testing.assert_allclose(posterior.compute_gains(), expected.compute_gains(), atol=1e-12)
