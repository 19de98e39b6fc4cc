"""The report's sections on the simulations, and on the distribution of designs or table rows."""

from collections.abc import Iterator

import pandas as pd

from sweeps.datasets.results_table import ResultsTable
from sweeps.execution.engine_messages import format_study_messages
from sweeps.progress import format_duration
from sweeps.reporting.page import BrushablePlot, Section
from sweeps.reporting.panels import Units
from sweeps.reporting.sweep_plots import (
    MAX_AXES_WITHOUT_SCROLLING,
    compute_histograms,
    plot_histograms,
    plot_parallel_coordinates,
)
from sweeps.storage.summary_schema import AdaptiveSummary, StudySummary

_MAX_LISTED_FAILURES = 20
_MAX_PLOTTED_ROWS = 3000
_MAX_INPUT_AXES = 40
_MAX_OUTPUT_AXES = 6


def build_simulation_section(summary: StudySummary, results: ResultsTable | None) -> Section:
    """Return the simulation counts, the engine's messages and the causes of failures."""
    days = f", for {summary['days_simulated']} days each" if summary["days_simulated"] else ""
    lines = [
        f"{summary['ok']:,} of {summary['designs']:,} designs were simulated at high fidelity"
        f"{days}; {summary['failed']:,} failed. "
        f"The simulations took {format_duration(summary['simulation_seconds'])} of one core."
    ]
    if "remark" in summary:
        lines.append(summary["remark"])
    if pending_count := summary["designs"] - summary["ok"] - summary["failed"]:
        lines.append(f"{pending_count:,} designs have not been simulated yet.")
    if severe_count := summary["with_severe_errors"]:
        lines.append(
            f"{severe_count:,} finished with Severe errors: see the column severe of results.csv."
        )
    if "adaptive" in summary:
        lines += _describe_adaptive_design(summary["adaptive"])
    lines += format_study_messages(summary)
    if not summary["failures"]:
        return Section("Simulations", [lines])
    first_ids = results.frame.groupby("error")["id"].min().to_dict() if results else {}
    causes = pd.DataFrame(
        {
            "failed": failure["count"],
            "first design": first_ids.get(failure["error"], ""),
            "cause": failure["error"],
        }
        for failure in summary["failures"][:_MAX_LISTED_FAILURES]
    )
    hint = "To rerun a design and keep its files: bemsweep simulate STUDY --design ID --keep DIR"
    return Section("Simulations", [lines, causes, hint])


def build_exploration_sections(
    rows: pd.DataFrame, inputs: list[str], outputs: list[str], units: Units
) -> Iterator[Section]:
    """Yield histograms of `outputs`, and parallel coordinates with the first of `inputs`."""
    outputs = [name for name in outputs if rows[name].notna().any()]
    if not outputs:
        return
    histograms = plot_histograms(compute_histograms(rows[outputs]), units)
    yield Section("Output distributions", [histograms])
    output_axes = [name for name in outputs if rows[name].notna().all()][:_MAX_OUTPUT_AXES]
    if not output_axes:
        return
    input_axes = [name for name in inputs if rows[name].nunique() > 1][:_MAX_INPUT_AXES]
    axes = output_axes + input_axes
    caption = f"Drag along an axis to select; click on it to clear. The colour is {axes[0]}."
    if len(axes) > MAX_AXES_WITHOUT_SCROLLING:
        caption += " Scroll sideways for more axes."
    if len(rows) > _MAX_PLOTTED_ROWS:
        caption += f" A random sample of {_MAX_PLOTTED_ROWS:,} of the {len(rows):,} rows is shown."
        rows = rows.sample(_MAX_PLOTTED_ROWS, random_state=0).sort_index()
    listed_rows = rows[["id", *axes] if "id" in rows and "id" not in axes else axes]
    listed_rows.columns = [
        f"{name} ({units[name]})" if units.get(name) else name for name in listed_rows
    ]
    figure = plot_parallel_coordinates(rows[axes], units)
    yield Section("Parallel coordinates", [caption, BrushablePlot(figure, listed_rows)])


def _describe_adaptive_design(adaptive: AdaptiveSummary) -> list[str]:
    lines = []
    if adaptive["cheap_version"]:
        lines.append(
            f"The model was also trained on {adaptive['cheap_runs']:,} low-fidelity simulations "
            f"({adaptive['cheap_version']}), which no plot of results includes."
        )
    if "target_met" in adaptive:
        outcome = "met" if adaptive["target_met"] else "missed"
        lines.append(f"The target error of {adaptive['target_error']:g}% is {outcome}.")
    return lines
