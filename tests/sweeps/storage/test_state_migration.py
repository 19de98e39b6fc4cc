import sqlite3
from contextlib import closing

from sweeps.storage.study_state import StudyState


def test_format_1_state_gains_the_metadata_table(tmp_path):
    with closing(sqlite3.connect(tmp_path / "state.db")) as database:
        database.executescript(
            "CREATE TABLE roles (row TEXT PRIMARY KEY, role TEXT);"
            "INSERT INTO roles VALUES ('a', 'test'); PRAGMA user_version = 1"
        )
    with closing(StudyState(tmp_path / "state.db")) as state:
        state.set_metadata("inputs", "[]")
        assert state.get_split_assignments() == {"a": "test"}
        assert state.get_metadata("inputs") == "[]"
