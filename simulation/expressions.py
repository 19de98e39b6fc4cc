"""Parse and evaluate the expressions of a study. They are syntax trees, never passed to `eval`."""

import ast
import math
import operator
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from itertools import pairwise, permutations
from typing import Any

from simulation.errors import ConfigurationError, format_suggestion

MAX_LENGTH = 500

Operations = Mapping[type | str, Callable[..., Any]]
"""An implementation for each `ast` operator class and function name. It takes the operands.

Four entries take their operands lazily, so that they can short-circuit:

- `ast.And`, `ast.Or`: one iterator over the operands.
- `ast.Compare`: one iterator over the results of a chain of comparisons, such as `a < b < c`.
- `ast.IfExp`: the value of the test, and a function without arguments for each branch.
"""

_ARITHMETIC: Operations = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "round": lambda x, digits=0: round(x, int(digits)),
    **{
        name: getattr(math, name)
        for name in ("sqrt", "exp", "log", "log10", "sin", "cos", "tan", "radians", "floor", "ceil")
    },
}
_STRUCTURAL_NODES = (
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Call),
    *(ast.Name, ast.Load, ast.Constant, ast.List, ast.Tuple),
)


def _to_float(value: Any) -> float:
    if isinstance(value, str | list):
        raise TypeError(f"{value!r} is not a number")
    return float(value)


def _coerce_operands(function: Callable[..., Any]) -> Callable[..., Any]:
    # Floats overflow where huge integers and repeated strings would exhaust the memory.
    return lambda *operands: function(*map(_to_float, operands))


_SCALAR_OPERATIONS: Operations = {
    **{key: _coerce_operands(function) for key, function in _ARITHMETIC.items()},
    **{key: _coerce_operands(function) for key, function in _FUNCTIONS.items()},
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
    ast.And: all,
    ast.Or: any,
    ast.Compare: all,
    ast.IfExp: lambda test, get_body, get_orelse: get_body() if test else get_orelse(),
}


class Expression:
    """A parsed expression. Call it with a value for each variable in `names`.

    Raises:
        ConfigurationError: `text` is too long, has a syntax error or uses an unsupported construct.
    """

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise ConfigurationError(f"An expression may have at most {MAX_LENGTH} characters.")
        self.text = text
        try:
            self.tree = ast.parse(text.strip(), mode="eval").body
        except (SyntaxError, ValueError) as error:
            raise ConfigurationError(
                f'Cannot read the expression "{text}": {error.args[0]}.'
            ) from None
        for node in ast.walk(self.tree):
            self._validate_node(node)
        self.names = find_variable_names(self.tree)

    def _validate_node(self, node: ast.AST) -> None:
        if isinstance(node, ast.Call) and (name := ast.unparse(node.func)) not in _FUNCTIONS:
            raise ConfigurationError(
                f'Unknown function "{name}".{format_suggestion(name, _FUNCTIONS)}'
            )
        if isinstance(node, ast.BoolOp) and any(map(_is_non_boolean_constant, node.values)):
            raise ConfigurationError(
                f'In "{self.text}", `and` and `or` return true or false, not an operand. '
                "Write `a if condition else b`, or `name in [a, b]`."
            )
        if isinstance(node, ast.Constant):
            is_supported = isinstance(node.value, int | float | str)
        else:
            is_supported = isinstance(node, _STRUCTURAL_NODES) or type(node) in _SCALAR_OPERATIONS
        if not is_supported:
            raise ConfigurationError(
                f'"{self.text}" may use only + - * / // % **, comparisons, in, and, or, not, '
                f"if-else and the functions {', '.join(_FUNCTIONS)}."
            )

    def validate_names(
        self, valid_names: Collection[str], description: str = "a parameter"
    ) -> None:
        """Raise ConfigurationError for a variable outside `valid_names`.

        The message is '"NAME" is not `description`'.
        """
        if unknown_names := self.names.difference(valid_names):
            name = min(unknown_names)
            raise ConfigurationError(
                f'"{name}" is not {description}.{format_suggestion(name, valid_names)}'
            )

    def validate_options(self, options: Mapping[str, Collection[object]]) -> None:
        """Raise ConfigurationError if a variable is compared with a string outside its `options`.

        Such a comparison would have the same result for every design.
        """
        for name, string in self._list_string_comparisons():
            if string not in options[name]:
                raise ConfigurationError(
                    f'{name} is never "{string}" here.{format_suggestion(string, options[name])}'
                )

    def _list_string_comparisons(self) -> list[tuple[str, str]]:
        return [
            (variable.id, constant.value)
            for node in ast.walk(self.tree)
            if isinstance(node, ast.Compare)
            for operands in pairwise([node.left, *node.comparators])
            for variable, other in permutations(operands)
            if isinstance(variable, ast.Name)
            for constant in _get_value_nodes(other)
            if isinstance(constant, ast.Constant) and isinstance(constant.value, str)
        ]

    def __call__(self, values: Mapping[str, Any]) -> Any:
        """Evaluate for scalar `values`. An arithmetic or type error raises ConfigurationError."""
        try:
            return evaluate_scalar(self.tree, values)
        except (ArithmeticError, TypeError, ValueError, RecursionError) as error:
            arguments = ", ".join(f"{name} = {values[name]!r}" for name in sorted(self.names))
            raise ConfigurationError(
                f'Cannot compute "{self.text}" for {arguments}: {error}.'
            ) from None


