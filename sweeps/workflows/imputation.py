"""The workflow of `fill`: impute the gaps in a user's table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from surrogate.data.dataset import Array, IndexArray
from surrogate.data.table import Table
from surrogate.imputation.methods import IncompleteMatrix
from surrogate.timeseries.date_order import DateOrder
from surrogate.timeseries.timestamps import read_times
from sweeps.analysis.imputation import (
    impute_matrices,
    rank_imputation_methods,
    resolve_imputation_method,
)
from sweeps.datasets.measurements.loading import GROUP, TIME
from sweeps.datasets.measurements.table import build_incomplete_matrix
from sweeps.errors import InputError
from sweeps.recording.services import Services
from sweeps.storage.summary_schema import FillSummary
from sweeps.storage.workspace import Workspace
from sweeps.workflows.context import lock_and_open_context


@dataclass(frozen=True)
class ImputationProblem:
    """The numeric columns of a table, with the rows sorted by group and time."""

    table: Table
    columns: list[str]
    matrix: IncompleteMatrix
    row_order: IndexArray
    """The row of `table` for each row of `matrix`."""

    @classmethod
    def from_table(
        cls,
        table: Table,
        columns: Sequence[str],
        *,
        time_columns: Sequence[str],
        date_order: DateOrder | None,
        group: str | None,
    ) -> Self:
        """Select `columns`, by default all numeric columns other than the time and the group.

        Raises:
            InputError: `table` has no numeric column.
            DataError: A column is absent or not numeric, or a time is missing.
        """
        key_columns = [*time_columns, group] if group else time_columns
        key_headers = set(map(table.resolve_header, key_columns))
        headers = list(map(table.resolve_header, columns)) or [
            header
            for header in table.cells.columns
            if header not in key_headers and table.is_numeric(header)
        ]
        if not headers:
            raise InputError(f"{table.source} has no numeric column.")
        row_keys = pd.DataFrame({GROUP: table.get_texts(group) if group else [""] * len(table)})
        if time_columns:
            times = read_times(table, time_columns, date_order)
            missing_rows = np.flatnonzero(times.isna()).tolist()
            if missing_rows:
                message = "the time is missing."
                raise table.create_cell_error(missing_rows[0], time_columns[0], message)
            row_keys[TIME] = times.dt.tz_convert(None) if times.dt.tz else times
        row_keys = row_keys.sort_values(list(row_keys), kind="stable")
        row_order = row_keys.index.to_numpy()
        values = np.column_stack([table.get_numbers(name, allow_missing=True) for name in headers])
        return cls(table, headers, build_incomplete_matrix(values[row_order], row_keys), row_order)


def impute_table(
    problem: ImputationProblem,
    study_name: str,
    workspace: Workspace,
    services: Services,
    *,
    method: str,
    seed: int,
) -> tuple[pd.DataFrame, FillSummary]:
    """Rank all imputation methods, and impute with `method`, which may be "best".

    Returns:
        The table in its original order, with a column NAME_filled for each column that had gaps;
        and the summary, which is also stored under the study `study_name`.
    """
    with lock_and_open_context(study_name, workspace, services) as context:
        task_runner = context.task_runner
        with context.store.track_stage("fill"):
            ranking = rank_imputation_methods(task_runner, context.run_logger, problem.matrix, seed)
            method = resolve_imputation_method(method, ranking)
            (imputed_values,) = impute_matrices(task_runner, [problem.matrix], method, seed)
        result, imputed_count = _build_result_table(problem, imputed_values)
        summary = FillSummary(
            method=method, filled=imputed_count, errors=ranking.to_dict("records")
        )
        context.store.update_summary(fill=summary)
    return result, summary


def _build_result_table(
    problem: ImputationProblem, imputed_values: Array
) -> tuple[pd.DataFrame, int]:
    """Return the table with `imputed_values` in it, and the number of imputed cells."""
    is_imputed = np.isnan(problem.matrix.values) & np.isfinite(imputed_values)
    original_order = np.argsort(problem.row_order)
    result = problem.table.cells.copy()
    for index, column in enumerate(problem.columns):
        result[column] = imputed_values[original_order, index]
        flags = is_imputed[original_order, index]
        if not flags.any():
            continue
        flag_column = f"{column}_filled"
        if flag_column in result:  # from an earlier `fill`
            flags |= np.isin(problem.table.get_texts(flag_column), ["True", "TRUE", "true"])
        result[flag_column] = flags
    return result, int(is_imputed.sum())
