"""Fixed-length windows of time series, and their representation as the rows of a dataset.

An array of windows has the shape (windows, steps, channels). Channel 0 is the forecast target.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from surrogate.data.card import Column
from surrogate.data.dataset import Array, Dataset, IndexArray

TRENDS = ("rising", "falling", "non-monotonic")
_SMOOTHING_STEPS = 5
_MAX_COUNTERTREND_FRACTION = 0.05  # of a monotonic window's total variation


def find_window_starts(step_numbers: NDArray[np.int64], length: int) -> IndexArray:
    """Return the indices of the rows that start `length` consecutive `step_numbers`."""
    if len(step_numbers) < length:
        return np.zeros(0, np.intp)
    spans = step_numbers[length - 1 :] - step_numbers[: len(step_numbers) - length + 1]
    return np.flatnonzero(spans == length - 1)


def classify_trends(windows: Array) -> IndexArray:
    """Return each window's index in `TRENDS`, from the smoothed first 75% of its target channel."""
    leading_steps = windows[:, : max(2, round(0.75 * windows.shape[1])), 0]
    smoothed = uniform_filter1d(leading_steps, _SMOOTHING_STEPS, axis=1, mode="nearest")
    changes = np.diff(smoothed, axis=1)
    rise = changes.clip(0).sum(axis=1)
    fall = (-changes).clip(0).sum(axis=1)
    tolerance = _MAX_COUNTERTREND_FRACTION * (rise + fall)
    return np.select([fall < tolerance, rise < tolerance], [0, 1], 2)


def format_time_offset(seconds: float) -> str:
    """Return a signed column-name suffix such as "+10min" or "-30s"."""
    if seconds % 60 == 0:
        return f"{seconds / 60:+.10g}min"
    return f"{seconds:+.10g}s"


@dataclass(frozen=True)
class WindowSpec:
    """How a window is divided into inputs and forecast targets."""

    channels: Sequence[Column]
    known_ahead: Sequence[str]
    """Names of the channels whose future values are inputs too."""
    step_count: int
    """Length of a window, including the horizon."""
    horizon: int
    """Number of steps to forecast."""
    step_seconds: float

    def build_dataset(self, windows: Array, row_ids: NDArray[np.uint64] | None = None) -> Dataset:
        """Convert `windows` to a dataset with one row per window and one output per future step."""
        current_step = self.step_count - self.horizon - 1
        inputs = []
        input_values = []
        for index, channel in enumerate(self.channels):
            is_known_ahead = channel.name in self.known_ahead
            for step in range(self.step_count if is_known_ahead else current_step + 1):
                inputs.append(self._create_column(channel, step - current_step))
                input_values.append(windows[:, step, index])
        outputs = [self._create_column(self.channels[0], step + 1) for step in range(self.horizon)]
        y = windows[:, current_step + 1 :, 0]
        return Dataset(inputs, outputs, np.column_stack(input_values), y, row_ids=row_ids)

    def _create_column(self, channel: Column, step: int) -> Column:
        suffix = format_time_offset(step * self.step_seconds) if step else ""
        return replace(channel, name=channel.name + suffix, series=channel.name, step=step)


@dataclass(frozen=True)
class WindowLayout:
    """The column indices of a window's values in a dataset's input matrix."""

    past_indices: IndexArray
    """Shape (steps, channels), up to and including the current step."""
    future_indices: IndexArray
    """The future values of the channels that are known ahead."""

    @classmethod
    def from_columns(
        cls,
        inputs: Sequence[Column],
        *,
        history_length: int | None = None,
        stride: int = 1,
        include_covariates: bool = True,
    ) -> Self:
        """Select columns from the `inputs` of a dataset that `WindowSpec` has built.

        Args:
            history_length: The maximum number of past steps. Default: all.
            stride: The distance between selected steps, counted back from the current step.
            include_covariates: Whether to select any channel but the target.
        """
        indices_by_channel: dict[str | None, list[int]] = {}
        for index, column in enumerate(inputs):
            if (column.step or 0) <= 0:
                indices_by_channel.setdefault(column.series, []).append(index)
        past = np.array(list(indices_by_channel.values())).T[::-stride][:history_length][::-1]
        if not include_covariates:
            return cls(past[:, :1], np.zeros(0, np.intp))
        return cls(past, np.flatnonzero([(column.step or 0) > 0 for column in inputs]))

    @property
    def last_target_index(self) -> int:
        """The column index of the target's current value."""
        return int(self.past_indices[-1, 0])
