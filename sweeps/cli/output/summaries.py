"""Print a study's summary, for `status` and for the commands that run a study."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sweeps.cli.options import DEFAULT_WORKSPACE_DIRECTORY
from sweeps.cli.output.formatting import (
    format_percent,
    format_value,
    print_columns,
    print_json,
    print_records,
)
from sweeps.datasets.records import to_records
from sweeps.execution.engine_messages import format_study_messages
from sweeps.storage.summary_schema import AdaptiveSummary, DataSummary, StudySummary

if TYPE_CHECKING:
    import pandas as pd

_MAX_LISTED_FAILURES = 5


def print_summary(
    summary: StudySummary, workspace: Path, tracking_uri: str | None, *, json: bool
) -> None:
    """Print the counts and, if the command trained one, the champion and the next commands."""
    if json:
        print_json(summary)
        return
    study_directory = workspace / summary["name"]
    if "designs" in summary:
        days = f", {summary['days_simulated']} days each" if summary["days_simulated"] else ""
        print(
            f"{summary['name']}: {summary['ok']} of {summary['designs']} designs simulated{days}; "
            f"{summary['failed']} failed; {summary['simulated_now']} run now.\n"
            f"Table: {study_directory / 'results.csv'}"
        )
    if "data" in summary:
        print_row_counts(summary["data"])
    if "adaptive" in summary:
        _print_adaptive_summary(summary["adaptive"], study_directory)
    for line in format_study_messages(summary):
        print(line)
    if "register" in summary["stages"]:
        _print_champion(summary)
        print(f"\nReport: {study_directory / 'report.html'}")
        _print_next_commands(summary, workspace, tracking_uri)


def print_statuses(table: pd.DataFrame, workspace: Path, *, json: bool) -> None:
    """Print the result of `status`."""
    summaries: dict[str, StudySummary] = table.attrs["summaries"]
    if json:
        print_json(list(summaries.values()))
        return
    if table.empty:
        print(f"{workspace} holds no studies.")
        return
    print_records(to_records(table))
    for name, summary in summaries.items():
        if summary["state"] == "interrupted":
            print(f"\n{name} was interrupted: the same command resumes it.")
        if summary["state"] == "submitted":
            print(f"\n{name} is on a cluster: `bemsweep attach` waits and downloads the results.")
        for failure in summary.get("failures", [])[:_MAX_LISTED_FAILURES]:
            print(f"\n{name}: {failure['count']} × {failure['error']}")
        for line in format_study_messages(summary):
            print(f"\n{name}: {line}")
        if champion := summary.get("champion"):
            if warning := champion.get("warning"):
                print(f"\n{warning}")
            print(f"\n{champion['uri']} on {champion['test_rows']} test rows:")
            _print_test_metrics(summary)


def print_row_counts(data: DataSummary) -> None:
    print(
        f"{data['rows']:,} rows: {data['training_rows']:,} for training, in {data['folds']} folds, "
        f"and {data['test_rows']:,} for testing ({data['held_out']})."
    )
    if unscored_count := data["rows"] - data["training_rows"] - data["test_rows"]:
        print(f"{unscored_count:,} rows have a missing or repaired value, and are never scored.")
    for split, f1 in data.get("c45_f1", {}).items():
        print(f"F1 of C4.5, {split}: {f1:.1f}%")


def _print_adaptive_summary(adaptive: AdaptiveSummary, study_directory: Path) -> None:
    cost = f"The simulation time equals {adaptive['spent']:g} high-fidelity simulations"
    if adaptive["full_only"]:
        print(f"{cost}. Only high-fidelity simulations are used: {adaptive['full_only']}.")
    elif adaptive["cheap_version"]:
        print(
            f"{cost}, and includes {adaptive['cheap_runs']} low-fidelity simulations "
            f"({adaptive['cheap_version']}).\n"
            f"Low-fidelity simulations, which are not results: {study_directory / 'cheap_runs.csv'}"
        )


def _print_champion(summary: StudySummary) -> None:
    champion = summary["champion"]
    version = f"version {champion['version']}" if champion["version"] else "not yet registered"
    print(
        f"\nChampion: {champion['uri']} ({version}), after {summary['trials']['total']} trials.\n"
        f"Errors on {champion['test_rows']} held-out test rows:"
    )
    _print_test_metrics(summary)
    if forecast_errors := summary.get("forecasts"):
        print("\nOver the whole horizon:")
        print_records(forecast_errors)
    adaptive = summary.get("adaptive")
    if adaptive and "target_met" in adaptive:
        outcome = "met"
        if not adaptive["target_met"]:
            outcome = f"missed by {', '.join(adaptive['target_missed_by'])}"
        print(f"The target error of {adaptive['target_error']:g}% is {outcome}.")
    if summary["front"]:
        print("\nThe lowest validation error for each number of training rows:")
        rows = [
            (point["samples"], format_percent(point["error"]), point["family"])
            for point in summary["front"]
        ]
        print_columns([("rows", "error", "family"), *rows])


def _print_next_commands(summary: StudySummary, workspace: Path, tracking_uri: str | None) -> None:
    study_directory = workspace / summary["name"]
    ui_command = ["bemsweep", "ui"]
    if workspace != DEFAULT_WORKSPACE_DIRECTORY:
        ui_command += ["--workspace", str(workspace)]
    if tracking_uri:
        ui_command += ["--tracking-uri", "URI"]  # the real one may contain a password
    if "data" in summary:
        table = Path("NEW_MEASUREMENTS.csv")
    else:
        table = study_directory / ("results.csv" if "designs" in summary else "table.csv")
    model_directory = study_directory / "model"
    predict_command = ["bemsweep", "predict", str(model_directory), str(table)]
    print(
        f"\nNext:\n  {shlex.join(ui_command)}\n  {shlex.join(predict_command)} -o predictions.csv"
    )


def _print_test_metrics(summary: StudySummary) -> None:
    if any("f1" in metrics for metrics in summary["metrics"].values()):
        _print_classification_metrics(summary)
    else:
        _print_regression_metrics(summary)


def _print_classification_metrics(summary: StudySummary) -> None:
    (output,) = summary["metrics"]
    metrics_by_method = {
        f"champion ({summary['champion']['families'][output]})": summary["metrics"][output],
        "linear regression": summary["baselines"]["linear"][output],
        "majority class": summary["baselines"]["mean"][output],
    }
    names = ("f1", "accuracy", "within_one", "coverage")
    rows = [
        (method, *(format_percent(metrics.get(name)) for name in names))
        for method, metrics in metrics_by_method.items()
    ]
    print_columns([(output, "F1", "accuracy", "within one class", "in interval"), *rows])


def _print_regression_metrics(summary: StudySummary) -> None:
    champion = summary["champion"]
    rows: list[Sequence[object]] = [
        ("output", "RMSE", "MAPE", "R²", "error*", "linear*", "mean*", "in interval", "model")
    ]
    for output, metrics in summary["metrics"].items():
        rows.append(
            (
                output,
                f"{format_value(metrics['rmse'])} {champion['units'][output] or ''}",
                format_percent(metrics["mape"]),
                None if metrics["r2"] is None else f"{metrics['r2']:.4f}",
                _format_with_interval(metrics, "error", ".3g"),
                format_percent(summary["baselines"]["linear"][output]["error"]),
                format_percent(summary["baselines"]["mean"][output]["error"]),
                _format_with_interval(metrics, "coverage", ".0f"),
                champion["families"][output],
            )
        )
    print_columns(rows)
    print("  * RMSE over the output's standard deviation: champion, linear regression, the mean.")
    if "data" not in summary:
        print("  In brackets: a 90% confidence interval.")


def _format_with_interval(metrics: dict[str, Any], name: str, format_spec: str) -> str | None:
    """Format the percentage `metrics[name]`, followed by its confidence interval if it has one."""
    value = metrics[name]
    if value is None or (name == "error" and value < 0.01):
        return format_percent(value)
    text = f"{value:{format_spec}}%"
    if high := metrics.get(f"{name}_high"):
        text += f" ({metrics[f'{name}_low']:{format_spec}}–{high:{format_spec}})"
    return text
