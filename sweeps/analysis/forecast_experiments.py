"""Measure whether synthetic series improve a forecast, and correct an imbalance of trends.

"The paper" is the one under "Synthetic series for forecasts" in docs/methods.md.
"""

import logging
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simulation.hashing import compute_hash
from surrogate.data.dataset import Array
from surrogate.data.forecast_windows import TRENDS, WindowSpec, classify_trends
from surrogate.families import lstm
from surrogate.training.forecast_metrics import compute_forecast_errors
from sweeps.analysis.synthesis import (
    TrainedSynthesizer,
    TrainingSpec,
    build_fidelity_tables,
    train_synthesizers,
)
from sweeps.errors import BemsweepError
from sweeps.execution.task_cache import CachedTaskRunner
from sweeps.recording.run_logger import RunLogger
from sweeps.storage.cached_task_types import CachedTaskType
from sweeps.study.data_schema import TrainingBudget

logger = logging.getLogger(__name__)

_RETAINED_FRACTIONS = (0.25, 0.5, 0.75, 1.0)
_METRICS = ("mse", "mae", "mape", "mase")
_RUNS_PER_TASK = 10
_BOOTSTRAP_RESAMPLE_COUNT = 2000

Errors = dict[str, Array]
"""For each metric, the errors by run and test series."""


@dataclass(frozen=True)
class ExperimentCondition:
    """The training data of a group of LSTM runs. Each run draws its own synthetic series."""

    real_series: Array
    synthesizer: TrainedSynthesizer | None = None
    synthetic_count: int = 0
    trend_index: int | None = None
    """The trend of the synthetic series. Default: the frequencies of the real series."""

    @property
    def key(self) -> str:
        synthesizer_key = self.synthesizer.spec.key if self.synthesizer else None
        return compute_hash(
            self.real_series.tobytes(), synthesizer_key, self.synthetic_count, self.trend_index
        )

    def sample_training_sets(self, run_count: int, seed: int) -> list[Array]:
        """Return the real series followed by new synthetic series, for each of `run_count` runs."""
        if not self.synthesizer or not self.synthetic_count:
            return [self.real_series] * run_count
        labels = self.synthesizer.spec.sample_labels(run_count * self.synthetic_count, seed)
        if self.trend_index is not None:
            labels = np.full_like(labels, self.trend_index)
        batches = np.split(self.synthesizer.sample(labels, seed), run_count)
        return [np.concatenate([self.real_series, batch]) for batch in batches]


