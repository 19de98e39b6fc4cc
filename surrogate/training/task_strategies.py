"""All training behavior that depends on the task type: scoring, baselines and graph outputs.

A model's *raw outputs* are what its predictor returns: one value per output for regression and
forecasting, and one probability per class for classification.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Protocol

import numpy as np

from surrogate.data.card import COVERAGE, Column, Metrics
from surrogate.data.class_bins import assign_classes, compute_bin_centers, encode_one_hot
from surrogate.data.dataset import Array, Dataset
from surrogate.data.task_type import TaskType
from surrogate.onnx.graph import ArrayOrNode, Node, gather_rows, name_node, to_column
from surrogate.training.classification_metrics import compute_classification_metrics
from surrogate.training.conformal import ConformalInterval
from surrogate.training.domain import Domain
from surrogate.training.metrics import (
    compute_overall_error,
    compute_regression_metrics,
    compute_relative_rmse,
)

MetricsByOutput = dict[str, Metrics]


class TaskStrategy(Protocol):
    """The task-specific steps of training. `y` and `y_true` are matrices like `Dataset.y`."""

    @property
    def has_numeric_predictions(self) -> bool:
        """Whether residuals, and therefore an RMSE, are meaningful."""

    @property
    def raw_output_indices(self) -> list[list[int]]:
        """For each output, the indices of its raw outputs, which share their blend weights."""

    def encode_targets(self, y: Array) -> Array:
        """Convert `y` to the raw outputs of a perfect model."""

    def encode_predictions(self, y_true: Array, predictions: Array) -> Array:
        """Convert any family's out-of-fold `predictions` of `y_true` to raw outputs."""

    def decode_predictions(self, raw_outputs: Array) -> Array:
        """Convert a matrix of raw outputs to point predictions in the outputs' units."""

    def clip_predictions(self, raw_outputs: list[ArrayOrNode], domain: Domain) -> list[ArrayOrNode]:
        """Clip `raw_outputs` to the output bounds of `domain`."""

    def compute_validation_error(self, y_true: Array, predictions: Array) -> float:
        """Return the error that the search minimizes, in percent of a constant model's error."""

    def compute_naive_prediction(self, y: Array) -> Array:
        """Return the best constant prediction for the training targets `y`, one per output."""

    def compute_metrics(self, y_true: Array, y_predicted: Array) -> MetricsByOutput:
        """Score the point predictions `y_predicted`."""

    def build_graph_outputs(
        self,
        predicted: Sequence[Node],
        training_data: Dataset,
        y_true: Array,
        out_of_fold: Array,
        domain: Domain,
    ) -> tuple[list[Node], MetricsByOutput]:
        """Record the predictions and their intervals, calibrated on the validation rows.

        Args:
            predicted: The nodes that the family's predictor returns.
            y_true: The targets of the validation rows.
            out_of_fold: The predictions of `y_true`.

        Returns:
            The nodes of `Card.prediction_columns` without the last, and the validation metrics.
        """


def create_task_strategy(outputs: Sequence[Column]) -> TaskStrategy:
    """Return the strategy for a dataset or model card with the output columns `outputs`."""
    match TaskType.from_outputs(outputs):
        case TaskType.CLASSIFICATION:
            return ClassificationStrategy(outputs[0].name, outputs[0].bin_edges or [])
        case TaskType.REGRESSION | TaskType.FORECASTING:  # each forecast step is a numeric output
            return RegressionStrategy(outputs)


def format_raw_output_name(index: int) -> str:
    """Return the name of a raw output's tensor. Stored graphs are read by these names."""
    return f"~y{index}"


@dataclass(frozen=True)
class RegressionStrategy:
    """Numeric outputs, scored by relative RMSE, with conformal prediction intervals."""

    outputs: Sequence[Column]
    has_numeric_predictions = True

    @property
    def raw_output_indices(self) -> list[list[int]]:
        return [[index] for index in range(len(self.outputs))]

    def encode_targets(self, y: Array) -> Array:
        return y

    def encode_predictions(self, y_true: Array, predictions: Array) -> Array:
        return predictions

    def decode_predictions(self, raw_outputs: Array) -> Array:
        return raw_outputs

    def clip_predictions(self, raw_outputs: list[ArrayOrNode], domain: Domain) -> list[ArrayOrNode]:
        names = [column.name for column in self.outputs]
        return list(map(domain.clip_output, names, raw_outputs, strict=True))

    def compute_validation_error(self, y_true: Array, predictions: Array) -> float:
        return compute_overall_error(compute_relative_rmse(y_true, predictions))

    def compute_naive_prediction(self, y: Array) -> Array:
        return np.asarray(y.mean(axis=0))

    def compute_metrics(self, y_true: Array, y_predicted: Array) -> MetricsByOutput:
        return {
            column.name: compute_regression_metrics(y_true[:, index], y_predicted[:, index])
            for index, column in enumerate(self.outputs)
        }

    def build_graph_outputs(
        self,
        predicted: Sequence[Node],
        training_data: Dataset,
        y_true: Array,
        out_of_fold: Array,
        domain: Domain,
    ) -> tuple[list[Node], MetricsByOutput]:
        calibration_targets = y_true
        if (residuals := training_data.label_residuals) is not None:
            # The interval must cover high-fidelity results, which scatter around the labels.
            symmetric_residuals = np.concatenate([residuals, -residuals])
            calibration_targets = y_true + np.resize(symmetric_residuals, y_true.shape)
        rows_per_design = training_data.count_rows_per_design()
        nodes = []
        metrics = {}
        for index, (column, node) in enumerate(zip(self.outputs, predicted, strict=True)):
            clip = partial(domain.clip_output, column.name)
            value: ArrayOrNode = name_node(node, format_raw_output_name(index))
            y_predicted = out_of_fold[:, index]
            if not column.formula:  # a formula's value stays exact; only its interval is clipped
                value = clip(value)
                y_predicted = clip(y_predicted)
            interval = ConformalInterval.calibrate(
                calibration_targets[:, index], y_predicted, rows_per_design
            )
            half_width = interval.compute_half_width(value)
            low = clip(value - half_width)
            high = clip(value + half_width)
            if column.formula:
                low = np.minimum(low, value)
                high = np.maximum(high, value)
            nodes += [value, low, high]
            metrics[column.name] = compute_regression_metrics(y_true[:, index], y_predicted)
        return nodes, metrics


