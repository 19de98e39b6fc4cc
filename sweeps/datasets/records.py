"""Convert a frame to records that can be serialized as JSON."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def to_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a dict for each row, with None for missing values. A named index becomes a key."""
    flat_table = table.reset_index() if table.index.name else table
    return list(flat_table.astype(object).where(flat_table.notna(), None).to_dict("records"))
