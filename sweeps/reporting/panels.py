"""What the plots share: colours, axis labels, and a grid with a panel for each output."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from sweeps.reporting.page import escape_plot_label

Units = Mapping[str, str | None]
"""Units by column name."""

BLUE = "#1f6fb2"
GRAY = "#aab3bd"
ORANGE = "#e08a1e"
LEGEND_ABOVE = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"}
MAX_PANELS = 12
_MAX_BARS = 15


class Panel(NamedTuple):
    traces: list[Any]
    x_title: str
    y_title: str


def format_axis_label(name: str, units: Units) -> str:
    return escape_plot_label(f"{name} ({units[name]})" if units.get(name) else name)


def plot_panels(
    panel_arguments: Sequence[tuple[Any, Any]],
    build_panel: Callable[[Any, Any], Panel],
    *,
    max_columns: int = 3,
    panel_height: int = 300,
    horizontal_spacing: float = 0.09,
) -> go.Figure:
    """Plot `build_panel(*arguments)` in a grid, for the first `MAX_PANELS` of `panel_arguments`."""
    panels = [build_panel(*arguments) for arguments in panel_arguments[:MAX_PANELS]]
    column_count = 2 if len(panels) in (1, 4) else min(max_columns, len(panels))
    row_count = math.ceil(len(panels) / column_count)
    figure = make_subplots(
        row_count,
        column_count,
        horizontal_spacing=horizontal_spacing,
        vertical_spacing=80 / panel_height / row_count,
    )
    for index, panel in enumerate(panels):
        cell = {"row": index // column_count + 1, "col": index % column_count + 1}
        for trace in panel.traces:
            trace.update(legendgroup=trace.name, showlegend=bool(trace.name) and index == 0)
            figure.add_trace(trace, **cell)
        figure.update_xaxes(title=panel.x_title, **cell).update_yaxes(title=panel.y_title, **cell)
    return figure.update_layout(height=60 + panel_height * row_count, legend=LEGEND_ABOVE)


def group_by_output(table: pd.DataFrame) -> list[tuple[Any, pd.DataFrame]]:
    return list(table.groupby("output", sort=False))


def plot_ranked_bars(
    table: pd.DataFrame,
    label_column: str,
    measures: Mapping[str, str],
    format_title: Callable[[str], str],
) -> go.Figure:
    """Plot horizontal bars for each output, with error bars if a column MEASURE_high exists.

    Args:
        measures: The legend entry by column, for one or two columns. The last ranks the bars.
        format_title: Returns the axis title for an output.
    """
    colors = [GRAY, BLUE][-len(measures) :]

    def build_panel(output: str, rows: pd.DataFrame) -> Panel:
        rows = rows.nlargest(_MAX_BARS, list(measures)[-1])[::-1]
        labels = rows[label_column].map(escape_plot_label)
        bars = []
        for (column, legend), color in zip(measures.items(), colors, strict=True):
            bar = go.Bar(x=rows[column], y=labels, orientation="h", name=legend, marker_color=color)
            if f"{column}_high" in rows:
                half_widths = rows[f"{column}_high"] - rows[column]
                bar.error_x = {"array": half_widths, "thickness": 1, "width": 2}
            bars.append(bar)
        return Panel(bars, format_title(output), "")

    bar_count = min(table[label_column].nunique(), _MAX_BARS)
    figure = plot_panels(
        group_by_output(table),
        build_panel,
        max_columns=2,
        panel_height=100 + (14 + 8 * len(measures)) * bar_count,
        horizontal_spacing=0.2,
    )
    return figure.update_yaxes(type="category", dtick=1)
