"""Encode inputs as features and outputs as targets. Both are fitted on training rows only."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from surrogate.data.card import Column
from surrogate.data.dataset import Array
from surrogate.onnx.graph import ArrayOrNode, gather_rows

SCALINGS = ("standard", "minmax", "none")
TRANSFORMS = ("none", "sqrt", "log")

# A building is nearly symmetric under a rotation of 180°, hence the second harmonic.
_HARMONICS = np.array([1.0, 1.0, 2.0, 2.0])
_PHASES = np.array([0, np.pi / 2, 0, np.pi / 2])


@dataclass(frozen=True)
class FeatureEncoder:
    """Maps an input matrix to features: numeric inputs, harmonics of angles, one-hot levels."""

    linear_indices: list[int]
    """Numeric inputs that are only scaled."""
    log_indices: list[int]
    """Numeric inputs that are log-transformed and then scaled."""
    log_floor: Array
    angles: list[tuple[int, float]]
    """Input index and angular frequency of each angle that is encoded as harmonics."""
    categories: list[tuple[int, Array]]
    """Input index, and a feature row for each level, of each categorical input."""
    wrapping: tuple[Array, Array] | None
    """If an angle is encoded as a number: each input's interval start and period (0 for none)."""
    offset: Array
    scale: Array

    @classmethod
    def fit(
        cls,
        inputs: Sequence[Column],
        x: Array,
        *,
        scaling: str = "standard",
        log_inputs: bool = False,
        as_numbers: bool = False,
    ) -> Self:
        """Fit the encoding to the training matrix `x`, whose columns `inputs` describes.

        Args:
            scaling: One of `SCALINGS`.
            log_inputs: Log-transform positive inputs that span more than a factor of 3.
            as_numbers: Encode categories and angles as plain numbers, as the replicated papers do.
        """
        linear_indices = []
        log_indices = []
        angles = []
        categories = []
        for index, (column, values) in enumerate(zip(inputs, x.T, strict=True)):
            if column.levels is not None and not as_numbers:
                one_hot = np.eye(len(column.levels))
                # Two levels need only one feature, of -1 or 1.
                categories.append((index, one_hot[:, 1:] * 2 - 1 if len(one_hot) == 2 else one_hot))
            elif column.period and np.ptp(values) > column.period / 4 and not as_numbers:
                angles.append((index, 2 * np.pi / column.period))
            elif log_inputs and 0 < 3 * values.min() < values.max():
                log_indices.append(index)
            else:
                linear_indices.append(index)
        periods = np.array([column.period or 0.0 for column in inputs])
        starts = (x.min(axis=0) + x.max(axis=0) - periods) / 2
        unscaled = cls(
            linear_indices,
            log_indices,
            log_floor=x[:, log_indices].min(axis=0) / 10,
            angles=angles,
            categories=categories,
            wrapping=(starts, periods) if periods[linear_indices + log_indices].any() else None,
            offset=np.zeros(0),
            scale=np.zeros(0),
        )
        numeric = unscaled._transform_numeric(x) or [x[:, []]]
        offset, scale = _fit_scaling(np.concatenate(numeric, axis=1), scaling)
        return replace(unscaled, offset=offset, scale=scale)

    def _transform_numeric(self, x: ArrayOrNode) -> list[ArrayOrNode]:
        if self.wrapping:
            starts, periods = self.wrapping
            x = x - np.floor((x - starts) / np.where(periods > 0, periods, 1)) * periods
        blocks = [x[:, self.linear_indices]] if self.linear_indices else []
        if self.log_indices:
            blocks.append(np.log(np.maximum(x[:, self.log_indices], self.log_floor)))
        return blocks

    def __call__(self, x: ArrayOrNode) -> ArrayOrNode:
        numeric = self._transform_numeric(x)
        blocks = [(np.concatenate(numeric, axis=1) - self.offset) / self.scale] if numeric else []
        for index, frequency in self.angles:
            blocks.append(np.sin(x[:, [index]] * (frequency * _HARMONICS) + _PHASES))
        for index, level_features in self.categories:
            blocks.append(gather_rows(level_features, x[:, index]))
        return np.concatenate(blocks, axis=1)

    @property
    def numeric_feature_count(self) -> int:
        """Number of leading features that are scaled numeric inputs."""
        return len(self.offset)


def estimate_feature_count(inputs: Sequence[Column]) -> int:
    """Return an upper bound on the number of features, without fitting an encoder."""
    return sum(
        len(column.levels) if column.levels else len(_HARMONICS) if column.period else 1
        for column in inputs
    )


@dataclass(frozen=True)
class TargetTransformer:
    """An invertible transform that reduces the skew of one output and scales it."""

    transform: str
    shift: float
    """Added to the output before the transform."""
    offset: float
    scale: float
    limits: tuple[float, float]
    """Range to which transformed values are clipped before the inverse transform."""
    is_non_negative: bool

    @classmethod
    def fit(cls, y: Array, *, transform: str = "none", scaling: str = "standard") -> Self:
        """Fit the transformer to the training values `y`.

        Args:
            transform: One of `TRANSFORMS`. Ignored if `y` is constant or has a negative value.
            scaling: One of `SCALINGS`.
        """
        if y.min() < 0 or np.ptp(y) == 0:
            transform = "none"
        # Values near zero would dominate a logarithm.
        shift = max(0.0, 0.1 * y.mean() - y.min()) if transform == "log" else 0.0
        transformed = _apply_transform(y + shift, transform)
        (offset,), (scale,) = _fit_scaling(transformed[:, None], scaling)
        # Far outside the training data, the exponential would overflow.
        limits = (0.0, np.inf) if transform == "sqrt" else (-np.inf, transformed.max() + 10)
        is_non_negative = bool(y.min() == 0 and (y == 0).sum() > 1)
        return cls(transform, shift, offset, scale, limits, is_non_negative)

    def encode(self, y: Array) -> Array:
        transformed = _apply_transform(y + self.shift, self.transform)
        return np.asarray((transformed - self.offset) / self.scale)

    def decode(self, scaled: ArrayOrNode) -> ArrayOrNode:
        y = scaled * self.scale + self.offset
        if self.transform == "sqrt":
            y = np.maximum(y, self.limits[0])
            y = y * y
        elif self.transform == "log":
            y = np.exp(np.minimum(y, self.limits[1])) - self.shift
        return np.maximum(y, 0.0) if self.is_non_negative else y


def _fit_scaling(values: Array, scaling: str) -> tuple[Array, Array]:
    """Return each column's offset and scale. "minmax" maps a column onto [-1, 1]."""
    if scaling == "none":
        return np.zeros(values.shape[1]), np.ones(values.shape[1])
    span = np.ptp(values, axis=0)
    if scaling == "minmax":
        offset = values.min(axis=0) + span / 2
        scale = span / 2
    else:
        offset = values.mean(axis=0)
        scale = values.std(axis=0)
    has_variation = span > 1e-12 * np.abs(offset)
    return offset, np.where(has_variation, scale, np.maximum(np.abs(offset), 1.0))


def _apply_transform(y: Array, transform: str) -> Array:
    if transform == "log":
        return np.log(y)
    return np.sqrt(y) if transform == "sqrt" else y
