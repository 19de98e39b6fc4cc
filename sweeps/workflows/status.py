"""Tabulate the current state of the studies in a workspace."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from sweeps.storage.summary_schema import FINAL_STATES, StudySummary
from sweeps.storage.workspace import Workspace

_INTEGER_COLUMNS = ("designs", "ok", "failed", "trials", "champion")
_COLUMNS = ["study", "state", *_INTEGER_COLUMNS, "model"]


def read_current_summaries(
    workspace: Workspace, study: str | Path | None
) -> dict[str, StudySummary]:
    """Return the summaries by name for `study`: a name, a study file, or None for all studies."""
    workspace.relocate_artifact_paths()
    names = workspace.resolve_study_names(study)
    return {name: _read_current_summary(workspace, name, study) for name in names}


def build_status_table(summaries: Mapping[str, StudySummary]) -> pd.DataFrame:
    """Return one row for each of the `summaries` from `read_current_summaries`."""
    rows = [_build_row(name, summary) for name, summary in summaries.items()]
    return pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_INTEGER_COLUMNS, "Int64"))


def _read_current_summary(
    workspace: Workspace, name: str, study: str | Path | None
) -> StudySummary:
    """Return the stored summary, with the live state and the champion's staleness."""
    summary = workspace.read_summary(name)
    if workspace.get_job_file(name).exists():
        summary["name"] = name
        summary["state"] = "submitted"
    elif workspace.is_running(name):
        stage = summary["state"]
        summary["state"] = "running" if stage in FINAL_STATES else f"running: {stage}"
    elif summary["state"] not in FINAL_STATES:
        summary["state"] = "interrupted"
    if champion := summary.get("champion"):
        from sweeps.provenance.staleness import check_champion_staleness, get_study_file

        staleness = check_champion_staleness(workspace, name, get_study_file(study, name))
        champion["state"] = staleness.state
        champion["warning"] = staleness.message
    return summary


def _build_row(name: str, summary: StudySummary) -> list[object]:
    champion = summary.get("champion")
    return [
        name,
        summary["state"],
        summary.get("designs"),
        summary.get("ok"),
        summary.get("failed"),
        summary.get("trials", {}).get("total"),
        champion["version"] if champion else None,
        champion["state"] if champion else None,
    ]
