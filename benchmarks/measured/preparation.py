"""Benchmark the preparation of a million rows, occupancy inference from CO2, and imputation.

python preparation.py ../shared
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from surrogate.imputation.methods import IMPUTATION_METHODS, IncompleteMatrix
from surrogate.imputation.selection import GAP_PATTERNS, score_method
from surrogate.timeseries.indoor import infer_occupancy
from surrogate.timeseries.timestamps import read_times
from sweeps.readers.table import load_table

TOTAL_ROW_COUNT = 1_000_000
STUDY_TEXT = """
name: million
data: {files: "log*.csv", group: room, time: [Date, Time], valid: {t: [5, 55]}, resample: 10min,
  derive: {rm: {of: out, running_mean: {}}, low: {of: out, daily: min},
    here: {of: co2, occupancy: {}}},
  inputs: [rm, low, rh, here], outputs: [t]}
"""
TIMING_SCRIPT = """
import resource, sys, time
start = time.perf_counter()
import sweeps
row_count = sweeps.check(sys.argv[1]).attrs["summary"]["data"]["rows"]
megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(f"{row_count} prepared rows in {time.perf_counter() - start:.1f} s and {megabytes:.0f} MB")
"""


def compare_imputation_methods(data_directory):
    """Print each method's error on the tables in `data_directory`, as the mean of three seeds."""
    tables = [load_table(path) for path in sorted(data_directory.iterdir())]
    # The first two columns are the date and the time.
    values = np.vstack(
        [
            np.column_stack([table.get_numbers(name) for name in table.cells.columns[2:]])
            for table in tables
        ]
    )
    times = pd.concat([read_times(table, table.cells.columns[:2], None) for table in tables])
    seconds = (times - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    matrix = IncompleteMatrix(values, np.zeros(len(values), int), seconds)
    for method in IMPUTATION_METHODS:
        scattered_error, long_gap_error = (
            np.mean([score_method(matrix, method, pattern, seed).error for seed in range(3)])
            for pattern in GAP_PATTERNS
        )
        print(f"{method}: scattered {scattered_error:.1f}%, long gaps {long_gap_error:.1f}%")


def evaluate_occupancy_inference(data_directory):
    """Print the accuracy and the recall of each rule on each table in `data_directory`."""
    for path in sorted(data_directory.iterdir()):
        table = load_table(path)
        co2 = pd.Series(table.get_numbers("CO2"), read_times(table, ["date"], None))
        y_true = table.get_numbers("Occupancy").astype(int)
        predictions_by_rule = {
            "default": infer_occupancy(co2),
            "430 ppm": infer_occupancy(co2, outdoor_level=430),
            "never": 0 * co2,
        }
        for rule, predictions in predictions_by_rule.items():
            is_correct = predictions.to_numpy() == y_true
            recall = is_correct[y_true == 1].mean()
            print(f"{path.name}, {rule}: accuracy {is_correct.mean():.0%}, recall {recall:.0%}")


def time_preparation(file_count):
    """Time `check` in a new process, on a million rows that are split into `file_count` files."""
    rng = np.random.default_rng(0)
    row_count = TOTAL_ROW_COUNT // file_count
    times = pd.date_range("2022-01-01", periods=row_count, freq="min")
    with tempfile.TemporaryDirectory() as directory:
        for file_index in range(file_count):
            columns = {"Date": times.strftime("%d/%m/%Y"), "Time": times.strftime("%H:%M")}
            for name in ("t", "out", "rh", "dew"):
                columns[name] = rng.normal(20, 4, row_count).round(4)
            columns["co2"] = rng.integers(400, 900, row_count)
            pd.DataFrame(columns).to_csv(Path(directory, f"log{file_index}.csv"), index=False)
        Path(directory, "study.yaml").write_text(STUDY_TEXT)
        print(f"{file_count} files: ", end="", flush=True)
        subprocess.run([sys.executable, "-c", TIMING_SCRIPT, directory], check=True)


def main():
    measurement_directory = Path(sys.argv[1], "data", "measured")
    time_preparation(file_count=1)
    time_preparation(file_count=10)
    evaluate_occupancy_inference(measurement_directory / "occupancy")
    compare_imputation_methods(measurement_directory / "sml2010")


if __name__ == "__main__":
    main()
