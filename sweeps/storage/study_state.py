"""A study's `state.db`: designs, split assignments, trials, cached task results and metadata."""

import json
from collections.abc import Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from sweeps.storage.database import open_database

TrialPart = Literal["predictions", "graph", "card"]

_SCHEMA = """
CREATE TABLE IF NOT EXISTS designs (position INTEGER PRIMARY KEY, space TEXT, design TEXT);
CREATE TABLE IF NOT EXISTS roles (row TEXT PRIMARY KEY, role TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, note TEXT);
CREATE TABLE IF NOT EXISTS memos (key TEXT PRIMARY KEY, content BLOB);
CREATE TABLE IF NOT EXISTS trials (
    search TEXT, number INTEGER, trial TEXT, predictions BLOB, graph BLOB, card TEXT,
    PRIMARY KEY (search, number)
)
"""


class MetadataKey(StrEnum):
    """The fixed keys of a study's metadata. Each value is stored, so it must never change.

    The remaining keys contain a hash: those of an adaptive plan, a search and a model.
    """

    INPUT_ORDER = "inputs"
    """The order and distributions of the inputs. Losing it can change the test set."""
    TEST_GROUPS = "test groups"
    """The groups of measurements that are held out. Losing it can change the test set."""
    STUDY_FILE = "study file"
    """The path and text of the study file, for commands that receive only the study's name."""
    CHAMPION_SELECTION = "champion selection"
    """The last decision between a challenger and the champion, so that it is not repeated."""
    RESULTS_FINGERPRINT = "origin of the results"
    LEGACY_CHAMPION_FINGERPRINT = "origin of the champion"
    """Written by earlier releases, and now only read."""


class StudyState:
    """The database from which a study resumes. Each write is one transaction."""

    def __init__(self, path: Path) -> None:
        self._database = open_database(path, _SCHEMA)

    def close(self) -> None:
        self._database.close()

    def get_designs(self, space_key: str) -> list[list[Any]]:
        """Return the designs of the parameter space with the hash `space_key`, oldest first."""
        query = "SELECT design FROM designs WHERE space = ? ORDER BY position"
        return [json.loads(design) for (design,) in self._database.execute(query, [space_key])]

    def append_designs(self, space_key: str, designs: Iterable[list[Any]]) -> None:
        """Append `designs`, each a list of parameter values, to the space `space_key`."""
        with self._database as database:
            rows = [(space_key, json.dumps(design)) for design in designs]
            database.executemany("INSERT INTO designs (space, design) VALUES (?, ?)", rows)

    def get_metadata(self, key: str) -> str | None:
        """Return the text under `key`, which is a `MetadataKey` or contains a hash."""
        row = self._database.execute("SELECT note FROM notes WHERE name = ?", [key]).fetchone()
        return str(row[0]) if row else None

    def set_metadata(self, key: str, value: str) -> None:
        with self._database as database:
            database.execute("REPLACE INTO notes VALUES (?, ?)", [key, value])

    def get_task_result(self, key: str) -> bytes | None:
        """Return the serialized result or checkpoint of the cached task `key`."""
        row = self._database.execute("SELECT content FROM memos WHERE key = ?", [key]).fetchone()
        return bytes(row[0]) if row else None

    def set_task_result(self, key: str, content: bytes) -> None:
        with self._database as database:
            database.execute("REPLACE INTO memos VALUES (?, ?)", [key, content])

    def get_split_assignments(self) -> dict[str, str]:
        """Return the role of each row in the data split, such as "test", by row key."""
        return dict(self._database.execute("SELECT row, role FROM roles"))

    def add_split_assignments(self, roles: Mapping[str, str]) -> None:
        """Store `roles` by row key. A row that already has a role keeps it."""
        with self._database as database:
            database.executemany("INSERT OR IGNORE INTO roles VALUES (?, ?)", roles.items())

    def get_trials(self, search_key: str) -> list[str]:
        """Return the JSON of each trial of the search `search_key`, in order of trial number."""
        query = "SELECT trial FROM trials WHERE search = ? ORDER BY number"
        return [trial_json for (trial_json,) in self._database.execute(query, [search_key])]

    def get_trial_parts(
        self, search_key: str, trial_number: int, *parts: TrialPart
    ) -> tuple[Any, ...]:
        """Return the columns `parts` of a stored trial."""
        query = f"SELECT {', '.join(parts)} FROM trials WHERE search = ? AND number = ?"
        return tuple(self._database.execute(query, [search_key, trial_number]).fetchone())

    def add_trial(
        self, search_key: str, trial_number: int, trial_json: str, parts: tuple[Any, ...]
    ) -> None:
        """Store a trial. `parts` holds its predictions, graph and card, in that order."""
        with self._database as database:
            row = [search_key, trial_number, trial_json, *parts]
            database.execute("INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?)", row)
