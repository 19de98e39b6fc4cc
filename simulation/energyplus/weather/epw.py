"""An EPW file as a sequence of days, which can be selected and reordered."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from itertools import cycle, groupby
from typing import NamedTuple, Self

from simulation.energyplus.dates import LEAP_DAY, WEEKDAYS, MonthDay
from simulation.energyplus.model.run_periods import RunPeriod, select_reporting_year
from simulation.energyplus.model.values import parse_number

HEADER_LINE_COUNT = 8
_MAX_HEADER_BYTES = 100_000
_LEAP_DAY_FLAG = re.compile(rb"(?i)(DAYLIGHT SAVINGS? *, *)Y\w*")


class WeatherDay(NamedTuple):
    year: int
    date: MonthDay
    rows: list[bytes]


@dataclass(frozen=True)
class WeatherFile:
    header: bytes
    body: bytes
    days: dict[MonthDay, list[bytes]]
    """The rows of each day of the year. In a multi-year file, those of the first year."""
    all_days: list[WeatherDay]
    """Every day of the file, in file order."""

    def select_year(self, periods: Sequence[RunPeriod]) -> Self:
        """Return a copy with the `days` that the engine reads in the periods' reporting year."""
        if len(self.all_days) == len(self.days):
            return self
        selected = {
            (part.index, day)
            for part in select_reporting_year(periods)
            for day in part.list_dates()
        }
        days = dict(self.days)
        for period in periods:
            for day, index in self._iter_day_indices(period):
                if (period.index, day) in selected:
                    days[day.month, day.day] = self.all_days[index].rows
        return replace(self, days=days)

    def rotate_to_year(self, period: RunPeriod, day: date) -> bytes | None:
        """Return the file, starting at the year that `period` reads on `day`.

        Return None if the file already starts with that year.
        """
        day_index = dict(self._iter_day_indices(period)).get(day, 0)
        first_date = self.all_days[0].date
        start = max(
            index for index in range(day_index + 1) if self.all_days[index].date == first_date
        )
        if not start:
            return None
        file_days = self.all_days[start:] + self.all_days[:start]
        return b"".join([self.header, *(row for file_day in file_days for row in file_day.rows)])

    def _iter_day_indices(self, period: RunPeriod) -> Iterator[tuple[date, int]]:
        """Yield each simulated date of `period`, with the index in `all_days` that it reads."""
        # The engine reads sequentially from the first matching day, and rewinds at the end.
        start = self._find_start_index(period)
        indices = cycle([*range(start, len(self.all_days)), *range(start)])
        index = next(indices)
        for day in period.list_dates():
            if self.all_days[index].date == LEAP_DAY and (day.month, day.day) != LEAP_DAY:
                index = next(indices)
            if (day.month, day.day) == self.all_days[index].date:
                yield day, index
                index = next(indices)

    def _find_start_index(self, period: RunPeriod) -> int:
        start = period.start
        for index, day in enumerate(self.all_days):
            matches_year = day.year == start.year or not period.is_actual_weather
            if matches_year and day.date == (start.month, start.day):
                return index
        return 0

    def prepend_days(self, dates: Sequence[MonthDay]) -> bytes:
        """Return the file with a copy of the rows of `dates` before its first row.

        The engine reads sequentially from a run's first date, and takes each day's date from the
        file. The sun position, ground temperatures and schedules therefore follow `dates`, and
        the run needs only one warm-up.
        """
        rows = (row for day in dates for row in self.days[day])
        return b"".join([self.header, *rows, self.body])

    def find_sizing_start_dates(self) -> set[MonthDay]:
        """Return the first days of the typical and extreme weeks, at which sizing may start."""
        starts = re.findall(rb"(\d+)/ *(\d+) *,[\d/ ]+(?:,|$)", self.header.splitlines()[2])
        return {(int(month), int(day)) for month, day in starts}


@lru_cache(maxsize=4)
def parse_weather_file(content: bytes) -> WeatherFile:
    """Group the rows of the EPW file `content` by day. Raises ValueError for a malformed date."""
    lines = split_lines(content)
    data_lines = lines[HEADER_LINE_COUNT:]
    all_days = []
    for (month, day), group in groupby(data_lines, lambda row: row.split(b",", 3)[1:3]):
        rows = list(group)
        year = int(parse_number(rows[0].partition(b",")[0]) or 0)
        all_days.append(WeatherDay(year, (int(float(month)), int(float(day))), rows))
    days: dict[MonthDay, list[bytes]] = {}
    for file_day in all_days:
        days.setdefault(file_day.date, file_day.rows)
    return WeatherFile(b"".join(lines[:HEADER_LINE_COUNT]), b"".join(data_lines), days, all_days)


def split_lines(content: bytes) -> list[bytes]:
    """Return the non-blank lines of `content`, each with a line feed."""
    return [line + b"\n" for line in content.splitlines() if line.strip(b", \t\x1a")]


def count_rows_per_hour(content: bytes) -> int:
    """Return the number of records per hour that the header declares; 1 by default."""
    match = re.search(rb"DATA PERIODS *,[^,]*, *(\d+)", content[:_MAX_HEADER_BYTES], re.IGNORECASE)
    return max(int(match[1]), 1) if match else 1


@lru_cache(maxsize=16)
def is_multi_year(content: bytes) -> bool:
    return len(split_lines(content)) - HEADER_LINE_COUNT > 366 * 24 * count_rows_per_hour(content)


@lru_cache(maxsize=16)
def allows_leap_day(content: bytes) -> bool:
    return bool(_LEAP_DAY_FLAG.search(content))


@lru_cache(maxsize=4)
def rotate_to_january(content: bytes) -> bytes:
    """Put one year of weather in calendar order, as the adaptive comfort models require."""
    match = re.search(
        rb"DATA PERIODS *, *1 *,(?:[^,]*,){3}([^,]*)", content[:_MAX_HEADER_BYTES], re.IGNORECASE
    )
    if not match or re.match(rb" *0?1/ *0?1\b", match[1]):
        return content
    weather = parse_weather_file(content)
    period_fields = match[0].split(b",")
    sorted_body = b"".join(row for day in sorted(weather.days) for row in weather.days[day])
    start_weekday = period_fields[4].strip().lower().decode("latin-1")
    is_one_year = len(weather.days) >= 365 and len(sorted_body) == len(weather.body)
    if not is_one_year or start_weekday not in WEEKDAYS:
        return content
    january_offset = list(weather.days).index((1, 1))
    january_weekday = WEEKDAYS[(WEEKDAYS.index(start_weekday) + january_offset) % 7]
    period_line = b",".join([*period_fields[:4], january_weekday.title().encode(), b"1/1,12/31\n"])
    header = weather.header[: weather.header.upper().rindex(b"DATA PERIODS")]
    return header + period_line + sorted_body


@lru_cache(maxsize=4)
def remove_leap_day(content: bytes) -> bytes:
    """Remove 29 February and the leap-year flag, which the adaptive comfort models reject."""
    unflagged, flag_count = _LEAP_DAY_FLAG.subn(rb"\1No", content, count=1)
    return re.sub(rb"(?m)^\d+,0?2,29,.*\n", b"", unflagged) if flag_count else content
