"""Parse the timestamps of the files that one `files` key names."""

import logging
from collections.abc import Sequence
from functools import cache

import pandas as pd

from surrogate.data.table import Table
from surrogate.errors import DataError
from surrogate.timeseries.engine_times import has_engine_times
from surrogate.timeseries.timestamps import (
    convert_time_zone,
    get_standard_time_zone,
    list_dates,
    read_times,
)
from sweeps.study.data_schema import Files

logger = logging.getLogger(__name__)


def parse_file_timestamps(
    tables: Sequence[Table], time_columns: list[str], source: Files, *, needs_year: bool
) -> list[pd.Series]:
    """Return the timestamps of each of `tables`, with NaT for the rows to skip.

    The dates of all `tables` together decide whether the day or the month comes first.

    Args:
        needs_year: Whether EnergyPlus timestamps, which have no year, require `source.year`.

    Raises:
        DataError: A timestamp cannot be parsed, or a required year is not set.
    """

    @cache
    def list_all_dates() -> list[str]:
        return [date for table in tables for date in list_dates(table, time_columns[0])]

    timestamps = []
    for table in tables:
        is_from_engine = len(time_columns) == 1 and has_engine_times(table, time_columns[0])
        if is_from_engine and needs_year and source.year is None:
            raise DataError(
                f"The times of {table.source} have no year, which `clock: weekday` needs. Set "
                "`year` to one whose weekdays are those of the run period."
            )
        times = read_times(
            table, time_columns, source.dates, year=source.year, get_related=list_all_dates
        )
        if is_from_engine and source.timezone:
            times = _localize_standard_time(times, source.timezone)
        times = convert_time_zone(times, source.timezone)
        if missing_count := int(times.isna().sum()):
            reason = "are of design days" if is_from_engine else "have no valid timestamp"
            logger.info(f"Skipped {missing_count} rows of {table.source}: they {reason}.")
        timestamps.append(times)
    return timestamps


def _localize_standard_time(times: pd.Series, zone: str) -> pd.Series:
    """EnergyPlus reports in standard time all year."""
    return times.dt.tz_localize(get_standard_time_zone(convert_time_zone(times, zone)))
