import pytest

import sweeps
from sweeps.study.loader import read_study
from tests.support import write_study

DAILY = {"of": "t", "daily": "mean"}
FAHRENHEIT = {"formula": "1.8 * t + 32"}


def create_lag(column, duration):
    return {"of": column, "lag": duration}


def read_data_study(directory, derive, **settings):
    data = {"files": "log.csv", "time": "time", "derive": derive, "inputs": "x", "outputs": "t"}
    return read_study(write_study(directory, name="log", data=data | settings))


@pytest.mark.parametrize(
    ("derive", "settings"),
    [
        ({"d": DAILY, "x": create_lag("d", "1h")}, {}),
        ({"d": DAILY, "x": create_lag("d", "23h")}, {"resample": "1h"}),
        ({"d": DAILY, "x": create_lag("d", "1d")}, {"resample": "2d"}),
        ({"e": create_lag("t", "2h"), "x": {"of": "e", "daily": "max"}}, {}),
        (
            {
                "e": create_lag("t", "2h"),
                "d": {"of": "e", "daily": "max"},
                "x": create_lag("d", "12h"),
            },
            {},
        ),
        ({"d": DAILY, "f": {"formula": "d - outdoor"}, "x": create_lag("f", "3h")}, {}),
        ({"o": {"of": "t", "occupancy": {}}, "x": create_lag("o", "1h")}, {}),
        ({"y": DAILY, "x": create_lag("y", "1h")}, {"outputs": "y"}),
        ({"y": DAILY, "d": DAILY, "x": create_lag("d", "1h")}, {"outputs": "y"}),
        ({"y": FAHRENHEIT, "x": {"of": "t", "mean": "2h"}}, {"outputs": "y"}),
    ],
)
def test_input_that_reads_the_present_or_future_output_is_rejected(tmp_path, derive, settings):
    with pytest.raises(sweeps.InputError, match="x holds the output"):
        read_data_study(tmp_path, derive, **settings)


@pytest.mark.parametrize(
    ("derive", "settings"),
    [
        ({"d": DAILY, "x": create_lag("d", "1d")}, {}),
        ({"d": DAILY, "x": create_lag("d", "24h")}, {"resample": "1h"}),
        ({"e": create_lag("t", "1d"), "x": {"of": "e", "daily": "max"}}, {"resample": "1d"}),
        ({"m": {"of": "t", "mean": "24h"}, "x": create_lag("m", "1h")}, {"resample": "1h"}),
        (
            {
                "d": DAILY,
                "f": {"formula": "t - d"},
                "s": {"of": "f", "daily": "max"},
                "x": create_lag("s", "1d"),
            },
            {},
        ),
        ({"y": FAHRENHEIT, "x": create_lag("t", "1h")}, {"outputs": "y"}),
        ({"y": {"formula": "t - out"}, "x": {"of": "out", "daily": "min"}}, {"outputs": "y"}),
    ],
)
def test_input_that_reads_only_the_past_output_is_accepted(tmp_path, derive, settings):
    assert read_data_study(tmp_path, derive, **settings).file.data.inputs == ["x"]


def test_lag_of_a_derived_output_is_not_known_ahead(tmp_path):
    forecast = {"length": "12h", "horizon": "3h", "known_ahead": "x"}
    derive = {"y": FAHRENHEIT, "x": create_lag("y", "1h")}
    with pytest.raises(sweeps.InputError, match="not known when the forecast is made"):
        read_data_study(tmp_path, derive, outputs="y", forecast=forecast)
