"""Train synthesizers on Ray. The driver stores each checkpoint, so a long training resumes."""

import logging
import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from simulation.hashing import compute_hash
from surrogate.data.dataset import Array, IndexArray
from surrogate.data.forecast_windows import classify_trends
from surrogate.synthesis.evaluation import (
    compute_embeddings,
    compute_fidelity_metrics,
    detect_failure_mode,
)
from sweeps.datasets.forecast_series import ForecastSeries, SeriesWindows
from sweeps.execution.task_cache import Arrays, CachedTaskRunner
from sweeps.recording.run_logger import RunLogger
from sweeps.search.trial import AugmentationData
from sweeps.storage.cached_task_types import CachedTaskType
from sweeps.study.data_schema import TrainingBudget
from tracking.experiment_logger import ChildRun

if TYPE_CHECKING:
    from surrogate.synthesis.training import SynthesizerTrainer

logger = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 60
_EVALUATION_SERIES_COUNT = 256
_MAX_CURVE_POINTS = 100
_COPY_WARNING_PERCENT = 10
_MAX_AUGMENTATION_SERIES = 4096
_AUGMENTATION_FRACTIONS = (0.0, 0.25, 1.0)  # of as many synthetic windows as there are real ones


@dataclass(frozen=True)
class TrainingSpec:
    """Everything that determines the training of a synthesizer."""

    method: str
    series: Array
    budget: TrainingBudget
    seed: int

    @cached_property
    def key(self) -> str:
        return compute_hash(
            self.method, self.series.tobytes(), self.series.shape, self.budget, self.seed
        )

    def create_trainer(self) -> SynthesizerTrainer:
        # Imports torch, which only workers need.
        from surrogate.synthesis.training import SynthesizerTrainer

        labels = classify_trends(self.series)
        return SynthesizerTrainer(self.method, self.series, labels, self.budget, self.seed)

    def sample_labels(self, count: int, seed: int) -> IndexArray:
        """Draw `count` trend labels with the frequencies that they have in `series`."""
        return np.random.default_rng(seed).choice(classify_trends(self.series), count)


@dataclass(frozen=True)
class TrainedSynthesizer:
    spec: TrainingSpec
    checkpoint: Arrays

    def sample(self, labels: IndexArray, seed: int) -> Array:
        """Generate a series for each trend label in `labels`."""
        return np.asarray(self.spec.create_trainer().sample_series(self.checkpoint, labels, seed))

    def sample_with_real_trends(self, count: int, seed: int) -> Array:
        """Generate `count` series with the trend frequencies of the training series."""
        return self.sample(self.spec.sample_labels(count, seed), seed)


def train_synthesizers[Tag: Hashable](
    task_runner: CachedTaskRunner, run_logger: RunLogger, specs: Mapping[Tag, TrainingSpec]
) -> dict[Tag, TrainedSynthesizer]:
    """Train a synthesizer for each of `specs`, and log a run for each.

    Returns:
        The synthesizers by tag. One that collapses or diverges is omitted, with a warning.
    """
    functions = {
        spec.key: partial(_advance_training, spec, CHECKPOINT_SECONDS) for spec in specs.values()
    }
    checkpoints = task_runner.run_tasks(
        CachedTaskType.SYNTHESIZER_TRAINING,
        "",
        functions,
        label="Training synthesizers",
        uses_gpu=lambda _: True,
    )
    synthesizers = {}
    for tag, spec in specs.items():
        checkpoint = checkpoints[spec.key]
        failure_mode = str(checkpoint["fault"])
        losses = checkpoint["losses"]
        run_logger.log_child_run(
            ChildRun(
                kind="synthesizer",
                key=spec.key,
                name=f"synthesizer-{spec.method}",
                params={"method": spec.method, "budget": spec.budget, "series": len(spec.series)},
                curves={"loss": losses[:: math.ceil(len(losses) / _MAX_CURVE_POINTS)].tolist()},
                error=failure_mode,
            )
        )
        if failure_mode:
            logger.warning(
                f"{spec.method} {failure_mode} on {len(spec.series)} series, and is excluded."
            )
        else:
            synthesizers[tag] = TrainedSynthesizer(spec, checkpoint)
    return synthesizers


