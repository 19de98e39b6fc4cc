"""Compare bemsweep's C4.5 with Weka's J48 on the same folds: `python c45.py`.

Requires Debian's `weka` package.
"""

import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.io import arff

from surrogate.algorithms.decision_tree.c45 import fit_tree

EXAMPLE_DIRECTORY = Path("/usr/share/doc/weka/examples")
EXAMPLE_NAMES = ("diabetes", "segment-challenge", "credit-g", "soybean", "vote", "glass")
J48_COMMAND = ["java", "-Xmx2g", "-cp", "/usr/share/java/weka.jar", "weka.classifiers.trees.J48"]
FOLD_COUNT = 10


def read_arff(path):
    """Return an ARFF file as a numeric matrix, and each column's level count (0 if numeric)."""
    # scipy would keep the whitespace around commas as part of a level.
    text = re.sub(r"\{.*\}", lambda match: re.sub(r"\s*,\s*", ",", match[0]), path.read_text())
    with tempfile.TemporaryFile("w+") as file:
        file.write(re.sub(r", +", ",", text))
        file.seek(0)
        rows, metadata = arff.loadarff(file)
    columns = []
    level_counts = []
    for name in metadata.names():
        values = rows[name]
        level_count = 0
        if metadata[name][0] == "nominal":
            levels, codes = np.unique(values, return_inverse=True)
            is_present = levels != b"?"
            values = np.where(is_present, is_present.cumsum() - 1, np.nan)[codes]
            level_count = int(is_present.sum())
        columns.append(values)
        level_counts.append(level_count)
    return np.column_stack(columns), level_counts


def write_arff(path, table, level_counts):
    lines = ["@relation r"]
    for index, count in enumerate(level_counts):
        column_type = "{" + ",".join(map(str, range(count))) + "}" if count else "numeric"
        lines.append(f"@attribute a{index} {column_type}")
    lines.append("@data")
    lines += [",".join(f"{value:.10g}" for value in row).replace("nan", "?") for row in table]
    path.write_text("\n".join(lines))
    return path


def evaluate_c45(train, test, level_counts):
    """Return the number of correct `test` rows and the fit's seconds. The class column is last."""
    start = time.perf_counter()
    tree = fit_tree(train[:, :-1], level_counts[:-1], train[:, -1].astype(int), level_counts[-1])
    seconds = time.perf_counter() - start
    predicted_classes = tree.predict_probabilities(test[:, :-1]).argmax(axis=1)
    return (predicted_classes == test[:, -1]).sum(), seconds


def evaluate_j48(train, test, level_counts):
    """Return the number of correct `test` rows and the fit's seconds, as Weka reports them."""
    with tempfile.TemporaryDirectory() as directory:
        train_path = write_arff(Path(directory, "train.arff"), train, level_counts)
        test_path = write_arff(Path(directory, "test.arff"), test, level_counts)
        command = [*J48_COMMAND, "-t", train_path, "-T", test_path]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    correct_count = int(re.findall(r"Correctly Classified Instances +(\d+)", output)[-1])
    seconds = float(re.findall(r"model: (\S+)", output)[0])
    return correct_count, seconds


def compute_accuracy(evaluate_function, table, level_counts):
    """Return the cross-validated accuracy of `evaluate_function` on `table`, in percent."""
    fold_indices = np.random.default_rng(0).permutation(len(table)) % FOLD_COUNT
    total_correct_count = 0
    for fold_index in range(FOLD_COUNT):
        is_test = fold_indices == fold_index
        correct_count, _ = evaluate_function(table[~is_test], table[is_test], level_counts)
        total_correct_count += correct_count
    return 100 * total_correct_count / len(table)


def compare_accuracy(example_name):
    table, level_counts = read_arff(EXAMPLE_DIRECTORY / f"{example_name}.arff")
    accuracy = compute_accuracy(evaluate_c45, table, level_counts)
    j48_accuracy = compute_accuracy(evaluate_j48, table, level_counts)
    print(f"{example_name}: {len(table)} rows, accuracy {accuracy:.1f}%, J48 {j48_accuracy:.1f}%")


def compare_speed():
    """Fit both trees to 100,000 synthetic rows with 7 classes, and test them on 20,000 more."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(120_000, 8)).round(3)
    x[:, 7] = rng.integers(4, size=len(x))
    signal = x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 2] * x[:, 3] / 2 + x[:, 7] / 3
    classes = np.digitize(signal + rng.normal(0, 0.3, len(x)), [-2, -1, 0, 1, 2, 3])
    train, test = np.split(np.column_stack([x, classes]), [100_000])
    level_counts = [0] * 7 + [4, 7]
    correct_count, seconds = evaluate_c45(train, test, level_counts)
    j48_correct_count, j48_seconds = evaluate_j48(train, test, level_counts)
    print(
        f"{len(train):,} rows: {seconds:.1f} s, {correct_count / len(test):.1%}; "
        f"J48 {j48_seconds:.1f} s, {j48_correct_count / len(test):.1%}"
    )


def main():
    for example_name in EXAMPLE_NAMES:
        compare_accuracy(example_name)
    compare_speed()


if __name__ == "__main__":
    main()
