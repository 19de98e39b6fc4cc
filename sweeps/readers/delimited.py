"""Parse CSV and other delimited text."""

import csv
import io
import re
from itertools import islice
from typing import Any

import pandas as pd

from surrogate.data.table import Table
from sweeps.readers.header import (
    MAX_HEADER_ROW,
    apply_header,
    find_header,
    is_value,
    require_header,
)


def parse_delimited(text: str, expected_names: set[str], file_name: str) -> Table:
    """Parse `text`, detecting its separator and header row with the help of `expected_names`."""
    stream = io.StringIO(text, newline=None)
    lines = list(islice(stream, MAX_HEADER_ROW))
    separator = _choose_separator(lines, expected_names)
    rows = _split_lines(lines, separator)
    header = find_header(rows, expected_names)
    body_start = header.row_index + 1
    if not any(rows[body_start:]) and len(lines) < MAX_HEADER_ROW:
        return Table(pd.DataFrame(), file_name)
    names = rows[header.row_index]
    if separator == " " and names[:1] == ["#"]:
        names = names[1:]
    if _has_row_names(names, rows[body_start:], lines[body_start:]):
        names = ["", *names]
    rows[header.row_index] = names
    require_header(rows, header, file_name)
    body = _read_body(stream, separator, body_start, max(map(len, rows)))
    return Table(apply_header(names, body, body_start + 1, file_name), file_name, separator)


def _split_lines(lines: list[str], separator: str) -> list[list[str]]:
    if separator == " ":
        lines = [line.strip() for line in lines]
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _choose_separator(lines: list[str], expected_names: set[str]) -> str:
    def count_trailing_row_cells(separator: str) -> set[int]:
        return {len(row) for row in _split_lines(lines, separator)[-5:] if row}

    def score_separator(separator: str) -> tuple[int, int, int]:
        rows = _split_lines(lines, separator)
        header = find_header(rows, expected_names)
        value_count = sum(is_value(cell) for row in rows if len(row) > 1 for cell in row)
        # Values decide only without a header, as a single column may contain decimal commas.
        return header.match_count, header.word_count, 0 if header.word_count else value_count

    separator = max(",;\t|", key=score_separator)
    spaced_counts = count_trailing_row_cells(" ")
    if (
        count_trailing_row_cells(separator) == {1}
        and len(spaced_counts) == 1
        and min(spaced_counts) > 2
    ):
        return " "
    return separator


def _has_row_names(header: list[str], rows: list[list[str]], lines: list[str]) -> bool:
    """Detect R's row names: a quoted number before each row, without a header cell."""
    has_extra_cell = all(len(row) == len(header) + 1 for row in rows if row)
    return has_extra_cell and all(re.match(r'"\d+"|\s*$', line) for line in lines)


def _read_body(stream: io.StringIO, separator: str, start: int, column_count: int) -> pd.DataFrame:
    options: dict[str, Any] = {
        "header": None,
        "dtype": str,
        "na_filter": False,
        "index_col": False,
        "skip_blank_lines": False,
        "skipinitialspace": True,
        "skiprows": start,
    }
    # Spare columns receive a row's excess cells, which are an error unless they are empty.
    width = column_count + 1
    while True:
        stream.seek(0)
        try:
            return pd.read_csv(stream, sep=separator, names=range(width), **options)
        except pd.errors.ParserError as error:
            match = re.search(r"saw (\d+)", str(error))
            if not match or int(match[1]) > 2 * width + 50:
                raise
            width = int(match[1]) + 1
