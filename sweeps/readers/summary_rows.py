"""Drop the rows of totals, averages and other statistics that spreadsheets add to a table."""

import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from surrogate.data.dataset import Array
from surrogate.data.table import Table
from surrogate.data.table_files import normalize_name
from surrogate.errors import DataError
from sweeps.readers.header import NUMBER_OR_TIME

logger = logging.getLogger(__name__)

Mask = NDArray[np.bool]
RowSelection = Mask | slice

_TOTAL = (
    "(?:sub-?)?total(?:s|es?|t)?|sums?|(?:gesamt|zwischen)?summe|(?:ins)?gesamt|somme|summa|suma|"
    "soma|totaal|razem|итого|всего|合计|总计|合計"
)
_MEAN = (
    "averages?|avg|means?|mittel(?:wert)?|durchschnitt|moyenne|m[eé]dia|promedio|gemiddelde?|"
    "среднее|平均值?|ø"
)
# For each statistic: the words that label its row, and the functions behind its cells.
_STATISTICS: dict[str, tuple[str, list[Callable[[Array], float]]]] = {
    "total": (_TOTAL, [np.sum, np.mean, len]),
    "mean": (_MEAN, [np.mean, len]),
    "median": ("median|50%", [np.median]),
    "quartile": ("[27]5%", [partial(np.percentile, q=25), partial(np.percentile, q=75)]),
    "minimum": ("min(?:imum)?", [np.min]),
    "maximum": ("max(?:imum)?", [np.max]),
    "deviation": (
        r"sd|std|st(?:an)?d?(?:ard)?\.? ?dev(?:iation|\.[ps])?",
        [np.std, partial(np.std, ddof=1)],
    ),
    "count": ("count", [len]),
}
_NON_DESIGN_STATISTICS = ("total", "deviation", "count")
_EXACT_LABEL = r"(?:(?:grand|sub|annual|overall|sum) ?)?(?:{})[.:]?(?: ?[(\[].*[)\]])?"
_EMBEDDED_LABEL = r"(?:.*[ -])?(?:{})(?:[ :,].*)?"
_ANY_WORD = "|".join(words for words, _ in _STATISTICS.values())
_ANY_LABEL = re.compile(
    _EXACT_LABEL.format(_ANY_WORD) + "|" + _EMBEDDED_LABEL.format(f"{_TOTAL}|{_MEAN}"),
    re.IGNORECASE,
)
_NUMBER_CELL = "[-+\N{MINUS SIGN}]?[0-9 \xa0\u202f.,']*(?:[eE][-+]?[0-9]+)?|#.*"
_LABEL_COLUMN_COUNT = 2
_END_ROW_COUNT = 50
_MAX_FACTOR_LEVELS = 5
_MAX_UNLABELED_ROWS = 3
_MIN_SUMMARIZED_ROWS = 4
_MAX_LISTED_ROWS = 8


@dataclass(frozen=True)
class _Label:
    text: str
    statistic: str
    is_certain: bool
    """Whether the label alone shows that the row is a summary, whatever its numbers."""
    is_exact: bool
    """Whether the label has no other words than the statistic's name."""


