"""Measure the baseline's error against its number of high-fidelity simulations.

    python baseline.py

The baseline is scikit-learn's Gaussian process with one length scale per input, as a careful user
would fit it. The error at each size below the whole table is the mean over five random subsets.
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from buildings import BUILDING_FILES, TABLE_DIRECTORY, create_study, load_high_fidelity_results
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from surrogate.training.metrics import compute_relative_rmse

SUBSET_SIZES = (30, 50, 80, 130)
SUBSETS_PER_SIZE = 5


def compute_test_errors(train, test, inputs, outputs):
    """Fit one Gaussian process per output to `train`, and return the relative RMSEs on `test`."""
    x = pd.get_dummies(pd.concat([train, test])[inputs]).to_numpy(float)
    x = (x - x[: len(train)].mean(0)) / np.maximum(x[: len(train)].std(0), 1e-9)
    x_train, x_test = np.split(x, [len(train)])
    kernel = ConstantKernel() * Matern(np.full(x.shape[1], 3.0), nu=2.5) + WhiteKernel(1e-3)
    regressor = GaussianProcessRegressor(kernel, normalize_y=True)
    predictions = [regressor.fit(x_train, train[name]).predict(x_test) for name in outputs]
    return compute_relative_rmse(test[outputs].to_numpy(), np.column_stack(predictions))


def iter_learning_curve(building):
    """Yield a row of baseline.csv for each training size and output of `building`."""
    with tempfile.TemporaryDirectory() as directory:
        file = create_study(building, Path(directory)).file
    inputs = list(file.parameters)
    outputs = list(file.outputs)
    train, test = load_high_fidelity_results(building)
    for size in (*SUBSET_SIZES, len(train)):
        seeds = range(SUBSETS_PER_SIZE if size < len(train) else 1)
        subsets = [train.sample(size, random_state=seed) for seed in seeds]
        errors = [compute_test_errors(subset, test, inputs, outputs) for subset in subsets]
        for output, error in zip(outputs, np.mean(errors, axis=0), strict=True):
            yield {"building": building, "spent": size, "output": output, "error": round(error, 2)}


def main():
    with warnings.catch_warnings(action="ignore"):
        rows = [row for building in BUILDING_FILES for row in iter_learning_curve(building)]
    table = pd.DataFrame(rows)
    table.to_csv(TABLE_DIRECTORY / "baseline.csv", index=False)
    print(table.pivot(index=["building", "output"], columns="spent", values="error"))


if __name__ == "__main__":
    main()
