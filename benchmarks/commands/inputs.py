"""Create the commands' inputs from public files. No method was developed on these tasks."""

import numpy as np
import pandas as pd

import sweeps
from sweeps.readers.table import load_table
from sweeps.study.loader import read_study
from tests.support import ROOT, write_study

DATA_DIRECTORY = ROOT.parent / "shared" / "data"
WEATHER_PATH = DATA_DIRECTORY / "weather" / "mannheim.epw"
MODEL_PATH_BY_SCALE = {
    1: DATA_DIRECTORY / "models" / "ASHRAE901_OfficeSmall_STD2019_Denver.idf",
    10: DATA_DIRECTORY / "models" / "ASHRAE901_ApartmentHighRise_STD2019_Denver.idf",
}


def write_inputs(directory, scale):
    """Write all studies and tables to `directory`. Their sizes are proportional to `scale`."""
    _write_building_inputs(directory, scale)
    _write_office_inputs(directory, scale)
    _write_forecast_inputs(directory, scale)
    (directory / "misspelt.yaml").write_text("name: x\nsimulater: {}\n")


def _write_building_inputs(directory, scale):
    """Simulate five weeks of a small building, so that the engine does not dominate the time."""
    model_path = DATA_DIRECTORY / "models" / "v25.2_hvactemplate.idf"
    template_path = sweeps.init(directory / "template", from_=model_path, weather=WEATHER_PATH)
    blocks = read_study(template_path).document.data
    blocks |= {"name": "building", "design": {"samples": 20 * scale}, "search": {"trials": 10}}
    last_day_by_study = {"building": "02-05", "period": "02-05" if scale == 1 else "12-26"}
    for name, last_day in last_day_by_study.items():
        blocks["simulator"]["period"] = ["01-01", last_day]
        write_study(directory / name, **blocks)
    rng = np.random.default_rng(0)
    designs = {
        name: rng.uniform(*parameter["uniform"], 10_000 * scale)
        for name, parameter in blocks["parameters"].items()
    }
    pd.DataFrame(designs).to_csv(directory / "designs.csv", index=False)
    results = sweeps.simulate(directory / "building", design=1, workspace=directory / "scratch")
    results[["electricity", "district_heating"]].to_csv(directory / "bills.csv", index=False)


def _write_office_inputs(directory, scale):
    """Write a random sample of an office's measurements, and a series that lacks 10% of its CO2."""
    measurements = load_table(DATA_DIRECTORY / "measured" / "occupancy" / "datatest2.txt").cells
    measurements.sample(900 * scale, random_state=0).to_csv(directory / "rows.csv", index=False)
    incomplete = measurements.head(900 * scale).copy()
    incomplete.loc[np.random.default_rng(0).random(len(incomplete)) < 0.1, "CO2"] = ""
    incomplete.to_csv(directory / "incomplete.csv", index=False)
    data = {"files": "../incomplete.csv", "time": "date", "impute": "none"}
    data |= {"inputs": ["Humidity", "Light", "CO2"], "outputs": "Temperature"}
    write_study(directory / "office", name="office", data=data, search={"trials": 10})


def _write_forecast_inputs(directory, scale):
    measurements = load_table(DATA_DIRECTORY / "measured" / "patna" / "U-03_data.csv").cells
    series = measurements.iloc[: 9000 * scale, :3].set_axis(["date", "clock", "air"], axis=1)
    series.to_csv(directory / "home.csv", index=False)
    data = {"files": "../home.csv", "time": ["date", "clock"], "outputs": "air"}
    data["forecast"] = {"length": "4h", "horizon": "30min", "thin": 10}
    write_study(directory / "home", name="home", data=data)
