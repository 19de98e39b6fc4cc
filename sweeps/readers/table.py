"""Load a user's table from a data frame, delimited text, a workbook or Parquet."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd

from simulation.text import decode_text
from surrogate.data.table import Table
from surrogate.data.table_files import normalize_name
from surrogate.errors import DataError
from sweeps.readers.delimited import parse_delimited
from sweeps.readers.summary_rows import drop_summary_rows
from sweeps.readers.workbook import read_workbook

MAX_BYTES = 2_000_000_000
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


def load_table(
    source: str | Path | pd.DataFrame,
    expected_columns: Collection[str] = (),
    *,
    has_results: bool = False,
    sheet: str | None = None,
) -> Table:
    """Read a table, and find its header.

    Args:
        source: A data frame, or the path of a text file, a workbook or a Parquet file.
        expected_columns: Column names that identify the header row, the separator and the sheet.
        has_results: Whether to drop rows of totals, averages and other statistics. Otherwise the
            table lists designs, and an average is a valid design: a file loses only its totals,
            and a data frame keeps every row.
        sheet: The sheet of a workbook. By default it is chosen by `expected_columns`.

    Raises:
        DataError: The table is missing, empty, too large or unreadable, or has no header row.
    """
    expected_names = {normalize_name(name) for name in expected_columns}
    is_frame = isinstance(source, pd.DataFrame)
    if isinstance(source, pd.DataFrame):
        table = Table(source)
    else:
        table = _read_file(Path(source), expected_names, sheet)
    if not len(table):
        raise DataError(f"{table.source} has no rows.")
    if sheet is not None and table.sheet is None:
        raise DataError(f'{table.source} is not a workbook, so it has no sheet "{sheet}".')
    if has_results or not is_frame:
        table = drop_summary_rows(table, expected_names, totals_only=not has_results)
    if is_frame:
        return table
    # Unnamed columns are dropped last, because they often contain the label of a summary row.
    return replace(table, cells=table.cells.loc[:, table.cells.columns != ""])


def _read_file(path: Path, expected_names: set[str], sheet: str | None) -> Table:
    if not path.is_file():
        raise DataError(f'No file "{path.name}" in {path.absolute().parent}.')
    if path.stat().st_size > MAX_BYTES:
        raise DataError(f"{path.name} is over the limit of {MAX_BYTES // 10**9} GB.")
    try:
        if path.suffix.lower() == ".parquet":
            return _read_parquet(path)
        if path.suffix.lower() in _WORKBOOK_SUFFIXES:
            return read_workbook(path, expected_names, sheet)
        return parse_delimited(decode_text(path.read_bytes()), expected_names, path.name)
    except DataError, OSError:
        raise
    except Exception as error:  # each format's library raises its own exception types
        raise DataError(f"Cannot read {path.name} as a table: {error}") from None


def _read_parquet(path: Path) -> Table:
    frame = pd.read_parquet(path)
    return Table(frame.set_axis(range(1, len(frame) + 1)), path.name)
