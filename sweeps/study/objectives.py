"""Objectives and constraints, as expressions over the columns of a results table."""

import ast
import re
from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import Any, Self

from simulation import expressions
from simulation.errors import ConfigurationError, format_suggestion, prefix_error_path
from sweeps.study.schema import StudyFile

_ORDERING_SIGNS = {ast.Lt: 1, ast.LtE: 1, ast.Gt: -1, ast.GtE: -1}


class ColumnExpression:
    """An expression over `columns`. Call it with a row.

    Unlike a formula, it may use names that are not identifiers, such as monthly.01 or Heating Load.

    Raises:
        ConfigurationError: `text` is not a valid expression, or uses a name outside `columns`.
    """

    def __init__(self, text: str, columns: Collection[str]) -> None:
        self.text = text
        aliased_text = text
        aliases = {name: name for name in columns if name.isidentifier()}
        # Longest first, because one name may contain another.
        for name in sorted(set(columns) - aliases.keys(), key=len, reverse=True):
            alias = f"_column_{len(aliases)}"
            aliases[alias] = name
            aliased_text = re.sub(rf"(?<![\w.]){re.escape(name)}(?![\w.])", alias, aliased_text)
        self.expression = expressions.parse(aliased_text)
        if unknown_names := self.expression.names - aliases.keys():
            name = min(unknown_names)
            raise ConfigurationError(
                f'"{name}" is not a parameter or an output.{format_suggestion(name, columns)}'
            )
        self.columns_by_alias = {alias: aliases[alias] for alias in self.expression.names}

    @classmethod
    def from_condition(cls, text: str, columns: Collection[str]) -> Self:
        """Like the constructor, but also raise ConfigurationError if `text` has no comparison."""
        condition = cls(text, columns)
        if not any(isinstance(node, ast.Compare) for node in ast.walk(condition.expression.tree)):
            raise ConfigurationError(f'"{text}" is not a condition: it needs a comparison.')
        return condition

    def __call__(self, row: Mapping[str, Any]) -> Any:
        return self.expression(self._get_variables(row))

    def compute_violation(self, row: Mapping[str, Any]) -> float:
        """Return 0 if the condition holds for `row`, and otherwise a value in (0, 1].

        That value is the relative difference between the sides of an inequality, and 1 for any
        other condition.
        """
        if self(row):
            return 0.0
        tree = self.expression.tree
        if not isinstance(tree, ast.Compare) or any(
            type(op) not in _ORDERING_SIGNS for op in tree.ops
        ):
            return 1.0
        variables = self._get_variables(row)
        operands = [
            expressions.evaluate_scalar(node, variables) for node in (tree.left, *tree.comparators)
        ]
        differences = (
            _ORDERING_SIGNS[type(op)] * (left - right) / (abs(left) + abs(right) or 1)
            for op, (left, right) in zip(tree.ops, pairwise(operands), strict=True)
        )
        return float(max(1e-9, *differences))

    def _get_variables(self, row: Mapping[str, Any]) -> dict[str, Any]:
        return {alias: row[column] for alias, column in self.columns_by_alias.items()}


class OptimizationProblem:
    """The parsed `optimize` block of `file`.

    Attributes:
        objectives: The expressions to minimize, followed by those to maximize.
        signs: For each objective, 1 to minimize it and -1 to maximize it.
        constraints: The conditions of `subject_to`.

    Raises:
        ConfigurationError: An expression is invalid, or is a categorical parameter.
    """

    def __init__(self, file: StudyFile) -> None:
        settings = file.optimize
        self.objectives = [
            *_parse_expressions(file, "minimize", settings.minimize),
            *_parse_expressions(file, "maximize", settings.maximize),
        ]
        self.signs = [1] * len(settings.minimize) + [-1] * len(settings.maximize)
        self.constraints = _parse_expressions(file, "subject_to", settings.subject_to)

    @property
    def columns(self) -> set[str]:
        """The columns that any objective or constraint uses."""
        return {
            column
            for expression in self.objectives + self.constraints
            for column in expression.columns_by_alias.values()
        }


def _parse_expressions(file: StudyFile, key: str, texts: list[str]) -> list[ColumnExpression]:
    """Parse `texts`, the entries under `key` in the `optimize` block."""
    parse = ColumnExpression.from_condition if key == "subject_to" else ColumnExpression
    columns = _list_valid_columns(file)
    options = {name: binding.option_values for name, binding in file.bindings.items()}
    entries = []
    for index, text in enumerate(texts):
        with prefix_error_path("optimize", key, index):
            entry = parse(text, columns)
            entry.expression.validate_options(dict.fromkeys(entry.columns_by_alias, ()) | options)
            if any(isinstance(option, str) for option in options.get(text.strip(), ())):
                raise ConfigurationError(f"{text} is a category, so it cannot be an objective.")
        entries.append(entry)
    return entries


def _list_valid_columns(file: StudyFile) -> list[str]:
    settings = file.optimize
    texts = [*settings.minimize, *settings.maximize, *settings.subject_to]
    columns = list(file.parameters)
    for name, output in file.outputs.items():
        if output.has_multiple_columns or output.formula:
            # Suffixes are known only after a simulation, so accept any that the block uses.
            pattern = rf"(?<![\w.]){re.escape(name)}(?:\.\w+)+"
            columns += [column for text in texts for column in re.findall(pattern, text)]
        if not output.has_multiple_columns and not output.is_series:
            columns.append(name)
    return columns
