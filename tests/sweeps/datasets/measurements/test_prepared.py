import numpy as np
import pandas as pd
import pytest

import sweeps
from sweeps.datasets.measurements.loading import GROUP, TIME
from tests.measurement_files import prepare_measurements, write_logger_study
from tests.support import require_shared_file, write_study


def test_whole_groups_are_held_out_and_stay_held_out(tmp_path):
    prepared = prepare_measurements(write_logger_study(tmp_path, homes=5), '["h3"]')
    table = prepared.build_output_table()
    assert set(table.loc[table["role"].str.startswith("test"), "home"]) == {"h3"}
    assert pd.crosstab(prepared.train.frame[GROUP], prepared.folds).gt(0).sum().tolist() == [1] * 4
    row = table.iloc[30]
    assert row["before"] == table["out"][28]
    assert row["top"] == table["out"][24:48].max()


def test_few_groups_are_split_into_contiguous_time_blocks(tmp_path):
    prepared = prepare_measurements(write_logger_study(tmp_path, homes=2))
    assert prepared.test_set_description == "from 2024-05-13 00:00"
    training_times = prepared.train.frame[TIME]
    assert training_times.max() < prepared.test.frame[TIME].min()
    assert (np.diff(prepared.folds[training_times.argsort()]) >= 0).all()


def test_join_reports_unmatched_rows(tmp_path, capsys):
    joins = [{"file": "weather.csv", "by": "time"}, {"file": "homes.csv", "by": "home"}]
    path = write_logger_study(
        tmp_path,
        transform=lambda name, frame: frame[24:] if name == "weather" else frame,
        join=joins,
        inputs=["out", "kind"],
        test={"group": "h0"},
    )
    (tmp_path / "homes.csv").write_text("Home,kind\nh0,flat\nh1,flat\nh2,house\n")
    assert prepare_measurements(path).train.dataset.inputs[1].levels == ["flat", "house"]
    messages = capsys.readouterr().err
    assert "96 of 1,440 rows have no match in weather.csv: from 2024-05-01 00:00:00" in messages
    assert "360 of 1,440 rows have no match in homes.csv: h3" in messages


def test_join_aligns_daylight_saving_time_with_utc(tmp_path):
    def convert_weather_to_utc(name, frame):
        return frame.assign(when=frame["when"] - pd.Timedelta("2h")) if name == "weather" else frame

    join = [{"file": "weather.csv", "by": "time", "timezone": "UTC"}]
    zoned_study = write_logger_study(
        tmp_path / "zoned", transform=convert_weather_to_utc, timezone="Europe/Oslo", join=join
    )
    actual = prepare_measurements(zoned_study).build_output_table()
    expected = prepare_measurements(write_logger_study(tmp_path)).build_output_table()
    assert actual[["out", "t"]].equals(expected[["out", "t"]])


def test_repaired_rows_are_not_scored_and_filter_selects_rows(tmp_path):
    def add_noon_sunlight(name, frame):
        return frame.assign(lux=np.where(frame["when"].dt.hour == 12, 2000, 0))

    path = write_logger_study(
        tmp_path,
        transform=add_noon_sunlight,
        sunlit={"t": {"light": "lux"}},
        only="out > 18 and home != 'h1'",
        test={"group": "h0"},
    )
    table = prepare_measurements(path).build_output_table()
    assert set(table.loc[table["repaired"], "time"].dt.hour) == {11, 12, 13}
    assert table.loc[table["repaired"], "role"].str.endswith("not scored").all()
    assert table["out"].min() > 18 and set(table["home"]) == {"h0", "h2", "h3"}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"inputs": ["ot"]}, 'No file has a column "ot".\nDid you mean "out"'),
        ({"valid": {"tt": [0, 1]}}, 'No file has a column "tt"'),
        ({"files": "homes/*.csv"}, "No file in .* matches"),
        ({"test": {"group": "h9"}}, 'no group "h9"'),
        ({"test": {"after": "2025-01-01"}}, "measurements, which run from 2024-05-01"),
        ({"resample": "1 fortnight"}, "Write a duration"),
        ({"timezone": "Europe/Olso"}, 'Did you mean "Europe/Oslo"'),
        ({"derive": {"m": {"of": "t", "daily": "mean"}}, "inputs": "m"}, "holds the output"),
        ({"derive": {"m": {"of": "t", "lag": "10min"}}, "inputs": "m"}, "holds the output"),
        ({"valid": {"t": [100, 200]}}, "No training row has a value for t"),
    ],
)
def test_invalid_data_settings_are_rejected(tmp_path, data, message):
    with pytest.raises(sweeps.InputError, match=message):
        sweeps.check(write_logger_study(tmp_path, **data))


def test_public_datasets_load_without_modification(tmp_path):
    directory = require_shared_file("data", "measured")
    sml2010 = {
        "files": f"{directory}/sml2010/*.txt",
        "time": ["1:Date", "2:Time"],
        "inputs": "22:Temperature_Exterior_Sensor",
        "outputs": "3:Temperature_Comedor_Sensor",
    }
    occupancy = {
        "files": f"{directory}/occupancy/*.txt",
        "time": "date",
        "inputs": "CO2",
        "outputs": "Occupancy",
    }
    for data, expected_row_count in ((sml2010, 4137), (occupancy, 20560)):
        summary = sweeps.check(write_study(tmp_path, name="x", data=data)).attrs["summary"]
        assert summary["data"]["rows"] == expected_row_count


def test_conflicting_files_are_rejected_and_identical_files_are_merged(tmp_path):
    path = write_logger_study(tmp_path, homes=2, group=None)
    with pytest.raises(sweeps.InputError, match=r"different values of t .* `group: room`"):
        prepare_measurements(path)
    (tmp_path / "h1_log.csv").write_bytes((tmp_path / "h0_log.csv").read_bytes())
    assert prepare_measurements(path).build_summary()["rows"] == 15 * 24
