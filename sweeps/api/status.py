"""The `status` command."""

from pathlib import Path

import pandas as pd

from sweeps.errors import translate_errors
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.workflows.status import build_status_table, read_current_summaries


@translate_errors()
def status(
    study: str | Path | None = None, *, workspace: str | Path = DEFAULT_WORKSPACE
) -> pd.DataFrame:
    """Report the progress of the studies in a workspace, including running ones.

    Args:
        study: Name of a study, or path of its study file. Default: all studies.
        workspace: Directory that holds the results of all studies.

    Returns:
        One row per study, with the columns `study`, `state`, `designs`, `ok`, `failed`, `trials`,
        `champion` (the model version) and `model`. `model` is "current", "stale", or "unknown" if
        the study's files are not found. `attrs["summaries"]` holds each summary by study name.

    Raises:
        InputError: The workspace does not have `study`.
    """
    summaries = read_current_summaries(Workspace(workspace), study)
    table = build_status_table(summaries)
    table.attrs["summaries"] = summaries
    return table
