"""Print the frames that the analyses and the experiments return."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from sweeps.cli.output.formatting import format_percent, print_columns, print_json, print_records
from sweeps.datasets.records import to_records

if TYPE_CHECKING:
    import pandas as pd

_MAX_ROWS = 60


def print_analysis(table: pd.DataFrame, workspace: Path, *, json: bool) -> None:
    """Print the result of `sensitivity`, `uncertainty`, `optimize` or `calibrate`."""
    summary = table.attrs["summary"]
    if json:
        print_json(summary | {"results": to_records(table)})
        return
    if summary.get("method") == "sobol":
        table = table.round(3)
    for records in (to_records(table), summary.get("chances"), summary.get("parameters")):
        if records:
            _print_first_records(records)
    print(*summary["remarks"], sep="\n")
    if summary.get("models"):
        print(f"Model files: {summary['models']}")
    study_directory = workspace / summary["name"]
    print(f"Tables: {study_directory / 'analysis'}\nReport: {study_directory / 'report.html'}")


def print_architecture_study(levels: pd.DataFrame, workspace: Path, *, json: bool) -> None:
    summary = levels.attrs["summary"]
    if json:
        print_json(summary | {"levels": to_records(levels)})
        return
    header = ("factor", "level", "R, all rows", "R, held out", "error, held out")
    rows = [
        (factor, level, f"{r_all:.3f}", f"{r_held_out:.3f} ± {r_se:.3f}", format_percent(error))
        for factor, level, r_all, r_held_out, r_se, error in levels.itertuples(index=False)
    ]
    print_columns([header, *rows])
    print("\nThe factors, in descending order of their effect on held-out R:")
    print("\n".join(f"  {line}" for line in summary["advice"]))
    print(f"\nPlots: {workspace / summary['name'] / 'architecture' / 'report.html'}")


def print_forecast_experiment(table: pd.DataFrame, workspace: Path, *, json: bool) -> None:
    """Print the result of `augment` or `ablate`."""
    summary = table.attrs["summary"]
    if json:
        print_json(summary | {"results": to_records(table)})
        return
    print_records(to_records(table.drop(columns=["mae sd", "mape sd", "mase sd"])))
    print(
        f"\nMeans of {summary['runs']} runs, with {summary['training_series']} real training "
        f"series and {summary['test_series']} test series. MSE and MAE are standardised; low and "
        "high are the 95% interval of the change in MSE.\n"
        f"Report: {workspace / summary['name'] / 'report.html'}"
    )


def _print_first_records(records: list[dict[str, Any]]) -> None:
    print_records(records[:_MAX_ROWS])
    if len(records) > _MAX_ROWS:
        print(f"  and {len(records) - _MAX_ROWS} more")
    print()
