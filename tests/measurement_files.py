"""Write logger files and a study of them, and prepare them without a workflow."""

import numpy as np
import pandas as pd

from sweeps.datasets.measurements.prepared import PreparedMeasurements, load_study_measurements
from sweeps.study.loader import read_study
from tests.support import write_study

HOME_TIMES = pd.date_range("2024-05-01", periods=15 * 48, freq="30min")
FORECAST_TIMES = pd.date_range("2024-01-01 01:00", periods=11 * 144, freq="10min")


def write_logger_study(
    directory, *, homes=4, transform=lambda name, frame: frame, search=None, **data
):
    """Write a log for each home, a weather file and a study, and return the study's path.

    `transform` receives "weather" or a home's name, and that table before it is written. `data`
    overrides keys of the study's `data` block, and None removes a key.
    """
    directory.mkdir(parents=True, exist_ok=True)
    generator = np.random.default_rng(0)
    row_count = len(HOME_TIMES)
    hours = np.arange(row_count) / 2
    outdoor = 20 + 5 * np.sin(hours * np.pi / 12) + 4 * np.sin(hours / 50)
    wind = generator.gamma(2, 2, row_count)
    weather = pd.DataFrame({"when": HOME_TIMES, "out": outdoor, "wind": wind})
    transform("weather", weather[::2].copy()).to_csv(directory / "weather.csv", index=False)
    for home in range(homes):
        indoor = 12 + 0.5 * outdoor + 0.1 * home + generator.normal(0, 0.1, row_count)
        frame = pd.DataFrame({"when": HOME_TIMES, "Temp (°C)": indoor.round(2)})
        frame.loc[generator.random(row_count) < 0.2, "Temp (°C)"] = -999
        frame = transform(f"h{home}", frame)
        frame["when"] = frame["when"].dt.strftime("%d/%m/%Y %H:%M")
        frame.to_csv(directory / f"h{home}_log.csv", index=False, sep=";", decimal=",")
    defaults = {
        "files": "h*_log.csv",
        "group": "home",
        "time": "when",
        "resample": "1h",
        "rename": {"temp (°c)": "t"},
        "valid": {"t": [0, 50]},
        "join": [{"file": "weather.csv", "by": "time"}],
        "derive": {"before": {"of": "out", "lag": "2h"}, "top": {"of": "out", "daily": "max"}},
        "inputs": ["out", "before", "top", "wind"],
        "outputs": "t",
    }
    settings = {key: value for key, value in (defaults | data).items() if value is not None}
    search = search or {"families": ["linear"], "trials": 2}
    return write_study(directory, name="homes", data=settings, search=search)


def write_forecast_study(directory, air=None, search=None, data=None, **forecast):
    """Write the log of a test cell whose set-point changes every two hours from 01:00, and a study.

    Row 30 fails the study's filter, and row 100 is missing. `air` replaces the output column.
    """
    set_points = np.random.default_rng(0).uniform(16, 26, len(FORECAST_TIMES) // 12)
    frame = pd.DataFrame({"time": FORECAST_TIMES, "set": np.repeat(set_points, 12), "flag": 1})
    frame["air"] = frame["set"].ewm(alpha=0.25).mean() if air is None else air
    frame.loc[30, "flag"] = 0
    directory.mkdir(exist_ok=True)
    frame.drop(index=100).to_csv(directory / "log.csv", index=False)
    settings = {"files": "log.csv", "time": "time", "outputs": "air", "only": "flag == 1"}
    settings["forecast"] = {"length": "2h", "horizon": "20min", "start": "01:00"} | forecast
    search = search or {"trials": 4}
    return write_study(directory, name="cell", data=settings | (data or {}), search=search)


def prepare_measurements(study_path, previous_test_groups=None):
    study = read_study(study_path)
    with study.document.add_source_location():
        measurements = load_study_measurements(study, None)["data"]
        return PreparedMeasurements.from_measurements(
            study.file.data, measurements, 0, previous_test_groups
        )
