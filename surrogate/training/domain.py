"""The domain of a model: the inputs for which it is valid, and the bounds of its outputs."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from surrogate.data.card import DomainRecord
from surrogate.data.dataset import Array, Dataset
from surrogate.onnx.graph import ArrayOrNode
from surrogate.training.failure_region import FailureRegion
from surrogate.training.output_bounds import UNBOUNDED, Range, clip_to_bounds, infer_bounds

FALSE_ALARM_RATE = 0.01
"""Target fraction of designs from the training distribution that `extrapolated` flags."""
_TAIL_ROWS = 5
_MAX_MARGIN = 0.1  # fraction of the training range
_MAX_SPURIOUS_ENDS = 0.25  # expected number of range ends that random failures would shorten


@dataclass(frozen=True, kw_only=True)
class Domain:
    """What a model's `extrapolated` output tests, and the bounds to which it clips predictions."""

    ranges: Mapping[str, Range] = field(default_factory=dict)
    """Valid range by numeric input. Default: the training range."""
    bounds: Mapping[str, Range] = field(default_factory=dict)
    """Bounds by output. Default: unbounded."""
    constraints: Mapping[str, Callable[[ArrayOrNode], ArrayOrNode]] = field(default_factory=dict)
    """By expression: a function of the input matrix that is true for rows that violate it."""
    failure_region: FailureRegion | None = None
    failure_count: int = 0

    def fill_from_data(self, data: Dataset) -> Self:
        """Return a copy in which missing ranges and bounds are estimated from `data`."""
        is_measurement = data.row_ids is not None
        bounds = {
            column.name: infer_bounds(column, values, is_measurement=is_measurement)
            for column, values in zip(data.outputs, data.y.T, strict=True)
            if not column.bin_edges
        }
        ranges = estimate_ranges(data)
        return replace(self, ranges={**ranges, **self.ranges}, bounds={**bounds, **self.bounds})

    def exclude_failures(self, data: Dataset, failed_x: Array) -> Self:
        """Return a copy that excludes the region in which simulations failed.

        Args:
            data: The successful simulations.
            failed_x: Inputs of the failed simulations, encoded as `data.x`.
        """
        if not len(failed_x):
            return self
        region = FailureRegion.fit(data, failed_x)
        ranges = estimate_ranges(data) | dict(self.ranges)
        ranges = _shorten_ranges(ranges, data, region.select_unexplained(failed_x))
        return replace(self, ranges=ranges, failure_region=region, failure_count=len(failed_x))

    def get_bounds(self, output: str) -> Range:
        return self.bounds.get(output, UNBOUNDED)

    def clip_output(self, output: str, values: ArrayOrNode) -> ArrayOrNode:
        return clip_to_bounds(values, self.get_bounds(output))

    def check_regions(self, x: ArrayOrNode) -> list[ArrayOrNode]:
        """Return a mask of the excluded rows of `x` for each constraint and the failure region."""
        masks = [is_violated(x) for is_violated in self.constraints.values()]
        return [*masks, self.failure_region.contains(x)] if self.failure_region else masks

    def to_record(self) -> DomainRecord:
        """Return the stored format, which is written to the card and hashed into its provenance."""
        return {
            "ranges": {name: list(ends) for name, ends in self.ranges.items()},
            "bounds": {
                name: [end if math.isfinite(end) else None for end in ends]
                for name, ends in self.bounds.items()
            },
            "constraints": list(self.constraints),
            "failure_count": self.failure_count,
        }


def _shorten_ranges(
    ranges: Mapping[str, Range], data: Dataset, failed_x: Array
) -> dict[str, Range]:
    """Shorten each range end that has significantly many failures beyond the last success."""
    failure_rate = len(failed_x) / (len(failed_x) + len(data))

    def shorten_upper_end(end: float, succeeded: Array, failed: Array) -> float:
        outer_failures = failed[failed > succeeded.max()]
        if 2 * len(ranges) * failure_rate ** len(outer_failures) >= _MAX_SPURIOUS_ENDS:
            return end
        return min(end, float(succeeded.max() + outer_failures.min()) / 2)

    shortened = {}
    for column, succeeded, failed in zip(data.inputs, data.x.T, failed_x.T, strict=True):
        if column.name in ranges:
            lower, upper = ranges[column.name]
            shortened[column.name] = (
                -shorten_upper_end(-lower, -succeeded, -failed),
                shorten_upper_end(upper, succeeded, failed),
            )
    return shortened


def estimate_ranges(data: Dataset) -> dict[str, Range]:
    """Return each numeric input's training range, with a margin that a larger sample would reach.

    A new row exceeds the maximum of n rows with probability 1 / (n + 1), at each end of each input.
    The margin lowers the sum of these probabilities to `FALSE_ALARM_RATE`, assuming an exponential
    tail through the most extreme rows.
    """
    sorted_inputs = {
        column.name: np.sort(values[np.isfinite(values)])
        for column, values in zip(data.inputs, data.x.T, strict=True)
        if column.levels is None and np.isfinite(values).any()
    }
    ranges = {}
    for name, values in sorted_inputs.items():
        factor = max(0.0, math.log(2 * len(sorted_inputs) / (len(values) * FALSE_ALARM_RATE)))
        lower = -_extend_maximum(-values[::-1], factor)
        upper = _extend_maximum(values, factor)
        ranges[name] = (max(lower, 0.0) if values[0] >= 0 else lower, upper)
    return ranges


def _extend_maximum(sorted_values: Array, factor: float) -> float:
    tail = sorted_values[-_TAIL_ROWS - 1 :]
    if len(tail) < 2 or tail[-1] == tail[-2]:  # a repeated maximum is a level or a limit
        return float(tail[-1])
    mean_excess = (tail[1:] - tail[0]).mean()
    return float(tail[-1] + min(factor * mean_excess, _MAX_MARGIN * np.ptp(sorted_values)))
