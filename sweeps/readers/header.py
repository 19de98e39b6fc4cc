"""Find a table's header row, and name the columns below it."""

import re
from typing import Any, NamedTuple

import pandas as pd

from surrogate.data.table_files import normalize_name, unescape_formula
from surrogate.errors import DataError

MAX_HEADER_ROW = 50
_UNIT = re.compile(r"(?!na$|n/a$|nan$|null$|none$|inf$)[^\d\s#+.,-]\S{0,11}", re.IGNORECASE)
NUMBER_OR_TIME = r"\s*[-+]?[.,]?\d[-+\d\s.,:/eETZ]*(?:[aApP][mM])?\s*"

CellRows = list[list[Any]]


class Header(NamedTuple):
    match_count: int
    """Number of expected names in the row."""
    word_count: int
    row_index: int


def get_first_rows(cells: pd.DataFrame) -> CellRows:
    return list(cells.head(MAX_HEADER_ROW).to_numpy().tolist())


def find_header(rows: CellRows, expected_names: set[str]) -> Header:
    """Return the first row with most `expected_names`. Ties go to the row with most words."""
    headers = (
        Header(
            len(
                expected_names.intersection(normalize_name(unescape_formula(cell)) for cell in row)
            ),
            sum(map(_is_word, row)),
            index,
        )
        for index, row in enumerate(rows)
    )
    return max(headers, key=lambda header: header[:2], default=Header(0, 0, 0))


def require_header(rows: CellRows, header: Header, file_name: str) -> None:
    """Raise DataError if `header`, the best candidate in `rows`, is a row of values."""
    names = rows[header.row_index]
    body = [row for row in rows[header.row_index + 1 :] if _count_filled_cells(row)]
    if (
        body
        and not header.match_count
        and _count_filled_cells(names) == 1
        and _count_filled_cells(body[0]) > 2
    ):
        names = body.pop(0)  # the candidate is a title
    numeric_indices = [
        index
        for index in range(len(names))
        if 2 * sum(is_value(row[index]) for row in body if index < len(row)) > len(body)
    ]
    numeric_headers = [names[index] for index in numeric_indices if str(names[index]).strip()]
    values = [cell for cell in numeric_headers if is_value(cell)]
    if not values or _is_numbering(values):
        return
    # An expected word that does not recur in its column is a name, whatever the other cells are.
    words = [(index, cell) for index, cell in enumerate(names) if _is_word(cell)]
    has_recurring_word = any(
        row[index : index + 1] == [cell] for index, cell in words for row in body
    )
    if header.match_count > len(values) and not has_recurring_word:
        return
    if len(values) < len(numeric_headers):
        # A word above numbers is a name, unless the preceding row has values too.
        previous_row = rows[header.row_index - 1] if header.row_index else []
        if header.match_count or not all(
            index < len(previous_row) and is_value(previous_row[index]) for index in numeric_indices
        ):
            return
    raise DataError(
        f"{file_name} has no header row: its columns start with values, such as {values[0]}. "
        "Add a first row with the column names."
    )


def apply_header(
    header: list[Any], body: pd.DataFrame, first_row_number: int, file_name: str
) -> pd.DataFrame:
    """Name the columns of `body`, index its rows as in the file, and drop blank and unit rows."""
    names = [str(unescape_formula(cell)).strip() for cell in header]
    body = body.set_axis(range(first_row_number, first_row_number + len(body)))
    is_filled = pd.DataFrame(
        {index: cells.astype(str).str.strip() != "" for index, cells in body.items()}
    )
    has_excess_cells = is_filled.iloc[:, len(names) :].any(axis=1)
    if has_excess_cells.any():
        row_number = has_excess_cells.idxmax()
        cell_count = is_filled.loc[row_number].to_numpy().nonzero()[0].max() + 1
        raise DataError(
            f"{file_name} row {row_number} has {cell_count} cells, but the header has "
            f"{len(names)}. A value that contains the separator needs quotes."
        )
    body = body.loc[is_filled.any(axis=1)].iloc[:, : len(names)].set_axis(names, axis=1)
    first_rows = get_first_rows(body.iloc[:2].loc[:, body.columns != ""])
    return body.iloc[1:] if len(body) > 1 and _is_unit_row(*first_rows) else body


def _count_filled_cells(row: list[Any]) -> int:
    return sum(bool(str(cell).strip()) for cell in row)


def _is_word(cell: Any) -> bool:
    return isinstance(cell, str) and bool(re.search(r"[^\W\d_eE]|^\s*[eE]\s*$", cell))


def is_value(cell: Any) -> bool:
    """Return whether `cell` looks like a number, a date or a time."""
    return bool(re.fullmatch(NUMBER_OR_TIME, str(cell)))


def _is_numbering(cells: list[Any]) -> bool:
    """Detect column names that are consecutive integers, as in pandas, or increasing years."""
    texts = [str(cell).strip() for cell in cells]
    if len(texts) < 2 or not all(text.isdecimal() for text in texts):
        return False
    numbers = list(map(int, texts))
    is_consecutive = numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return is_consecutive or (
        numbers == sorted(set(numbers)) and 1900 <= numbers[0] < numbers[-1] <= 2100
    )


def _is_unit_row(row: list[Any], next_row: list[Any]) -> bool:
    """Detect a `row` with short labels above numbers, and at most a dash above other cells."""
    cells = [
        (str(cell).strip(), bool(str(below)) and not _is_word(below))
        for cell, below in zip(row, next_row, strict=True)
    ]
    has_text_above_number = any(text and is_above_number for text, is_above_number in cells)
    return has_text_above_number and all(
        _UNIT.fullmatch(text) and is_above_number
        for text, is_above_number in cells
        if text.strip("-[]() ")
    )
