"""Evaluate formulas and constraints on whole columns, as arrays or as nodes of an ONNX graph."""

import ast
import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise, product

import numpy as np
import pandas as pd

from simulation.expressions import (
    Expression,
    Operations,
    evaluate_scalar,
    evaluate_tree,
    find_variable_names,
    parse,
)
from simulation.spec import ParameterBinding
from surrogate.data.card import Column
from surrogate.data.dataset import Dataset
from surrogate.onnx.graph import ArrayOrNode, gather_rows
from surrogate.training.derived_outputs import DerivedOutputs
from sweeps.datasets.results_table import ResultsTable
from sweeps.study.loader import Study
from sweeps.study.outputs import StudyOutputs
from sweeps.study.parameter import Parameter

logger = logging.getLogger(__name__)


def _is_less(a: ArrayOrNode, b: ArrayOrNode) -> ArrayOrNode:
    return (a < b).astype(np.float64)


def _is_unequal(a: ArrayOrNode, b: ArrayOrNode) -> ArrayOrNode:
    return _is_less(a, b) + _is_less(b, a)


def _compute_cosine(x: ArrayOrNode) -> ArrayOrNode:
    return np.sin(x + math.pi / 2)  # ONNX Runtime has no cosine in double precision


# Truth values are 0.0 and 1.0, so that they can be operands of arithmetic.
_OPERATIONS: Operations = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.Lt: _is_less,
    ast.NotEq: _is_unequal,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "sin": np.sin,
    "floor": np.floor,
    ast.UAdd: lambda x: x,
    ast.FloorDiv: lambda a, b: np.floor(a / b),
    ast.Mod: lambda a, b: a - np.floor(a / b) * b,
    ast.Gt: lambda a, b: _is_less(b, a),
    ast.LtE: lambda a, b: 1 - _is_less(b, a),
    ast.GtE: lambda a, b: 1 - _is_less(a, b),
    ast.Eq: lambda a, b: 1 - _is_unequal(a, b),
    ast.In: lambda a, items: 1 - math.prod(_is_unequal(a, item) for item in items),
    ast.NotIn: lambda a, items: math.prod(_is_unequal(a, item) for item in items),
    ast.Not: lambda x: 1 - _is_unequal(x, 0),
    ast.And: lambda operands: math.prod(_is_unequal(x, 0) for x in operands),
    ast.Or: lambda operands: _is_unequal(sum(map(abs, operands)), 0),
    ast.Compare: math.prod,
    ast.IfExp: lambda test, get_body, get_orelse: np.where(abs(test) > 0, get_body(), get_orelse()),
    "min": lambda *operands: reduce(np.minimum, operands),
    "max": lambda *operands: reduce(np.maximum, operands),
    "round": lambda x, digits=0: np.rint(x * 10.0**digits) / 10.0**digits,
    "log": lambda x, base=math.e: np.log(x) / np.log(base),
    "log10": lambda x: np.log(x) / math.log(10),
    "cos": _compute_cosine,
    "tan": lambda x: np.sin(x) / _compute_cosine(x),
    "radians": lambda x: x * (math.pi / 180),
    "ceil": lambda x: -np.floor(-x),
}


@dataclass(frozen=True)
class _Scope:
    """The columns that the variables of an expression refer to."""

    numbers: Mapping[str, ArrayOrNode]
    option_indices: Mapping[str, ArrayOrNode]
    """For each parameter whose options map to other values: the index of each row's option."""
    bindings: Mapping[str, ParameterBinding]
    zeros: ArrayOrNode
    """A column of zeros, which broadcasts a constant to all rows."""

    def evaluate_node(self, node: ast.expr) -> ArrayOrNode:
        return evaluate_tree(node, _OPERATIONS, self._resolve_node)

    def _resolve_node(self, node: ast.expr) -> ArrayOrNode:
        names = find_variable_names(node)
        if names <= self.option_indices.keys():
            return self._tabulate_options(node, sorted(names))
        return self.numbers[node.id] if isinstance(node, ast.Name) else NotImplemented

    def _tabulate_options(self, node: ast.expr, names: list[str]) -> ArrayOrNode:
        """Evaluate `node` for every combination of options, as a graph cannot hold strings."""
        lookup_table = []
        for values in product(*(self.bindings[name].option_values for name in names)):
            variables = dict(zip(names, values, strict=True))
            try:
                lookup_table.append(float(evaluate_scalar(node, variables)))
            except ArithmeticError, TypeError, ValueError:
                lookup_table.append(math.nan)
        indices = self.zeros
        for name in names:
            indices = indices * len(self.bindings[name].options) + self.option_indices[name]
        return gather_rows(np.array(lookup_table), indices)


