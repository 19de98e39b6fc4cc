"""Cut a study's measurements into windows. No window has a gap, or spans two splits or folds."""

import json
import math
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simulation.errors import ConfigurationError
from surrogate.data.card import Column
from surrogate.data.dataset import Array, Dataset, IndexArray
from surrogate.data.forecast_windows import TRENDS, WindowSpec, classify_trends, find_window_starts
from surrogate.training.splits import MIN_ROWS
from sweeps.datasets.measurements.loading import GROUP, TIME, Measurements
from sweeps.datasets.measurements.preprocessing import REPAIRED
from sweeps.datasets.measurements.splitting import MeasurementSplit, split_measurements
from sweeps.storage.summary_schema import DataSummary
from sweeps.study.data_schema import DataSettings, Forecast, parse_duration

_FOLD_COUNT = 3  # each fold loses one window length of data, and needs its own synthesizer
_MAX_WINDOW_COUNT = 20_000
_MIN_TEST_WINDOW_COUNT = 2
_MIN_STEP_COUNT = 6
_MAX_STEP_COUNT = 500
_JITTER_TOLERANCE = 0.25  # sampling intervals by which a logger's timestamp may be early


@dataclass(frozen=True)
class SeriesWindows:
    series: Array
    """Indexed by window, step and channel."""
    ids: NDArray[np.uint64]
    """A hash of each window's group and start time."""
    folds: IndexArray
    """The validation fold of each window."""


