import pandas as pd
import pytest

from surrogate.data.table import Table
from surrogate.errors import DataError
from surrogate.timeseries.timestamps import read_times

HOURS = pd.date_range("2023-03-01", periods=15 * 24, freq="h")


def parse_columns(*columns, order=None, **options):
    frame = pd.DataFrame({f"c{index}": column for index, column in enumerate(columns)})
    return read_times(Table(frame), list(frame), order, **options)


def format_engine_times(first_day, day_count, minutes=60):
    return [
        f" {day:%m/%d}  {end // 60:02}:{end % 60:02}:00"
        for day in pd.date_range(first_day, periods=day_count)
        for end in range(minutes, 1441, minutes)
    ]


@pytest.mark.parametrize(
    "layout",
    [
        *("%y-%m-%d %H:%M:%S", "%y/%m/%d %H:%M", "%y.%m.%d %H:%M", "%y-%b-%d %H:%M"),
        *("%d-%m-%y %H:%M", "%d/%m/%y %H:%M", "%m/%d/%y %H:%M", "%d-%b-%y %H:%M"),
        *("%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%S", "%Y%m%d_%H%M"),
        *("%Y%m%d %H:%M", "%y%m%d%H", "%y%m%d%H%M", "%y%m%d%H%M%S", "%d%m%Y%H%M"),
        *("%a %m/%d/%Y %H:%M", "%a, %y-%m-%d %H:%M", "%y/%m/%d (%a) %H:%M", "%H:%M %m/%d/%Y"),
        *("%m/%d/%Y - %H:%M", "%m/%d/%Y %H%M", "%y-%m-%d %H", "%Y-%m-%d_%H-%M-%S", "%Y%m%d:%H%M"),
        *("%y. %m. %d. %H:%M", "%y年%m月%d日 %H:%M", "%Y年%m月%d日 %H:%M", "%Y_%m_%d %H:%M"),
        *("%A, %B %d, %Y %I:%M %p", "%d %B %y %H:%M", "%a %b %d %H:%M:%S %Y"),
    ],
)
def test_layout_is_inferred(layout):
    assert parse_columns(HOURS.strftime(layout)).tolist() == HOURS.tolist()


def test_order_is_not_guessed_for_unknown_layout():
    with pytest.raises(DataError, match="cannot read"):
        parse_columns(HOURS.strftime("%m/%d/%Y at %H:%M"))


@pytest.mark.parametrize("dtype", [int, float])
def test_compact_times_may_be_stored_as_numbers(dtype):
    assert parse_columns(HOURS.strftime("%Y%m%d%H%M").astype(dtype)).tolist() == HOURS.tolist()
    days = HOURS.strftime("%Y%m%d").astype(dtype)
    for clocks in (HOURS.hour, HOURS.hour * 100, HOURS.hour * 10_000, HOURS.hour / 24):
        assert parse_columns(days, clocks).tolist() == HOURS.tolist()


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_unix_times_are_not_parsed_as_compact_times(unit):
    for times in (HOURS, pd.to_datetime([1703010100, 1703010110], unit="s")):
        assert parse_columns(times.as_unit(unit).astype("int64")).tolist() == times.tolist()


def test_field_order_of_monthly_dates_is_inferred_from_sorting():
    months = pd.date_range("2021-01-13", periods=30, freq=pd.DateOffset(months=1))
    for layout in ("%y/%m/%d", "%d/%m/%y"):
        assert parse_columns(months.strftime(layout)).tolist() == months.tolist()


def test_single_day_requires_order_or_related_dates():
    with pytest.raises(DataError, match="dates: year-first"):
        parse_columns(["23-03-01"])
    assert parse_columns(["23-03-01"], order="year-first")[0] == HOURS[0]
    assert parse_columns(["23/03/01"], get_related=lambda: ["23/03/01", "23/03/02"])[0] == HOURS[0]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["2024030400", "2024030401", "2024030499"], 'row 2, .* cannot read "2024030499"'),
        (["2024-12-01", "2024-13-01"], 'cannot read "2024-13-01"'),
        (["2.02403E+11", "2.02403E+11"], "rounded away its last digits"),
    ],
)
def test_invalid_times_are_rejected(texts, message):
    with pytest.raises(DataError, match=message):
        parse_columns(texts)


@pytest.mark.parametrize("minutes", [60, 15])
def test_engine_times_are_interval_starts_without_design_days(minutes):
    design_days = [format_engine_times(day, 1, minutes) for day in ("2017-01-21", "2017-07-21")]
    times = parse_columns(
        [*design_days[0], *design_days[1], *format_engine_times("2017-12-30", 4, minutes)]
    )
    rows_per_day = 1440 // minutes
    expected = pd.date_range("2017-12-30", periods=4 * rows_per_day, freq=f"{minutes}min")
    assert times[: 2 * rows_per_day].isna().all()
    assert times[2 * rows_per_day :].tolist() == expected.tolist()


def test_design_day_after_run_period_is_excluded():
    times = parse_columns(
        format_engine_times("2017-03-01", 2) + format_engine_times("2017-07-21", 1)
    )
    assert times.isna().tolist() == [False] * 48 + [True] * 24


def test_engine_times_with_leap_day_require_leap_year():
    timestamps = format_engine_times("2024-02-28", 3)
    assert set(parse_columns(timestamps).diff().dropna()) == {pd.Timedelta("1h")}
    assert parse_columns(timestamps, year=2024)[0] == pd.Timestamp("2024-02-28")
    with pytest.raises(DataError, match="no leap day"):
        parse_columns(timestamps, year=2023)
    daily = Table(pd.DataFrame({"Date/Time": [" 03/01", " 03/02"]}))
    assert read_times(daily, ["Date/Time"], None, year=2023).tolist() == HOURS[:48:24].tolist()
