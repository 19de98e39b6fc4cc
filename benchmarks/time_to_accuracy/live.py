"""Time `bemsweep run` with an adaptive design, and test its champion.

    python live.py BUILDING BUDGET... [--seed N]

Each further budget extends the same study, as a user would. The baseline's time is extrapolated
from the bare engine's time on eight of its designs: four before the study and four after.
The results replace those of the same building and seed in tables/live.csv.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from bare_engine import run_models, write_models
from buildings import create_study, load_high_fidelity_results, update_table

import sweeps
from surrogate.training.metrics import compute_relative_rmse


def run_study(directory):
    """Call `bemsweep run` in `directory`. Return its summary and its wall-clock seconds."""
    start = time.perf_counter()
    command = [Path(sys.executable).with_name("bemsweep"), "run", "study.yaml", "--json"]
    summary = json.loads(subprocess.check_output(command, cwd=directory))
    return summary, time.perf_counter() - start


def evaluate_champion(study, summary, test):
    """Return a row for each output, with the champion's error on `test` and its reported error."""
    inputs = list(study.file.parameters)
    outputs = list(study.file.outputs)
    model_directory = study.directory / "workspace" / study.file.name / "model"
    predictions = sweeps.predict(model_directory, test[inputs])
    errors = compute_relative_rmse(test[outputs].to_numpy(), predictions[outputs].to_numpy())
    rows = []
    for name, error in zip(outputs, errors, strict=True):
        lower, upper = (predictions[f"{name}_{bound}"].to_numpy() for bound in ("low", "high"))
        metrics = summary["metrics"][name]
        rows.append(
            {
                "output": name,
                "error": error,
                "inside": 100 * test[name].between(lower, upper).mean(),
                "reported": metrics["error"],
                "reported_low": metrics["error_low"],
                "reported_high": metrics["error_high"],
            }
        )
    return rows


def measure_building(building, budgets, seed, directory):
    """Run the study of `building` up to each of `budgets`, and return the rows of live.csv."""
    baseline, test = load_high_fidelity_results(building)
    study = create_study(building, directory)
    designs = baseline[list(study.file.parameters)][:8].to_dict("records")
    engine, model_directories = write_models(
        study, designs, directory / "bare", study_outputs_only=True
    )
    _, durations_before = run_models(engine, model_directories[:4])
    rows = []
    elapsed_seconds = 0
    for budget in budgets:
        study = create_study(building, directory, method="adaptive", budget=budget, seed=seed)
        summary, seconds = run_study(directory)
        elapsed_seconds += seconds
        adaptive = summary["adaptive"]
        settings = {"building": building, "seed": seed, "budget": budget}
        costs = {key: adaptive[key] for key in ("full_runs", "cheap_runs", "cheap_version")}
        costs["simulation_s"] = summary["simulation_seconds"] + adaptive["cheap_seconds"]
        costs["clock_s"] = elapsed_seconds
        rows += [settings | scores | costs for scores in evaluate_champion(study, summary, test)]
    _, durations_after = run_models(engine, model_directories[4:])
    table = pd.DataFrame(rows)
    table["bare_run_s"] = np.mean(durations_before + durations_after)
    table["spent"] = table["simulation_s"] / table["bare_run_s"]
    table["overhead_s"] = table["clock_s"] - table["simulation_s"] / os.cpu_count()
    return table.round(2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("building")
    parser.add_argument("budgets", type=int, nargs="+")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a new directory for the study and its workspace")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = (arguments.keep or Path(temporary_directory)).absolute()
        table = measure_building(arguments.building, arguments.budgets, arguments.seed, directory)
    print(table.to_string(index=False))
    update_table("live", table, ["building", "seed"])


if __name__ == "__main__":
    main()
