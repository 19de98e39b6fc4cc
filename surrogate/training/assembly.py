"""Assemble a fitted predictor into a model with named inputs, intervals and a range check."""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from surrogate.data.card import Card, Column
from surrogate.data.dataset import Array, Dataset
from surrogate.data.task_type import TaskType
from surrogate.model import Model
from surrogate.onnx.graph import (
    ArrayOrNode,
    Node,
    create_input_node,
    gather_rows,
    name_node,
    to_column,
)
from surrogate.training.domain import Domain
from surrogate.training.task_strategies import create_task_strategy, format_raw_output_name

_INPUT_MATRIX_NAME = "~x"  # stored graphs are read by this name


def assemble_model(
    predict: Callable[[Node], Sequence[Node]],
    training_data: Dataset,
    y_true: Array,
    out_of_fold: Array,
    domain: Domain | None = None,
) -> Model:
    """Record `predict` as an ONNX graph, and describe it in a card.

    Args:
        predict: Maps the input matrix to each output, or to the probability of each class.
        training_data: The rows that `predict` was fitted on. They give the trained ranges.
        y_true: The targets of the validation rows.
        out_of_fold: The predictions of `y_true`, each made without fitting its row. They give the
            intervals and the validation metrics.
        domain: Declared input ranges, output bounds and excluded regions.
    """
    from surrogate.onnx.serialization import serialize_graph  # importing onnx takes 0.5 s

    domain = domain or Domain()
    inputs, outputs = training_data.describe_columns()
    accepts_missing = TaskType.from_outputs(outputs).accepts_missing_inputs
    input_nodes = [
        create_input_node(column.name, float if column.levels is None else object)
        for column in inputs
    ]
    numeric_nodes = [
        _encode_input(column, node, accepts_missing=accepts_missing)
        for column, node in zip(inputs, input_nodes, strict=True)
    ]
    concatenation = Node("Concat", list(map(to_column, numeric_nodes)), {"axis": 1})
    matrix = name_node(concatenation, _INPUT_MATRIX_NAME)
    output_nodes, metrics = create_task_strategy(outputs).build_graph_outputs(
        predict(matrix), training_data, y_true, out_of_fold, domain
    )
    split = "validation" if training_data.label_residuals is None else "cheap_validation"
    card = Card(inputs=inputs, outputs=outputs, errors={split: metrics}, domain=domain.to_record())
    range_checks = map(
        partial(_build_range_check, card), inputs, numeric_nodes, training_data.x.T, strict=True
    )
    is_extrapolated = reduce(operator.or_, [*range_checks, *domain.check_regions(matrix)])
    named_outputs = dict(
        zip(card.prediction_columns, [*output_nodes, is_extrapolated], strict=True)
    )
    return Model(serialize_graph(input_nodes, named_outputs), card)


def extract_raw_outputs(
    model: Model, matrix: Node, output_names: Sequence[str] | None = None
) -> list[Node]:
    """Return the predictor of `model`, without clipping or intervals, as nodes of another graph.

    Args:
        matrix: The input matrix in the other graph, with the columns of `model.card.inputs`.
        output_names: The outputs to extract, in this order. Default: all outputs of the card.
    """
    from surrogate.onnx.serialization import extract_subgraph

    names = [column.name for column in model.card.outputs]
    indices_by_output = create_task_strategy(model.card.outputs).raw_output_indices
    tensor_names = [
        format_raw_output_name(index)
        for name in output_names or names
        for index in indices_by_output[names.index(name)]
    ]
    return extract_subgraph(model.graph, {_INPUT_MATRIX_NAME: matrix}, tensor_names)


def _encode_input(column: Column, node: Node, *, accepts_missing: bool) -> Node:
    """Convert a categorical input to the index of its level, and an accepted "" to NaN."""
    if column.levels is None:
        return node
    keys = list(column.levels)
    values = [float(index) for index in range(len(keys))]
    if accepts_missing:
        keys.append("")
        values.append(np.nan)
    # An unknown level gets an index past the end of `values`, so inference fails instead of
    # returning a meaningless prediction.
    attributes = {
        "keys_strings": keys,
        "values_int64s": range(len(keys)),
        "default_int64": len(keys),
    }
    encoded: Node = gather_rows(np.array(values), Node("LabelEncoder", [node], attributes))
    return encoded


def _build_range_check(
    card: Card, column: Column, value: ArrayOrNode, trained_values: Array
) -> ArrayOrNode:
    """Return whether `value` is a level without training rows, or is outside the input's range."""
    if column.levels is not None:
        is_untrained = ~np.isin(np.arange(len(column.levels)), trained_values)
        # A missing value (NaN) is checked as a trained level.
        level = np.where(value > -1, value, np.array(float(is_untrained.argmin())))
        return gather_rows(is_untrained.astype(float), level) > 0.5
    low, high = card.get_range(column)
    tolerance = 1e-9 * max(abs(low), abs(high))
    offset = value - (low - tolerance)
    if column.period:
        offset = offset - np.floor(offset / column.period) * column.period
    return (offset < 0) | (offset > high - low + 2 * tolerance)
