"""Access a workspace's SQLite store without importing MLflow, which takes seconds."""

import atexit
import re
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tracking import mlflow_compat

MODEL_URI_PATTERN = re.compile(r"models:/(?P<name>[^/@]+)(?:@(?P<alias>[\w-]+)|/(?P<version>\d+))?")
CHAMPION_ALIAS = "champion"


def find_local_model_directory(tracking_uri: str, model_uri: str) -> Path | None:
    """Resolve a `models:/` URI to a directory on this machine.

    Returns:
        None if the store is not SQLite, the artifacts are remote or the lookup fails. The caller
        then falls back to MLflow's client.
    """
    match = MODEL_URI_PATTERN.fullmatch(model_uri)
    if match is None or not tracking_uri.startswith("sqlite:///"):
        return None
    database_file = Path(unquote(tracking_uri.removeprefix("sqlite:///")))
    with suppress(sqlite3.Error), closing(_open_read_only(database_file)) as database:
        location = mlflow_compat.query_model_location(
            database, match["name"], match["version"], match["alias"] or CHAMPION_ALIAS
        )
        if location and location.startswith("file://"):
            from urllib.request import url2pathname  # 25 ms, which most commands do not need

            directory = Path(url2pathname(urlsplit(location).path))
            return directory if directory.is_dir() else None
    return None


def read_experiment_snapshot(database_file: Path, name: str) -> list[object] | None:
    """Return a value that changes with the runs, model versions and aliases of the study `name`.

    Returns:
        None if `database_file` cannot be read.
    """
    with suppress(sqlite3.Error), closing(_open_read_only(database_file)) as database:
        return mlflow_compat.query_experiment_snapshot(database, name)
    return None


def relocate_artifact_paths(database_file: Path, artifact_directory: Path) -> None:
    """Point the absolute paths in the store of a moved workspace at `artifact_directory`."""
    with closing(sqlite3.connect(database_file, timeout=60)) as database, database:
        for old_uri in mlflow_compat.query_artifact_locations(database):
            match = re.fullmatch(rf"file:.*/{artifact_directory.name}/([^/]+)", old_uri)
            if match is None:
                continue
            new_uri = f"{artifact_directory.as_uri()}/{match[1]}"
            if new_uri != old_uri and (artifact_directory / unquote(match[1])).is_dir():
                mlflow_compat.replace_artifact_prefix(database, old_uri, new_uri)


def create_writable_copy(database_file: Path, artifact_directory: Path) -> Path:
    """Return a temporary copy of a read-only store whose paths point at `artifact_directory`."""
    return _copy_store(database_file, artifact_directory, database_file.stat().st_mtime_ns)


@cache
def _copy_store(database_file: Path, artifact_directory: Path, modification_time: int) -> Path:
    """Copy the store once for each `modification_time`, which is only part of the cache key."""
    directory = tempfile.mkdtemp(prefix="bemsweep-")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    copy_file = Path(directory, database_file.name)
    with (
        closing(_open_read_only(database_file)) as source,
        closing(sqlite3.connect(copy_file)) as target,
    ):
        source.backup(target)
    relocate_artifact_paths(copy_file, artifact_directory)
    return copy_file


def _open_read_only(database_file: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{database_file.absolute().as_uri()}?mode=ro", uri=True)
