"""Compare the champion with the classroom paper's network, at the paper's sample size and sites.

    python benchmarks/classroom_paper.py ../shared/data/weather OUTPUT_DIRECTORY

A second run with the same output directory resumes the study.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

import sweeps
from surrogate.data.card import Column
from surrogate.data.dataset import Dataset
from surrogate.data.table import Table
from surrogate.training.candidate import Candidate, fit_candidate
from surrogate.training.metrics import compute_regression_metrics
from sweeps.study.loader import load_study

WEATHER_FILE_BY_SITE = {
    "Newcastle": "AUS_NSW.Williamtown.RAAF.947760_RMY.epw",
    "Sydney": "AUS_NSW.Mascot-Sydney.Airport.947670_RMY.epw",
}
METRIC_NAMES = [
    *("r2", "mape", "rmse"),
    *("within_1", "within_2.5", "within_5", "within_10", "within_25", "coverage"),
]
SUMMARY_KEYS = ("ok", "failed", "simulation_seconds", "trials", "seconds")
RESTART_COUNT = 30


def write_study(weather_directory, output_directory):
    """Write the classroom example with the paper's settings unless it exists. Return its path."""
    study_path = output_directory / "classroom" / "study.yaml"
    if not study_path.exists():
        yaml = YAML()
        content = yaml.load(sweeps.init(study_path.parent, example="classroom"))
        content["parameters"]["location"]["choice"] = {
            site: str((weather_directory / file_name).resolve())
            for site, file_name in WEATHER_FILE_BY_SITE.items()
        }
        content["design"]["samples"] = 2000
        yaml.dump(content, study_path)
    return study_path


def fit_paper_network(data, splits):
    """Fit the paper's 15-12-2 logistic network, and return the restart with the lowest error.

    Early stopping and the selection of the restart both use the validation rows of `splits`.
    """
    train_rows = np.flatnonzero(splits == "train")
    validation_rows = np.flatnonzero(splits == "validation")
    params = {"layers": 1, "neurons": 12, "activation": "sigmoid", "grouping": "combined"}
    params |= {"trainer": "lm", "decay": 0.0, "members": 1, "steps": 1000, "as_numbers": True}
    params |= {"input_scaling": "minmax", "output_scaling": "minmax"}
    # The trainer uses the last `check_share` of its rows for early stopping.
    rows = np.concatenate([train_rows, validation_rows])
    params["check_share"] = len(validation_rows) / len(rows)
    networks = fit_candidate(Candidate("ann", params), data, [rows] * RESTART_COUNT)
    output_scales = data.y[train_rows].std(axis=0)

    def compute_validation_error(network):
        residuals = (network.predict(data.x) - data.y)[validation_rows]
        return np.mean((residuals / output_scales) ** 2)

    return min(networks, key=compute_validation_error)


def compare_models(study_path, workspace, summary):
    """Print each output's metrics for the paper's network, the champion and the baselines."""
    results = pd.read_parquet(workspace / "classroom" / "results.parquet")
    results = results.merge(pd.read_csv(workspace / "classroom" / "split.csv"))
    file = load_study(study_path).file
    # Categories are numbered in the order of the paper's table.
    inputs = [
        Column(name=name, levels=parameter.options or None)
        for name, parameter in file.parameters.items()
    ]
    outputs = [Column(name=name) for name in file.outputs]
    data = Dataset.from_columns(Table(results), inputs, outputs)
    splits = results["role"].to_numpy()
    predictions = fit_paper_network(data, splits).predict(data.x)
    print({key: summary[key] for key in SUMMARY_KEYS})
    print(results["role"].value_counts().to_dict(), summary["champion"]["families"])
    masks = {"validation and test": splits != "train", "test": splits == "test"}
    for name, y_true, y_predicted in zip(file.outputs, data.y.T, predictions.T, strict=True):
        rows = {
            f"15-12-2 network, {label}": compute_regression_metrics(y_true[mask], y_predicted[mask])
            for label, mask in masks.items()
        }
        rows["champion, test"] = summary["metrics"][name]
        rows |= {f"{kind}, test": metrics[name] for kind, metrics in summary["baselines"].items()}
        print(f"\n{name}: mean {y_true.mean():.0f}, sd {y_true.std():.0f}")
        print(pd.DataFrame(rows).T.astype(float)[METRIC_NAMES].round(4).to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weather_directory", type=Path)
    parser.add_argument("output_directory", type=Path)
    arguments = parser.parse_args()
    study_path = write_study(arguments.weather_directory, arguments.output_directory)
    workspace = arguments.output_directory / "workspace"
    summary = sweeps.run(study_path, workspace=workspace).attrs["summary"]
    compare_models(study_path, workspace, summary)


if __name__ == "__main__":
    main()
