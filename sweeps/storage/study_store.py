"""The files of one study that a command writes while it holds the study's lock."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import pandas as pd

from surrogate.data.table_files import write_table
from sweeps.storage.study_state import StudyState
from sweeps.storage.summary_schema import SUMMARY_FORMAT_VERSION, StudySummary
from sweeps.storage.workspace import Workspace, write_atomically


@dataclass
class StudyStore:
    """A study's directory, with its `state.db` and the content of its `summary.json`."""

    name: str
    workspace: Workspace
    state: StudyState
    summary: StudySummary
    has_deferred_work: bool = False
    """True if the next run must complete something: unsent records, or lost trials."""

    def __post_init__(self) -> None:
        self.summary["format_version"] = SUMMARY_FORMAT_VERSION

    @property
    def directory(self) -> Path:
        return self.workspace.get_study_directory(self.name)

    def update_summary(self, **entries: Unpack[StudySummary]) -> None:
        """Set `entries` in the summary, and write `summary.json`."""
        self.summary.update(entries)
        self.workspace.write_summary(self.name, self.summary)

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        """Write `table` atomically to the path `name`, relative to the study's directory."""
        (self.directory / name).parent.mkdir(exist_ok=True)
        with write_atomically(self.directory / name) as path:
            write_table(table, path)

    def write_split(self, row_ids: Iterable[object], roles: Sequence[str]) -> None:
        """Write `split.csv`: whether each design id or row number trains, validates or tests."""
        self.write_table("split.csv", pd.DataFrame({"id": list(row_ids), "role": roles}))

    @contextmanager
    def track_stage(self, name: str) -> Iterator[None]:
        """Show the stage `name` in `status`, and add its duration to that of earlier runs."""
        self.update_summary(state=name, stages=[*self.summary["stages"], name])
        start = time.perf_counter()
        try:
            yield
        finally:
            seconds = self.summary.setdefault("seconds", {})
            seconds[name] = round(seconds.get(name, 0) + time.perf_counter() - start, 2)
