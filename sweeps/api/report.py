"""`report`: write a study's report.html."""

from pathlib import Path

from sweeps.errors import translate_errors
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.workflows.report import write_study_reports


@translate_errors()
def report(
    study: str | Path | None = None, *, workspace: str | Path = DEFAULT_WORKSPACE
) -> list[Path]:
    """Write report.html from the results that a study has so far, even after an interruption.

    Args:
        study: A study's name or file. Default: every study in the workspace.
        workspace: The directory that holds results, runs and models.

    Returns:
        The path of each report. That of a read-only study is in a temporary directory.

    Raises:
        InputError: The workspace does not hold the study, or holds no studies.
    """
    return write_study_reports(study, Workspace(workspace))
