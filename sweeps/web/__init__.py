"""The style sheet and scripts of bemsweep's pages, and functions that inline them into HTML."""

import json
from html import escape
from pathlib import Path


def read_asset(name: str) -> str:
    """Return the text of the file `name` in this package."""
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def render_scripts(*names: str) -> str:
    """Return an inline script element for each of the assets `names`."""
    return "".join(f"<script>{read_asset(name)}</script>" for name in names)


def render_json_data(element_id: str, value: object) -> str:
    """Return an element with `value` as JSON, which scripts read by `readJsonData(element_id)`."""
    text = json.dumps(value, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script type="application/json" id="{element_id}">{text}</script>'


def render_document(title: str, body: str) -> str:
    """Return a self-contained HTML document. `title` is escaped, and `body` is markup."""
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">'
        f"<title>{escape(title)}</title><style>{read_asset('style.css')}</style>"
        f"{render_scripts('elements.js')}\n<h1>{escape(title)}</h1>\n{body}</html>"
    )
