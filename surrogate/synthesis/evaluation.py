"""Compare synthetic series with real ones. Both have the shape (series, steps, channels)."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from surrogate.data.dataset import Array

_MAX_SERIES = 500
_MIN_RELATIVE_SPREAD = 0.25  # fraction of the real series' standard deviation
_COPY_DISTANCE = 0.1  # fraction of the median distance between nearest real neighbors


def detect_failure_mode(real: Array, synthetic: Array) -> str:
    """Return "diverged" or "collapsed" if `synthetic` is unusable, and otherwise ""."""
    minimum = real.min(axis=(0, 1))
    maximum = real.max(axis=(0, 1))
    max_deviation = 3 * (maximum - minimum) + 1e-6 * np.abs(maximum)
    if not (np.abs(synthetic - (minimum + maximum) / 2) <= max_deviation).all():
        return "diverged"
    real_spread = real[..., 0].std(axis=0).mean()
    if synthetic[..., 0].std(axis=0).mean() < _MIN_RELATIVE_SPREAD * real_spread:
        return "collapsed"
    return ""


def compute_fidelity_metrics(real: Array, synthetic: Array, seed: int) -> dict[str, float]:
    """Measure how closely `synthetic` resembles `real`.

    Returns:
        "discriminative_score": a classifier's accuracy minus 0.5; 0 is best and 0.5 worst.
        "nearest_distance": the median distance to the nearest real series, relative to that
        among the real series.
        "copies_percent": the percentage of synthetic series that nearly equal a real one.
    """
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import cross_val_score

    real_rows, synthetic_rows = _flatten_series(real, synthetic)
    neighbor_distances = np.sort(cdist(real_rows, real_rows), axis=1)[:, 1]
    reference_distance = max(float(np.median(neighbor_distances)), 1e-12)
    distances = cdist(synthetic_rows, real_rows).min(axis=1) / reference_distance
    count = min(len(real_rows), len(synthetic_rows))
    rows = np.vstack([real_rows[:count], synthetic_rows[:count]])
    series = rows.reshape(2 * count, real.shape[1], -1)
    features = np.concatenate([series, np.diff(series, axis=1)], axis=1).reshape(2 * count, -1)
    forest = RandomForestClassifier(random_state=seed)
    accuracy = cross_val_score(forest, features, np.repeat([0, 1], count), cv=min(5, count)).mean()
    return {
        "discriminative_score": abs(float(accuracy) - 0.5),
        "nearest_distance": float(np.median(distances)),
        "copies_percent": 100 * float(np.mean(distances < _COPY_DISTANCE)),
    }


def compute_embeddings(real: Array, synthetic: Array, seed: int) -> dict[str, tuple[Array, Array]]:
    """Return two-dimensional points for `real` and for `synthetic`, under "PCA" and "t-SNE"."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    real_rows, synthetic_rows = _flatten_series(real, synthetic)
    rows = np.vstack([real_rows, synthetic_rows])
    tsne = TSNE(perplexity=min(30, len(rows) / 4), max_iter=500, random_state=seed)
    embeddings = {"PCA": PCA(2).fit(real_rows).transform(rows), "t-SNE": tsne.fit_transform(rows)}
    real_count = len(real_rows)
    return {name: (points[:real_count], points[real_count:]) for name, points in embeddings.items()}


def _flatten_series(real: Array, synthetic: Array) -> list[Array]:
    """Scale both arrays by the real channels' deviations, subsample, and flatten each series."""
    deviation = real.std(axis=(0, 1))
    scale = np.where(deviation > 0, deviation, 1)
    return [
        (series / scale)[:: math.ceil(len(series) / _MAX_SERIES)].reshape(-1, real[0].size)
        for series in (real, synthetic)
    ]
