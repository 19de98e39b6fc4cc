"""Archive small workspaces of the current version: `python -m tests.stored.make`.

An existing archive is never replaced. Run this on an idle machine, as the adaptive design
depends on measured durations.
"""

import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import pandas as pd

import sweeps
from tests.measurement_files import write_forecast_study, write_logger_study
from tests.simulation.energyplus.model.test_tags import format_equipment, write_tagged_study
from tests.support import write_annual_room_study, write_function_study, write_room_study


def run_sampled_studies(root, workspace):
    """Run a Latin hypercube with an optimization, an EnergyPlus sweep and a measurement study."""
    toy = write_function_study(root / "toy", optimize={"minimize": ["y", "z"], "budget": 4})
    sweeps.run(toy, workspace=workspace)
    sweeps.optimize(toy, workspace=workspace)
    sweeps.simulate(write_room_study(root / "room"), workspace=workspace)
    sweeps.run(write_logger_study(root / "homes", impute="none"), workspace=workspace)
    save_predictions(root, "toy", "results.csv")
    save_predictions(root, "homes", "table.csv")


def run_adaptive_studies(root, workspace):
    """Run adaptive designs, a calibration, a tagged model, a classification and a forecast."""
    sweeps.run(write_annual_room_study(root / "room", budget=26), workspace=workspace)
    save_predictions(root, "room", "results.csv")

    toy = write_function_study(root / "toy", design={"method": "adaptive", "budget": 20})
    sweeps.run(toy, workspace=workspace)
    observed = pd.DataFrame({"y": [14], "z": [10]})
    sweeps.calibrate(toy, observed=observed, budget=16, workspace=workspace)

    parameters = {"kw": {"uniform": [0.1, 0.5], "set": {"tag": "@@watts@@", "value": "kw * 1000"}}}
    tagged = write_tagged_study(root / "tagged", format_equipment("@@watts@@"), parameters)
    tagged.write_text(tagged.read_text().replace('name: "room"', 'name: "tagged"'))
    sweeps.simulate(tagged, workspace=workspace)

    search = {"families": ["c45"], "trials": 2}
    homes = write_logger_study(root / "homes", impute="knn", classes=2, search=search)
    sweeps.run(homes, workspace=workspace)
    save_predictions(root, "homes", "table.csv")

    run_forecast_study(root / "cell", workspace)


def run_forecast_study(directory, workspace):
    options = {"data": {"inputs": "set"}, "known_ahead": "set", "synthesizer": "doppelganger"}
    study = write_forecast_study(directory, search={"trials": 3}, **options)
    sweeps.run(study, workspace=workspace)
    recent = pd.read_csv(directory / "log.csv").tail(20)
    recent.assign(air=recent["air"].head(18)).to_csv(directory / "recent.csv", index=False)
    forecast = sweeps.predict(workspace / "cell" / "model", directory / "recent.csv")
    forecast.to_csv(directory / "predicted.csv", index=False)


def save_predictions(root, name, table_name):
    directory = root / "workspace" / name
    rows = pd.read_csv(directory / table_name).drop(columns="error", errors="ignore").dropna()
    predictions = sweeps.predict(directory / "model", rows[:20])
    predictions.to_csv(root / name / "predicted.csv", index=False)


def create_archive(prefix, run_studies):
    base_name = Path(__file__).with_name(f"{prefix}-{version('bemsweep')}")
    if Path(f"{base_name}.tar.xz").exists():
        print(f"{base_name.name}.tar.xz exists, and is kept.")
        return
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        run_studies(root, root / "workspace")
        for path in list(root.rglob("report.html")):
            path.unlink()  # 5 MB each, and regenerated when missing
        shutil.make_archive(str(base_name), "xztar", root)


if __name__ == "__main__":
    create_archive("workspace", run_sampled_studies)
    create_archive("adaptive", run_adaptive_studies)
