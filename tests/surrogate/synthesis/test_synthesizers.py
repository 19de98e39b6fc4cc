from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from surrogate.data.forecast_windows import classify_trends
from surrogate.synthesis import SYNTHESIZERS
from surrogate.synthesis.evaluation import compute_fidelity_metrics, detect_failure_mode
from surrogate.synthesis.training import SynthesizerTrainer

pytestmark = pytest.mark.slow

TIMES = np.linspace(0, 1, 24)
SAMPLE_LABELS = np.arange(900) % 3
CHECKPOINT_SUBMODULES = {
    "doppelganger": "auxiliary critic lstm ranges records",
    "timegan": "discriminator embedder generator head lstm recovery supervisor",
    "timevqvae": "bands codes counts decoder embedding encoder last layers places priors",
}


def create_series(count, seed):
    """Return rising, falling and oscillating room temperatures, and their class indices."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    amplitudes = random.uniform(1, 3, (count, 1))
    levels = random.normal(21, 1.5, (count, 1))
    shapes = np.array([1 - np.exp(-3 * TIMES), np.exp(-3 * TIMES) - 1, np.sin(3 * np.pi * TIMES)])
    return (levels + amplitudes * shapes[labels])[..., None], labels


def compute_autocorrelations(series):
    centered = series - series.mean(axis=1, keepdims=True)
    covariances = [(centered[:, lag:] * centered[:, :-lag]).mean() for lag in range(1, 13)]
    return np.array(covariances) / centered.var()


def compute_max_errors(real, synthetic):
    """Return the largest errors over steps (relative to the real deviation) and over lags."""
    deviation = real.std(axis=0)
    correlation_errors = compute_autocorrelations(synthetic) - compute_autocorrelations(real)
    return {
        "mean": (abs(synthetic.mean(axis=0) - real.mean(axis=0)) / deviation).max(),
        "deviation": abs(synthetic.std(axis=0) / deviation - 1).max(),
        "autocorrelation": abs(correlation_errors).max(),
    }


def has_similar_statistics(real, synthetic, method="timegan"):
    # TimeGAN is the weakest on the short budget: 0.27 and 0.14 at worst over a few seeds.
    limits = (0.25, 0.5, 0.25) if method == "timegan" else (0.25, 0.3, 0.12)
    return all(np.less(list(compute_max_errors(real, synthetic).values()), limits))


@cache
def generate_samples(method):
    trainer = SynthesizerTrainer(method, *create_series(120, 0), "short", 0)
    return trainer.sample_series(trainer.resume_training({}, np.inf), SAMPLE_LABELS, 1)


@pytest.mark.parametrize("method", SYNTHESIZERS)
def test_samples_match_real_mean_deviation_and_autocorrelation(method):
    real, _ = create_series(120, 0)
    synthetic = generate_samples(method)
    assert has_similar_statistics(real, synthetic, method), compute_max_errors(real, synthetic)
    assert detect_failure_mode(real, synthetic) == ""


def test_collapsed_shuffled_and_diverged_samples_are_detected():
    real, _ = create_series(120, 0)
    collapsed = np.tile(real.mean(axis=0), (120, 1, 1))
    assert not has_similar_statistics(real, collapsed)
    assert not has_similar_statistics(real, np.random.default_rng(0).permuted(real, axis=0))
    assert detect_failure_mode(real, collapsed) == "collapsed"
    assert detect_failure_mode(real, real * np.nan) == "diverged"


def test_timevqvae_generates_requested_class():
    real, labels = create_series(120, 0)
    assert (classify_trends(real) == labels).all()
    assert np.mean(classify_trends(generate_samples("timevqvae")) == SAMPLE_LABELS) > 0.9


@pytest.mark.parametrize("method", SYNTHESIZERS)
def test_training_resumes_exactly_from_checkpoint(method, monkeypatch):
    monkeypatch.setattr("surrogate.synthesis.training._STEPS_PER_BLOCK", 3)
    series, labels = create_series(12, 0)
    series = np.concatenate([series, series**2], axis=2)[:, :19]
    trainer = SynthesizerTrainer(method, series, labels, "short", 0)
    checkpoint = trainer.resume_training({}, 0)
    assert all(isinstance(value, np.ndarray | list | float) for value in checkpoint.values())
    resumed = trainer.resume_training(checkpoint, 0)
    clock = SimpleNamespace(monotonic=iter([0, 0, 9]).__next__)  # expires after two blocks
    monkeypatch.setattr("surrogate.synthesis.training.time", clock)
    uninterrupted = trainer.resume_training({}, 1)
    assert resumed["losses"] == uninterrupted["losses"]
    assert np.array_equal(
        trainer.sample_series(resumed, labels, 0), trainer.sample_series(uninterrupted, labels, 0)
    )


@pytest.mark.parametrize("method", SYNTHESIZERS)
def test_checkpoint_keys_keep_stored_attribute_names(method, monkeypatch):
    monkeypatch.setattr("surrogate.synthesis.training._STEPS_PER_BLOCK", 1)
    trainer = SynthesizerTrainer(method, *create_series(12, 0), "short", 0)
    names = {name for key in trainer.resume_training({}, 0) for name in key.split(".")}
    assert names >= {"model", "optimizer", "losses", "done", *CHECKPOINT_SUBMODULES[method].split()}


def test_fidelity_metrics_distinguish_independent_copied_and_noisy_series():
    real, _ = create_series(120, 0)
    independent, _ = create_series(120, 1)
    noisy = independent + np.random.default_rng(0).normal(0, 0.2, independent.shape)
    metrics = compute_fidelity_metrics(real, independent, 0)
    assert metrics["discriminative_score"] < 0.12
    assert metrics["nearest_distance"] == pytest.approx(1, abs=0.3)
    assert metrics["copies_percent"] < 5
    assert compute_fidelity_metrics(real, noisy, 0)["discriminative_score"] > 0.4
    assert compute_fidelity_metrics(real, real, 0)["copies_percent"] == 100
