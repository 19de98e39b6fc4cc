"""The model card, its stored schema, and the names of a model's files and prediction columns.

The `*Record` types and `Provenance` are a stored format. Their keys are written to card.json,
read by exported models and by the MLflow wrapper, and hashed into search keys. An incompatible
change needs a higher `FORMAT_VERSION`.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NotRequired, Self, TypedDict, cast

from surrogate.errors import DataError

FORMAT_VERSION = 1
GRAPH_FILE = "model.onnx"
CARD_FILE = "card.json"
COVERAGE = 0.9
"""Nominal coverage of prediction intervals and confidence intervals."""

Metrics = dict[str, float | None]
"""Values by metric name; None where a metric is undefined."""
MetricsBySplit = dict[str, dict[str, Metrics]]
"""Metrics by split name, such as "validation" or "test", and then by output name."""


class ColumnRecord(TypedDict):
    """Stored form of a `Column`."""

    name: str
    unit: str | None
    levels: list[str] | None
    low: float | None
    high: float | None
    whole: bool
    period: float | None
    formula: str | None
    edges: list[float] | None
    series: str | None
    step: int | None


class DomainRecord(TypedDict, total=False):
    """Stored form of a `Domain`. Empty in a card that was written without a domain."""

    ranges: dict[str, list[float]]
    """Minimum and maximum that `extrapolated` accepts, by numeric input."""
    bounds: dict[str, list[float | None]]
    """Lower and upper bound by output; None for an infinite bound."""
    constraints: list[str]
    failure_count: int


class Provenance(TypedDict, total=False):
    """How a model was trained and registered."""

    rows: int
    """Number of training rows."""
    family: str
    """Model family of a trial."""
    params: dict[str, Any]
    """Hyperparameters of a trial."""
    members: dict[str, list[dict[str, Any]]]
    """Ensemble members of a champion, by output: trial, weight, family, params and rows."""
    data: dict[str, Any]
    """Preprocessing settings of a model that was trained on measurements."""
    step_seconds: float
    """Time step of a forecast model."""
    study: str
    search: str
    """Name of the Optuna study."""
    trials: int
    """Number of trials in the search."""
    key: str
    """Hash that identifies the champion."""
    versions: dict[str, str]
    """Library versions by name."""
    calibration: str
    """Hash of the rows and the domain from which the intervals were calibrated."""
    recalibrated_from: int
    """Registry version whose learned functions this model reuses."""
    test_rows: int


class CardRecord(TypedDict):
    """Content of card.json."""

    format: int
    coverage: float
    inputs: list[ColumnRecord]
    outputs: list[ColumnRecord]
    errors: MetricsBySplit
    provenance: Provenance
    domain: NotRequired[DomainRecord]


@dataclass(frozen=True, kw_only=True)
class Column:
    """A model input or output: categorical with `levels`, or numeric with its training range."""

    name: str
    unit: str | None = None
    levels: list[str] | None = None
    minimum: float | None = None
    maximum: float | None = None
    is_integer: bool = False
    """Whether every training value was an integer."""
    period: float | None = None
    """Period of an angle, such as 360 for degrees."""
    formula: str | None = None
    """Expression of an output that is computed from other columns instead of learned."""
    bin_edges: list[float] | None = None
    """Bin edges of a classified output. A classifier accepts NaN and "" as missing inputs."""
    series: str | None = None
    """In a forecast: name of the measured series that this column is taken from."""
    step: int | None = None
    """In a forecast: number of time steps after the forecast origin."""

    def to_record(self) -> ColumnRecord:
        """Return the stored form, which is also the form to hash."""
        return {
            "name": self.name,
            "unit": self.unit,
            "levels": self.levels,
            "low": self.minimum,
            "high": self.maximum,
            "whole": self.is_integer,
            "period": self.period,
            "formula": self.formula,
            "edges": self.bin_edges,
            "series": self.series,
            "step": self.step,
        }

    @classmethod
    def from_record(cls, record: ColumnRecord) -> Self:
        """Read the stored form. Keys other than "name" may be absent."""
        return cls(
            name=record["name"],
            unit=record.get("unit"),
            levels=record.get("levels"),
            minimum=record.get("low"),
            maximum=record.get("high"),
            is_integer=record.get("whole", False),
            period=record.get("period"),
            formula=record.get("formula"),
            bin_edges=record.get("edges"),
            series=record.get("series"),
            step=record.get("step"),
        )


@dataclass(frozen=True, kw_only=True)
class Card:
    """Description of a fitted model: its columns, held-out metrics, provenance and domain."""

    inputs: list[Column]
    outputs: list[Column]
    errors: MetricsBySplit = field(default_factory=dict)
    provenance: Provenance = field(default_factory=Provenance)
    domain: DomainRecord = field(default_factory=DomainRecord)

    @property
    def prediction_columns(self) -> list[str]:
        """Names of the ONNX graph's outputs, in order."""
        *value_names, flag_name = list_prediction_columns(column.name for column in self.outputs)
        probability_names = [
            f"{column.name}_probability" for column in self.outputs if column.bin_edges
        ]
        return [*value_names, *probability_names, flag_name]

    def get_range(self, column: Column) -> tuple[float, float]:
        """Return the range of a numeric input within which `extrapolated` is false."""
        training_range = cast(list[float], [column.minimum, column.maximum])
        minimum, maximum = self.domain.get("ranges", {}).get(column.name, training_range)
        return minimum, maximum

    def to_record(self) -> CardRecord:
        return {
            "format": FORMAT_VERSION,
            "coverage": COVERAGE,
            "inputs": [column.to_record() for column in self.inputs],
            "outputs": [column.to_record() for column in self.outputs],
            "errors": self.errors,
            "provenance": self.provenance,
            "domain": self.domain,
        }

    @classmethod
    def from_record(cls, record: CardRecord) -> Self:
        """Read the stored form.

        Raises:
            DataError: The record's format is newer than `FORMAT_VERSION`.
        """
        if record["format"] > FORMAT_VERSION:
            raise DataError("This model was written by a newer bemsweep; upgrade to use it.")
        return cls(
            inputs=[Column.from_record(column) for column in record["inputs"]],
            outputs=[Column.from_record(column) for column in record["outputs"]],
            errors=record["errors"],
            provenance=record["provenance"],
            domain=record.get("domain", {}),
        )

    def to_json(self) -> str:
        return json.dumps(self.to_record(), indent=2, allow_nan=False)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Parse the content of card.json.

        Raises:
            DataError: `text` is not JSON, or its format is newer than `FORMAT_VERSION`.
        """
        try:
            record = json.loads(text)
        except ValueError as error:
            raise create_corruption_error(CARD_FILE, error) from None
        return cls.from_record(record)


def create_corruption_error(file_name: str, cause: Exception) -> DataError:
    """Return the error for a model file that cannot be parsed."""
    return DataError(
        f"The model's {file_name} is damaged ({cause}). Copy the model again; in a workspace, "
        "the study's next run restores it from MLflow."
    )


def list_prediction_columns(output_names: Iterable[str]) -> list[str]:
    """Return NAME, NAME_low and NAME_high for each output, followed by "extrapolated"."""
    names = [f"{name}{suffix}" for name in output_names for suffix in ("", "_low", "_high")]
    return [*names, "extrapolated"]


def flatten_metrics(errors: MetricsBySplit) -> dict[str, float]:
    """Return the defined metrics of `errors` under keys of the form "split.output.metric"."""
    return {
        f"{split}.{output}.{metric}": value
        for split, outputs in errors.items()
        for output, metrics in outputs.items()
        for metric, value in metrics.items()
        if value is not None
    }
