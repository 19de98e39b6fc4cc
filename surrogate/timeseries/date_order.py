"""Infer the order of day, month and year in dates such as 04/03/2024 and 23-03-01."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from surrogate.errors import DataError

DateOrder = Literal["day-first", "month-first", "year-first"]
RelatedDates = Callable[[], Iterable[str]]
"""Returns the dates of other columns or files from the same source. Called only if needed."""

SHORT_DATE = re.compile(r"(\d{1,2})([-/. ])(\d{1,2}|[A-Za-z]{3})\2(\d{1,2}|\d{4})")
_FORMATS = {"day-first": "%d-{}-%y", "month-first": "{}-%d-%y", "year-first": "%y-{}-%d"}


def resolve_date_order(
    texts: Sequence[str], order: DateOrder | None, get_related: RelatedDates, location: str
) -> DateOrder:
    """Validate `order` against the dates in `texts`, or infer it if it is None.

    Args:
        get_related: Called if `texts` alone are ambiguous.
        location: Names the column in error messages.

    Raises:
        DataError: The dates are ambiguous, or contradict each other or `order`.
    """
    dates = _match_dates(texts)
    if not dates or order == "year-first":
        return order or "day-first"

    def collect_related_dates() -> list[re.Match[str]]:
        style = _get_style(dates[0])
        return [date for date in _match_dates(get_related()) if _get_style(date) == style] or dates

    if order is None and all(len(date[4]) <= 2 for date in dates):
        is_year_first = _is_year_first(dates)
        if is_year_first is None:
            is_year_first = _is_year_first(collect_related_dates())
        if is_year_first:
            return "year-first"
        # With slashes, dots or a month's name, the year conventionally comes last.
        if is_year_first is None and dates[0][2] == "-" and dates[0][3].isdecimal():
            raise DataError(
                f'{location}: "{dates[0][0]}" may have its year first or last. Specify '
                "`dates: year-first`, `dates: day-first` or `dates: month-first`."
            )
    return _resolve_day_and_month(dates, order, collect_related_dates, location)


def _match_dates(texts: Iterable[str]) -> list[re.Match[str]]:
    return [match for text in dict.fromkeys(texts) if (match := SHORT_DATE.fullmatch(text))]


def _get_style(date: re.Match[str]) -> tuple[str, bool, bool]:
    return date[2], date[3].isdecimal(), len(date[4]) == 4


def _is_year_first(dates: list[re.Match[str]]) -> bool | None:
    """Return whether the year comes first; None if that is ambiguous.

    Prefer the order that gives more valid dates, then much smaller steps, then sorted dates.
    """
    texts = [f"{date[1]}-{date[3]}-{date[4]}" for date in dates]
    month = "%m" if dates[0][3].isdecimal() else "%b"
    days_by_order = {
        order: pd.to_datetime(texts, format=pattern.format(month), errors="coerce").dropna()
        for order, pattern in _FORMATS.items()
    }
    year_first = days_by_order.pop("year-first")
    year_last = min(days_by_order.values(), key=lambda days: (-len(days), _sum_steps(days)))
    if len(year_last) == 0:
        return len(year_first) > 0
    # A single mistyped date must not determine the order; it is reported as an error later.
    if min(len(year_first), len(year_last)) < 0.9 * max(len(year_first), len(year_last)):
        return len(year_first) > len(year_last)
    shorter, longer = sorted([_sum_steps(year_first), _sum_steps(year_last)])
    if longer > 2 * shorter:
        return _sum_steps(year_first) == shorter
    if _is_sorted(year_first) != _is_sorted(year_last):
        return _is_sorted(year_first)
    return None if len(year_first) == len(year_last) else len(year_first) > len(year_last)


def _sum_steps(days: pd.DatetimeIndex) -> float:
    return float(np.abs(np.diff(days.to_numpy()) / np.timedelta64(1, "D")).sum())


def _is_sorted(days: pd.DatetimeIndex) -> bool:
    return bool(days.is_monotonic_increasing or days.is_monotonic_decreasing)


def _resolve_day_and_month(
    dates: list[re.Match[str]],
    order: DateOrder | None,
    collect_related_dates: Callable[[], list[re.Match[str]]],
    location: str,
) -> DateOrder:
    day_first, month_first = _list_evident_dates(dates)
    if (day_first or order == "day-first") and month_first:
        raise DataError(f'{location}: "{month_first[0]}" has its month first, unlike the others.')
    if order == "month-first" and day_first:
        raise DataError(f'{location}: "{day_first[0]}" cannot have its month first.')
    ambiguous = [
        date[0]
        for date in dates
        if date[2] != "." and date[3].isdecimal() and int(date[1]) != int(date[3])
    ]
    if ambiguous and not (order or day_first or month_first):
        day_first, month_first = _list_evident_dates(collect_related_dates())
        if bool(day_first) == bool(month_first):
            raise DataError(
                f'{location}: "{ambiguous[0]}" may have its day or its month first. '
                "Specify `dates: day-first` or `dates: month-first`."
            )
    return order or ("month-first" if month_first else "day-first")


def _list_evident_dates(dates: list[re.Match[str]]) -> tuple[list[str], list[str]]:
    """Return the dates that must be day-first, and those that must be month-first."""
    numeric = [date for date in dates if date[3].isdecimal()]
    day_first = [date[0] for date in numeric if int(date[1]) > 12]
    month_first = [date[0] for date in numeric if int(date[3]) > 12]
    return day_first, month_first
