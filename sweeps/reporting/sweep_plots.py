"""The plots of simulation results and of a search."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from sweeps.reporting.page import escape_plot_label
from sweeps.reporting.panels import (
    BLUE,
    GRAY,
    LEGEND_ABOVE,
    Panel,
    Units,
    format_axis_label,
    group_by_output,
    plot_panels,
    plot_ranked_bars,
)

MAX_AXES_WITHOUT_SCROLLING = 8
_AXIS_SPACING_PIXELS = 130
_MAX_POINTS_WITH_ERROR_BARS = 200


def compute_histograms(values: pd.DataFrame) -> pd.DataFrame:
    """Bin the finite values of each column.

    Returns:
        A row for each bin: the column's name as `output`, the bin's centre as `value`, and the
        percentage of values as `share`.
    """
    histograms = []
    for name, column in values.items():
        finite_values = column[np.isfinite(column)]
        if finite_values.empty:
            continue
        center = (finite_values.max() + finite_values.min()) / 2
        half_range = max(np.ptp(finite_values) / 2 * (1 + 1e-9), 1e-6 * abs(center)) or 0.5
        bin_count = int(np.clip(np.sqrt(len(finite_values)) * 1.3, 5, 50))
        limits = (center - half_range, center + half_range)
        counts, edges = np.histogram(finite_values, bin_count, limits)
        bins = {"value": (edges[1:] + edges[:-1]) / 2, "share": 100 * counts / len(finite_values)}
        histograms.append(pd.DataFrame({"output": name, **bins}))
    return pd.concat(histograms) if histograms else pd.DataFrame()


def plot_histograms(table: pd.DataFrame, units: Units) -> go.Figure:
    """Plot a result of `compute_histograms`."""

    def build_panel(output: str, rows: pd.DataFrame) -> Panel:
        bars = go.Bar(x=rows["value"], y=rows["share"], marker_color=BLUE)
        return Panel([bars], format_axis_label(output, units), "frequency (%)")

    figure = plot_panels(group_by_output(table), build_panel, panel_height=240)
    return figure.update_layout(bargap=0.04)


def plot_parallel_coordinates(table: pd.DataFrame, units: Units) -> go.Figure:
    """Colour the lines by the first column. With many axes the plot is wider than the page."""
    axes = []
    for name, values in table.items():
        label = escape_plot_label(_truncate_label(name))
        if units.get(name):
            label += f"<br>({escape_plot_label(units[name])})"
        axis: dict[str, Any] = {"label": label, "values": values.tolist()}
        if not pd.api.types.is_numeric_dtype(values.dtype):
            codes, levels = pd.factorize(values, sort=True)
            axis["values"] = codes.tolist()
            axis["tickvals"] = list(range(len(levels)))
            axis["ticktext"] = list(map(_truncate_label, levels))  # never interpreted as markup
        axes.append(axis)
    lines = go.Parcoords(
        dimensions=axes,
        line={"color": table.iloc[:, 0].tolist(), "colorscale": "Viridis"},
        unselected={"line": {"color": "#ccc", "opacity": 0.15}},
        labelfont={"size": 12},
        rangefont={"color": "rgba(0,0,0,0)", "shadow": "none", "size": 22},
    )
    width = None
    if len(axes) > MAX_AXES_WITHOUT_SCROLLING:
        width = 140 + _AXIS_SPACING_PIXELS * (len(axes) - 1)
    margin = {"t": 60, "l": 70, "r": 70, "b": 20}
    return go.Figure(lines).update_layout(height=440, width=width, margin=margin)


def plot_parity(table: pd.DataFrame, units: Units) -> go.Figure:
    """Plot predicted against true values."""

    def build_panel(output: str, rows: pd.DataFrame) -> Panel:
        limits = [rows["actual"].min(), rows["actual"].max()]
        diagonal = go.Scatter(x=limits, y=limits, mode="lines", line={"color": GRAY, "dash": "dot"})
        marker = {"color": BLUE, "size": 3}
        points = go.Scatter(x=rows["actual"], y=rows["predicted"], mode="markers", marker=marker)
        if len(rows) <= _MAX_POINTS_WITH_ERROR_BARS:
            half_widths = rows["high"] - rows["predicted"]
            error_bars = {"array": half_widths, "color": GRAY, "width": 0, "thickness": 1}
            points.update(marker_size=6, error_y=error_bars)
        label = format_axis_label(output, units)
        return Panel([diagonal, points], f"true {label}", f"predicted {label}")

    return plot_panels(group_by_output(table), build_panel, panel_height=320)


def plot_importance(table: pd.DataFrame, units: Units) -> go.Figure:
    return plot_ranked_bars(
        table, "input", {"share": ""}, lambda output: f"variance of {escape_plot_label(output)} (%)"
    )


def plot_learning_curve(table: pd.DataFrame, units: Units) -> go.Figure:
    groups = table.groupby("model", sort=False)
    lines = [
        go.Scatter(x=rows["rows"], y=rows["error"], name=model, line_color=color)
        for (model, rows), color in zip(groups, (BLUE, GRAY), strict=False)
    ]
    return _plot_validation_errors(lines, "training rows").update_xaxes(rangemode="tozero")


def plot_search_history(table: pd.DataFrame, units: Units) -> go.Figure:
    trials = table[table["state"] == "complete"]
    running_minimum = go.Scatter(
        x=trials["trial"],
        y=trials["error"].cummin(),
        name="best so far",
        mode="lines",
        line={"color": GRAY, "shape": "hv"},
    )
    points = [
        go.Scatter(x=rows["trial"], y=rows["error"], name=family, mode="markers")
        for family, rows in trials.groupby("family")
    ]
    return _plot_validation_errors([running_minimum, *points], "trial")


def _plot_validation_errors(traces: list[Any], x_title: str) -> go.Figure:
    figure = go.Figure(traces).update_layout(height=340, legend=LEGEND_ABOVE, xaxis_title=x_title)
    return figure.update_yaxes(title="validation error (%)", type="log", minorloglabels="complete")


def _truncate_label(text: str) -> str:
    return text if len(text) <= 18 else f"{text[:10]}…{text[-7:]}"
