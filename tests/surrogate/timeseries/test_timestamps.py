import pandas as pd
import pytest

from surrogate.data.table import Table
from surrogate.errors import DataError
from surrogate.timeseries.timestamps import convert_time_zone, read_times

EXPECTED = pd.to_datetime(["2024-03-04 00:05", "2024-03-25 13:30"]).tolist()


def parse_rows(*rows, order=None):
    cells = [row if isinstance(row, tuple) else (row,) for row in rows]
    frame = pd.DataFrame(cells).rename(columns=str)
    return read_times(Table(frame), list(frame), order)


@pytest.mark.parametrize(
    "rows",
    [
        ["2024-03-04 00:05", "2024-03-25T13:30:00.000"],
        ["04/03/2024 0:05", "25/03/2024 13:30"],
        ["3/4/24 12:05 AM", "3/25/24 1:30:00 pm"],
        ["04.03.2024, 00:05", " 25.03.2024, 13:30 "],
        ["4 Mar 2024 00:05", "March 25, 2024 13:30"],
        ["2024/03/04 00:05", "2024年3月25日 13:30"],
        [("20240304", "00:05"), ("20240325", "13:30")],
        [("2024-03-04 00:00:00", "1899-12-31 00:05:00"), ("2024-03-25 00:00:00", "13:30:00")],
        [(2024, 3, 4, 0, 5), (2024, 3, 25, 13, 30)],
        [1709510700, 1711373400],
        ["1709510700000", "1711373400000"],
        [45355 + 5 / 1440, 45376.5625],
    ],
)
def test_common_formats_are_parsed(rows):
    assert parse_rows(*rows).tolist() == EXPECTED


def test_ambiguous_date_requires_explicit_order():
    with pytest.raises(DataError, match="dates: day-first"):
        parse_rows("04/03/2024 00:05")
    assert parse_rows("04/03/2024 00:05", order="day-first")[0] == EXPECTED[0]
    assert parse_rows("03/04/2024 00:05", order="month-first")[0] == EXPECTED[0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["25/03/2024", "03/26/2024"], "has its month first"),
        (["2024-03-04", "2024-02-30"], 'row 1, column "0": cannot read "2024-02-30"'),
        (["25/03 01:00"], "not a complete date"),
        (["2024-03-04 25:00"], "not a complete date"),
        (["2024-03-04 01:00Z", "2024-03-04 02:00"], "only other rows have a time zone"),
        ([1, 2], "not a complete date"),
    ],
)
def test_invalid_timestamps_are_rejected(rows, message):
    with pytest.raises(DataError, match=message):
        parse_rows(*rows)


def test_utc_offsets_and_repeated_dst_hour_are_resolved():
    with_offsets = parse_rows(
        "2024-10-27 02:30+02:00", "2024-10-27 02:30+01:00", "2024-10-26 24:00Z"
    )
    assert with_offsets.dt.tz_convert("UTC").dt.strftime("%H:%M").tolist() == [
        "00:30",
        "01:30",
        "00:00",
    ]
    local = parse_rows(
        *(f"2024-10-27 {clock}" for clock in ("01:30", "02:00", "02:30", "02:00", "02:30", "03:00"))
    )
    assert set(convert_time_zone(local, "Europe/Oslo").diff().dropna()) == {pd.Timedelta("30min")}
