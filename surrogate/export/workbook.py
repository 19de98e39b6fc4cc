"""Export a model as a workbook that predicts with spreadsheet formulas."""

import io
import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import xlsxwriter

from surrogate.errors import ModelTooLargeError
from surrogate.export.portable import PortableModel
from surrogate.export.runtime import evaluate_steps

MAX_FORMULA_COUNT = 250_000
_MAX_FORMULA_LENGTH = 8192  # Excel's limit
# Zero-based positions on the Predict sheet.
_FIRST_ROW = 5
_OUTPUT_COLUMN = 6
_COLUMN_BY_SUFFIX = {"": 7, "_low": 8, "_high": 9, "_probability": 11}
_ELEMENTWISE_FORMULAS = {
    "Add": "{0}+{1}",
    "Sub": "{0}-{1}",
    "Mul": "{0}*{1}",
    "Div": "{0}/{1}",
    "Neg": "-{0}",
    **{name: f"{name.upper()}({{0}})" for name in ("Abs", "Exp", "Sqrt", "Tanh", "Sin")},
    "Max": "MAX({0},{1})",
    "Min": "MIN({0},{1})",
    "Log": "LN({0})",
    "Floor": "INT({0})",
    "Less": "IF({0}<{1},1,0)",
    "Greater": "IF({0}>{1},1,0)",
    "Pow": "POWER({0},{1})",
    "Or": "MAX({0},{1})",
    "Not": "1-{0}",
    "Where": "IF({0},{1},{2})",
    "Round": "IF(MOD({0},1)=0.5,2*ROUND({0}/2,0),ROUND({0},0))",
}

Cell = tuple[str, int]
"""Column letter and one-based row number on the Steps sheet."""


class _StepsSheet:
    """The Steps sheet, with formulas in column A and constants in column B."""

    def __init__(self, sheet: Any) -> None:
        self._sheet = sheet
        self._row_counts = {"A": 0, "B": 0}

    def append_formulas(self, formulas: Sequence[str], values: Sequence[Any]) -> list[Cell]:
        """Write `formulas`, with `values` as their cached results."""
        cells = self._allocate_cells("A", len(formulas))
        if self._row_counts["A"] > MAX_FORMULA_COUNT:
            raise ModelTooLargeError(f"it needs more than {MAX_FORMULA_COUNT:,} formulas")
        if max(map(len, formulas)) >= _MAX_FORMULA_LENGTH:
            raise ModelTooLargeError(
                f"a formula exceeds the limit of {_MAX_FORMULA_LENGTH:,} characters"
            )
        for (_, row), formula, value in zip(cells, formulas, values, strict=True):
            self._sheet.write_formula(row - 1, 0, formula, None, _to_cached_value(value))
        return cells

    def append_constants(self, values: Sequence[Any]) -> list[Cell]:
        cells = self._allocate_cells("B", len(values))
        for (_, row), value in zip(cells, values, strict=True):
            if value is None:
                self._sheet.write_formula(row - 1, 1, "NA()", None, "#N/A")
            else:
                self._sheet.write(row - 1, 1, value)
        return cells

    def get_contiguous_range(self, cells: list[Cell], values: Sequence[Any]) -> str:
        """Return a range reference to `cells`, after copying them if they are not contiguous."""
        column, first_row = cells[0]
        if cells != [(column, first_row + offset) for offset in range(len(cells))]:
            cells = self.append_formulas(list(map(_format_cell, cells)), values)
        return _format_range(cells)

    def _allocate_cells(self, column: str, count: int) -> list[Cell]:
        first_row = self._row_counts[column] + 1
        self._row_counts[column] += count
        return [(column, first_row + offset) for offset in range(count)]


