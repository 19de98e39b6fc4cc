"""`fill`: impute the gaps in a table of measurements."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast, get_args

from simulation.errors import format_suggestion
from sweeps.errors import InputError, translate_errors
from sweeps.recording.services import Services
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.study.arguments import parse_names, resolve_study_name

if TYPE_CHECKING:
    import pandas as pd


@translate_errors()
def fill(
    table: str | Path | pd.DataFrame,
    *,
    columns: str | Sequence[str] = (),
    time: str | Sequence[str] = (),
    dates: str | None = None,
    group: str | None = None,
    method: str = "best",
    name: str | None = None,
    seed: int = 0,
    workspace: str | Path = DEFAULT_WORKSPACE,
    address: str | None = None,
    tracking_uri: str | None = None,
) -> pd.DataFrame:
    """Score each imputation method on masked values, and fill the gaps in a table.

    Args:
        table: A CSV, Excel or Parquet file, or a frame.
        columns: The columns to fill, as a list or comma-separated. Default: all numeric columns.
        time: The column with the timestamps, or the columns with the date and the time.
        dates: "day-first", "month-first" or "year-first". Default: inferred from the dates.
        group: The column that identifies each logger, room or building.
        method: "gan", "knn", "iterative", "interpolation", "mean", or "best" for the method with
            the lowest expected error.
        name: The study under which the scores are recorded. Default: the file's name and "-fill".
        seed: The seed of the masks and of the methods.
        workspace: The directory that holds results, runs and models.
        address: A Ray cluster. Default: RAY_ADDRESS, or else an embedded Ray.
        tracking_uri: An MLflow store. Default: MLFLOW_TRACKING_URI, or else the workspace.

    Returns:
        The table in its original order, with a boolean column NAME_filled for each column that had
        gaps. `attrs["summary"]` holds the `method`, the number of cells `filled`, and the `errors`
        of all methods in percent of the standard deviation.

    Raises:
        InputError: The table or an argument is invalid.
    """
    from surrogate.imputation.methods import IMPUTATION_METHODS
    from surrogate.timeseries.date_order import DateOrder
    from sweeps.readers.table import load_table
    from sweeps.workflows.imputation import ImputationProblem, impute_table

    valid_methods = ("best", *IMPUTATION_METHODS)
    if method not in valid_methods:
        raise InputError(f'Unknown method "{method}".{format_suggestion(method, valid_methods)}')
    if dates not in (None, *get_args(DateOrder)):
        raise InputError(f'--dates must be day-first, month-first or year-first, not "{dates}".')
    columns = parse_names(columns)
    time_columns = parse_names(time)
    problem = ImputationProblem.from_table(
        load_table(table, [*columns, *time_columns], has_results=True),
        columns,
        time_columns=time_columns,
        date_order=cast(DateOrder | None, dates),
        group=group,
    )
    study_name = resolve_study_name(name, table)[:90] + ("" if name else "-fill")
    services = Services(address, tracking_uri)
    result, summary = impute_table(
        problem, study_name, Workspace(workspace), services, method=method, seed=seed
    )
    result.attrs["summary"] = summary
    return result