@dataclass(frozen=True)
class ForecastExperiment:
    """Trains synthesizers and `run_count` LSTMs for each condition, and tests on real series."""

    task_runner: CachedTaskRunner
    run_logger: RunLogger
    window_spec: WindowSpec
    train: Array
    test: Array
    run_count: int
    budget: TrainingBudget
    seed: int

    def run_augmentation(self, methods: Sequence[str], count: int) -> dict[str, pd.DataFrame]:
        """Compare training on real series, on `count` synthetic ones of each method, and on both.

        Returns:
            The table "augmentation", and the synthesizers' fidelity tables.
        """
        specs = {method: self._create_spec(method, self.train) for method in methods}
        synthesizers = train_synthesizers(self.task_runner, self.run_logger, specs)
        conditions = {("real", ""): ExperimentCondition(self.train)}
        for method, synthesizer in synthesizers.items():
            for source, real_series in (
                ("synthetic", self.train[:0]),
                ("real and synthetic", self.train),
            ):
                conditions[source, method] = ExperimentCondition(real_series, synthesizer, count)
        errors = self._evaluate_conditions(conditions)
        errors["nothing: persistence", ""] = self._evaluate_persistence()
        rows = []
        for (source, method), condition_errors in errors.items():
            reference = errors["real", ""] if method else None
            statistics = self._summarize_errors(condition_errors, reference)
            rows.append({"trained on": source, "synthesizer": method, **statistics})
        fidelity_tables = build_fidelity_tables(self.task_runner, specs, synthesizers)
        return {"augmentation": pd.DataFrame(rows)} | fidelity_tables

    def run_ablation(self, method: str, trends: Sequence[str]) -> pd.DataFrame:
        """Remove series of each of `trends`, and train with and without synthetic replacements.

        Each synthesizer is trained only on the series that are retained.

        Returns:
            A row for each trend, retained fraction and condition. It is empty if none of
            `trends` has enough series.
        """
        subsets = self._build_ablated_subsets(trends)
        specs = {
            (trend, fraction): self._create_spec(method, subset)
            for (trend, fraction), subset in subsets.items()
            if fraction < 1
        }
        synthesizers = train_synthesizers(self.task_runner, self.run_logger, specs)
        conditions = {}
        for (trend, fraction), subset in subsets.items():
            conditions[trend, fraction, "no"] = ExperimentCondition(subset)
            if synthesizer := synthesizers.get((trend, fraction)):
                removed_count = len(self.train) - len(subset)
                conditions[trend, fraction, "yes"] = ExperimentCondition(
                    subset, synthesizer, removed_count, TRENDS.index(trend)
                )
        errors = self._evaluate_conditions(conditions)
        rows = []
        for (trend, fraction, rebalanced), condition_errors in errors.items():
            reference = errors[trend, fraction, "no"] if rebalanced == "yes" else None
            statistics = self._summarize_errors(condition_errors, reference)
            rows.append({"trend": trend, "kept": fraction, "rebalanced": rebalanced, **statistics})
        return pd.DataFrame(rows)

    def generate_synthetic_table(
        self, method: str, count: int, trend: str | None
    ) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
        """Generate `count` series, conditioned on `trend` unless that is None.

        Returns:
            A table with a row for each step of each series, and the synthesizer's fidelity tables.

        Raises:
            BemsweepError: The training collapsed or diverged.
        """
        specs = {method: self._create_spec(method, self.train)}
        synthesizers = train_synthesizers(self.task_runner, self.run_logger, specs)
        if not synthesizers:
            raise BemsweepError(
                f"The training of {method} produced no usable series; try another method or seed."
            )
        trend_index = TRENDS.index(trend) if trend else None
        condition = ExperimentCondition(self.train[:0], synthesizers[method], count, trend_index)
        results = self.task_runner.run_tasks(
            CachedTaskType.SYNTHETIC_SAMPLING,
            "",
            {condition.key: partial(_sample_series, condition, self.seed)},
            label="Sampling synthetic series",
        )
        series = results[condition.key]["series"]
        step_count = self.window_spec.step_count
        columns = {
            "synthetic": True,
            "series": np.repeat(np.arange(count) + 1, step_count),
            "trend": np.repeat(np.array(TRENDS)[classify_trends(series)], step_count),
            "minute": np.tile(np.arange(step_count) * self.window_spec.step_seconds / 60, count),
        }
        for index, channel in enumerate(self.window_spec.channels):
            columns[channel.name] = series[..., index].ravel()
        return pd.DataFrame(columns), build_fidelity_tables(self.task_runner, specs, synthesizers)

    def _create_spec(self, method: str, series: Array) -> TrainingSpec:
        return TrainingSpec(method, series, self.budget, self.seed)

    def _build_ablated_subsets(self, trends: Sequence[str]) -> dict[tuple[str, float], Array]:
        """Return the training series that remain, by trend and retained fraction of that trend."""
        labels = classify_trends(self.train)
        subsets = {}
        for trend in trends:
            indices = np.flatnonzero(labels == TRENDS.index(trend))
            indices = np.random.default_rng(self.seed).permutation(indices)
            if len(indices) < len(_RETAINED_FRACTIONS):
                logger.warning(
                    f"Only {len(indices)} training series are {trend}; "
                    f"an ablation needs {len(_RETAINED_FRACTIONS)}."
                )
                continue
            for fraction in _RETAINED_FRACTIONS:
                removed_indices = indices[round(fraction * len(indices)) :]
                subsets[trend, fraction] = np.delete(self.train, removed_indices, axis=0)
        return subsets

    def _evaluate_conditions[Tag: Hashable](
        self, conditions: Mapping[Tag, ExperimentCondition]
    ) -> dict[Tag, Errors]:
        """Train and test the LSTMs. A run has the same initial weights in every condition."""
        batches = [
            (first_run, min(_RUNS_PER_TASK, self.run_count - first_run))
            for first_run in range(0, self.run_count, _RUNS_PER_TASK)
        ]
        train_lstms = partial(_train_lstms, self.window_spec, self.test)
        functions = {
            (condition.key, first_run, size): partial(
                train_lstms, condition, size, self.seed * 1000 + first_run
            )
            for condition in conditions.values()
            for first_run, size in batches
        }
        key = compute_hash(
            self.test.tobytes(),
            self.window_spec.horizon,
            self.window_spec.known_ahead,
            self.seed,
            lstm.REFERENCE_PARAMS,
        )
        results = self.task_runner.run_tasks(
            CachedTaskType.FORECAST_EXPERIMENT,
            key,
            functions,
            label="Training LSTMs",
            uses_gpu=lambda _: True,
        )
        errors = {}
        for tag, condition in conditions.items():
            predictions = [results[condition.key, *batch]["predicted"] for batch in batches]
            errors[tag] = self._compute_errors(np.concatenate(predictions))
        return errors

    def _evaluate_persistence(self) -> Errors:
        last_observations = self.test[None, :, [-self.window_spec.horizon - 1], 0]
        return self._compute_errors(last_observations)

    def _compute_errors(self, predicted: Array) -> Errors:
        """MSE and MAE are of standardized values, as those of the paper appear to be."""
        errors = compute_forecast_errors(self.window_spec.build_dataset(self.test), predicted)
        scale = self.train[..., 0].std()
        return errors | {"mse": errors["mse"] / scale**2, "mae": errors["mae"] / scale}

    def _summarize_errors(self, errors: Errors, reference: Errors | None) -> dict[str, float]:
        statistics: dict[str, float] = {}
        for metric in _METRICS:
            run_means = np.nanmean(errors[metric], axis=1)
            statistics[metric] = run_means.mean()
            statistics[f"{metric} sd"] = run_means.std(ddof=1) if len(run_means) > 1 else np.nan
        if reference:
            change, low, high = compute_paired_change(errors["mse"], reference["mse"], self.seed)
            statistics |= {"mse change %": change, "low": low, "high": high}
        return statistics


