"""Detect that a command has no work left, without importing MLflow, which takes seconds."""

import json
import logging
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from simulation.hashing import compute_hash
from sweeps.recording.services import Services
from sweeps.storage.revisions import REVISIONS
from sweeps.storage.summary_schema import StudySummary
from sweeps.storage.workspace import Workspace, write_atomically
from tracking.local_store import read_experiment_snapshot

if TYPE_CHECKING:
    from sweeps.workflows.context import RunContext

logger = logging.getLogger(__name__)

_MARKER_FILE = ".receipt"


@dataclass(frozen=True)
class CompletionMarker:
    """A file that records the last finished request of the study `name`, and its warnings.

    The caller holds the study's lock. A request key hashes all inputs of a command's work; it is
    None while simulations are pending. Shared services can change without a trace in the
    workspace, so with them the marker is never valid.
    """

    name: str
    workspace: Workspace
    services: Services

    @property
    def _path(self) -> Path:
        return self.workspace.get_study_directory(self.name) / _MARKER_FILE

    def check_finished(self, request_key: str | None) -> StudySummary | None:
        """Return the stored summary and repeat its run's warnings, if no work is left.

        No work is left if the last run finished with `request_key`, and nothing that it stored has
        changed since. Otherwise, delete the marker and return None.
        """
        warnings = self._read_warnings(request_key)
        if warnings is None:
            self._path.unlink(missing_ok=True)
            return None
        summary = self.workspace.read_summary(self.name)
        _reset_simulation_counts(summary)
        self.workspace.write_summary(self.name, summary)
        logger.info("Nothing has changed since the last run.")
        for warning in warnings:
            logger.warning(f"From that run: {warning}")
        self._write_file(request_key, warnings)  # the key covers the rewritten summary.json
        return summary

    def save(self, request_key: str | None, context: RunContext) -> None:
        """Mark `request_key` as finished, unless the closed `context` has deferred some work."""
        if not context.store.has_deferred_work:
            self._write_file(request_key, context.warnings)

    def _write_file(self, request_key: str | None, warnings: list[str]) -> None:
        if key := self._compute_key(request_key):
            with write_atomically(self._path) as temporary_path:
                temporary_path.write_text(key + json.dumps(warnings))

    def _read_warnings(self, request_key: str | None) -> list[str] | None:
        """Return the stored warnings, or None if the marker is missing, outdated or truncated."""
        if not self._path.exists():
            return None
        key = self._compute_key(request_key)
        text = self._path.read_text(errors="replace")
        if key is None or not text.startswith(key):
            return None
        try:
            return list(json.loads(text.removeprefix(key)))
        except json.JSONDecodeError:
            return None

    def _compute_key(self, request_key: str | None) -> str | None:
        """Hash `request_key` with the current state of the study's files and MLflow records."""
        if request_key is None or not self.services.uses_workspace_stores:
            return None
        workspace = self.workspace
        # The modification time of mlflow.db would also change with every other study.
        snapshot = read_experiment_snapshot(workspace.mlflow_file, self.name)
        if snapshot is None:
            return None
        paths = [workspace.result_cache_file, workspace.artifact_directory / self.name]
        if "champion" in workspace.read_summary(self.name):
            paths.append(workspace.optuna_file)
        paths += sorted(path for path in self._path.parent.rglob("[!.]*") if path.is_file())
        stats = {str(path): path.stat() for path in paths if path.exists()}
        files = {path: (stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()}
        return compute_hash(version("bemsweep"), REVISIONS, request_key, snapshot, files)


def _reset_simulation_counts(summary: StudySummary) -> None:
    if "designs" in summary:
        summary["simulated_now"] = 0
    if "adaptive" in summary:
        summary["adaptive"]["cheap_simulated_now"] = 0
