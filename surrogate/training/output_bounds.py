"""Infer the physical bounds of an output from its name, its unit and its training values."""

import math
import re
from collections.abc import Mapping

import numpy as np

from surrogate.data.card import Card, Column
from surrogate.data.dataset import Array, Dataset
from surrogate.onnx.graph import ArrayOrNode
from surrogate.training.derived_outputs import DerivedOutputs

Range = tuple[float, float]
UNBOUNDED = (-math.inf, math.inf)

_DIFFERENCE = re.compile(
    r"\b(net|savings?|saved|delta|diff|difference|change|balance|margin|bias|profit|npv)\b|δ"
)
_AMOUNT_UNIT = re.compile(r"\b([kmg]?(wh?|j)|[km]*btu|therm|h|hrs?|hours?|kg|ppm|lux|co2)\b|%")
_SIGNED_SCALE = re.compile(r"\b(c|f|degc|degf|t|tmin|tmax|temp\w*|pmv|utci|vote)\b|℃")
_AMOUNT_NAME = re.compile(
    r"energ|heating|cooling|kwh|hours|\b(eui|loads?|demand|consumption|usage|power|elec\w*|gas|"
    r"fuel|heat|cool|lighting|cost|carbon|emissions?|discomfort|unmet)\d*\b"
)
# The maxima of a loss, a fraction, a percentage and the hours of a year.
_SATURATION_VALUES = (0.0, 1.0, 100.0, 8760.0, 8784.0)
_ROUNDING_ERROR = 1e-12
_MIN_ROWS_FOR_SHAPE = 20
_PROBE_COUNT = 4096
_PROBE_FACTOR = 1e6


def infer_bounds(
    column: Column, values: Array, *, description: str = "", is_measurement: bool = False
) -> Range:
    """Return the lower and upper bound of an output. The bounds contain all of `values`.

    Args:
        description: Further words that identify the quantity, beside the column's name and unit.
        is_measurement: Whether `values` are measured instead of simulated.
    """
    text = _split_words(f"{column.name} {column.unit or ''} {description}")
    minimum = float(values.min())
    maximum = float(values.max())

    def is_saturated_at(limit: float) -> bool:
        return int((values == limit).sum()) > 1

    is_difference = bool(_DIFFERENCE.search(text))
    if _AMOUNT_UNIT.search(text):
        is_magnitude = is_saturated_at(0) or not is_difference
    elif _SIGNED_SCALE.search(text):
        is_magnitude = False
    else:
        # An unidentified measurement is often a temperature, so its sign is no evidence of a bound.
        # Neither are values far from zero.
        is_near_zero = minimum <= maximum - minimum and not is_measurement
        is_amount = bool(_AMOUNT_NAME.search(text)) or (is_near_zero and not _has_low_tail(values))
        is_magnitude = is_saturated_at(0) or (is_amount and not is_difference)
    is_non_negative = minimum >= -_ROUNDING_ERROR * maximum
    lower = 0.0 if is_non_negative and is_magnitude else -math.inf
    if maximum in _SATURATION_VALUES and minimum < maximum and is_saturated_at(maximum):
        return lower, maximum
    is_percentage = "%" in text and maximum <= 100 and not is_difference
    return lower, 100.0 if is_percentage else math.inf


def _has_low_tail(values: Array) -> bool:
    """Return whether `values` have a long lower tail, which suggests that no bound is near."""
    minimum, lower, upper, maximum = np.percentile(values, [0, 25, 75, 100])
    return len(values) >= _MIN_ROWS_FOR_SHAPE and bool(lower - minimum > (maximum - upper) / 2)


def _split_words(text: str) -> str:
    """Lowercase `text`, with spaces for underscores and at boundaries as in "ElectricityNet"."""
    return re.sub(r"_|(?<=[a-z]{2})(?=[A-Z][a-z])", " ", text).lower()


def infer_formula_bounds(
    derived: DerivedOutputs, data: Dataset, bounds: Mapping[str, Range]
) -> dict[str, Range]:
    """Return each formula's bounds, by evaluating it at the `bounds` of the learned outputs.

    Thus `0.2 * energy` is non-negative and `5000 - energy` is not, regardless of training values.
    """
    random = np.random.default_rng(0)
    rows = random.integers(len(data), size=_PROBE_COUNT)
    probes = []
    for column, values in zip(data.outputs, data.y.T, strict=True):
        magnitude = _PROBE_FACTOR * (np.abs(values).max() or 1.0)
        extremes = np.clip([-magnitude, magnitude], *bounds[column.name])
        is_extreme = random.random(_PROBE_COUNT) < 0.5
        probes.append(np.where(is_extreme, random.choice(extremes, _PROBE_COUNT), values[rows]))
    computed = derived.append_derived_values(data.x[rows], probes)[len(probes) :]
    formula_bounds = {}
    for column, values in zip(derived.columns, computed, strict=True):
        lower = -math.inf if (values < 0).any() else 0.0
        limits = (
            limit
            for limit in (0.0, 1.0, 100.0)
            if not (values > limit * (1 + _ROUNDING_ERROR)).any()
        )
        formula_bounds[column.name] = (lower, next(limits, math.inf))
    return formula_bounds


def get_card_bounds(card: Card, column: Column) -> Range:
    """Return the stored bounds of the output `column`, or infer them from its training range."""
    if column.name not in card.domain.get("bounds", {}):
        return infer_bounds(column, np.array([column.minimum, column.maximum]))
    lower, upper = card.domain["bounds"][column.name]
    return -math.inf if lower is None else lower, math.inf if upper is None else upper


def clip_to_bounds(values: ArrayOrNode, bounds: Range) -> ArrayOrNode:
    """Clip `values` to `bounds`. An infinite bound adds no node to a graph."""
    lower, upper = bounds
    if math.isfinite(lower):
        values = np.maximum(values, lower)
    return np.minimum(values, upper) if math.isfinite(upper) else values
