"""Select the input columns, the output columns and the usable rows of a user's table."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from surrogate.data.table import Table
from surrogate.data.table_files import normalize_name
from surrogate.errors import DataError
from sweeps.errors import InputError
from sweeps.study.outputs import RESULT_COLUMNS

logger = logging.getLogger(__name__)

_JEPLUS_FILE_COLUMNS = ("weatherfile", "modelfile")
_JEPLUS_LOG_COLUMNS = ("message", "warnings", "errors", "hours", "minutes", "seconds")
_IDENTIFIER_NAME = re.compile(r"#|(.*[\s_:])?(id|index|no\.?|nr\.?)|job|run|case|row|unnamed: \d+")
_MIN_IDENTIFIER_ROWS = 20
_MAX_REGRESSION_ROWS = 5000
_MAX_LEVELS = 200
_MIN_EXPLAINED_VARIANCE = 0.2
_SIGNIFICANCE_LEVEL = 1e-4


def select_columns(
    table: Table, inputs: Sequence[str], outputs: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Return `inputs` and `outputs` as `table` spells them, inferring those that are empty.

    The defaults are the columns that jEPlus or Design Explorer marks. Without such marks, the
    inputs default to all other columns.

    Raises:
        InputError: There is no output, or an inferred input may be a simulation result.
    """
    inputs = [str(table.resolve_header(name)) for name in inputs]
    named_outputs = [str(table.resolve_header(name)) for name in outputs]
    columns = [str(column) for column in table.cells.columns]
    marked_inputs, marked_outputs = _find_marked_columns(columns)
    outputs = named_outputs or [
        name for name in marked_outputs if name not in inputs and table.is_numeric(name)
    ]
    if not outputs:
        raise InputError(
            "Name the columns to predict with --outputs, and those to predict from with --inputs. "
            f"{table.source} has: {', '.join(columns[:40])}."
        )
    if not inputs:
        candidates = marked_inputs or _drop_status_columns(columns)
        inputs = [name for name in candidates if name not in outputs]
        if not marked_inputs:
            _reject_leaking_inputs(table, inputs, outputs)
        logger.info(f"Inputs: {', '.join(inputs)}.")
    if not named_outputs:
        logger.info(f"Outputs: {', '.join(outputs)}.")
    return inputs, outputs


def _reject_leaking_inputs(table: Table, inputs: list[str], outputs: list[str]) -> None:
    """Reject an input that may be a result: it would leak the outputs into the test error."""
    columns = [str(column) for column in table.cells.columns]
    first_output_index = min(map(columns.index, outputs))
    informative = [name for name in inputs if not _get_exclusion_reason(table, name)]
    numeric = [name for name in informative if table.is_numeric(name)]
    trailing = [name for name in numeric if columns.index(name) > first_output_index]
    adjacent = trailing[:1] or numeric[-1:]  # result columns are usually contiguous
    if _drop_status_columns(columns) != columns:
        reason = f"{table.source} does not say which of its columns are parameters"
    elif trailing and trailing != numeric:
        first_output = columns[first_output_index]
        reason = f'"{trailing[0]}" comes after "{first_output}", and may be a result too'
    elif adjacent and _is_explained_by_other_inputs(table, adjacent[0], informative):
        reason = f'"{adjacent[0]}" follows from the other columns, and may be a result too'
    else:
        return
    raise InputError(f"{reason}. Name the inputs with --inputs, among: {', '.join(inputs[:40])}.")


def _is_explained_by_other_inputs(table: Table, target: str, inputs: list[str]) -> bool:
    """Apply the F test of a linear regression. Unlike results, parameters are independent."""
    from scipy.special import fdtrc

    columns: dict[str, object] = {}
    for name in inputs:
        if table.is_numeric(name):
            columns[name] = table.get_numbers(name, allow_missing=True)
        elif len(table.list_levels(name)) <= _MAX_LEVELS:
            columns[name] = table.get_texts(name)
    rows = pd.DataFrame(columns).replace([np.inf, -np.inf], np.nan).dropna().drop_duplicates()
    rows = rows.sample(min(len(rows), _MAX_REGRESSION_ROWS), random_state=0)
    rows = rows.loc[:, rows.nunique() > 1]
    if target not in rows or rows.shape[1] < 2:
        return False
    y = rows.pop(target)
    x = pd.get_dummies(rows, dtype=float)
    y, x = ((values - values.mean()) / values.std() for values in (y, x))
    weights, _, rank, _ = np.linalg.lstsq(x, y)
    unexplained = max(np.mean((y - x @ weights) ** 2) / np.mean(y**2), 1e-12)
    degrees_of_freedom = len(y) - rank - 1
    if degrees_of_freedom < 1 or unexplained > 1 - _MIN_EXPLAINED_VARIANCE:
        return False
    f_statistic = (1 - unexplained) / rank / (unexplained / degrees_of_freedom)
    return bool(fdtrc(rank, degrees_of_freedom, f_statistic) < _SIGNIFICANCE_LEVEL)