@dataclass(frozen=True)
class ClassificationStrategy:
    """A single binned output, predicted as class probabilities and scored by the Brier score."""

    output_name: str
    bin_edges: Sequence[float]
    has_numeric_predictions = False

    @property
    def raw_output_indices(self) -> list[list[int]]:
        # With shared blend weights, the blended probabilities sum to one.
        return [list(range(len(self.bin_edges) - 1))]

    def encode_targets(self, y: Array) -> Array:
        return encode_one_hot(y[:, 0], self.bin_edges)

    def encode_predictions(self, y_true: Array, predictions: Array) -> Array:
        return np.column_stack(self._to_probabilities(list(predictions.T), y_true, predictions))

    def decode_predictions(self, raw_outputs: Array) -> Array:
        return np.asarray(compute_bin_centers(self.bin_edges)[raw_outputs.argmax(axis=1), None])

    def clip_predictions(self, raw_outputs: list[ArrayOrNode], domain: Domain) -> list[ArrayOrNode]:
        return raw_outputs

    def compute_validation_error(self, y_true: Array, predictions: Array) -> float:
        """Return the root of the Brier score, in percent of that of the class frequencies."""
        one_hot = self.encode_targets(y_true)
        brier_score = np.mean((self.encode_predictions(y_true, predictions) - one_hot) ** 2)
        return 100 * float(np.sqrt(brier_score / (one_hot.var(axis=0).mean() or 1)))

    def compute_naive_prediction(self, y: Array) -> Array:
        """Return the center of the most frequent class."""
        class_counts = self.encode_targets(y).sum(axis=0, keepdims=True)
        return np.asarray(self.decode_predictions(class_counts)[0])

    def compute_metrics(self, y_true: Array, y_predicted: Array) -> MetricsByOutput:
        true_classes = assign_classes(y_true[:, 0], self.bin_edges)
        predicted_classes = assign_classes(y_predicted[:, 0], self.bin_edges)
        return {self.output_name: compute_classification_metrics(true_classes, predicted_classes)}

    def build_graph_outputs(
        self,
        predicted: Sequence[Node],
        training_data: Dataset,
        y_true: Array,
        out_of_fold: Array,
        domain: Domain,
    ) -> tuple[list[Node], MetricsByOutput]:
        probabilities = [
            name_node(node, format_raw_output_name(index))
            for index, node in enumerate(self._to_probabilities(predicted, y_true, out_of_fold))
        ]
        y_predicted = self.decode_predictions(self.encode_predictions(y_true, out_of_fold))
        return self._build_class_outputs(probabilities), self.compute_metrics(y_true, y_predicted)

    def _to_probabilities(
        self, predicted: Sequence[ArrayOrNode], y_true: Array, out_of_fold: Array
    ) -> list[ArrayOrNode]:
        """Return one probability vector per class.

        A classifier's probabilities are returned unchanged. A regression family's single value
        becomes a logistic distribution with the standard deviation of the out-of-fold residuals.
        """
        if len(predicted) > 1:
            return list(predicted)
        (value,) = predicted
        deviation = max(float(np.std(y_true - out_of_fold)), 1e-9 * np.ptp(self.bin_edges))
        scale = deviation * np.sqrt(3) / np.pi
        cumulative = [
            np.tanh((edge - value) / (2 * scale)) * 0.5 + 0.5 for edge in self.bin_edges[1:-1]
        ]
        return [high - low for low, high in pairwise([0.0, *cumulative, 1.0])]

    def _build_class_outputs(self, probabilities: Sequence[Node]) -> list[Node]:
        """Return the most probable class's center, an interval, and that class's probability.

        The interval runs between the bin edges that enclose `COVERAGE` of the probability.
        """
        matrix = np.concatenate(list(map(to_column, probabilities)), axis=1)
        argmax = Node("ArgMax", [matrix], {"axis": 1, "keepdims": 0})
        best_class: ArrayOrNode = argmax.astype(np.float64)
        cumulative = matrix @ np.triu(np.ones((len(probabilities),) * 2))
        tail = (1 - COVERAGE) / 2
        first_class, last_class = (
            np.sum((cumulative < quantile).astype(np.float64), axis=1)
            for quantile in (tail, 1 - tail)
        )
        return [
            gather_rows(compute_bin_centers(self.bin_edges), best_class),
            gather_rows(np.array(self.bin_edges), np.minimum(first_class, best_class)),
            gather_rows(np.array(self.bin_edges), np.maximum(last_class, best_class) + 1),
            Node("ReduceMax", [matrix, np.array([1])], {"keepdims": 0}),
        ]
