"""Find the date columns in a table of bills, and read each row's period from them."""

import calendar
import re
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise

import numpy as np
import pandas as pd

from surrogate.data.table import Table
from surrogate.timeseries.date_order import DateOrder
from surrogate.timeseries.engine_times import DEFAULT_YEAR
from surrogate.timeseries.timestamps import list_dates, read_times
from sweeps.errors import InputError

Period = tuple[date, date]

_START_WORDS = {"start", "started", "starting", "startdate", "begin", "beginning", "from", "first"}
_START_WORDS |= {"von", "beginn", "début", "desde", "inicio"}
_END_WORDS = {"end", "ended", "ending", "enddate", "finish", "to", "until", "through", "last"}
_END_WORDS |= {"bis", "ende", "fin", "hasta"}
_PERIOD_WORDS = {"date", "month", "period", "quarter", "week", "season", "datum", "monat", "mois"}
_MONTH_PATTERN = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE_PATTERN = (
    rf".*\d[-/.]\d\d?[-/.]\d.*|(?:.*[\W\d_])?{_MONTH_PATTERN}(?:[ruoceitly][a-z]{{0,5}})?(?:[\W\d_].*)?|"
    r"\d{4}[-/]\d\d?|\d\d?[-/]\d{4}|.*\bq[1-4]\b.*|(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-3]\d)?"
)
_MONTH_FORMATS = (
    "%Y-%m",
    "%m-%Y",
    "%b-%Y",
    "%B-%Y",
    "%Y-%b",
    "%Y-%B",
    "%b-%y",
    "%B-%y",
    "%y-%b",
    "%b",
    "%B",
)
_NUMERIC_MONTH_FORMATS = ("%m", "%Y-%m-01", "%Y-%m-01-00:00:00")
"""Accepted only in a column named "month". A spreadsheet stores a month as its first day."""
_COLUMN_ADVICE = "Give each row's first and last day in columns named `start` and `end`"


def find_period_columns(table: Table, candidates: Sequence[str], *, is_strict: bool) -> list[str]:
    """Return the start and end columns among `candidates`, or a month column, or no column.

    Unless `is_strict`, date columns are ignored if their names do not mark a start and an end.

    Raises:
        InputError: The date columns are ambiguous.
    """
    if table.has_column("start") and table.has_column("end"):
        return ["start", "end"]
    date_columns = [name for name in candidates if _is_date_column(table, name)]
    starts = [name for name in date_columns if _split_words(name) & _START_WORDS]
    ends = [name for name in date_columns if _split_words(name) & _END_WORDS]
    if len(starts) == len(ends) == 1 and starts != ends:
        return [*starts, *ends]
    if table.has_column("start") or table.has_column("end"):
        return ["start", "end"]  # the missing one is reported when it is read
    if not is_strict:
        return []
    months = [name for name in date_columns if _parse_months(table, name) is not None]
    if months and not (starts or ends):
        return [months[0]]
    if len(date_columns) in (0, 2):
        return date_columns
    raise InputError(_describe_unclear_columns(table, date_columns))


def read_periods(
    table: Table, names: Sequence[str], cases: list[int], order: DateOrder | None
) -> list[Period]:
    """Return the first and last day of each row.

    Args:
        names: The result of `find_period_columns`.
        cases: The case index of each row. Only periods of one case must be adjacent.
        order: Resolves ambiguous dates.
    """
    if len(names) == 1:
        months = _parse_months(table, names[0])
        assert months is not None
        return [
            (first, first.replace(day=calendar.monthrange(first.year, first.month)[1]))
            for first in months
        ]
    date_texts = [text for name in names for text in list_dates(table, name)]
    columns = []
    for name in names:
        times = read_times(table, [name], order, get_related=lambda: date_texts)
        is_invalid = times != times.dt.normalize()
        if is_invalid.any():
            raise table.create_cell_error(
                int(is_invalid.argmax()), name, "it needs a date, without a time of day."
            )
        columns.append(times.dt.date.tolist())
    has_boundary_names = (
        _split_words(names[0]) & _START_WORDS and _split_words(names[1]) & _END_WORDS
    )
    periods: list[Period] = list(
        zip(*(columns if has_boundary_names else sorted(columns)), strict=True)
    )
    sorted_periods = sorted({*zip(cases, periods, strict=True)})
    gaps = {
        (next_start - end).days
        for (case, (_, end)), (next_case, (next_start, _)) in pairwise(sorted_periods)
        if case == next_case
    }
    # Other pairs of dates, such as those of the invoice and the payment, are not adjacent.
    if not has_boundary_names and gaps not in ({0}, {1}):
        raise InputError(_describe_unclear_columns(table, names))
    if {0, 1} <= gaps:
        raise InputError(
            f"In {table.source} some periods start on the day that the one before ends, and others "
            "a day later. Use one convention for all."
        )
    # Where each period ends on the day that the next one starts, that day belongs to the next.
    is_end_exclusive = 0 in gaps or any(
        first < last and f"{first:%m%d}" == f"{last:%m%d}" for first, last in periods
    )
    if is_end_exclusive:
        periods = [(first, last - timedelta(1)) for first, last in periods]
    for index, (first, last) in enumerate(periods):
        if not 0 <= (last - first).days < 366:
            raise table.create_cell_error(
                index, names[1], "a period ends after its start, within a year."
            )
    return periods


def _describe_unclear_columns(table: Table, names: Sequence[str]) -> str:
    quoted = " and ".join(f'"{name}"' for name in names)
    return (
        f"{table.source}: cannot tell each row's period from {quoted}. {_COLUMN_ADVICE}; or, if "
        f"each value is for the whole run, remove {quoted}."
    )


def _split_words(name: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return set(re.findall(r"[^\W\d_]+", spaced.casefold()))


def _is_date_column(table: Table, name: str) -> bool:
    """Detect dates from the cells of the column `name`, or else from its header."""
    texts = pd.Series([text for text in table.get_texts(name) if text], dtype=str)
    if texts.empty:
        return False
    if texts.str.fullmatch(_DATE_PATTERN, case=False).mean() > 0.5:
        return True
    words = _split_words(name)
    if not table.is_numeric(name):
        return bool(words & _PERIOD_WORDS)
    # Spreadsheet dates are integers, but so are meter readings and counts of days.
    other_words = words - _PERIOD_WORDS - _START_WORDS - _END_WORDS - {"bill", "billing", "no"}
    return bool(words - {"bill", "billing", "no"}) and not other_words


def _parse_months(table: Table, name: str) -> list[date] | None:
    """Return the first day of each row's month, or None if a cell is not a month."""
    texts = pd.Series(table.get_texts(name)).str.replace(r"\bSept\b", "Sep", regex=True, case=False)
    texts = texts.str.replace(r"^(\d{4})(\d\d)$", r"\1-\2", regex=True)
    texts = texts.str.replace(r"[/. ',_]+", "-", regex=True).str.strip("-")
    formats = list(_MONTH_FORMATS)
    if "month" in _split_words(name):
        formats += _NUMERIC_MONTH_FORMATS
    parsed = pd.DataFrame(
        {spec: pd.to_datetime(texts, format=spec, errors="coerce") for spec in formats}
    )
    months = parsed.bfill(axis=1).iloc[:, 0]
    if months.isna().any():
        return None
    has_year = parsed.filter(regex="%[yY]").notna().any(axis=None)
    years = months.dt.year if has_year else np.full(len(table), DEFAULT_YEAR)
    if not has_year and table.has_column("year"):
        years = table.get_numbers("year")
    return [date(int(year), month, 1) for year, month in zip(years, months.dt.month, strict=True)]
