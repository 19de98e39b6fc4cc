"""Parse the Date/Time column of EnergyPlus CSV output, such as " 03/01  24:00:00"."""

import re

import pandas as pd

from surrogate.data.table import Table

DEFAULT_YEAR = 2017  # the EnergyPlus default for a run period that starts on a Sunday
_DEFAULT_LEAP_YEAR = 2012  # also starts on a Sunday
_TIMESTAMP_PATTERN = r"(?P<month>\d\d)/(?P<day>\d\d)(?: +(?P<clock>\d\d:\d\d:\d\d))?"
_DAY = pd.Timedelta("1D")


def has_engine_times(table: Table, name: str) -> bool:
    """Detect EnergyPlus timestamps by the two spaces before the time, or by the column's name."""
    header = table.resolve_header(name)
    first_cell = str(table.cells[header].iloc[0]).strip()
    is_timestamp = re.fullmatch(_TIMESTAMP_PATTERN, first_cell)
    return bool(is_timestamp and ("  " in first_cell or header == "Date/Time"))


def read_engine_times(table: Table, name: str, first_year: int | None) -> pd.Series:
    """Return the start of each row's interval; NaT for design days. EnergyPlus writes the end.

    The year starts at `first_year`, and advances whenever the date decreases, so that no two rows
    get the same time.

    Raises:
        DataError: A cell is not a timestamp, or is 29 February of a common year.
    """
    parts = pd.Series(table.get_texts(name)).str.extract(f"^{_TIMESTAMP_PATTERN}$")
    month = parts["month"].astype(float)
    day = parts["day"].astype(float)
    end = pd.to_timedelta(parts["clock"].fillna("24:00:00"), errors="coerce")
    leap_dates = _build_dates(_DEFAULT_LEAP_YEAR, month, day)
    _require_valid(table, name, leap_dates.notna() & (end <= _DAY), "it is not a date and time")
    elapsed = leap_dates + end
    is_run_period = ~_find_design_days(leap_dates, elapsed.diff() < pd.Timedelta(0))
    starts_year = elapsed[is_run_period].diff() < pd.Timedelta(0)
    year_offsets = starts_year.reindex(elapsed.index, fill_value=False).cumsum()
    if first_year is None:
        leap_offsets = year_offsets[(month == 2) & (day == 29) & is_run_period]
        first_year = _DEFAULT_LEAP_YEAR - leap_offsets.min() if len(leap_offsets) else DEFAULT_YEAR
    dates = _build_dates(first_year + year_offsets, month, day)
    _require_valid(
        table, name, dates.notna() | ~is_run_period, "its year has no leap day; check `year`"
    )
    # The time step divides a day. Rows that all have one time of day may be daily values.
    steps = end[is_run_period].diff()
    is_subdaily = end[is_run_period].nunique() > 1
    step = steps[steps > pd.Timedelta(0)].mode().min() if is_subdaily else end.max()
    return (dates + end - step).where(is_run_period).dt.as_unit("us")


def _build_dates(year: int | pd.Series, month: pd.Series, day: pd.Series) -> pd.Series:
    return pd.to_datetime(pd.DataFrame({"year": year, "month": month, "day": day}), errors="coerce")


def _require_valid(table: Table, name: str, is_valid: pd.Series, reason: str) -> None:
    if not is_valid.all():
        index = int(is_valid.argmin())
        raise table.create_cell_error(
            index, name, f'cannot read "{table.get_texts(name)[index]}": {reason}.'
        )


def _find_design_days(leap_dates: pd.Series, is_decreasing: pd.Series) -> pd.Series:
    """Return a mask of the isolated days, if the file also has consecutive days.

    ReadVarsESO writes design days first; the EnergyPlus CSV writer sorts them into the calendar.
    """
    day_steps = (leap_dates.diff() / _DAY).fillna(0)
    is_new_year = day_steps == -365
    skips_leap_day = (day_steps == 2) & (leap_dates.dt.strftime("%m%d") == "0301")
    is_next_day = (day_steps == 1) | is_new_year | skips_leap_day
    starts_environment = (is_decreasing | (day_steps != 0)) & ~is_next_day
    environments = starts_environment.cumsum()
    return ~environments.isin(environments[is_next_day]) & is_next_day.any()
