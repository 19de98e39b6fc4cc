"""Format values, and print aligned columns and JSON on standard output."""

import json
from collections.abc import Mapping, Sequence


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=str))


def print_columns(rows: Sequence[Sequence[object]]) -> None:
    """Print `rows` in aligned columns, as plain text that can be piped."""
    cells = [[format_value(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  " + "  ".join(map(str.ljust, row, widths, strict=True)).rstrip())


def print_records(records: Sequence[Mapping[str, object]]) -> None:
    """Print `records` in aligned columns, under the keys of the first record."""
    print_columns([list(records[0]), *(list(record.values()) for record in records)])


def format_value(value: object) -> str:
    """Format a float with about 4 significant digits, and None as a dash."""
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.4g}"
    return "-" if value is None else str(value)


def format_percent(value: float | None) -> str | None:
    if value is None:
        return None
    return f"{value:.2f}%" if value < 10 else f"{value:.1f}%"
