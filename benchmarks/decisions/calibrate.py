"""Recover the parameters of a random office design from its simulated utility bills.

python -m benchmarks.decisions.calibrate
"""

import argparse
import io
import tempfile
import time
from contextlib import nullcontext
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

import sweeps
from benchmarks.decisions.office import write_office_study
from sweeps.design.space import ParameterSpace
from sweeps.study.loader import load_study

METERS = {"elec": "Electricity:Facility", "gas": "NaturalGas:Facility"}
FIRST_DAY = date(2025, 1, 1)


def simulate_bills(directory, seed, noise_percent):
    """Return a random design and its twelve bills, whose periods start near mid-month.

    The bills are sums of daily values, so that they do not depend on an output's `by` reduction.
    """
    daily_series = {"unit": "kWh", "reduce": "none", "frequency": "daily"}
    outputs = {name: {"meter": meter, **daily_series} for name, meter in METERS.items()}
    study = load_study(write_office_study(directory, outputs=outputs))
    space = ParameterSpace.from_study_file(study.file)
    rng = np.random.default_rng(seed)
    (true_design,) = space.to_designs(rng.uniform(0.05, 0.95, (1, len(space.parameters))))
    series = study.build_simulator().simulate(true_design).series
    reading_dates = [
        date(FIRST_DAY.year, month, int(rng.integers(11, 19))) for month in range(1, 13)
    ]
    reading_dates.append(reading_dates[0].replace(year=FIRST_DAY.year + 1))
    periods = list(pairwise(reading_dates))
    bills = pd.DataFrame({"start": start, "end": stop - timedelta(1)} for start, stop in periods)
    for name, parquet in series.items():
        # The last period ends in the next January, so the year is repeated.
        daily_values = np.tile(pd.read_parquet(io.BytesIO(parquet))["value"], 2)
        totals = [
            daily_values[(start - FIRST_DAY).days : (stop - FIRST_DAY).days].sum()
            for start, stop in periods
        ]
        bills[name] = (totals * rng.normal(1, noise_percent / 100, len(periods))).round()
    return true_design, bills


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--noise", type=float, default=0, help="standard deviation of a bill's error, in percent"
    )
    parser.add_argument("--keep", help="a directory for the study and its workspace")
    arguments = parser.parse_args()
    manager = nullcontext(arguments.keep) if arguments.keep else tempfile.TemporaryDirectory()
    with manager as directory_name:
        directory = Path(directory_name)
        true_design, bills = simulate_bills(directory, arguments.seed, arguments.noise)
        bills.to_csv(directory / "bills.csv", index=False)
        study_path = write_office_study(directory, calibrate={"observed": "bills.csv"})
        start = time.perf_counter()
        agreement = sweeps.calibrate(study_path, workspace=directory / "workspace")
    parameters = pd.DataFrame(agreement.attrs["summary"]["parameters"]).set_index("parameter")
    parameters["hidden"] = pd.Series(true_design)
    parameters["held"] = parameters["hidden"].between(parameters["low"], parameters["high"])
    print(f"Seed {arguments.seed}, noise {arguments.noise}%: {time.perf_counter() - start:.0f} s")
    print(agreement[["output", "source", "nmbe", "cv_rmse", "guideline_14"]].round(2))
    print(parameters[["hidden", "calibrated", "low", "high", "width", "held"]].round(4))


if __name__ == "__main__":
    main()