def build_fidelity_tables(
    task_runner: CachedTaskRunner,
    specs: Mapping[str, TrainingSpec],
    synthesizers: Mapping[str, TrainedSynthesizer],
) -> dict[str, pd.DataFrame]:
    """Compare the samples of each synthesizer with its training series.

    Args:
        specs: Every attempted training, by method.
        synthesizers: The successful ones, by method.

    Returns:
        The table "fidelity", with a row for each method, and "fidelity_maps", with the
        two-dimensional embeddings of the series, if any training succeeded.
    """
    functions = {
        synthesizer.spec.key: partial(
            _evaluate_samples,
            synthesizer.spec.series,
            synthesizer.checkpoint["judged"],
            synthesizer.spec.seed,
        )
        for synthesizer in synthesizers.values()
    }
    results = task_runner.run_tasks(
        CachedTaskType.SYNTHETIC_SCORING, "", functions, label="Evaluating synthetic series"
    )
    metric_rows = []
    embedding_rows = []
    for method, spec in specs.items():
        metrics = {}
        for name, values in results.get(spec.key, {}).items():
            if "/" in name:
                embedding_rows += [(method, *name.split("/"), *point) for point in values.tolist()]
            else:
                metrics[name] = float(values)
        copy_percent = metrics.get("copies_percent", 0)
        if copy_percent > _COPY_WARNING_PERCENT:
            logger.warning(
                f"{copy_percent:.0f}% of {method}'s series are near copies of real ones."
            )
        state = "trained" if method in synthesizers else "collapsed or diverged"
        metric_rows.append({"synthesizer": method, "state": state, **metrics})
    tables = {"fidelity": pd.DataFrame(metric_rows)}
    if embedding_rows:
        columns = ["synthesizer", "map", "series", "x", "y"]
        tables["fidelity_maps"] = pd.DataFrame(embedding_rows, columns=columns)
    return tables


def build_synthetic_augmentation(
    task_runner: CachedTaskRunner,
    run_logger: RunLogger,
    series: ForecastSeries,
    train: SeriesWindows,
    seed: int,
) -> tuple[AugmentationData | None, dict[str, pd.DataFrame]]:
    """Generate synthetic training windows for each fold of `train`, and for the final fit.

    The synthesizer for a fold is trained without that fold's windows.

    Returns:
        The synthetic windows, or None if the study has no synthesizer or a training failed; and
        the fidelity tables of the synthesizer for the final fit.
    """
    method = series.settings.synthesizer
    if method == "none":
        return None, {}
    subsets = [train.series[train.folds != fold] for fold in np.unique(train.folds)]
    subsets.append(train.series)
    specs = [TrainingSpec(method, subset, series.settings.budget, seed) for subset in subsets]
    synthesizers = train_synthesizers(task_runner, run_logger, dict(enumerate(specs)))
    final_synthesizer = synthesizers.get(len(specs) - 1)
    tables = build_fidelity_tables(
        task_runner, {method: specs[-1]}, {method: final_synthesizer} if final_synthesizer else {}
    )
    if len(synthesizers) < len(specs):
        return None, tables
    functions = {
        synthesizer.spec.key: partial(_sample_augmentation_series, synthesizer)
        for synthesizer in synthesizers.values()
    }
    samples = task_runner.run_tasks(
        CachedTaskType.SYNTHETIC_SAMPLING, "", functions, label="Sampling synthetic series"
    )
    datasets = [series.window_spec.build_dataset(samples[spec.key]["series"]) for spec in specs]
    return AugmentationData("synthetic_share", _AUGMENTATION_FRACTIONS, datasets), tables


def _advance_training(
    spec: TrainingSpec, seconds: float, checkpoint: Arrays | None = None
) -> dict[str, Any]:
    """Train for `seconds`. The final checkpoint also holds samples, and any failure mode."""
    new_checkpoint = spec.create_trainer().resume_training(checkpoint or {}, seconds)
    if new_checkpoint["done"] < 1:
        return new_checkpoint
    synthesizer = TrainedSynthesizer(spec, new_checkpoint)
    samples = synthesizer.sample_with_real_trends(_EVALUATION_SERIES_COUNT, spec.seed)
    failure_mode = detect_failure_mode(spec.series, samples)
    return new_checkpoint | {"fault": np.array(failure_mode), "judged": samples}


def _evaluate_samples(real: Array, synthetic: Array, seed: int) -> dict[str, Any]:
    """Return the fidelity metrics, and embeddings under "METHOD/real" and "METHOD/synthetic"."""
    embeddings = {
        f"{method}/{source}": points
        for method, pair in compute_embeddings(real, synthetic, seed).items()
        for source, points in zip(("real", "synthetic"), pair, strict=True)
    }
    return {**compute_fidelity_metrics(real, synthetic, seed), **embeddings}


def _sample_augmentation_series(synthesizer: TrainedSynthesizer) -> dict[str, Any]:
    count = min(len(synthesizer.spec.series), _MAX_AUGMENTATION_SERIES)
    return {"series": synthesizer.sample_with_real_trends(count, synthesizer.spec.seed)}
