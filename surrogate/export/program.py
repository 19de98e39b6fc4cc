"""Compile a model's ONNX graph to a list of steps that evaluate one row on plain lists."""

import math
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from surrogate.errors import ModelTooLargeError
from surrogate.model import Model

MAX_CONSTANT_COUNT = 500_000  # about 10 MB as text
_BYTES_PER_CONSTANT = 8
_MAX_MAGNITUDE = 1e300  # replaces infinity, which neither JSON nor a spreadsheet supports

Program = dict[str, Any]
"""Has "steps", each [operation, operand step indices, data], and "results": indices by name."""


def compile_program(model: Model) -> Program:
    """Convert the graph of `model` to JSON-compatible steps. The first steps are its inputs.

    Raises:
        ModelTooLargeError: The graph is larger than `MAX_CONSTANT_COUNT` doubles.
    """
    graph = onnx.load_model_from_string(model.graph).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    if len(model.graph) > _BYTES_PER_CONSTANT * MAX_CONSTANT_COUNT:
        raise ModelTooLargeError(f"it has more than {MAX_CONSTANT_COUNT:,} constants")
    steps: list[list[Any]] = [["Input", [], column.name] for column in model.card.inputs]
    step_indices = {column.name: index for index, column in enumerate(model.card.inputs)}
    float32_steps: set[int] = set()

    def resolve_step_index(name: str) -> int:
        if name not in step_indices:
            step_indices[name] = len(steps)
            steps.append(["Constant", [], _to_json_numbers(constants[name].ravel())])
        return step_indices[name]

    for node in graph.node:
        attributes = {
            attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute
        }
        operation = node.op_type
        operands = list(node.input)
        data = None
        match operation:
            case "Identity" | "Unsqueeze" | "Cast":
                step_indices[node.output[0]] = resolve_step_index(operands[0])
                if attributes.get("to") == TensorProto.FLOAT:
                    float32_steps.add(step_indices[node.output[0]])
                continue
            case "Gather" if attributes.get("axis"):
                operation = "Pick"
                data = constants[operands.pop()].ravel().tolist()
            case "Gather":
                operation = "LookUp"
                table = constants[operands.pop(0)]
                data = _to_json_numbers(table.reshape(len(table), -1))
            case "MatMul":
                data = _to_json_numbers(constants[operands.pop()].T)
            case "ReduceSum" | "ReduceMax":
                operands.pop()  # the axis
            case "LabelEncoder":
                data = [key.decode() for key in attributes["keys_strings"]]
            case "TreeEnsemble":
                is_float32 = step_indices[operands[0]] in float32_steps
                data = _convert_trees(attributes, has_float32_input=is_float32)
        step = [operation, list(map(resolve_step_index, operands)), data]
        step_indices[node.output[0]] = len(steps)
        steps.append(step)
    results = {name: step_indices[name] for name in model.card.prediction_columns}
    return {"steps": steps, "results": results}


def _to_json_numbers(values: NDArray[Any]) -> Any:
    """Return nested lists of finite floats, with None for NaN."""
    numbers = np.clip(values.astype(float), -_MAX_MAGNITUDE, _MAX_MAGNITUDE)
    return np.where(np.isnan(numbers), np.array(None), numbers).tolist()


def _convert_trees(attributes: dict[str, Any], *, has_float32_input: bool) -> list[Any]:
    """Return each tree as a leaf value or [feature index, threshold, left tree, right tree]."""
    thresholds = numpy_helper.to_array(attributes["nodes_splits"])
    leaf_values = numpy_helper.to_array(attributes["leaf_weights"])
    if has_float32_input:
        # The program does not round its input, so move each threshold to the point at which the
        # rounded input would exceed it.
        floor = thresholds.astype(np.float32)
        floor = np.where(floor > thresholds, np.nextafter(floor, np.float32(-math.inf)), floor)
        thresholds = (floor.astype(float) + np.nextafter(floor, np.float32(math.inf))) / 2

    def convert_node(index: int) -> list[Any]:
        subtrees = []
        for branch in ("true", "false"):
            child = attributes[f"nodes_{branch}nodeids"][index]
            is_leaf = attributes[f"nodes_{branch}leafs"][index]
            subtrees.append(float(leaf_values[child]) if is_leaf else convert_node(child))
        return [attributes["nodes_featureids"][index], float(thresholds[index]), *subtrees]

    return list(map(convert_node, attributes["tree_roots"]))
