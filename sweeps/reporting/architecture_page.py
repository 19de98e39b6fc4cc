"""Render the architecture study as one HTML file that opens offline."""

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from sweeps.reporting.page import Section, render_page
from sweeps.storage.summary_schema import ArchitectureSummary

# The column, the legend entry and the colour of each box plot.
_BOX_PLOTS = (
    ("r_all_rows", "all rows of the sample", "#b0b7c0"),
    ("r_held_out", "held-out rows", "#1f6fb2"),
)
_HEADINGS = {
    "r_all_rows": "R, all rows",
    "r_held_out": "R, held out",
    "r_held_out_se": "standard error",
    "error_held_out": "error, held out (%)",
    "effect": "best minus worst R",
    "effect_se": "standard error",
    "best_by_all_rows": "best by all rows",
}


def render_architecture_page(
    name: str, repeats: pd.DataFrame, levels: pd.DataFrame, summary: ArchitectureSummary
) -> str:
    """Return the page for the study `name`, from the tables of repeats.csv and levels.csv."""
    base = summary["base"]
    method = (
        "Each test varies one factor of the base configuration: a neural network for each output "
        f"with {base['neurons']} tanh neurons, trained by Levenberg–Marquardt on {base['samples']} "
        f"normalised samples. Each level was trained {summary['repeats']} times, and scored on "
        f"{summary['held_out_rows']} rows outside the sample. R over all rows includes the "
        "training rows, so it is optimistic; the advice is based on held-out R."
    )
    if summary["groups"]:
        method += f" Groups: {'; '.join(', '.join(group) for group in summary['groups'])}."
    error_note = "The error is the RMSE over the output's standard deviation: the mean scores 100."
    ranking = pd.DataFrame(summary["ranking"]).rename(columns=_HEADINGS)
    sections = [
        Section("", [method]),
        Section("Advice", [summary["advice"]]),
        Section("Every repeat", [_plot_repeats(repeats)]),
        Section("Factors, by their effect", [ranking]),
        Section("Levels", [error_note, levels.rename(columns=_HEADINGS)]),
    ]
    return render_page(f"{name}: architecture study", sections)


def _plot_repeats(repeats: pd.DataFrame) -> go.Figure:
    figure = make_subplots(rows=2, cols=2, vertical_spacing=0.14)
    for index, (factor, rows) in enumerate(repeats.groupby("factor", sort=False)):
        cell = {"row": index // 2 + 1, "col": index % 2 + 1}
        means = rows.groupby(["level", "repeat"], sort=False).mean(numeric_only=True).reset_index()
        for column, label, color in _BOX_PLOTS:
            style = {"marker_color": color, "offsetgroup": label, "legendgroup": label}
            box = go.Box(
                x=means["level"], y=means[column], name=label, showlegend=index == 0, **style
            )
            figure.add_trace(box, **cell)
        figure.update_xaxes(title=factor, type="category", **cell)
        figure.update_yaxes(title="R, mean over outputs", **cell)
    legend = {"orientation": "h", "y": 1.08}
    return figure.update_layout(boxmode="group", height=680, legend=legend)