@dataclass(frozen=True)
class ForecastSeries:
    """The preprocessed and split measurements of a forecast study."""

    settings: Forecast
    split: MeasurementSplit
    window_spec: WindowSpec
    sampling_seconds: float
    """The interval between measurements, before `settings.thin` applies."""

    @classmethod
    def from_measurements(
        cls,
        data_settings: DataSettings,
        measurements: Measurements,
        seed: int,
        previous_test_groups: str | None,
    ) -> Self:
        """Preprocess and split `measurements`.

        Args:
            previous_test_groups: The `test_groups_json` of an earlier run, which stay held out.

        Raises:
            ConfigurationError: A column is not numeric, or the length or the horizon does not
                suit the sampling interval.
        """
        settings = data_settings.forecast
        if not settings:
            raise ConfigurationError(
                "`forecast` is required: it sets the length of the series.", ("data",)
            )
        split = split_measurements(
            data_settings, measurements, seed, previous_test_groups, _FOLD_COUNT
        )
        names = [*data_settings.outputs, *data_settings.inputs]
        for name in names:
            if split.train[name].dtype != float:
                raise ConfigurationError(
                    f"{name} contains text, but a forecast needs numeric columns.", ("data",)
                )
        if data_settings.resample:
            sampling_seconds = parse_duration(data_settings.resample)
        else:
            median_interval = split.train.groupby(GROUP)[TIME].diff().median()
            sampling_seconds = max(1, round(median_interval.total_seconds()))
        step_seconds = sampling_seconds * settings.thin
        step_count = _count_steps("length", settings.length, step_seconds)
        horizon = _count_steps("horizon", settings.horizon, step_seconds)
        if not _MIN_STEP_COUNT <= step_count <= _MAX_STEP_COUNT or step_count - horizon < 2:
            raise ConfigurationError(
                f"A series needs {_MIN_STEP_COUNT} to {_MAX_STEP_COUNT} steps, at least 2 of them "
                f"before the horizon, but has {step_count}. `thin` or `resample` lengthens the "
                "steps.",
                ("data", "forecast", "length"),
            )
        channels = [Column(name=name, unit=data_settings.units.get(name)) for name in names]
        window_spec = WindowSpec(channels, settings.known_ahead, step_count, horizon, step_seconds)
        return cls(settings, split, window_spec, sampling_seconds)

    @property
    def test_groups_json(self) -> str:
        """The test groups, to be stored for the next run."""
        return json.dumps(self.split.test_groups)

    def extract_windows(self, role: Literal["train", "test"], *, sliding: bool) -> SeriesWindows:
        """Return the gap-free windows of the training or the test rows.

        Args:
            sliding: True for a window at every start time. False for consecutive windows that do
                not overlap, aligned to `settings.start`.

        Raises:
            ConfigurationError: There are too few windows.
        """
        table = self.split.train if role == "train" else self.split.test
        has_folds = role == "train" and sliding
        folds = self.split.folds if has_folds else np.zeros(len(table), np.intp)
        values = table[[channel.name for channel in self.window_spec.channels]].to_numpy(float)
        valid_rows = np.flatnonzero(np.isfinite(values).all(axis=1) & ~table[REPAIRED].to_numpy())
        ticks = self._compute_ticks(table[TIME].iloc[valid_rows])
        # A large jump in the ticks at each new group or fold keeps windows from spanning it.
        segments = pd.factorize(table[GROUP])[0] * _FOLD_COUNT * 2 + folds
        is_new_segment = np.diff(segments[valid_rows], prepend=0) != 0
        offsets = np.arange(self.window_spec.step_count) * self.settings.thin
        starts = find_window_starts(ticks + (np.cumsum(is_new_segment) << 40), int(offsets[-1]) + 1)
        if not sliding:
            starts = starts[ticks[starts] % (self.window_spec.step_count * self.settings.thin) == 0]
        stride = max(1, math.ceil(len(starts) / _MAX_WINDOW_COUNT))
        start_rows = valid_rows[starts[::stride]]
        min_count = MIN_ROWS if role == "train" else _MIN_TEST_WINDOW_COUNT
        if sliding:
            min_count *= _FOLD_COUNT
        if len(start_rows) < min_count or (has_folds and not np.ptp(folds[start_rows])):
            raise ConfigurationError(
                f"The {role} split has only {len(start_rows)} gap-free series of this length. "
                "Shorten `length`, or set `resample` to get evenly spaced measurements.",
                ("data", "forecast", "length"),
            )
        start_keys = table.iloc[start_rows][[GROUP, TIME]]
        ids = pd.util.hash_pandas_object(start_keys, index=False).to_numpy()
        return SeriesWindows(values[start_rows[:, None] + offsets], ids, folds[start_rows])

    def to_dataset(self, windows: SeriesWindows) -> Dataset:
        """Return a row for each of `windows`, with its horizon as the outputs."""
        return self.window_spec.build_dataset(windows.series, windows.ids)

    def build_summary(self, train: SeriesWindows, test: SeriesWindows) -> DataSummary:
        """Return the entry "data" of summary.json."""
        trend_counts = np.bincount(classify_trends(train.series), minlength=len(TRENDS)).tolist()
        return {
            "rows": len(train.series) + len(test.series),
            "training_rows": len(train.series),
            "test_rows": len(test.series),
            "held_out": self.split.description,
            "folds": len(np.unique(train.folds)),
            "missing": {},
            "repaired": 0,
            "trends": dict(zip(TRENDS, trend_counts, strict=True)),
        }

    def _compute_ticks(self, times: pd.Series) -> NDArray[np.int64]:
        """Return `times` as whole sampling intervals since the time of day `settings.start`."""
        elapsed = times - pd.Timestamp(f"1970-01-01 {self.settings.start}")
        intervals = elapsed.dt.total_seconds().to_numpy() / self.sampling_seconds
        return np.asarray(np.floor(intervals + _JITTER_TOLERANCE), np.int64)


def _count_steps(key: str, duration: str, step_seconds: float) -> int:
    count = parse_duration(duration) / step_seconds
    if count % 1:
        raise ConfigurationError(
            f"{duration} is not a whole number of steps of {step_seconds / 60:g} min (the "
            "sampling interval times `thin`).",
            ("data", "forecast", key),
        )
    return int(count)