parse = lru_cache(maxsize=1024)(Expression)


def find_variable_names(node: ast.expr) -> set[str]:
    """Return the names under `node`, except those of called functions."""
    nodes = list(ast.walk(node))
    functions = [child.func for child in nodes if isinstance(child, ast.Call)]
    return {child.id for child in nodes if isinstance(child, ast.Name) and child not in functions}


def evaluate_tree(
    node: ast.expr, operations: Operations, resolve_node: Callable[[ast.expr], Any]
) -> Any:
    """Evaluate a syntax tree on any type of value: scalars, arrays or ONNX graph nodes.

    Args:
        node: The tree of an `Expression`, or a subtree.
        operations: The operators and functions for that type of value.
        resolve_node: Called for each node except lists, from the root down. Returns the node's
            value, or NotImplemented to have it computed from its operands. Must resolve names
            and constants.
    """

    def evaluate_child(child: ast.expr) -> Any:
        return evaluate_tree(child, operations, resolve_node)

    if isinstance(node, ast.List | ast.Tuple):
        return [evaluate_child(item) for item in node.elts]
    value = resolve_node(node)
    if value is not NotImplemented:
        return value
    match node:
        case ast.UnaryOp():
            return operations[type(node.op)](evaluate_child(node.operand))
        case ast.BinOp():
            return operations[type(node.op)](evaluate_child(node.left), evaluate_child(node.right))
        case ast.Call(func=ast.Name(id=name)):
            return operations[name](*map(evaluate_child, node.args))
        case ast.BoolOp():
            return operations[type(node.op)](map(evaluate_child, node.values))
        case ast.IfExp(test=test, body=body, orelse=orelse):
            return operations[ast.IfExp](
                evaluate_child(test), lambda: evaluate_child(body), lambda: evaluate_child(orelse)
            )
    assert isinstance(node, ast.Compare)
    operands = [evaluate_child(operand) for operand in (node.left, *node.comparators)]
    comparisons = zip(node.ops, pairwise(operands), strict=True)
    return operations[ast.Compare](operations[type(op)](*pair) for op, pair in comparisons)


def evaluate_scalar(node: ast.expr, values: Mapping[str, Any]) -> Any:
    """Evaluate `node` for scalar `values`. Unlike `Expression`, let Python's errors propagate."""

    def resolve_leaf(child: ast.expr) -> Any:
        if isinstance(child, ast.Name):
            return values[child.id]
        return child.value if isinstance(child, ast.Constant) else NotImplemented

    return evaluate_tree(node, _SCALAR_OPERATIONS, resolve_leaf)


def _is_non_boolean_constant(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value not in (0, 1)


def _get_value_nodes(node: ast.expr) -> list[ast.expr]:
    """Return the nodes that an operand may evaluate to or contain, without if-else tests."""
    match node:
        case ast.IfExp():
            return [*_get_value_nodes(node.body), *_get_value_nodes(node.orelse)]
        case ast.List() | ast.Tuple():
            return [value for item in node.elts for value in _get_value_nodes(item)]
    return [node]