def drop_summary_rows(table: Table, expected_names: set[str], *, totals_only: bool) -> Table:
    """Return `table` without its summary rows, and log which rows were dropped.

    Args:
        table: The table as it was read.
        expected_names: The normalized names of the columns that the caller will use.
        totals_only: Keep the statistics that could be valid designs, such as a mean.
    """
    labels = dict(_find_labels(table.cells, expected_names))
    is_data = np.ones(len(table), bool)
    is_data[list(labels)] = False
    if not is_data.any():
        return table
    first_data_index, last_data_index = np.flatnonzero(is_data)[[0, -1]]
    checker = _SummaryChecker(table)
    summaries = {}
    group_start = 0
    group = slice(0)
    for index, label in sorted(labels.items()):
        if index > group_start:  # else the row follows another summary of the same group
            group = slice(group_start, index)
        group_start = index + 1
        is_last = index > last_data_index
        # Between data rows, a summary covers only the group above it. There, a row that equals
        # the average of all rows is a case that is named so.
        candidate_groups: list[RowSelection] = (
            [is_data, group] if is_last or index < first_data_index else [group]
        )
        if label.is_certain:
            summaries[index] = label.text
        elif totals_only and label.statistic not in _NON_DESIGN_STATISTICS:
            continue
        elif any(
            checker.matches_statistic(index, label.statistic, rows) for rows in candidate_groups
        ):
            summaries[index] = label.text
        elif label.is_exact and not totals_only and is_last:
            logger.warning(
                f'{table.format_row_location(index)} is labelled "{label.text}", but does not '
                "match the other rows, so it is used as data. Delete it if it is a summary."
            )
    summaries |= checker.find_unlabeled_rows(is_data, totals_only=totals_only)
    if not summaries:
        return table
    names = [
        f'row {table.cells.index[index]} ("{text}")' for index, text in sorted(summaries.items())
    ]
    omitted_count = len(names) - _MAX_LISTED_ROWS
    suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    listing = ", ".join(names[:_MAX_LISTED_ROWS])
    logger.info(f"Left out of {table.source}, as a summary of other rows: {listing}{suffix}.")
    return replace(table, cells=table.cells[~np.isin(np.arange(len(table)), list(summaries))])


def _find_labels(cells: pd.DataFrame, expected_names: set[str]) -> Iterator[tuple[int, _Label]]:
    """Yield the row index and label of each cell that names a statistic, not a category."""
    columns = [("", cells.index.to_series()), *cells.items()]
    # From the right, so that the leftmost label of a row takes precedence.
    for column_number, (name, column) in reversed(list(enumerate(columns))):
        if pd.api.types.is_numeric_dtype(column.dtype):
            continue
        # To save time on large tables, later columns are scanned only if an end has a label.
        end_cells = pd.concat([column.head(_END_ROW_COUNT), column.tail(_END_ROW_COUNT)])
        if column_number > _LABEL_COLUMN_COUNT and not _match_labels(end_cells).any():
            continue
        is_label = _match_labels(column)
        if not is_label.any():
            continue
        texts = column.astype(str).fillna("").str.strip().reset_index(drop=True)
        other_texts = texts[~is_label & (texts != "")]
        has_values = other_texts.str.fullmatch(NUMBER_OR_TIME).mean() > 0.5
        has_categories = not has_values and (other_texts.empty or other_texts.duplicated().any())
        is_input = normalize_name(name) in expected_names
        is_repeated = texts[is_label].duplicated(keep=False)
        for index, text in texts[is_label].items():
            statistic, is_exact = _classify_label(text)
            is_subtotal = normalize_name(text).startswith("sub")
            if has_categories and is_repeated[index] and name and not is_subtotal:
                continue
            if has_values:
                # In a later column, a word among numbers is an error in a row of data.
                preceding = cells.iloc[index, : max(column_number - 1, 0)]
                is_first = not any(str(cell).strip() for cell in preceding)
                # An input may have a level such as "max" beside its numbers.
                may_be_level = is_input and is_repeated[index] and statistic != "total"
                is_certain = is_first and not text[0].isdecimal() and not may_be_level
            else:
                is_certain = is_exact and statistic == "total" and not is_input
            yield index, _Label(text, statistic, is_certain, is_exact)


def _match_labels(column: pd.Series) -> pd.Series:
    texts = column.astype(str).reset_index(drop=True)
    words = texts[texts.str.contains(_ANY_WORD, case=False, na=False)].unique().tolist()
    return texts.isin([word for word in words if _ANY_LABEL.fullmatch(word.strip())])


def _classify_label(text: str) -> tuple[str, bool]:
    """Return the statistic that `text` names, and whether `text` has no other words."""
    for statistic, (words, _) in _STATISTICS.items():
        if re.fullmatch(_EXACT_LABEL.format(words), text, re.IGNORECASE):
            return statistic, True
    is_mean = re.fullmatch(_EMBEDDED_LABEL.format(_MEAN), text, re.IGNORECASE)
    return "mean" if is_mean else "total", False


