"""Render headings, text, tables and plots as one HTML file that opens offline."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from sweeps import web


@dataclass(frozen=True)
class BrushablePlot:
    """A parallel coordinates plot, above a list of the rows that the user selects in it."""

    figure: go.Figure
    rows: pd.DataFrame


type Block = str | list[str] | pd.DataFrame | go.Figure | BrushablePlot
"""A paragraph, a list, a table or a plot. Text is escaped, never interpreted as markup."""


@dataclass(frozen=True)
class Section:
    title: str
    """Empty if the section continues the previous one."""
    blocks: Sequence[Block]


def render_page(title: str, sections: Iterable[Section]) -> str:
    """Return an HTML document, which embeds plotly.js only if `sections` have a plot."""
    body = "\n".join(map(_render_section, sections))
    if "plotly-graph-div" in body:
        body = f"<script>{get_plotlyjs()}</script>{body}"
    return web.render_document(title, body)


def escape_plot_label(text: object) -> str:
    """Escape `text`, because Plotly interprets some markup in labels."""
    return escape(str(text), quote=False)


def _render_section(section: Section) -> str:
    heading = f"<h2>{escape(section.title)}</h2>" if section.title else ""
    return heading + "\n".join(map(_render_block, section.blocks))


def _render_block(block: Block) -> str:
    if isinstance(block, str):
        return f"<p>{escape(block)}</p>"
    if isinstance(block, list):
        return f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in block)}</ul>"
    if isinstance(block, BrushablePlot):
        cells = block.rows.astype(object).where(block.rows.notna(), None).to_numpy().tolist()
        return (
            f'<div class="wide">{_render_figure(block.figure, "parallel")}</div>'
            + web.render_json_data("rows", {"headings": list(block.rows.columns), "rows": cells})
            + f'<div id="selection"></div>{web.render_scripts("brushing.js")}'
        )
    if isinstance(block, pd.DataFrame):
        html = block.to_html(index=False, na_rep="–", float_format=_format_number, justify="left")
        return str(html)
    return _render_figure(block.update_layout(margin={"t": 40, "r": 20}))


def _render_figure(figure: go.Figure, element_id: str | None = None) -> str:
    figure.update_layout(template="simple_white", font_family="system-ui, sans-serif")
    options = {"full_html": False, "include_plotlyjs": False, "config": {"displaylogo": False}}
    return str(figure.to_html(div_id=element_id, **options))


def _format_number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"
