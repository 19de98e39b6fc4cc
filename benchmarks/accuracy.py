"""Compare `bemsweep train` at default settings with untuned scikit-learn, on four public tables.

    python benchmarks/accuracy.py ../shared [--tables office enb]
    python benchmarks/accuracy.py ../shared --seeds 1 2 3

The first form uses the fixed splits on which the reference errors were measured. The second lets
`train` select its own test rows for each seed, and reports the coverage of the intervals.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.neural_network import MLPRegressor

# The file, its input columns, its output columns, and the errors of a manually built model.
TABLES = {
    "office": ("benchmarks/office/reference.csv", slice(12), slice(12, 15), [5.7, 7.0, 14.2]),
    "enb": ("data/tables/ENB2012_data.csv", slice(8), slice(8, 10), [4.3, 11.5]),
    "explorer": ("data/tables/design_explorer.csv", slice(5), slice(5, 8), [3.8, 2.3, 9.0]),
    "jeplus": ("data/tables/jeplus_results.csv", slice(3, 14), slice(22, 24), [10.5, 14.9]),
}


def compute_scikit_learn_errors(x, y, is_test):
    """Return each output's lowest test RMSE of three models, in percent of its standard deviation.

    Selecting the model on the test rows favours scikit-learn.
    """
    x = pd.get_dummies(x).to_numpy(float)
    x = (x - x[~is_test].mean(0)) / x[~is_test].std(0)
    kernel = ConstantKernel() * Matern(np.full(x.shape[1], 3.0), nu=2.5) + WhiteKernel(1e-3)
    models = [
        MLPRegressor(
            hidden_layer_sizes=(12,),
            activation="tanh",
            solver="lbfgs",
            max_iter=2000,
            random_state=0,
        ),
        HistGradientBoostingRegressor(random_state=0),
        GaussianProcessRegressor(kernel),
    ]
    errors = []
    for column in y.to_numpy(float).T:
        target = (column - column[~is_test].mean()) / column[~is_test].std()
        rmse_values = []
        for model in models:
            model.fit(x[~is_test], target[~is_test])
            residuals = model.predict(x[is_test]) - target[is_test]
            rmse_values.append(np.sqrt(np.mean(residuals**2)))
        errors.append(100 * min(rmse_values) / target[is_test].std())
    return np.array(errors)


def run_training(x, y, *, is_test=None, seed=0):
    """Call `bemsweep train` on `x` and `y`. Return its summary and its wall-clock seconds."""
    with tempfile.TemporaryDirectory() as directory:
        table = pd.concat([x, y], axis=1)
        command = [Path(sys.executable).with_name("bemsweep"), "train", "table.csv", "--json"]
        command += ["--inputs", ",".join(x), "--outputs", ",".join(y), f"--seed={seed}"]
        if is_test is not None:
            table[is_test].to_csv(Path(directory, "test.csv"), index=False)
            table = table[~is_test]
            command += ["--test", "test.csv"]
        table.to_csv(Path(directory, "table.csv"), index=False)
        start = time.perf_counter()
        process = subprocess.run(command, cwd=directory, capture_output=True)
        if process.returncode:
            sys.exit(process.stderr.decode())
        return json.loads(process.stdout), time.perf_counter() - start


def get_metric_values(metrics_by_output, metric_name):
    return np.array([metrics[metric_name] for metrics in metrics_by_output.values()])


def compare_errors(table_name, x, y, reference_errors):
    row_indices = np.arange(len(x))
    is_test = row_indices >= 220 if table_name == "office" else row_indices % 5 == 0
    summary, seconds = run_training(x, y, is_test=is_test)
    champion_errors = get_metric_values(summary["metrics"], "error")
    families = list(summary["champion"]["families"].values())
    print(f"{table_name}: {seconds:.0f} s, {summary['trials']}")
    print(f"  bemsweep      {champion_errors.round(2)}  {families}")
    errors_by_baseline = {
        "reference": reference_errors,
        "scikit-learn": compute_scikit_learn_errors(x, y, is_test),
        "linear": get_metric_values(summary["baselines"]["linear"], "error"),
    }
    for label, errors in errors_by_baseline.items():
        ratio = np.exp(np.log(champion_errors / errors).mean())
        print(f"  {label:13} {np.round(errors, 2)}  bemsweep / {label}: {ratio:.2f}")
    coverage = get_metric_values(summary["metrics"], "coverage")
    print(f"  coverage      {coverage.round(1)}", flush=True)


def measure_coverage(table_name, x, y, seeds):
    summaries = [run_training(x, y, seed=seed)[0] for seed in seeds]
    by_seed = np.array([get_metric_values(summary["metrics"], "coverage") for summary in summaries])
    mean_coverage = by_seed.mean(axis=0).round(1)
    print(f"{table_name}: {mean_coverage}; by seed {by_seed.round(1).tolist()}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+")
    parser.add_argument("--tables", nargs="+", default=list(TABLES), choices=TABLES)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for table_name in arguments.tables:
        path, input_columns, output_columns, reference_errors = TABLES[table_name]
        table = pd.read_csv(arguments.data / path, skipinitialspace=True)
        x = table.iloc[:, input_columns]
        y = table.iloc[:, output_columns]
        if arguments.seeds:
            measure_coverage(table_name, x, y, arguments.seeds)
        else:
            compare_errors(table_name, x, y, reference_errors)


if __name__ == "__main__":
    main()