def suggest_column_roles(table: Table) -> dict[str, str]:
    """Return "input", "output" or "unused" for each column, as a default that a user corrects.

    If no column is marked as an output, the last numeric column is the output.
    """
    columns = [str(column) for column in table.cells.columns if str(column)]
    inputs, outputs = _find_marked_columns(columns)
    informative = []
    for name in _drop_status_columns(columns):
        with suppress(DataError):  # text in a numeric column matters only if the user selects it
            if not _get_exclusion_reason(table, name):
                informative.append(name)
    numeric = [name for name in informative if table.is_numeric(name)]
    outputs = [name for name in outputs if name in numeric] or numeric[-1:]
    input_roles = {name: "input" for name in inputs or informative if name in informative}
    return dict.fromkeys(columns, "unused") | input_roles | dict.fromkeys(outputs, "output")


def _drop_status_columns(columns: list[str]) -> list[str]:
    """Remove `RESULT_COLUMNS` if `columns` has all of them, as a results.csv does."""
    if not set(map(normalize_name, columns)).issuperset(RESULT_COLUMNS):
        return columns
    return [name for name in columns if normalize_name(name) not in RESULT_COLUMNS]


def _find_marked_columns(columns: list[str]) -> tuple[list[str], list[str]]:
    """Return the inputs and outputs by the conventions of jEPlus, or else of Design Explorer."""
    normalized = list(map(normalize_name, columns))
    if not {"job_id", *_JEPLUS_FILE_COLUMNS} <= set(normalized):
        return _filter_by_prefix(columns, "in:"), _filter_by_prefix(columns, "out:")
    inputs = _filter_by_prefix(columns, "@@", *_JEPLUS_FILE_COLUMNS)
    if len(inputs) == len(_JEPLUS_FILE_COLUMNS):  # tags need not be written with @@
        log_indices = [
            index for index, name in enumerate(normalized) if name in _JEPLUS_LOG_COLUMNS
        ]
        inputs = columns[normalized.index("job_id") + 1 : min(log_indices, default=0)]
    ignored = ("#", "job_id", *_JEPLUS_LOG_COLUMNS)
    outputs = [
        name for name in columns if name not in inputs and normalize_name(name) not in ignored
    ]
    return inputs, outputs


def _filter_by_prefix(columns: list[str], *prefixes: str) -> list[str]:
    return [name for name in columns if normalize_name(name).startswith(prefixes)]


def select_informative_inputs(table: Table, inputs: Sequence[str]) -> list[str]:
    """Return `inputs` without empty, constant and identifier columns, and log each omission."""
    informative = []
    for name in inputs:
        if reason := _get_exclusion_reason(table, name):
            logger.info(f'Left out the column "{name}": {reason}.')
        else:
            informative.append(name)
    if not informative:
        raise InputError(f"No input of {table.source} is left to learn from.")
    return informative


def _get_exclusion_reason(table: Table, name: str) -> str:
    """Return why the column `name` is uninformative, or an empty string."""
    if table.is_numeric(name):
        numbers = table.get_numbers(name, allow_missing=True)
        distinct_values = np.unique(numbers[np.isfinite(numbers)])
        distinct_count = len(distinct_values)
        has_identifier_name = bool(_IDENTIFIER_NAME.fullmatch(normalize_name(name)))
        may_be_identifier = has_identifier_name and not (distinct_values % 1).any()
    else:
        distinct_count = len(table.list_levels(name))
        may_be_identifier = True
    if distinct_count <= 1:
        return "it is the same in every row" if distinct_count else "it is empty"
    if may_be_identifier and _MIN_IDENTIFIER_ROWS <= distinct_count == table.distinct_row_count:
        return "it only identifies the rows"
    return ""


def select_complete_rows(table: Table, inputs: Sequence[str], outputs: Sequence[str]) -> Table:
    """Drop the rows of failed jobs, and those that lack one of `inputs` or `outputs`.

    Raises:
        InputError: No row is left.
    """
    masks_by_reason = {}
    if table.has_column("job_id") and table.has_column("message"):
        is_fatal = ["fatal" in text.casefold() for text in table.get_texts("message")]
        masks_by_reason["the job failed"] = [np.array(is_fatal)]
    masks_by_reason["no output"] = [
        ~np.isfinite(table.get_numbers(name, allow_missing=True)) for name in outputs
    ]
    masks_by_reason["an input is missing"] = [table.get_missing_mask(name) for name in inputs]
    is_kept = np.ones(len(table), bool)
    for reason, masks in masks_by_reason.items():
        is_dropped = is_kept & np.any(masks, axis=0)
        if is_dropped.any():
            logger.info(
                f"Left out {is_dropped.sum()} of {len(table)} rows of {table.source}, from row "
                f"{table.cells.index[is_dropped.argmax()]}: {reason}."
            )
            is_kept &= ~is_dropped
    if not is_kept.any():
        raise InputError(f"No row of {table.source} has a value for every input and output.")
    return replace(table, cells=table.cells[is_kept])
