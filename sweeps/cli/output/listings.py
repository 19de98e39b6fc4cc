"""Print the results of `init`, `inspect`, `check` and `simulate --design`."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sweeps.cli.output.formatting import (
    format_percent,
    format_value,
    print_columns,
    print_json,
    print_records,
)
from sweeps.cli.output.summaries import print_row_counts
from sweeps.datasets.records import to_records
from sweeps.execution.engine_messages import format_engine_messages
from sweeps.progress import format_duration

if TYPE_CHECKING:
    import pandas as pd

_MAX_LISTED_OBJECTS = 3
_MAX_LISTED_EDITS = 12


def print_next_steps(study_file: Path) -> None:
    path = shlex.quote(str(study_file))
    print(f"Wrote {study_file}. Next:\n  bemsweep check {path}\n  bemsweep run {path}")


def print_inspection(table: pd.DataFrame, *, with_fields: bool, json: bool) -> None:
    """Print the result of `inspect`. Without `with_fields`, list only the objects' names."""
    if json:
        print_json(to_records(table))
        return
    if table.empty:
        print("Nothing matches.")
    fields = table[table["kind"] == "field"]
    if with_fields:
        for (class_name, name), rows in fields.groupby(["class", "name"], sort=False):
            print(f'{class_name} "{name}"' if name else class_name)
            print_columns(rows[["field", "value", "unit"]].to_numpy().tolist())
    elif len(fields):
        print("Objects (--find WORDS or --kind field shows their fields):")
        names_by_class = fields.groupby("class", sort=False)["name"].unique()
        print_columns(
            [
                (class_name, _format_names(list(names)))
                for class_name, names in names_by_class.items()
            ]
        )
    for kind, rows in table[table["kind"] != "field"].groupby("kind"):
        print(f"\n{kind.title()}s:")
        print_columns(rows[["name", "unit"]].to_numpy().tolist())


def print_check_result(table: pd.DataFrame, *, json: bool) -> None:
    summary = table.attrs["summary"]
    records = to_records(table)
    if json:
        print_json(summary | {"parameters": records})
        return
    if "data" in summary:
        print_records(records)
        print_row_counts(summary["data"])
        return
    for record in records:
        _print_parameter_check(record)
    if summary["no_effect"]:
        print(f"\nThese parameters change nothing: {', '.join(summary['no_effect'])}.")
    days = f" of {summary['days_simulated']} days" if summary["days_simulated"] else ""
    print(
        f"\n{summary['designs']} simulations{days} at {summary['seconds_per_simulation']} s each: "
        f"about {format_duration(summary['estimated_seconds'])} on {summary['cores']} cores.\n"
        f"Disk: about {summary['estimated_workspace_bytes'] / 1e6:.1f} MB of results, and "
        f"{summary['estimated_scratch_bytes'] / 1e6:.1f} MB of temporary files during the "
        "simulations. The trials' models are not included."
    )
    _print_engine_messages(summary)


def print_design(record: dict[str, Any], summary: dict[str, Any], *, json: bool) -> None:
    """Print the row `record` of a single simulation, and the engine's messages in `summary`."""
    if json:
        print_json(summary | record)
        return
    print_columns([(name, value) for name, value in record.items() if value != ""])
    _print_engine_messages(summary)


def _format_names(names: list[str]) -> str:
    text = ", ".join(names[:_MAX_LISTED_OBJECTS])
    omitted_count = len(names) - _MAX_LISTED_OBJECTS
    return f"{text} and {omitted_count} more" if omitted_count > 0 else text


def _print_parameter_check(record: dict[str, Any]) -> None:
    effects = [f"{name} by {format_percent(record[f'{name} range'])}" for name in record["moves"]]
    tested_values = ", ".join(map(format_value, record["tried"]))
    print(f"{record['parameter']} ({tested_values}): moves {', '.join(effects) or 'nothing'}")
    if record["context"]:
        values = [f"{name} = {format_value(value)}" for name, value in record["context"].items()]
        print(f"    not in the base design, but with {', '.join(values)}")
    for target in record["edits"][:_MAX_LISTED_EDITS]:
        print(f"    edits {target}")
    if len(record["edits"]) > _MAX_LISTED_EDITS:
        print(f"    and {len(record['edits']) - _MAX_LISTED_EDITS} more, which --json lists")
    if record["error"]:
        print(f"    fails {record['error']}")


def _print_engine_messages(summary: Mapping[str, Any]) -> None:
    for line in format_engine_messages(summary):
        print(line)
