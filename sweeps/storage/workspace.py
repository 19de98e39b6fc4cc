"""The layout of a workspace directory, its study locks, and atomic file writes."""

import json
import logging
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from filelock import FileLock, Timeout

from simulation.errors import format_suggestion
from sweeps.errors import DamagedFileError, InputError
from sweeps.storage.database import create_damage_error, find_damage, is_writable_database
from sweeps.storage.study_state import StudyState
from sweeps.storage.summary_file import read_summary_file
from sweeps.storage.summary_schema import StudySummary
from tracking.local_store import create_writable_copy, relocate_artifact_paths

logger = logging.getLogger(__name__)

DEFAULT_WORKSPACE = "workspace"
ANALYSIS_DIRECTORY = "analysis"
"""The subdirectory of a study that holds the tables of its analyses."""

StudyKind = Literal["simulations", "measurements", "a table"]

# The first of these keys that a summary has determines the kind of its study.
_STUDY_KINDS: dict[str, StudyKind] = {
    "designs": "simulations",
    "data": "measurements",
    "champion": "a table",
}
_SUMMARY_FILE = "summary.json"
_JOB_FILE = "job.json"
_LOCK_FILE = ".lock"


class Workspace:
    """A directory with one subdirectory per study, a result cache and the default service stores.

    The parameter `study` of a method is a study's name, unless stated otherwise.
    """

    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).expanduser().resolve()
        self.artifact_directory = self.root / "artifacts"
        self.result_cache_file = self.root / "cache" / "results.db"
        self.mlflow_file = self.root / "mlflow.db"
        self.optuna_file = self.root / "optuna.db"

    def get_study_directory(self, study: str) -> Path:
        return self.root / study

    def get_state_file(self, study: str) -> Path:
        return self.get_study_directory(study) / "state.db"

    def get_job_file(self, study: str) -> Path:
        """Return the path of the file that exists while `study` is submitted to a cluster."""
        return self.get_study_directory(study) / _JOB_FILE

    def list_studies(self) -> list[str]:
        """Return the sorted names of the studies that have been run or submitted."""
        files = (*self.root.glob(f"*/{_SUMMARY_FILE}"), *self.root.glob(f"*/{_JOB_FILE}"))
        return sorted({path.parent.name for path in files})

    def resolve_study_names(self, study: str | Path | None) -> list[str]:
        """Return the name of `study`, which is a name or a study file; or all names for None.

        Raises:
            InputError: The workspace has no such study.
        """
        names = self.list_studies()
        if study is None:
            return names
        from sweeps.study.loader import get_study_name

        name = get_study_name(study, names)
        if name not in names:
            raise InputError(f'{self.root} has no study "{name}".{format_suggestion(name, names)}')
        return [name]

    def require_study_kind(self, study: str, kind: StudyKind) -> None:
        """Prevent an unrelated model from replacing the champion of `study`.

        Raises:
            InputError: `study` exists, and is not of this `kind`.
        """
        summary = self.read_summary(study)
        stored_kind = next((_STUDY_KINDS[key] for key in _STUDY_KINDS if key in summary), kind)
        if stored_kind != kind:
            raise InputError(f'"{study}" is the name of a study of {stored_kind}; choose another.')

    def read_summary(self, study: str) -> StudySummary:
        """Return the content of the study's `summary.json`, which is empty for a new study."""
        path = self.get_study_directory(study) / _SUMMARY_FILE
        return read_summary_file(path, self.artifact_directory / study)

    def write_summary(self, study: str, summary: StudySummary) -> None:
        with write_atomically(self.get_study_directory(study) / _SUMMARY_FILE) as path:
            path.write_text(json.dumps(summary, indent=2, ensure_ascii=False), encoding="utf-8")

    def get_existing_tracking_uri(self, tracking_uri: str | None) -> str:
        """Return the MLflow URI for a read-only command, without creating a database.

        Args:
            tracking_uri: The user's URI. Default: MLFLOW_TRACKING_URI, then the workspace's store.

        Raises:
            InputError: The workspace has no MLflow store.
            DamagedFileError: The workspace's MLflow store is damaged.
        """
        if uri := tracking_uri or os.environ.get("MLFLOW_TRACKING_URI"):
            return uri
        if not self.mlflow_file.exists():
            raise InputError(f"{self.root} holds no runs. Name the workspace with --workspace.")
        if damage := find_damage(self.mlflow_file, allow_empty=False):
            raise DamagedFileError(
                f"{self.mlflow_file} is damaged ({damage}). Restore it from a backup, or run each "
                "study again to rebuild its record. A study's `model` directory loads without it."
            )
        if not is_writable_database(self.mlflow_file):
            return to_sqlite_uri(create_writable_copy(self.mlflow_file, self.artifact_directory))
        self.relocate_artifact_paths()
        return to_sqlite_uri(self.mlflow_file)

    def has_writable_mlflow_store(self) -> bool:
        """Return whether the workspace's MLflow database exists, is intact and is writable."""
        path = self.mlflow_file
        return is_writable_database(path) and not find_damage(path, allow_empty=False)

    def relocate_artifact_paths(self) -> None:
        """Update MLflow's absolute artifact paths after the workspace was moved or copied."""
        if self.has_writable_mlflow_store():
            relocate_artifact_paths(self.mlflow_file, self.artifact_directory)

    def ensure_database(self, path: Path, create_tables: Callable[[str], object]) -> str:
        """Return the URI of MLflow's or Optuna's database at `path`, creating it if necessary.

        These databases are replicas, so a damaged one is backed up and replaced by an empty one.

        Args:
            create_tables: Creates the library's tables at the URI that it receives. That URI names
                a temporary file, so that neither a kill nor a second process leaves partial tables.
        """
        if path.exists() and not find_damage(path, allow_empty=False):
            return to_sqlite_uri(path)
        with TemporaryDirectory(prefix="bemsweep-", ignore_cleanup_errors=True) as directory:
            template = Path(directory, path.name)
            create_tables(to_sqlite_uri(template))
            self.result_cache_file.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.result_cache_file.parent / "setup.lock"):
                if not path.exists():
                    with write_atomically(path) as temporary_path:
                        shutil.copyfile(template, temporary_path)
                elif damage := find_damage(path, allow_empty=False):
                    _replace_damaged_replica(path, template, damage)
        return to_sqlite_uri(path)

    def is_writable(self, study: str) -> bool:
        """Return whether files can be created in the study's directory, which need not exist."""
        directory = self.get_study_directory(study)
        existing_ancestor = next(path for path in (directory, *directory.parents) if path.exists())
        return os.access(existing_ancestor, os.W_OK)

    def is_running(self, study: str) -> bool:
        """Return whether a process holds the lock of `study`."""
        path = self.get_study_directory(study) / _LOCK_FILE
        if not os.access(path, os.W_OK):
            return _is_locked_read_only(path)
        try:
            with FileLock(path).acquire(blocking=False):
                return False
        except Timeout:
            return True

    @contextmanager
    def lock_study(self, study: str, timeout: float = 0.5) -> Iterator[None]:
        """Hold the study's exclusive lock, which the operating system releases on a crash.

        Raises:
            InputError: The directory is read-only, or the lock is held after `timeout` seconds.
        """
        directory = self.get_study_directory(study)
        if not self.is_writable(study):
            raise InputError(
                f"This command writes to {directory}, which is read-only. Copy the workspace, or "
                "name another with --workspace."
            )
        directory.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(directory / _LOCK_FILE).acquire(timeout=timeout)
        except Timeout:
            raise InputError(f'"{study}" is already running in {self.root}.') from None
        with lock:
            for stale_directory in directory.glob(".partial-*/"):  # left by a killed process
                shutil.rmtree(stale_directory, ignore_errors=True)
            yield

    @contextmanager
    def open_study_state(self, study: str) -> Iterator[StudyState]:
        """Lock `study`, and open its state for writing.

        Raises:
            InputError: The study is running, is submitted to a cluster, or is read-only.
            DamagedFileError: Its `state.db` is damaged.
        """
        with self.lock_study(study):
            job_file = self.get_job_file(study)
            if job_file.exists():
                raise InputError(
                    f'"{study}" has been submitted to a cluster: `bemsweep attach` downloads its '
                    f"results. If that cluster no longer exists, delete {job_file}."
                )
            self._require_intact_state(study)
            with closing(StudyState(self.get_state_file(study))) as state:
                yield state

    def _require_intact_state(self, study: str) -> None:
        """Reject an empty `state.db` next to a summary, which SQLite would treat as new."""
        path = self.get_state_file(study)
        has_summary = (self.get_study_directory(study) / _SUMMARY_FILE).exists()
        if has_summary and (damage := find_damage(path, allow_empty=False)):
            raise create_damage_error(path, damage)


def to_sqlite_uri(path: Path) -> str:
    """Return the SQLAlchemy URI of the SQLite file at `path`."""
    return f"sqlite:///{path.as_posix().replace('%', '%25').replace('?', '%3F')}"


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, and rename it to `path` if the block succeeds."""
    temporary_path = path.with_name(f".partial-{path.name}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _replace_damaged_replica(path: Path, template: Path, damage: str) -> None:
    backup = path.with_name(f"{path.name}.damaged-{time.strftime('%Y%m%d-%H%M%S')}")
    shutil.copyfile(path, backup)
    shutil.copyfile(template, path)  # not a rename: MLflow may hold connections to this inode
    logger.warning(
        f"{path} is damaged ({damage}), and is kept as {backup.name}. Each study's next run "
        "rebuilds its current records; in MLflow, model versions then start at 1."
    )


def _is_locked_read_only(path: Path) -> bool:
    """Test the lock file at `path` without write access, which FileLock would need."""
    if sys.platform == "win32" or not os.access(path, os.R_OK):
        return False
    import fcntl

    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