@dataclass(frozen=True)
class _FormulaEvaluator:
    """Maps the input matrix and the learned outputs to the formula columns `output_names`."""

    outputs: StudyOutputs
    inputs: list[Column]
    learned_names: list[str]
    constants: Mapping[str, float]
    output_names: Sequence[str] = ()

    def __call__(self, x: ArrayOrNode, learned: Sequence[ArrayOrNode]) -> list[ArrayOrNode]:
        columns = self.compute_columns(x, learned)
        return [columns[name] for name in self.output_names]

    def compute_columns(
        self, x: ArrayOrNode, learned: Sequence[ArrayOrNode]
    ) -> dict[str, ArrayOrNode]:
        scope = _build_scope(x, self.inputs, self.outputs.bindings)
        columns = {name: scope.zeros + value for name, value in self.constants.items()}
        columns |= dict(zip(self.learned_names, learned, strict=True))
        for name, formula in self.outputs.formulas.items():
            for target, sources in self.outputs.map_operand_columns(name, columns).items():
                operands = {variable: columns[source] for variable, source in sources.items()}
                formula_scope = replace(scope, numbers={**scope.numbers, **operands})
                columns[target] = formula_scope.evaluate_node(formula.tree)
        return columns


@dataclass(frozen=True)
class Constraint:
    """Maps the input matrix to whether each row violates the expression `text`."""

    text: str
    inputs: list[Column]
    parameters: Mapping[str, Parameter]

    def __call__(self, x: ArrayOrNode) -> ArrayOrNode:
        # Unlike a formula, a constraint reads a choice's label.
        bindings = {
            name: ParameterBinding(options={label: label for label in parameter.options})
            for name, parameter in self.parameters.items()
        }
        return ~(_build_scope(x, self.inputs, bindings).evaluate_node(parse(self.text).tree) > 0.5)


def read_parameters(
    x: ArrayOrNode,
    inputs: list[Column],
    bindings: Mapping[str, ParameterBinding],
    defaults: Mapping[str, float],
) -> list[ArrayOrNode]:
    """Return a column for each name in `defaults`: its parameter's values, or else the default."""
    scope = _build_scope(x, inputs, bindings)
    return [
        scope.evaluate_node(ast.Name(name)) if name in bindings else scope.zeros + default
        for name, default in defaults.items()
    ]


def _build_scope(
    x: ArrayOrNode, inputs: list[Column], bindings: Mapping[str, ParameterBinding]
) -> _Scope:
    zeros = x[:, 0] * 0
    numbers = {}
    fixed_names = bindings.keys() - {column.name for column in inputs}
    option_indices = dict.fromkeys(fixed_names, zeros)
    for index, column in enumerate(inputs):
        binding = bindings[column.name]
        if column.levels:
            option_indices[column.name] = x[:, index]
        elif any(binding.resolve_value(label) != label for label in binding.options):
            labels = list(map(float, binding.options))
            option_indices[column.name] = _find_nearest_option(x[:, index], labels)
        else:
            numbers[column.name] = x[:, index]
    return _Scope(numbers, option_indices, bindings, zeros)


def _find_nearest_option(values: ArrayOrNode, labels: list[float]) -> ArrayOrNode:
    midpoints = [(lower + upper) / 2 for lower, upper in pairwise(sorted(labels))]
    ranks = sum((_is_less(midpoint, values) for midpoint in midpoints), values * 0)
    return gather_rows(np.argsort(labels).astype(float), ranks)


def evaluate_on_columns(expression: Expression, table: pd.DataFrame) -> ArrayOrNode:
    """Return the value of `expression` for each row of `table`, which holds numbers and strings."""
    numbers = {}
    option_indices = {}
    bindings = {}
    for name in table.columns:
        column = table[name]
        if pd.api.types.is_numeric_dtype(column.dtype):
            numbers[name] = column.to_numpy()
        else:
            option_indices[name], labels = pd.factorize(column.fillna(""))
            bindings[name] = ParameterBinding(options={label: label for label in labels})
    scope = _Scope(numbers, option_indices, bindings, np.zeros(len(table)))
    with np.errstate(all="ignore"):
        return scope.evaluate_node(expression.tree)


def build_derived_outputs(study: Study, results: ResultsTable, data: Dataset) -> DerivedOutputs:
    """Compile the formula outputs of `study`, omitting those that do not reproduce `results`.

    Args:
        data: The inputs and learned outputs of `results.successful_rows`.
    """
    outputs = study.outputs
    learned_names = [column.name for column in data.outputs]
    evaluator = _FormulaEvaluator(outputs, data.inputs, learned_names, results.constants)
    with np.errstate(all="ignore"):
        computed = evaluator.compute_columns(data.x, list(data.y.T))
    rows = results.successful_rows
    columns = []
    for name in results.output_columns:
        if name in learned_names:
            continue
        tolerance = 1e-9 * rows[name].abs().max()
        if name in computed and np.allclose(computed[name], rows[name], atol=tolerance):
            formula = outputs.formulas[outputs.get_output_name(name)].text
            columns.append(Column(name=name, unit=results.units.get(name), formula=formula))
        else:
            logger.info(f"{name} is left out of the model: it is not computable for every design.")
    output_names = [column.name for column in columns]
    return DerivedOutputs(columns, replace(evaluator, output_names=output_names))
