import numpy as np
import pandas as pd
import pytest

import sweeps
from sweeps.datasets.measurements.loading import TIME, load_measurements
from sweeps.datasets.measurements.preprocessing import Preprocessor
from sweeps.errors import translate_errors
from sweeps.study.loader import read_study
from tests.support import write_study


@translate_errors()
def load_and_preprocess(directory, **settings):
    data = {"files": "*.csv", "time": "time", "inputs": "x", "outputs": "y"} | settings
    study = read_study(write_study(directory, name="log", data=data))
    return Preprocessor(study.file.data).build_table(
        load_measurements(study.file.data, directory, None)
    )


def test_engine_csv_keeps_hour_24_in_its_day_and_skips_design_days(tmp_path, capsys):
    days = {"01/21": 100, "03/01": 1, "03/02": 2}
    rows = [f" {day}  {hour:02}:00:00,0,{y}" for day, y in days.items() for hour in range(1, 25)]
    (tmp_path / "eplusout.csv").write_text("\n".join(["Date/Time,x,y ", *rows]))
    assert load_and_preprocess(tmp_path, time="Date/Time", resample="1d")["y"].tolist() == [1, 2]
    assert "24 rows of eplusout.csv: they are of design days" in capsys.readouterr().err
    settings = {"time": "Date/Time", "derive": {"day": {"clock": "weekday"}}}
    with pytest.raises(sweeps.InputError, match="no year, which `clock: weekday` needs"):
        load_and_preprocess(tmp_path, **settings)
    assert load_and_preprocess(tmp_path, year=2021, **settings)["day"].unique().tolist() == [1, 2]


def test_date_order_is_inferred_from_all_files_together(tmp_path):
    for day in (1, 2, 3):
        rows = f"time,x,y\n23/03/0{day} 10:00,1,2\n23/03/0{day} 11:00,3,4\nAverage,2,3"
        (tmp_path / f"{day}.csv").write_text(rows)
    days = load_and_preprocess(tmp_path)[TIME].dt.strftime("%Y-%m-%d").unique().tolist()
    assert days == ["2023-03-01", "2023-03-02", "2023-03-03"]


def test_headers_that_differ_in_case_are_renamed_separately(tmp_path):
    (tmp_path / "log.csv").write_text("time,T,t\n2024-03-01,1,2")
    table = load_and_preprocess(tmp_path, rename={"T": "x", "t": "y"})
    assert table.loc[0, ["x", "y"]].tolist() == [1, 2]


def test_lag_of_a_repaired_output_contains_no_later_measurement(tmp_path):
    times = pd.date_range("2024-03-01", periods=12, freq="h")
    illuminance = np.where(times.hour == 5, 2000, 0)
    log = pd.DataFrame({"time": times, "lux": illuminance, "y": np.arange(12.0) ** 2})
    log.to_csv(tmp_path / "log.csv", index=False)
    derive = {"x": {"of": "y", "lag": "1h"}}
    table = load_and_preprocess(tmp_path, derive=derive, sunlit={"y": {"light": "lux"}})
    assert table["x"].isna().to_numpy().nonzero()[0].tolist() == [0, 6, 7]
    assert table["y"].notna().all()