def render_workbook(portable: PortableModel) -> bytes:
    """Return an .xlsx file with the sheets Predict, Check and Steps.

    Raises:
        ModelTooLargeError: The model needs too many formulas, or a formula that is too long.
    """
    file = io.BytesIO()
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(file, options) as workbook:
        workbook.set_properties({"created": datetime(2000, 1, 1)})  # for reproducible bytes
        predict_sheet = workbook.add_worksheet("Predict")
        check_sheet = workbook.add_worksheet("Check")
        steps_sheet = workbook.add_worksheet("Steps")
        steps = _StepsSheet(steps_sheet)
        # Viewers that do not recalculate show the cached values, so these must be correct.
        values = evaluate_steps(portable["checks"][0], portable)
        cells = _write_inputs(workbook, predict_sheet, portable, steps)
        for step_index in range(len(cells), len(values)):
            operation, operand_indices, data = portable["steps"][step_index]
            operands = [(cells[index], values[index]) for index in operand_indices]
            cells.append(_write_step(steps, operation, operands, data, values[step_index]))
        results = {
            name: (cells[index][0], values[index][0]) for name, index in portable["results"].items()
        }
        _write_outputs(workbook, predict_sheet, portable, results)
        _write_extrapolation_status(workbook, predict_sheet, portable, *results["extrapolated"])
        _write_check_rows(workbook, check_sheet, portable["checks"])
        steps_sheet.protect()
    return file.getvalue()


def _write_step(
    steps: _StepsSheet,
    operation: str,
    operands: list[tuple[list[Cell], list[Any]]],
    data: Any,
    values: list[Any],
) -> list[Cell]:
    """Write one step, and return the cells of its result. An operand is its cells and values."""
    if operation == "Constant":
        return steps.append_constants(data)
    operand_cells = [cells for cells, _ in operands]
    first_cell = _format_cell(operand_cells[0][0])
    match operation:
        case "Pick":
            return [operand_cells[0][index] for index in data]
        case "Concat":
            return [cell for cells in operand_cells for cell in cells]
        case "LookUp":
            formulas = [
                f"INDEX({_format_range(steps.append_constants(column))},{first_cell}+1)"
                for column in zip(*data, strict=True)
            ]
        case "LabelEncoder":
            # MATCH would treat * and ? as wildcards.
            level_cells = steps.append_constants(data)
            levels = _format_range(level_cells)
            row = f"SUMPRODUCT(EXACT({levels},{first_cell})*ROW({levels}))"
            formulas = [f'IF(OR({first_cell}="",{row}=0),NA(),{row}-{level_cells[0][1]})']
        case "MatMul":
            x = steps.get_contiguous_range(*operands[0])
            formulas = [
                f"SUMPRODUCT({x},{_format_range(steps.append_constants(weights))})"
                for weights in data
            ]
        case "ReduceSum" | "ReduceMax":
            x = steps.get_contiguous_range(*operands[0])
            formulas = [f"{operation.removeprefix('Reduce').upper()}({x})"]
        case "ArgMax":
            x = steps.get_contiguous_range(*operands[0])
            formulas = [f"MATCH(MAX({x}),{x},0)-1"]
        case "TreeEnsemble":
            trees = [_format_tree(tree, operand_cells[0]) for tree in data]
            tree_cells = steps.append_formulas(trees, [0] * len(data))
            formulas = [f"SUM({_format_range(tree_cells)})"]
        case _:
            broadcast = [
                cells * len(values) if len(cells) == 1 else cells for cells in operand_cells
            ]
            formulas = [
                _ELEMENTWISE_FORMULAS[operation].format(*map(_format_cell, arguments))
                for arguments in zip(*broadcast, strict=True)
            ]
    return steps.append_formulas(formulas, values)


def _write_inputs(
    workbook: Any, sheet: Any, portable: PortableModel, steps: _StepsSheet
) -> list[list[Cell]]:
    """Write the title and the input table, and return each input's cells on the Steps sheet."""
    bold = workbook.add_format({"bold": True})
    input_style = {"bg_color": "#fff6d6", "border": 1, "border_color": "#cccccc", "align": "right"}
    sheet.write(0, 0, portable["name"], workbook.add_format({"bold": True, "font_size": 16}))
    sheet.write_column(1, 0, [portable["about"], "Change the yellow cells."])
    sheet.write_row(_FIRST_ROW - 1, 0, ["Input", "Value", "Unit", "Valid from", "to"], bold)
    ranges = portable["card"]["domain"].get("ranges", {})
    cells = []
    for row, column in enumerate(portable["card"]["inputs"], start=_FIRST_ROW):
        value = portable["checks"][0][column["name"]]
        reference = f"Predict!B{row + 1}"
        valid_range = ranges.get(column["name"], (column["low"], column["high"]))
        sheet.write_row(row, 0, [column["name"], None, column["unit"], *valid_range])
        if column["levels"]:
            sheet.write(row, 1, value, workbook.add_format(input_style | {"num_format": "@"}))
            level_cells = steps.append_constants(column["levels"])
            source = f"=Steps!$B${level_cells[0][1]}:$B${level_cells[-1][1]}"
            sheet.data_validation(row, 1, row, 1, {"validate": "list", "source": source})
            formula = f'{reference}&""'
        else:
            sheet.write(row, 1, value, workbook.add_format(input_style))
            formula = f"IF(ISNUMBER({reference}),{reference},NA())"  # else an empty cell is zero
        cells.append(steps.append_formulas([formula], [value]))
    sheet.set_column(0, 1, 26)
    sheet.set_column(2, 12, 14)
    sheet.set_column(_OUTPUT_COLUMN, _OUTPUT_COLUMN, 26)
    return cells


