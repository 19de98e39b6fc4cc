"""Serialize recorded nodes as an ONNX model, and extract nodes from a serialized model."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from surrogate.onnx.graph import Node, name_node

_ML_DOMAIN = "ai.onnx.ml"
_ML_OPERATORS = ("LabelEncoder", "TreeEnsemble")
_BOOLEAN_OPERATORS = ("Or", "Greater")


def serialize_graph(inputs: Sequence[Node], outputs: Mapping[str, Node]) -> bytes:
    """Return an ONNX model that holds the nodes on which `outputs` depend.

    Args:
        inputs: Nodes from `create_input_node`.
        outputs: Nodes by output name, each with one value per row.
    """
    output_nodes = [name_node(node, name) for name, node in outputs.items()]
    names: dict[int, str] = {id(node): str(node.name) for node in inputs}
    constants: dict[tuple[Any, ...], TensorProto] = {}

    def resolve_name(operand: Any) -> str:
        if isinstance(operand, Node):
            return names[id(operand)]
        key = (operand.dtype.str, operand.shape, operand.tobytes())
        if key not in constants:
            constants[key] = numpy_helper.from_array(operand, f"~c{len(constants)}")
        return str(constants[key].name)

    protos = []
    for node in _sort_topologically(output_nodes):
        if node.op == "Input":
            continue
        names[id(node)] = node.name or f"~{len(names)}"
        proto = helper.make_node(node.op, list(map(resolve_name, node.operands)), [names[id(node)]])
        proto.domain = _ML_DOMAIN if node.op in _ML_OPERATORS else ""
        proto.attribute.extend(_create_attribute(*item) for item in node.attributes.items())
        protos.append(proto)

    graph = helper.make_graph(
        protos,
        "surrogate",
        [_create_value_info(str(node.name), node.attributes["dtype"]) for node in inputs],
        [
            _create_value_info(name, bool if node.op in _BOOLEAN_OPERATORS else float)
            for name, node in outputs.items()
        ],
        list(constants.values()),
    )
    # onnx defaults to the newest opsets, which ONNX Runtime cannot load.
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid(_ML_DOMAIN, 5)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10, producer_name="bemsweep")
    return bytes(model.SerializeToString())


def extract_subgraph(
    serialized_model: bytes, substitutions: Mapping[str, Node], output_names: Sequence[str]
) -> list[Node]:
    """Return named tensors of a serialized model as nodes, for use in another graph.

    Args:
        substitutions: Nodes that replace the model's tensors of the same name.
        output_names: Names of the tensors to return.
    """
    graph = onnx.load_model_from_string(serialized_model).graph
    tensors: dict[str, Any] = {
        tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer
    }
    for proto in graph.node:
        operands = [tensors.get(name) for name in proto.input]
        attributes = {attribute.name: attribute for attribute in proto.attribute}
        name = proto.output[0]
        tensors[name] = substitutions.get(name, Node(proto.op_type, operands, attributes))
    return [tensors[name] for name in output_names]


def _create_value_info(name: str, dtype: type) -> onnx.ValueInfoProto:
    element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element_type, ["rows"])


def _create_attribute(name: str, value: Any) -> onnx.AttributeProto:
    if isinstance(value, onnx.AttributeProto):
        return value
    if isinstance(value, np.dtype):
        value = helper.np_dtype_to_tensor_dtype(value)
    elif isinstance(value, np.ndarray):
        value = numpy_helper.from_array(value)
    return helper.make_attribute(name, value)


def _sort_topologically(roots: Sequence[Node]) -> Iterator[Node]:
    """Yield each node after its operands. Iterative, since a long sum is a deep chain."""
    visited: set[int] = set()
    stack = [(node, False) for node in reversed(roots)]
    while stack:
        node, is_expanded = stack.pop()
        if is_expanded:
            yield node
        elif id(node) not in visited:
            visited.add(id(node))
            stack.append((node, True))
            stack += [(x, False) for x in reversed(node.operands) if isinstance(x, Node)]
