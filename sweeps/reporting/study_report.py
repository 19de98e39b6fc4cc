"""Keep a study's report.html up to date, in its directory and in MLflow."""

import logging
import tempfile
from importlib.metadata import version
from pathlib import Path

from simulation.hashing import compute_hash
from sweeps.provenance.staleness import check_champion_staleness
from sweeps.recording.analysis_tables import read_analysis_table
from sweeps.recording.run_logger import RunLogger
from sweeps.storage.study_store import StudyStore
from sweeps.storage.summary_schema import StudySummary
from sweeps.storage.workspace import ANALYSIS_DIRECTORY, Workspace, write_atomically
from tracking.experiment_logger import ExperimentLogger

logger = logging.getLogger(__name__)

REPORT_FILE_NAME = "report.html"
# These keys of the summary change with every command, and the report does not show them.
_VOLATILE_KEYS = ("state", "stages", "seconds", "run_id", "simulated_now", "cheap_simulated_now")


def publish_report(store: StudyStore, run_logger: RunLogger) -> None:
    """Update report.html in the study's directory and on its MLflow run, if there are results."""
    if not {"designs", "champion", "tables"} & store.summary.keys():
        return
    path, content_hash = write_report(store.directory, store.summary)

    def log_report(experiment_logger: ExperimentLogger) -> None:
        if experiment_logger.get_tag("report") == content_hash:
            return
        experiment_logger.log_files(path)
        history_path = store.directory / ANALYSIS_DIRECTORY / "search_history.csv"
        if history_path.exists():
            trials = read_analysis_table(history_path)
            errors = trials["error"].where(trials["state"] == "complete")
            experiment_logger.log_curves({"search.best_error": errors.cummin().tolist()})
        experiment_logger.set_tag("report", content_hash)

    run_logger.writer.submit(log_report)


def write_report(
    study_directory: Path, summary: StudySummary, study_file: Path | None = None
) -> tuple[Path, str]:
    """Write report.html unless it is up to date, in a temporary directory if need be.

    Args:
        study_file: The file to check the champion against. Default: the one last used.

    Returns:
        The report's path, and a hash of everything that it shows.
    """
    workspace = Workspace(study_directory.parent)
    staleness_warning = None
    if "champion" in summary:
        staleness = check_champion_staleness(workspace, study_directory.name, study_file)
        staleness_warning = staleness.message
    content_hash = _compute_content_hash(study_directory, summary, staleness_warning)
    path = study_directory / REPORT_FILE_NAME
    hash_comment = f"<!-- {content_hash} -->".encode()
    if path.exists() and path.read_bytes().endswith(hash_comment):
        return path, content_hash

    from sweeps.reporting.page import render_page
    from sweeps.reporting.sections import build_sections

    if not workspace.is_writable(study_directory.name):
        path = Path(tempfile.mkdtemp(prefix="bemsweep-report-"), REPORT_FILE_NAME)
        logger.info(f"{study_directory} is read-only, so the report is written to {path}.")
    html = render_page(summary["name"], build_sections(study_directory, summary, staleness_warning))
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(html.encode(errors="replace") + hash_comment)
    return path, content_hash


def _compute_content_hash(
    study_directory: Path, summary: StudySummary, staleness_warning: str | None
) -> str:
    entries = dict(summary)
    if staleness_warning is not None:
        entries["champion_warning"] = staleness_warning
    table_paths = [
        study_directory / "results.csv",
        study_directory / "table.csv",
        *sorted((study_directory / ANALYSIS_DIRECTORY).glob("*.csv")),
    ]
    contents = [path.read_bytes() for path in table_paths if path.exists()]
    return compute_hash(version("bemsweep"), _remove_volatile_keys(entries), contents)


def _remove_volatile_keys(value: object) -> object:
    if not isinstance(value, dict):
        return value
    return {
        key: _remove_volatile_keys(item) for key, item in value.items() if key not in _VOLATILE_KEYS
    }
