"""Parse the columns of a user's table as numbers or categories. Errors name row and column."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from surrogate.data.labels import find_matches, is_case_significant, normalize_spelling
from surrogate.data.table_files import normalize_name
from surrogate.errors import DataError

_MISSING_MARKERS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "<na>"}
_MISSING_CATEGORY_MARKERS = _MISSING_MARKERS - {"none", "-"}
_NUMBER_TEMPLATE = r"[-+]?(?:{integer}(?:{mark}\d*)?|{mark}\d+)(?:[eE][-+]?\d+)?"
_PLAIN_NUMBER_PATTERN = _NUMBER_TEMPLATE.format(integer="[0-9]+", mark=r"\.")
_NUMBER_PATTERNS = {
    decimal_mark: re.compile(
        _NUMBER_TEMPLATE.format(
            integer=rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands_separator} ']\d{{3}})+)",
            mark=re.escape(decimal_mark),
        )
    )
    for decimal_mark, thousands_separator in ((".", ","), (",", "."))
}


@dataclass(frozen=True)
class Table:
    """The unparsed cells of a user's table.

    A method that takes a column `name` resolves it with `resolve_header`, and raises its errors.
    """

    cells: pd.DataFrame
    """Indexed by the row numbers that error messages show."""
    source: str = "The table"
    """Name of the table in error messages."""
    separator: str = ""
    """Field separator, if the source is a delimited text file."""
    sheet: str | None = None
    """Sheet name, if the source is a workbook."""

    def __len__(self) -> int:
        return len(self.cells)

    def format_row_location(self, row_index: int) -> str:
        """Return the source and row number for the zero-based `row_index`."""
        return f"{self.source} row {self.cells.index[row_index]}"

    def create_cell_error(self, row_index: int, name: str, problem: str) -> DataError:
        """Return an error that gives a cell's location, followed by `problem`."""
        return DataError(f'{self.format_row_location(row_index)}, column "{name}": {problem}')

    def has_column(self, name: str) -> bool:
        return bool(find_matches(name, self.cells.columns))

    def is_column_absent(self, name: str, valid_names: Collection[str]) -> bool:
        """Return whether the table has neither the column `name` nor a likely misspelling of it.

        A column in `valid_names` does not count as a misspelling.
        """
        if self.has_column(name):
            return False
        other_names = {*map(normalize_name, self.cells.columns)}
        other_names -= {*map(normalize_name, valid_names)}
        return not get_close_matches(normalize_name(name), other_names, cutoff=0.8)

    def resolve_header(self, name: str) -> Any:
        """Return the header that matches `name`, ignoring case and whitespace if necessary.

        Raises:
            DataError: No column matches, or several do.
        """
        headers = list(self.cells.columns)
        matches = [header for header in headers if header == name] or find_matches(name, headers)
        if len(matches) > 1:
            raise DataError(f'{self.source} has {len(matches)} columns named "{name}".')
        if not matches:
            message = f'{self.source} has no column "{name}".'
            raise DataError(message, unknown_name=name, valid_names=headers)
        return matches[0]

    def get_texts(self, name: str) -> list[str]:
        """Return a column's cells as stripped strings; a missing cell is the empty string."""
        codes, texts = self.factorize_texts(name)
        return list(np.array(texts, dtype=object)[codes].tolist())

    def factorize_texts(self, name: str) -> tuple[NDArray[np.intp], list[str]]:
        """Return each cell's index into the column's distinct texts, and those texts.

        A missing cell has the index -1, and the last text is the empty string.
        """
        codes, distinct_cells = pd.factorize(self.cells[self.resolve_header(name)])
        return codes, [*map(_format_cell, distinct_cells.tolist()), ""]

    def get_numbers(self, name: str, *, allow_missing: bool = False) -> NDArray[np.float64]:
        """Return a column as floats. With `allow_missing`, a missing cell is NaN.

        Raises:
            DataError: A cell is not a finite number.
        """
        values = self.parse_numbers(name)
        is_invalid = ~np.isfinite(values)
        if allow_missing and is_invalid.any():
            is_invalid &= ~self._match_markers(name, _MISSING_MARKERS)
        if is_invalid.any():
            row_index = int(is_invalid.argmax())
            text = self.get_texts(name)[row_index]
            is_missing = text.casefold() in _MISSING_MARKERS
            problem = "the value is missing." if is_missing else f'"{text}" is not a number.'
            raise self.create_cell_error(row_index, name, problem)
        return values

    def get_missing_mask(self, name: str) -> NDArray[np.bool]:
        """Return whether each cell is missing. "none" and "-" are valid as categories."""
        markers = _MISSING_MARKERS if self.is_numeric(name) else _MISSING_CATEGORY_MARKERS
        return self._match_markers(name, markers)

    def _match_markers(self, name: str, markers: Collection[str]) -> NDArray[np.bool]:
        # For speed, compare only the cells that are not numbers.
        is_text = ~np.isfinite(self.parse_numbers(name))
        text_cells = Table(self.cells.loc[is_text, [self.resolve_header(name)]])
        codes, texts = text_cells.factorize_texts(name)
        is_marker = np.zeros_like(is_text)
        is_marker[is_text] = np.array([text.casefold() in markers for text in texts])[codes]
        return is_marker

    def is_numeric(self, name: str) -> bool:
        """Return whether most non-missing cells are numbers; any text is then an invalid cell."""
        present_count = len(self) - int(self._match_markers(name, _MISSING_MARKERS).sum())
        return int(np.isfinite(self.parse_numbers(name)).sum()) * 2 > present_count

    def get_categories[Level](self, name: str, levels: Sequence[Level]) -> list[Level]:
        """Return each cell as one of `levels`, ignoring letter case and number formatting.

        Raises:
            DataError: A cell matches no level, or several.
        """
        texts = self.get_texts(name)
        level_by_spelling = {_format_cell(level): level for level in levels}
        level_by_text = {}
        for row_index, text in enumerate(texts):
            if text in level_by_text:
                continue
            matches = self._match_levels(text, name, level_by_spelling)
            if len(matches) != 1:
                raise self._create_level_error(row_index, name, matches, levels)
            level_by_text[text] = level_by_spelling[matches[0]]
        return [level_by_text[text] for text in texts]

    def _match_levels(self, text: str, name: str, spellings: Collection[str]) -> list[str]:
        matches = [text] if text in spellings else find_matches(text, spellings)
        if matches or not re.fullmatch(r"[-+\d.,eE]+", text):
            return matches
        number = self._parse_cell(text, name)
        return [spelling for spelling in spellings if _parse_number(spelling, ".") == number][:1]

    def _create_level_error(
        self, row_index: int, name: str, matches: Sequence[str], levels: Sequence[object]
    ) -> DataError:
        text = self.get_texts(name)[row_index]
        if matches:
            problem = f'"{text}" may be {" or ".join(matches)}, which differ only in case.'
            return self.create_cell_error(row_index, name, problem)
        if text.casefold() in _MISSING_MARKERS:
            return self.create_cell_error(row_index, name, "the value is missing.")
        error = self.create_cell_error(row_index, name, f'"{text}" is not a known category.')
        return DataError(str(error), unknown_name=text, valid_names=levels)

    def list_levels(self, name: str) -> list[str]:
        """Return a column's sorted categories, each in its most frequent spelling."""
        return sorted(
            level
            for spellings in self.group_spellings(name)
            for level in (spellings if is_case_significant(spellings) else spellings[:1])
        )

    def group_spellings(self, name: str) -> list[list[str]]:
        """Group a column's distinct texts that differ only in case, most frequent first."""
        groups: dict[object, dict[object, str]] = {}
        for text, _ in Counter(self.get_texts(name)).most_common():
            number = _parse_number(text, ".")
            if not np.isnan(number):
                groups.setdefault(number, {number: text})
            elif text.casefold() not in _MISSING_CATEGORY_MARKERS:
                spellings = groups.setdefault(normalize_name(text), {})
                spellings.setdefault(normalize_spelling(text), text)
        return [list(spellings.values()) for spellings in groups.values()]

    @cached_property
    def distinct_row_count(self) -> int:
        return len(self.cells.astype(str).drop_duplicates())

    def parse_numbers(self, name: str) -> NDArray[np.float64]:
        """Return a column as floats, with NaN for each cell that is not a number.

        Raises:
            DataError: A cell's decimal mark is ambiguous, as in "1,234".
        """
        if name not in self._number_cache:
            column = self.cells[self.resolve_header(name)]
            self._number_cache[name] = self._parse_column(column, name)
        return self._number_cache[name].copy()

    @cached_property
    def _number_cache(self) -> dict[str, NDArray[np.float64]]:
        return {}

    def _parse_column(self, column: pd.Series, name: str) -> NDArray[np.float64]:
        if pd.api.types.is_numeric_dtype(column.dtype):
            return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
        codes, cells = pd.factorize(column)
        numbers = np.full(len(cells), np.nan)
        is_plain = np.zeros(len(cells), bool)
        if isinstance(cells.dtype, pd.StringDtype) and self._decimal_mark == ".":
            is_plain = cells.str.fullmatch(_PLAIN_NUMBER_PATTERN)
            numbers[is_plain] = cells[is_plain].astype(float)
        numbers[~is_plain] = [self._parse_cell(cell, name) for cell in cells[~is_plain].tolist()]
        return np.asarray(np.append(numbers, np.nan)[codes])  # a missing cell has the code -1

    def _parse_cell(self, cell: Any, name: str) -> float:
        if isinstance(cell, int | float):
            return float(cell)
        text = _format_cell(cell)
        with_point = _parse_number(text, ".")
        with_comma = _parse_number(text, ",")
        if np.isnan(with_point) or np.isnan(with_comma) or with_point == with_comma:
            return with_comma if np.isnan(with_point) else with_point
        if self._decimal_mark is None:
            raise DataError(
                f'{self.source}, column "{name}": "{text}" may be {with_point:g} or '
                f"{with_comma:g}. Save the table with decimal points and no thousands separators."
            )
        return with_point if self._decimal_mark == "." else with_comma

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The decimal mark of the cells that parse in only one way; None if it is ambiguous."""
        columns = [
            column
            for _, column in self.cells.items()
            if not pd.api.types.is_numeric_dtype(column.dtype)
        ]
        if self.separator != ";" and not any(
            column.astype(str).str.contains(r"\d,\d").any() for column in columns
        ):
            return "."
        cells = (cell for column in columns for cell in column.unique().tolist())
        texts = {cell for cell in cells if isinstance(cell, str)}
        marks_by_text = [
            [mark for mark, pattern in _NUMBER_PATTERNS.items() if pattern.fullmatch(text.strip())]
            for text in texts
        ]
        evident_marks = {marks[0] for marks in marks_by_text if len(marks) == 1}
        if not evident_marks and self.separator != ";":
            comma_pattern = _NUMBER_PATTERNS[","]
            is_ambiguous = any("," in text and comma_pattern.fullmatch(text) for text in texts)
            return None if is_ambiguous else "."
        return evident_marks.pop() if len(evident_marks) == 1 else None


def _format_cell(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))  # a workbook stores 3 as 3.0
    text = " ".join(str(cell).split())
    is_escaped_formula = text[:2] in ("'=", "'+", "'-", "'@")
    return text[1:] if is_escaped_formula else text


def _parse_number(text: str, decimal_mark: str) -> float:
    text = text.replace("\N{MINUS SIGN}", "-")
    if not _NUMBER_PATTERNS[decimal_mark].fullmatch(text):
        return np.nan
    return float(re.sub(rf"[^\deE+\-{decimal_mark}]", "", text).replace(",", "."))