def _write_outputs(
    workbook: Any, sheet: Any, portable: PortableModel, results: dict[str, tuple[Cell, float]]
) -> None:
    outputs = portable["card"]["outputs"]
    headings = ["Output", "Prediction", "90% from", "to", "Unit"]
    if outputs[0]["edges"]:
        headings.append("Probability")
    sheet.write_row(_FIRST_ROW - 1, _OUTPUT_COLUMN, headings, workbook.add_format({"bold": True}))
    for row, column in enumerate(outputs, start=_FIRST_ROW):
        sheet.write_row(row, _OUTPUT_COLUMN, [column["name"], None, None, None, column["unit"]])
        magnitude = max(abs(column["low"]), abs(column["high"]), 1e-9)
        decimals = "0" * (3 - math.floor(math.log10(magnitude)))
        style = workbook.add_format({"num_format": f"#,##0.{decimals}".rstrip(".")})
        for suffix, column_index in _COLUMN_BY_SUFFIX.items():
            if suffix != "_probability" or column["edges"]:
                cell, value = results[column["name"] + suffix]
                formula = f"Steps!{_format_cell(cell)}"
                sheet.write_formula(row, column_index, formula, style, _to_cached_value(value))


def _write_extrapolation_status(
    workbook: Any, sheet: Any, portable: PortableModel, flag_cell: Cell, is_extrapolated: float
) -> None:
    inside_message = "Inside the trained ranges."
    outside_message = "Outside the trained ranges: the intervals do not hold."
    domain = portable["card"]["domain"]
    if domain.get("constraints") or domain.get("failure_count"):
        outside_message += " This includes violated constraints and regions of failed simulations."
    row = _FIRST_ROW + len(portable["card"]["outputs"]) + 1
    formula = f'IF(Steps!{_format_cell(flag_cell)},"{outside_message}","{inside_message}")'
    message = outside_message if is_extrapolated else inside_message
    sheet.write_formula(row, _OUTPUT_COLUMN, formula, workbook.add_format({"bold": True}), message)
    red = workbook.add_format({"font_color": "#b3261e"})
    rule = {"type": "text", "criteria": "begins with", "value": "Outside", "format": red}
    sheet.conditional_format(row, _OUTPUT_COLUMN, row, _OUTPUT_COLUMN, rule)


def _write_check_rows(workbook: Any, sheet: Any, check_rows: list[dict[str, Any]]) -> None:
    sheet.write(0, 0, "Enter a row's inputs on the Predict sheet, and compare the predictions.")
    sheet.write_row(2, 0, list(check_rows[0]), workbook.add_format({"bold": True}))
    for row_index, row in enumerate(check_rows, start=3):
        sheet.write_row(row_index, 0, list(row.values()))
    sheet.set_column(0, len(check_rows[0]), 16)


def _format_tree(tree: Any, feature_cells: list[Cell]) -> str:
    if not isinstance(tree, list):
        return f"{tree:.15G}"
    feature_index, threshold, left, right = tree
    condition = f"{_format_cell(feature_cells[feature_index])}<={threshold:.15G}"
    branches = f"{_format_tree(left, feature_cells)},{_format_tree(right, feature_cells)}"
    return f"IF({condition},{branches})"


def _to_cached_value(value: Any) -> Any:
    return value if isinstance(value, str) or math.isfinite(value) else "#N/A"


def _format_cell(cell: Cell) -> str:
    return f"{cell[0]}{cell[1]}"


def _format_range(cells: list[Cell]) -> str:
    return f"{_format_cell(cells[0])}:{_format_cell(cells[-1])}"
