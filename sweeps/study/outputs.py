"""A study's simulated outputs and formulas, and their columns in the results table."""

import math
from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

from simulation import expressions
from simulation.errors import ConfigurationError, prefix_error_path
from simulation.spec import FLOOR_AREA, Design, Output, resolve_design, split_column
from sweeps.study.schema import StudyFile

RESULT_COLUMNS = ("status", "error", "severe", "seconds")
"""The columns of the results table that follow the parameters and outputs."""

_FLOOR_AREA_CELL = (
    "AnnualBuildingUtilityPerformanceSummary",
    "Building Area",
    "Total Building Area",
    "Area",
)


class StudyOutputs:
    """The outputs of `file`, with their formulas parsed.

    Attributes:
        declared: The outputs as the study lists them.
        simulated: The outputs without a formula, and the floor area if a formula uses it.
        formulas: By output name. Each formula follows those that it depends on.
        bindings: The study's parameters, which formulas may use.

    Raises:
        ConfigurationError: A formula is invalid or circular, or no output is simulated.
    """

    def __init__(self, file: StudyFile) -> None:
        self.declared = file.outputs
        self.bindings = file.bindings
        self.formulas = _sort_formulas(_parse_formulas(file))
        self.simulated = {
            name: output for name, output in file.outputs.items() if not output.formula
        }
        used_names = {name for formula in self.formulas.values() for name in formula.names}
        if FLOOR_AREA in used_names - {*file.outputs, *file.parameters}:
            self.simulated[FLOOR_AREA] = Output(table=_FLOOR_AREA_CELL, unit="m2")
        if not self.simulated:
            raise ConfigurationError(
                "Every output is a formula, so nothing is simulated.", ("outputs",)
            )
        self._names = list(self.declared | self.simulated)

    def get_output_name(self, column: str) -> str:
        """Return the output that `column` belongs to, such as "monthly" for "monthly.01"."""
        return split_column(column, self._names)[0]

    def expand_operands(self, names: Iterable[str]) -> set[str]:
        """Return `names` and every name that their formulas use, directly or indirectly."""
        required_names = set(names)
        for name, formula in reversed(self.formulas.items()):
            if name in required_names:
                required_names |= formula.names
        return required_names

    def list_columns(self, results: Iterable[Collection[str]]) -> list[str]:
        """Return the union of the columns of `results`, in the study's order.

        A reduced output that no result has gets one column, under its name.
        """
        columns = set[str]().union(*results)
        present_names = set(map(self.get_output_name, columns))
        reduced_names = {name for name, output in self.declared.items() if not output.is_series}
        return sorted(
            columns | (reduced_names - present_names),
            key=lambda column: (self._names.index(self.get_output_name(column)), column),
        )

    def map_operand_columns(self, name: str, columns: Collection[str]) -> dict[str, dict[str, str]]:
        """Return, for each column of the formula `name`, the column of each output that it uses.

        A formula of outputs by month or key has a column for each suffix that they all have in
        `columns`.
        """
        operands = self.formulas[name].names - self.bindings.keys()
        suffix_sets = [
            {
                column.removeprefix(operand)
                for column in columns
                if self.get_output_name(column) == operand
            }
            for operand in operands.difference(columns)
        ]
        suffixes = sorted(set.intersection(*suffix_sets)) if suffix_sets else [""]
        return {
            name + suffix: {
                operand: operand if operand in columns else operand + suffix for operand in operands
            }
            for suffix in suffixes
        }

    def evaluate_formulas(
        self, design: Design, simulated: Mapping[str, float]
    ) -> Mapping[str, float]:
        """Return `simulated` with the formulas' columns added. An undefined value is NaN."""
        if not self.formulas or not simulated:
            return simulated
        values = dict(simulated)
        parameter_values = resolve_design(design, self.bindings)
        for name, formula in self.formulas.items():
            for column, operand_columns in self.map_operand_columns(name, values).items():
                operands = {operand: values[source] for operand, source in operand_columns.items()}
                try:
                    value = float(formula(parameter_values | operands))
                except ConfigurationError, TypeError, ValueError:
                    value = math.nan
                values[column] = value if math.isfinite(value) else math.nan
        return values


def _parse_formulas(file: StudyFile) -> dict[str, expressions.Expression]:
    valid_names = [name for name, output in file.outputs.items() if not output.is_series]
    valid_names += file.parameters
    if file.simulator.kind == "energyplus":
        valid_names.append(FLOOR_AREA)
    options = {name: binding.option_values for name, binding in file.bindings.items()}
    formulas = {}
    for name, output in file.outputs.items():
        if output.formula:
            with prefix_error_path("outputs", name, "formula"):
                formula = expressions.parse(output.formula)
                formula.validate_names(valid_names, "a parameter or a reduced output")
                formula.validate_options(dict.fromkeys(formula.names, ()) | options)
            formulas[name] = formula
    return formulas


def _sort_formulas(
    formulas: dict[str, expressions.Expression],
) -> dict[str, expressions.Expression]:
    sorter = TopologicalSorter({name: formula.names for name, formula in formulas.items()})
    try:
        return {name: formulas[name] for name in sorter.static_order() if name in formulas}
    except CycleError as error:
        cycle = error.args[1]
        raise ConfigurationError(
            f"This formula needs itself: {' → '.join(cycle)}.", ("outputs", cycle[0], "formula")
        ) from None
