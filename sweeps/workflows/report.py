"""The workflow of `report`."""

from pathlib import Path

from sweeps.errors import InputError
from sweeps.storage.workspace import Workspace


def write_study_reports(study: str | Path | None, workspace: Workspace) -> list[Path]:
    """Write report.html for the name or file `study`, or for every study if it is None.

    Raises:
        InputError: `workspace` has no studies.
    """
    names = [name for name in workspace.resolve_study_names(study) if workspace.read_summary(name)]
    if not names:
        raise InputError(f"{workspace.root} holds no studies. Name the workspace with --workspace.")
    from sweeps.provenance.staleness import get_study_file
    from sweeps.reporting.study_report import write_report

    paths = []
    for name in names:
        directory = workspace.get_study_directory(name)
        path, _ = write_report(directory, workspace.read_summary(name), get_study_file(study, name))
        paths.append(path)
    return paths
