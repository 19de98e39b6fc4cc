"""Reject stored records that a newer release wrote."""

from collections.abc import Mapping
from typing import Any

from sweeps.errors import InputError


def require_format_version(record: Mapping[str, Any], max_version: int, record_name: str) -> None:
    """Raise InputError if the "format_version" of `record`, 1 if absent, exceeds `max_version`."""
    version = record.get("format_version", 1)
    if version > max_version:
        raise InputError(
            f"A stored {record_name} has format version {version}, but this release reads versions "
            f"up to {max_version}. Upgrade bemsweep."
        )
