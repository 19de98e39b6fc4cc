"""The plots of sensitivity analysis, optimization and calibration."""

from collections.abc import Sequence
from itertools import combinations

import pandas as pd
import plotly.graph_objects as go

from sweeps.reporting.page import escape_plot_label
from sweeps.reporting.panels import (
    BLUE,
    GRAY,
    LEGEND_ABOVE,
    ORANGE,
    Panel,
    Units,
    format_axis_label,
    group_by_output,
    plot_panels,
    plot_ranked_bars,
)

# By value of the column "verdict" of optimization_runs.csv.
_PARETO_STATUS_COLORS = {"misses a condition": "#e9b8b4", "beaten": GRAY, "on the front": BLUE}
_SOURCE_COLORS = {"start": GRAY, "engine": BLUE, "calibrated": BLUE, "surrogate": ORANGE}


def plot_sobol_indices(table: pd.DataFrame, units: Units) -> go.Figure:
    return plot_ranked_bars(
        table,
        "parameter",
        {"first": "first order", "total": "total, with interactions"},
        lambda output: f"fraction of the variance of {escape_plot_label(output)}",
    )


def plot_morris_effects(table: pd.DataFrame, units: Units) -> go.Figure:
    return plot_ranked_bars(
        table,
        "parameter",
        {"mu_star": ""},
        lambda output: f"μ* of {format_axis_label(output, units)}",
    )


def plot_trade_offs(table: pd.DataFrame, objectives: Sequence[str], units: Units) -> go.Figure:
    """Plot each pair of `objectives`, or a single objective against the design id."""

    def build_panel(x: str, y: str) -> Panel:
        traces = []
        for status, color in _PARETO_STATUS_COLORS.items():
            rows = table[table["verdict"] == status]
            if not rows.empty:
                trace = go.Scatter(x=rows[x], y=rows[y], text=rows["id"], name=status)
                trace.update(
                    mode="markers", marker_color=color, hovertemplate="design %{text}: %{x}, %{y}"
                )
                traces.append(trace)
        return Panel(traces, format_axis_label(x, units), format_axis_label(y, units))

    pairs = list(combinations(objectives, 2)) or [("id", objectives[0])]
    return plot_panels(pairs, build_panel, panel_height=380)


def plot_against_measured(table: pd.DataFrame, units: Units) -> go.Figure:
    """Plot the measured values of each output, and those of each source that `table` has."""

    def build_panel(output: str, rows: pd.DataFrame) -> Panel:
        has_periods = "last_day" in rows
        x_column = "last_day" if has_periods else "row"
        rows = rows.sort_values(x_column)
        x = rows[x_column]
        mode = "lines+markers" if has_periods and x.is_unique else "markers"
        traces = [
            go.Scatter(x=x, y=rows[source], name=source, mode=mode, marker_color=color)
            for source, color in _SOURCE_COLORS.items()
            if source in rows
        ]
        marker = {"color": "black", "symbol": "circle-open", "size": 10}
        measured = go.Scatter(
            x=x, y=rows["measured"], name="measured", mode="markers", marker=marker
        )
        x_title = "last day of the period" if has_periods else "row of the table"
        y_title = format_axis_label(output, {output: rows["unit"].iloc[0]})
        return Panel([*traces, measured], x_title, y_title)

    return plot_panels(group_by_output(table), build_panel, max_columns=2)


def plot_plausible_ranges(table: pd.DataFrame, units: Units) -> go.Figure | None:
    """Plot each calibrated parameter within its prior range. Return None if none has a range."""
    if "low" not in table:
        return None
    rows = table.dropna(subset="low")[::-1]

    def to_percent_of_range(column: str) -> pd.Series:
        prior_widths = rows["high_before"] - rows["low_before"]
        return 100 * (rows[column].astype(float) - rows["low_before"]) / prior_widths

    names = rows["parameter"].map(escape_plot_label)
    low = to_percent_of_range("low")
    bar_style = {"orientation": "h", "marker_color": "#a9c9e6", "name": "plausible"}
    figure = go.Figure(go.Bar(y=names, base=low, x=to_percent_of_range("high") - low, **bar_style))
    markers = {
        "start": {"color": "#5b6876", "symbol": "x-thin-open", "size": 9},
        "calibrated": {"color": BLUE, "size": 9},
    }
    for column, marker in markers.items():
        x = to_percent_of_range(column)
        figure.add_scatter(y=names, x=x, name=column, mode="markers", marker=marker)
    figure.update_xaxes(title="position in the range before calibration (%)", range=[-5, 105])
    figure.update_yaxes(type="category")
    return figure.update_layout(height=140 + 26 * len(rows), legend=LEGEND_ABOVE)
