"""Parse dates and times in the formats that loggers and spreadsheets write."""

import re
import warnings
from collections.abc import Callable, Sequence
from datetime import UTC, timedelta, timezone, tzinfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from surrogate.data.table import Table
from surrogate.timeseries.compact_times import expand_compact_clocks, expand_compact_times
from surrogate.timeseries.date_order import SHORT_DATE, DateOrder, RelatedDates, resolve_date_order
from surrogate.timeseries.engine_times import has_engine_times, read_engine_times
from surrogate.timeseries.timestamp_formats import (
    CLOCK_PATTERN,
    PLAIN_DATE_PATTERN,
    normalize_timestamps,
)

_ZONE_PATTERN = r"Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?"
_TIMESTAMP_PATTERN = (
    rf"^\s*(?P<date>.*?)[\sT,]*(?:(?P<clock>{CLOCK_PATTERN})\s*(?P<zone>{_ZONE_PATTERN})?)?\s*$"
)
_ISO_DATE = re.compile(r"(\d{4})[-/. ](\d\d?)[-/. ](\d\d?)")
_MONTH_NAME = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_COMPONENTS = ("year", "month", "day", "hour", "minute", "second")


def read_times(
    table: Table,
    names: Sequence[str],
    order: DateOrder | None,
    *,
    year: int | None = None,
    get_related: RelatedDates = tuple,
) -> pd.Series:
    """Parse a timestamp for each row of `table`. Empty cells give NaT.

    Args:
        names: One timestamp column; a date column and a time column; or the columns of year,
            month, day, and optionally hour, minute and second.
        order: Order of the date's fields, or None to infer it.
        year: Year of the first row of an EnergyPlus output file.
        get_related: Returns further dates from the same source, which resolve an ambiguous order.

    Raises:
        DataError: A cell cannot be parsed, or the order is ambiguous.
    """
    first_column = table.cells[table.resolve_header(names[0])].reset_index(drop=True)
    if len(names) > 2:
        return _combine_components(table, names)
    if len(names) == 1 and pd.api.types.is_datetime64_any_dtype(first_column.dtype):
        return first_column
    if len(names) == 1 and has_engine_times(table, names[0]):
        return read_engine_times(table, names[0], year)
    dates, clocks, zones = _split_timestamps(table, names[0], expand_compact_times)
    days = _parse_dates(table, names[0], dates, order, get_related)
    if len(names) == 2:
        # A workbook may put a placeholder date before a time.
        placeholders, clocks, zones = _split_timestamps(table, names[1], expand_compact_clocks)
        _require_valid(table, names[1], (clocks != "") | ((placeholders == "") & days.isna()))
    times = days + _map_categories(clocks, _parse_time_of_day).astype("timedelta64[us]")
    _require_valid(table, names[-1], times.notna() | days.isna())
    has_zone = zones != ""
    if not has_zone.any():
        return times
    _require_valid(table, names[-1], has_zone | days.isna(), "only other rows have a time zone")
    offsets = _map_categories(zones, _parse_utc_offset).astype("timedelta64[us]")
    return (times - offsets).dt.tz_localize(UTC).dt.tz_convert(timezone(offsets.dropna().min()))


def list_dates(table: Table, name: str) -> list[str]:
    """Return the distinct dates of the column `name` as text, without their times of day."""
    dates, _, _ = _split_timestamps(table, name, expand_compact_times)
    return list(dates.cat.categories)


def convert_time_zone(times: pd.Series, zone: str | None) -> pd.Series:
    """Convert `times` to `zone`, or localize them if they are naive. None changes nothing.

    At a daylight saving transition, the row order resolves a repeated hour, and a nonexistent
    time becomes NaT.
    """
    if zone is None:
        return times
    if times.dt.tz is not None:
        return times.dt.tz_convert(zone)
    is_repeated = (times <= times.cummax().shift()).to_numpy()
    is_descending = is_repeated.mean() > 0.5
    is_dst = (times >= times.cummin().shift()).to_numpy() if is_descending else ~is_repeated
    return times.dt.tz_localize(zone, ambiguous=is_dst, nonexistent="NaT")


def get_standard_time_zone(times: pd.Series) -> tzinfo | None:
    """Return the zone of `times` without daylight saving, in which every day has 24 hours."""
    if times.dt.tz is None or times.isna().all():
        return None
    first_time = times.min()
    return timezone(first_time.utcoffset() - (first_time.dst() or timedelta(0)))


def _combine_components(table: Table, names: Sequence[str]) -> pd.Series:
    components = {
        component: table.get_numbers(name, allow_missing=True)
        for component, name in zip(_COMPONENTS, names, strict=False)
    }
    years = components["year"]
    times = pd.to_datetime(pd.DataFrame(components), errors="coerce").where(years > 999)
    _require_valid(table, names[0], times.notna() | np.isnan(years))
    return times


