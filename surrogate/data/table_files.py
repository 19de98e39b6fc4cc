"""Write tables as CSV or Parquet, and normalize the text that is read back."""

import csv
import re
import unicodedata
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import pandas as pd

# The start of a text that a spreadsheet evaluates as a formula. Signed numbers do not match.
_FORMULA_START = r"(?=[=+\-@\t\r])(?![-+]?[\d.,]+(?:[eE][-+]?\d+)?$)"


def normalize_name(name: object) -> str:
    """Normalize the letter case, whitespace and Unicode composition of a name or label."""
    return unicodedata.normalize("NFC", " ".join(str(name).split())).casefold()


def unescape_formula(cell: Any) -> Any:
    """Remove the apostrophe that `write_table` puts before formula-like text."""
    return re.sub(f"^'{_FORMULA_START}", "", cell) if isinstance(cell, str) else cell


def write_table(frame: pd.DataFrame, destination: Path | IO[str]) -> None:
    """Write `frame` as Parquet if `destination` is a .parquet path, and otherwise as CSV.

    In CSV, text that a spreadsheet would evaluate as a formula gets a leading apostrophe.
    """
    if isinstance(destination, Path) and destination.suffix.lower() == ".parquet":
        frame.to_parquet(destination, index=False)
        return
    with ExitStack() as stack:
        if isinstance(destination, Path):
            destination = stack.enter_context(
                destination.open("w", encoding="utf-8", errors="replace", newline="")
            )
        # The csv module takes half the time of pandas' writer.
        writer = csv.writer(destination, lineterminator="\n")
        writer.writerow(map(_escape_formula, frame.columns))
        writer.writerows(zip(*(_format_cells(column) for _, column in frame.items()), strict=True))


def _format_cells(column: pd.Series) -> list[Any]:
    cells: list[Any] = column.astype(object).where(column.notna(), "").tolist()
    if pd.api.types.is_numeric_dtype(column.dtype):
        return cells
    escaped = {cell: _escape_formula(cell) for cell in set(cells)}
    return [escaped[cell] for cell in cells]


def _escape_formula(cell: Any) -> Any:
    return re.sub(f"^{_FORMULA_START}", "'", cell) if isinstance(cell, str) else cell
