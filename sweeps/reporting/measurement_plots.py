"""The plots of studies of measurements."""

import math
from functools import partial

import pandas as pd
import plotly.express as px
import plotly.graph_objects as go

from sweeps.reporting.page import escape_plot_label
from sweeps.reporting.panels import BLUE, Units, format_axis_label

_PLOTTED_METHODS = ["champion", "ANN-SVR", "MLR"]
_FACET_COLUMN_COUNT = 3


def plot_response_curves(table: pd.DataFrame, units: Units) -> go.Figure:
    """Plot the partial dependence of each output on each input."""
    format_label = partial(format_axis_label, units=units)
    rows = table[table["method"].isin(_PLOTTED_METHODS)]
    rows = rows.assign(
        input=rows["input"].map(format_label), output=rows["output"].map(format_label)
    )
    facet_row_count = math.ceil(rows["input"].nunique() / _FACET_COLUMN_COUNT)
    figure = px.line(
        rows,
        "value",
        "predicted",
        color="output",
        line_dash="method",
        category_orders={"method": _PLOTTED_METHODS},
        facet_col="input",
        facet_col_wrap=_FACET_COLUMN_COUNT,
        facet_row_spacing=0.3 / facet_row_count,
        height=80 + 240 * facet_row_count,
    )
    _shorten_facet_titles(figure)
    return figure.update_xaxes(matches=None, showticklabels=True, title=None)


def plot_class_learning_curve(table: pd.DataFrame, units: Units) -> go.Figure:
    labels = {"rows": "training rows", "f1": "F1 (%)"}
    rows = table.assign(split=table["split"].map(escape_plot_label))
    return px.line(rows, "rows", "f1", color="split", log_x=True, markers=True, labels=labels)


def plot_embeddings(table: pd.DataFrame, units: Units) -> go.Figure:
    """Plot the two-dimensional embeddings of real and synthetic series."""
    colors = {"synthetic": "#e8a33d", "real": BLUE}
    figure = px.scatter(
        table,
        "x",
        "y",
        color="series",
        color_discrete_map=colors,
        category_orders={"series": list(colors)},
        facet_col="map",
        facet_row="synthesizer",
        opacity=0.7,
        render_mode="svg",
        height=80 + 300 * table["synthesizer"].nunique(),
    )
    _shorten_facet_titles(figure)
    axis_style = {"matches": None, "title": None, "showticklabels": False}
    return figure.update_xaxes(**axis_style).update_yaxes(**axis_style)


def _shorten_facet_titles(figure: go.Figure) -> None:
    """Replace Plotly's "column=value" by the value."""
    figure.for_each_annotation(lambda title: title.update(text=title.text.partition("=")[2]))
