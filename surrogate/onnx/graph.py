"""Record numpy expressions as an ONNX graph, so that one function both predicts and exports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

ArrayOrNode = Any
"""A numpy array or a `Node`. A function that takes one returns the same type."""

_OPERATOR_BY_UFUNC = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "negative": "Neg",
    "matmul": "MatMul",
    "maximum": "Max",
    "minimum": "Min",
    "absolute": "Abs",
    "exp": "Exp",
    "log": "Log",
    "sqrt": "Sqrt",
    "tanh": "Tanh",
    "sin": "Sin",
    "floor": "Floor",
    "rint": "Round",
    "power": "Pow",
    "less": "Less",
    "greater": "Greater",
    "bitwise_or": "Or",
    "invert": "Not",
}


@dataclass(eq=False)
class Node(NDArrayOperatorsMixin):
    """A symbolic tensor: the ONNX operator `op`, applied to nodes or constant arrays."""

    op: str
    operands: Sequence[Any] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict)
    name: str | None = None

    __hash__ = object.__hash__

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> Node:
        tensors = [x if isinstance(x, Node) else np.asarray(x, np.float64) for x in operands]
        return Node(_OPERATOR_BY_UFUNC[ufunc.__name__], tensors)

    def __array_function__(self, function: Any, _: Any, args: Any, kwargs: Any) -> Node:
        if function is np.concatenate:
            return Node("Concat", args[0], {"axis": kwargs["axis"]})
        if function is np.where:
            return Node("Where", args)
        if function is np.sum:
            keepdims = int(kwargs.get("keepdims", False))
            return Node("ReduceSum", [args[0], np.array([kwargs["axis"]])], {"keepdims": keepdims})
        raise NotImplementedError(function)

    def __getitem__(self, index: tuple[slice, Any]) -> Node:
        """Select columns, as in `x[:, 2]` or `x[:, [0, 2]]`. Rows cannot be selected."""
        return Node("Gather", [self, np.asarray(index[1], np.int64)], {"axis": 1})

    def astype(self, dtype: type) -> Node:
        return Node("Cast", [self], {"to": np.dtype(dtype)})


def gather_rows(table: ArrayOrNode, indices: ArrayOrNode) -> ArrayOrNode:
    """Return the rows of the constant array `table` at `indices`, which may be floats."""
    indices = indices.astype(np.int64)
    return Node("Gather", [table, indices]) if isinstance(indices, Node) else table[indices]


def to_column(values: ArrayOrNode) -> ArrayOrNode:
    """Reshape a vector to a matrix with one column."""
    if isinstance(values, Node):
        return Node("Unsqueeze", [values, np.array([1])])
    return values[:, None]


def create_input_node(name: str, dtype: type) -> Node:
    """Return a graph input that has one value per row."""
    return Node("Input", attributes={"dtype": dtype}, name=name)


def name_node(node: Node, name: str) -> Node:
    """Return `node` under `name`, by which `extract_subgraph` finds it in the serialized graph."""
    return Node("Identity", [node], name=name)
