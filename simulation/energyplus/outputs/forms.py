"""The forms of an output: a report cell, a reduced value, one value per period, or a series."""

from contextlib import suppress

import numpy as np

from simulation import units
from simulation.energyplus.arrays import FloatArray
from simulation.energyplus.model.values import parse_number
from simulation.energyplus.outputs.key_reduction import (
    OutputValues,
    combine_keys,
    reduce_across_keys,
)
from simulation.energyplus.outputs.report import Report
from simulation.energyplus.outputs.selection import select_series
from simulation.energyplus.outputs.summary_tables import find_cells, parse_variable
from simulation.energyplus.outputs.time_reduction import compute_interval_hours, reduce_over_time
from simulation.errors import ConfigurationError, NotReportedError
from simulation.spec import Output


def compute_values(output: Output, report: Report) -> OutputValues:
    """Compute the values of an output that is not a series.

    Raises:
        NotReportedError: This design lacks the output's meter, variable, key, cell or occupants.
        ConfigurationError: The output's unit or keys cannot be applied to the results.
    """
    if output.table:
        return _compute_cell_values(output, output.table, report)
    if output.by:
        return _compute_period_values(output, report)
    return _compute_reduced_values(output, report.select_reporting_year())


def compute_series(output: Output, report: Report) -> tuple[dict[str, FloatArray], str]:
    """Return the values of a `reduce: none` output by key, and their unit.

    Raises:
        ConfigurationError: As for `compute_values`.
    """
    selected, _ = select_series(output, report)
    if not selected:
        return {"": np.zeros(len(report.calendar))}, output.unit or ""
    source_unit = selected[0].unit
    table = np.array([series.values for series in selected])
    if source_unit == "J" and units.is_power(output.unit):
        table = table / (compute_interval_hours(selected[0], report) * 3600)
        source_unit = "W"
    unit = output.unit or source_unit
    table = units.convert_values(table, source_unit, unit)
    keys = [series.key or "" for series in selected]
    if output.across in (None, "each"):
        return dict(zip(keys, table, strict=True)), unit
    combined = combine_keys(output.across, table, keys, output.variable or "", source_unit, report)
    return {"": combined}, unit


def _compute_cell_values(output: Output, path: tuple[str, ...], report: Report) -> OutputValues:
    cells = find_cells(report.cells, path, output.key or ["*"])
    values_by_key = {}
    for cell in cells:
        if (number := parse_number(cell.text)) is None:
            raise NotReportedError(f'This cell holds "{cell.text}", not a number.', ("cell",))
        values_by_key[cell.key] = number
    if len(cells) > 1 and not output.across:
        raise ConfigurationError(
            f"This report is for {len(cells)} objects, such as {cells[0].key}. "
            "Select one with `key`, or combine them with `across`."
        )
    named_unit = cells[0].find_named_unit(path)
    try:
        return reduce_across_keys(
            values_by_key,
            output.across or "sum",
            report,
            variable=parse_variable(cells[0].column),
            source_unit=cells[0].unit or named_unit,
            target_unit=output.unit or named_unit,
        )
    except ConfigurationError as error:
        if not output.unit:
            error.key_path = ("table",)  # the inconvertible unit is part of the cell's name
        raise


def _compute_period_values(output: Output, report: Report) -> OutputValues:
    year = report.select_reporting_year()
    if isinstance(output.by, list):
        periods = report.split_by_period(output.by)
    else:
        periods = year.split_by_month()
    by_suffix: dict[str, float] = {}
    for number, period_report in periods:
        with suppress(NotReportedError):  # the period has no occupied hours
            values, unit = _compute_reduced_values(output, period_report)
            by_suffix |= {f"{suffix}.{number:02}": value for suffix, value in values.items()}
    return OutputValues(by_suffix, unit) if by_suffix else _compute_reduced_values(output, year)


def _compute_reduced_values(output: Output, report: Report) -> OutputValues:
    selected, is_amount = select_series(output, report)
    if not selected:
        return OutputValues({"": 0.0}, output.unit or "")
    values_by_key, unit = reduce_over_time(output, selected, report, is_amount=is_amount)
    if output.reduce is None:
        default_operation = "sum" if is_amount else "mean"
    else:
        default_operation = "mean" if output.reduce == "hours" else output.reduce
    return reduce_across_keys(
        values_by_key,
        output.across or default_operation,
        report,
        variable=output.variable or "",
        source_unit=unit,
        target_unit=output.unit,
    )
