"""Read a study's `summary.json`, and recover from a damaged one."""

import json
import logging
from functools import cache
from pathlib import Path
from typing import cast

from sweeps.storage.format_version import require_format_version
from sweeps.storage.summary_schema import SUMMARY_FORMAT_VERSION, StudySummary

logger = logging.getLogger(__name__)


def read_summary_file(path: Path, artifact_directory: Path) -> StudySummary:
    """Return the summary at `path`, which is empty if the file does not exist.

    A damaged file is replaced in memory by its newest copy in `artifact_directory`, the study's
    MLflow artifacts, or else by the summary of an interrupted study.

    Raises:
        InputError: The file has a newer format version.
    """
    if not path.exists():
        return {}
    if (summary := _parse_summary(path)) is not None:
        return summary
    modification_time = path.stat().st_mtime_ns
    copies = artifact_directory.glob(f"*/artifacts/{path.name}")
    for copy_path in sorted(copies, key=lambda copy: copy.stat().st_mtime_ns, reverse=True):
        if (summary := _parse_summary(copy_path)) is not None:
            _warn_once(path, modification_time, "Using MLflow's copy from the last command.")
            return summary
    _warn_once(path, modification_time, "Run the study again to rebuild it from stored work.")
    return {"name": path.parent.name, "state": "interrupted"}


def _parse_summary(path: Path) -> StudySummary | None:
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        return None
    if not isinstance(content, dict):
        return None
    require_format_version(content, SUMMARY_FORMAT_VERSION, f"summary ({path})")
    return cast(StudySummary, content)


@cache
def _warn_once(path: Path, modification_time: int, advice: str) -> None:
    """Warn once for each `modification_time`, which is only part of the cache key."""
    logger.warning(f"{path} is damaged. {advice}")