def _split_timestamps(
    table: Table, name: str, expand_compact: Callable[[pd.Series], pd.Series]
) -> list[pd.Series]:
    """Return each cell's date, time of day and time zone, as categorical series of text."""
    codes, cells = pd.factorize(table.cells[table.resolve_header(name)].astype(str).fillna(""))
    texts = expand_compact(pd.Series(cells).str.strip())
    parts = _extract_parts(texts)
    plain_pattern = rf"^(?:{PLAIN_DATE_PATTERN}|\d*\.?\d*)$"
    if not pc.all(pc.match_substring_regex(parts[0].dictionary, plain_pattern)).as_py():
        parts = _extract_parts(normalize_timestamps(texts))
    return [pd.Series(part.take(codes).to_pandas()) for part in parts]


def _extract_parts(texts: pd.Series) -> list[pa.DictionaryArray]:
    parts = pc.extract_regex(pa.array(texts, pa.string()), _TIMESTAMP_PATTERN).flatten()
    return [part.dictionary_encode() for part in parts]


def _map_categories(texts: pd.Series, convert: Callable[[str], object]) -> pd.Series:
    return pd.Series(texts.cat.categories.map(convert).take(texts.cat.codes))


def _parse_dates(
    table: Table, name: str, dates: pd.Series, order: DateOrder | None, get_related: RelatedDates
) -> pd.Series:
    texts = dates.cat.categories
    numbers = pd.to_numeric(texts, errors="coerce")
    if numbers.notna().sum() == (texts != "").sum():
        if texts[texts != ""].str.fullmatch(r"\d\.?\d{0,6}[eE]\+?(?:09|1\d)").all():
            reason = "a spreadsheet has rounded away its last digits"
            _require_valid(table, name, dates == "", reason)
        distinct_days = _convert_numbers(numbers)
    else:
        location = f'{table.source}, column "{name}"'
        order = resolve_date_order(texts.tolist(), order, get_related, location)
        with warnings.catch_warnings(action="ignore"):
            distinct_days = pd.DatetimeIndex([_parse_date(text, order) for text in texts])
    days = pd.Series(distinct_days.as_unit("us").take(dates.cat.codes))
    _require_valid(table, name, days.notna() | (dates == ""))
    return days


def _convert_numbers(numbers: pd.Index) -> pd.DatetimeIndex:
    """Convert spreadsheet serial dates, or Unix times in s, ms, µs or ns."""
    if numbers.max() < 1e5:
        days = numbers.where(numbers > 20_000)
        return pd.to_datetime(days, unit="D", origin="1899-12-30").round("s")
    ticks_per_second = next((rate for rate in (1, 1e3, 1e6) if numbers.max() < 1e11 * rate), 1e9)
    seconds = numbers / ticks_per_second
    return pd.to_datetime(seconds.where((seconds > 1e8) & (seconds < 4e9)), unit="s").round("s")


def _parse_date(text: str, order: DateOrder) -> pd.Timestamp:
    # Explicit formats come first, because the general parser swaps fields that are out of range.
    if fields := _ISO_DATE.fullmatch(text):
        return pd.to_datetime("-".join(fields.groups()), format="%Y-%m-%d", errors="coerce")
    if fields := SHORT_DATE.fullmatch(text):
        has_month_name = not fields[3].isdecimal()
        month = "%b" if has_month_name else "%m"
        year = "%Y" if len(fields[4]) == 4 else "%y"
        if order == "year-first":
            date_format = f"%y-{month}-%d"
        elif order == "day-first" or has_month_name:
            date_format = f"%d-{month}-{year}"
        else:
            date_format = f"%m-%d-{year}"
        return pd.to_datetime("-".join(fields.group(1, 3, 4)), format=date_format, errors="coerce")
    # The general parser fills in missing fields, and guesses the order anew for each date.
    is_complete = re.search(r"\w+\W+\w+\W+\w+", text)
    has_clear_order = re.match(r"\d{4}", text) or _MONTH_NAME.search(text)
    return pd.to_datetime(text if is_complete and has_clear_order else "", errors="coerce")


def _parse_time_of_day(text: str) -> timedelta | None:
    numbers = [float(part) for part in re.findall(r"\d+(?:\.\d+)?", text.replace(",", "."))]
    hours, minutes, seconds = (*numbers, 0, 0, 0)[:3]
    if meridiem := re.search("[ap]", text.lower()):
        if hours > 12:
            return None
        hours = hours % 12 + (12 if meridiem[0] == "p" else 0)
    elapsed = timedelta(hours=hours, minutes=minutes, seconds=seconds)
    return elapsed if elapsed <= timedelta(days=1) and minutes < 60 and seconds <= 60 else None


def _parse_utc_offset(text: str) -> timedelta | None:
    match = re.search(r"([-+])(\d\d):?(\d\d)?", text)
    if match is None:
        return timedelta(0) if text else None
    offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
    return -offset if match[1] == "-" else offset


def _require_valid(
    table: Table, name: str, is_valid: pd.Series, reason: str = "it is not a complete date or time"
) -> None:
    if not is_valid.all():
        row_index = int(is_valid.argmin())
        text = table.get_texts(name)[row_index]
        raise table.create_cell_error(row_index, name, f'cannot read "{text}": {reason}.')
