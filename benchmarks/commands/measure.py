"""Measure the time and peak memory of every command, on a small input and a ten times larger one.

python -m benchmarks.commands.measure [--only WORDS] [--interfaces cli python] [--keep DIRECTORY]
"""

import argparse
import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import sweeps
from benchmarks.commands.meter import record_usage

SCALES = (1, 10)
CHAMPION_URI = "models:/building@champion"
COLUMN_OPTIONS = {"inputs": "Humidity,Light,CO2", "outputs": "Temperature"}


def iter_steps(scale, model_path, weather_path):
    """Yield each step's label, command, arguments and options. A step may need earlier ones."""
    yield "`init --from`", "init", ["own"], {"from_": model_path, "weather": weather_path}
    yield "`inspect`", "inspect", [model_path], {}
    yield "`check`", "check", ["period"], {}
    yield "`simulate`", "simulate", ["building"], {}
    yield "`run`, after that", "run", ["building"], {}
    yield "`run` again", "run", ["building"], {}
    yield "`status`", "status", [], {}
    yield "`report`", "report", [], {}
    yield "`predict`", "predict", [CHAMPION_URI, "designs.csv"], {}
    for file_format in ("onnx", "html", "python", "xlsx"):
        options = {"to": "exported", "format": file_format}
        yield f"`export`: {file_format}", "export", [CHAMPION_URI], options
    yield "`sensitivity`", "sensitivity", ["building"], {}
    yield "`uncertainty`", "uncertainty", ["building"], {}
    options = {"minimize": ["eui", "electricity"], "budget": 8 * scale}
    yield "`optimize`", "optimize", ["building"], options
    yield "`calibrate`", "calibrate", ["building"], {"observed": "bills.csv", "budget": 15 * scale}
    yield "`train`", "train", ["rows.csv"], COLUMN_OPTIONS | {"trials": 10}
    yield "`train` again", "train", ["rows.csv"], COLUMN_OPTIONS | {"trials": 10}
    options = {"samples": f"{20 * scale},{50 * scale}", "repeats": 10}
    yield "`architecture`", "architecture", ["rows.csv"], COLUMN_OPTIONS | options
    yield "`fill`", "fill", ["incomplete.csv"], {"time": "date"}
    yield "`run` on measurements", "run", ["office"], {}
    yield "`run` on them again", "run", ["office"], {}
    yield "`synthesize`", "synthesize", ["home"], {"count": 256 * scale}
    yield "`augment`, after that", "augment", ["home"], {"methods": "timevqvae", "runs": 5}
    yield "`ablate`", "ablate", ["home"], {"trends": "non-monotonic", "runs": 5}


def measure_cli(directory, steps):
    """Run each of `steps` in its own process. Return the seconds and megabytes by label."""
    from tests.processes import BEMSWEEP, run_cli

    results = {}
    with record_usage(results, "`--help`"):
        run_cli("--help", cwd=directory, program=BEMSWEEP)
    with record_usage(results, "An error in a study file"):
        run_cli("run", "misspelt.yaml", cwd=directory, status=2, program=BEMSWEEP)
    for label, command, arguments, options in steps:
        flags = [
            f"--{name.rstrip('_')}={item}"
            for name, value in options.items()
            for item in (value if isinstance(value, list) else [value])
        ]
        if command == "report":
            _delete_report(directory)
        with record_usage(results, label):
            run_cli(command, *arguments, *flags, cwd=directory, program=BEMSWEEP)
    return results


def measure_python_api(directory, steps):
    """Call all `steps` in this process. Return the seconds and megabytes by label.

    As in a notebook, only the first call that needs a library spends time on its import.
    """
    results = {}
    os.chdir(directory)
    os.dup2(os.open("messages", os.O_WRONLY | os.O_CREAT), 2)
    for label, command, arguments, options in steps:
        if command == "report":
            _delete_report(directory)
        with record_usage(results, label, include_current_process=True):
            getattr(sweeps, command)(*arguments, **options)
    return results


def _delete_report(directory):
    """Make `report` do its work, which it skips if the page is up to date."""
    (directory / "workspace" / "building" / "report.html").unlink()


def measure_interface(interface, scale, directory, label_filters):
    """Measure the steps whose label contains one of `label_filters`, or all if there are none."""
    # Lazy import: the process that measures the Python API must start without pandas.
    from benchmarks.commands import inputs, servers

    def is_selected(label):
        return not label_filters or any(word in label for word in label_filters)

    directory.mkdir(parents=True)
    inputs.write_inputs(directory, scale)
    all_steps = iter_steps(scale, inputs.MODEL_PATH_BY_SCALE[scale], inputs.WEATHER_PATH)
    steps = [step for step in all_steps if is_selected(step[0])]
    if interface == "python":
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(measure_python_api, directory, steps).result()
    results = measure_cli(directory, steps)
    if is_selected("servers"):
        servers.measure_servers(results, directory)
    if is_selected("submit"):
        servers.measure_job(results, directory)
    return results


def print_markdown_table(results_by_column):
    print("| |", " | ".join(results_by_column), "|")
    print("|---" * (len(results_by_column) + 1) + "|")
    for label in next(iter(results_by_column.values())):
        cells = [
            _format_cell(*results[label]) if label in results else ""
            for results in results_by_column.values()
        ]
        print("|", " | ".join([label, *cells]), "|")


def _format_cell(seconds, megabytes):
    decimal_count = 2 if seconds < 1 else 1 if seconds < 10 else 0
    duration = f"{seconds:.{decimal_count}f} s"
    return f"{duration}, {round(megabytes, -1):,.0f} MB" if megabytes > 0 else duration


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", help="substrings of labels, `servers` or `submit`")
    parser.add_argument("--interfaces", nargs="+", default=["cli", "python"])
    parser.add_argument("--keep", type=Path, help="a new directory for the inputs and workspaces")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = (arguments.keep or Path(temporary_directory)).absolute()
        results_by_column = {
            f"{interface}, × {scale}": measure_interface(
                interface, scale, root / f"{interface}-{scale}", arguments.only
            )
            for interface in arguments.interfaces
            for scale in SCALES
        }
    print_markdown_table(results_by_column)


if __name__ == "__main__":
    main()
