"""Open versioned, crash-safe SQLite databases, and detect damaged ones."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from sweeps.errors import DamagedFileError, InputError, is_database_corruption

FORMAT_VERSION = 3
_LOCK_TIMEOUT_SECONDS = 60
_RECOVERY_ADVICE = {
    "state.db": (
        "It holds the study's designs, test rows and trials. Restore it from a backup, or delete "
        "it: cached simulations are then reused where the same designs are sampled, the test rows "
        "are selected again, and the search restarts."
    ),
    "results.db": (
        "It holds the cached simulations of all studies. Restore it from a backup, or delete it: "
        "each study's next run then repeats its simulations."
    ),
}


def open_database(path: Path, schema: str) -> sqlite3.Connection:
    """Open the database at `path`, and run the SQL script `schema` if the file is new or older.

    Raises:
        DamagedFileError: The file is damaged. It is left unchanged.
        InputError: The file has a newer format version.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    if damage := find_damage(path):
        raise create_damage_error(path, damage)
    # The threads of background writers also read from the connection.
    database = sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS, check_same_thread=False)
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        database.close()
        raise InputError(f"{path} was written by a newer bemsweep; upgrade to open it.")
    # WAL mode is unsafe on network drives, which often hold a workspace.
    database.execute("PRAGMA journal_mode = TRUNCATE")
    if version < FORMAT_VERSION:  # later formats have only added tables
        database.executescript(
            f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
        )
    return database


def create_damage_error(path: Path, damage: str) -> DamagedFileError:
    """Return an error that describes `damage` and explains how to recover the file at `path`."""
    return DamagedFileError(f"{path} is damaged ({damage}). {_RECOVERY_ADVICE.get(path.name, '')}")


def is_writable_database(path: Path) -> bool:
    """Return whether `path` is writable, and also its directory, where SQLite puts the journal."""
    return os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)


def find_damage(path: Path, *, allow_empty: bool = True) -> str | None:
    """Check the header, schema and size of the database at `path`, without reading its rows.

    Args:
        allow_empty: Accept a file of zero bytes, which SQLite treats as a new database.

    Returns:
        A description of the damage, or None if the file is intact or does not exist.
    """
    if not path.exists():
        return None
    try:
        with closing(sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS)) as database:
            # The read lock prevents other processes from extending the file during the check.
            database.execute("BEGIN")
            database.execute("SELECT count(*) FROM sqlite_master").fetchone()
            (page_size,) = database.execute("PRAGMA page_size").fetchone()
            file_size = path.stat().st_size
    except sqlite3.DatabaseError as error:
        if is_database_corruption(error):
            return str(error)
        raise
    if file_size % page_size:  # SQLite would read the missing bytes as zeros
        return "its last page is incomplete"
    return None if file_size or allow_empty else "the file is empty"