def compute_paired_change(errors: Array, reference: Array, seed: int) -> tuple[float, float, float]:
    """Return the change in percent from `reference` to `errors`, and its 95% interval.

    Both arrays are indexed by run and test series, and the bootstrap resamples both axes.
    """
    generator = np.random.default_rng(seed)
    run_weights, series_weights = (
        generator.multinomial(size, np.full(size, 1 / size), _BOOTSTRAP_RESAMPLE_COUNT)
        for size in errors.shape
    )
    error_totals, reference_totals = (
        np.einsum("br,rs,bs->b", run_weights, values, series_weights, optimize=True)
        for values in (errors, reference)
    )
    low, high = 100 * (np.percentile(error_totals / reference_totals, [2.5, 97.5]) - 1)
    return 100 * float(errors.mean() / reference.mean() - 1), float(low), float(high)


def _sample_series(condition: ExperimentCondition, seed: int) -> dict[str, Any]:
    return {"series": condition.sample_training_sets(1, seed)[0]}


def _train_lstms(
    window_spec: WindowSpec, test: Array, condition: ExperimentCondition, run_count: int, seed: int
) -> dict[str, Any]:
    """Return the predictions for `test` of `run_count` LSTMs."""
    training_sets = condition.sample_training_sets(run_count, seed)
    datasets = [window_spec.build_dataset(series) for series in training_sets]
    x = window_spec.build_dataset(test).x
    predictors = lstm.fit_predictors(datasets, lstm.REFERENCE_PARAMS, seed)
    return {"predicted": np.array([np.column_stack(predict(x)) for predict in predictors])}