class _SummaryChecker:
    """Compares the numbers in a row with statistics of other rows."""

    def __init__(self, table: Table) -> None:
        # Numbered, because names may be empty or repeated.
        names = list(map(str, range(table.cells.shape[1])))
        self._table = replace(table, cells=table.cells.set_axis(names, axis=1))

    def matches_statistic(self, index: int, statistic: str, rows: RowSelection) -> bool:
        """Return whether every number in row `index` is the `statistic` of `rows`."""
        functions = _STATISTICS[statistic][1]
        pairs = list(self._iterate_cells(index, rows))
        # A row of totals may average its inputs, but at least one cell is a sum.
        if statistic == "total" and not any(_is_close(*pair, np.sum) for pair in pairs):
            return False
        return bool(pairs) and all(
            any(_is_close(cell, values, function) for function in functions)
            for cell, values in pairs
        )

    def find_unlabeled_rows(self, is_data: Mask, *, totals_only: bool) -> dict[int, str]:
        """Find final rows whose numbers are all sums, or all means if the row has no text."""
        summaries: dict[int, str] = {}
        for index in np.flatnonzero(is_data)[-_MAX_UNLABELED_ROWS:].tolist():
            rows = is_data.copy()
            rows[min(summaries, default=index) :] = False
            if rows.sum() < _MIN_SUMMARIZED_ROWS:
                continue
            may_be_mean = not totals_only and self._find_number_cells(index).all()
            if self._count_evidence(index, rows, np.sum, _is_outside_range) >= 2:
                summaries[index] = "total"
            elif may_be_mean and self._count_evidence(index, rows, np.mean, _is_central) >= 3:
                summaries[index] = "mean"
        return summaries

    def _count_evidence(
        self,
        index: int,
        rows: Mask,
        function: Callable[[Array], float],
        is_evidence: Callable[[float, Array], bool],
    ) -> int:
        """Count the cells that would be unusual in a data row; 0 unless all match `function`."""
        count = 0
        for cell, values in self._iterate_cells(index, rows):
            if np.ptp(values):
                if not _is_close(cell, values, function):
                    return 0
                if is_evidence(cell, values):
                    count += 1
        return count

    def _find_number_cells(self, index: int) -> pd.Series:
        """Return whether each cell of row `index` is a number, a spreadsheet error or empty."""
        texts = self._table.cells.iloc[index].astype(str).fillna("").str.strip()
        return texts.str.fullmatch(_NUMBER_CELL)

    def _iterate_cells(self, index: int, rows: RowSelection) -> Iterator[tuple[float, Array]]:
        """Yield each number of a row with the numbers of `rows` in its column, if there are two."""
        for name in self._table.cells.columns[self._find_number_cells(index)]:
            try:
                numbers = self._table.parse_numbers(name)
            except DataError:  # an ambiguous number is reported if its column is used
                continue
            values = numbers[rows][np.isfinite(numbers[rows])]
            if np.isfinite(numbers[index]) and len(values) > 1:
                yield float(numbers[index]), values


def _get_rounding_error(number: float) -> float:
    exponent = Decimal(repr(number)).normalize().as_tuple().exponent
    return 0.5 * 10.0 ** min(int(exponent), 0)


def _is_close(cell: float, values: Array, function: Callable[[Array], float]) -> bool:
    # The cell may have been computed before the values were rounded for export.
    tolerance = values.std() * (0.05 * np.sqrt(len(values)) if function is np.sum else 0.01)
    return bool(abs(cell - function(values)) <= tolerance + _get_rounding_error(cell))


def _is_outside_range(cell: float, values: Array) -> bool:
    """A sum within the values' range may be a design, such as the centre of a coded factorial."""
    return bool(abs(cell) > np.abs(values).max())


def _is_central(cell: float, values: Array) -> bool:
    """Exclude columns of few levels, whose mean is the centre point of a factorial design."""
    is_continuous = len(np.unique(values)) > _MAX_FACTOR_LEVELS
    return is_continuous and bool(abs(cell - values.mean()) < 0.1 * values.std())
