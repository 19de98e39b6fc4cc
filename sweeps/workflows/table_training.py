"""The `train` workflow, from a user's table to its champion."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from simulation.hashing import compute_hash
from surrogate.data.dataset import Array, Dataset
from sweeps.datasets.table_columns import select_complete_rows
from sweeps.datasets.table_domain import read_failed_inputs
from sweeps.datasets.training_data import build_table_dataset, drop_duplicate_rows, hash_dataset
from sweeps.provenance.fingerprint import Fingerprint, save_champion_fingerprint
from sweeps.readers.table import load_table
from sweeps.recording.services import Services
from sweeps.storage.summary_schema import StudySummary
from sweeps.storage.workspace import Workspace
from sweeps.study.schema import SearchSettings
from sweeps.workflows.completion_marker import CompletionMarker

type TableSource = str | Path | pd.DataFrame


@dataclass(frozen=True)
class TrainingTable:
    """The validated content of the tables that `train` receives."""

    data: Dataset
    row_labels: pd.Index
    """The row in the source table of each row of `data`."""
    failed_inputs: Array
    """The inputs of the rows that have no outputs, encoded like `data.x`."""
    test_data: Dataset | None
    """None if the test rows are split from `data`."""
    fingerprint: Fingerprint | None

    def compute_request_key(self, settings: SearchSettings) -> str:
        """Hash all inputs of `train` for its completion marker."""
        return compute_hash(
            settings.model_dump_json(),
            [hash_dataset(data) for data in (self.data, self.test_data) if data is not None],
            list(map(str, self.row_labels)),
            self.failed_inputs.tobytes(),
            self.fingerprint and self.fingerprint.to_record(),
        )


def load_training_table(
    source: TableSource,
    inputs: Sequence[str],
    outputs: Sequence[str],
    *,
    sheet: str | None,
    test_source: TableSource | None,
    categories: Sequence[str],
    angles: Sequence[str],
) -> TrainingTable:
    """Read and validate `source` and `test_source`. The arguments are those of `sweeps.train`."""
    table = load_table(source, [*inputs, *outputs], has_results=True, sheet=sheet)
    data, used_rows = build_table_dataset(
        table, inputs, outputs, categories=categories, angles=angles
    )
    return TrainingTable(
        data=data,
        row_labels=used_rows.cells.index,
        failed_inputs=read_failed_inputs(table, used_rows, data),
        test_data=None if test_source is None else _load_test_data(test_source, data),
        fingerprint=Fingerprint.from_table(source),
    )


def _load_test_data(source: TableSource, training_data: Dataset) -> Dataset:
    inputs = [column.name for column in training_data.inputs]
    outputs = [column.name for column in training_data.outputs]
    table = load_table(source, [*inputs, *outputs], has_results=True)
    table = select_complete_rows(table, inputs, outputs)
    data = Dataset.from_columns(table, training_data.inputs, training_data.outputs)
    return drop_duplicate_rows(data, table)[0]


def train_on_table(
    name: str,
    table: TrainingTable,
    settings: SearchSettings,
    workspace: Workspace,
    services: Services,
) -> StudySummary:
    """Train the champion of the study `name` on `table`, unless that is finished."""
    request_key = table.compute_request_key(settings)
    marker = CompletionMarker(name, workspace, services)
    with workspace.open_study_state(name) as state:
        if summary := marker.check_finished(request_key):
            return summary

        # A finished rerun must not load MLflow, Ray or Optuna.
        from sweeps.workflows.context import open_run_context
        from sweeps.workflows.training import split_dataset, train_champion

        with open_run_context(name, workspace, state, services) as context:
            store = context.store
            context.run_logger.log_study_file(None)
            problem, holdout, roles = split_dataset(
                table.data, state, settings.seed, table.test_data
            )
            domain = problem.domain.exclude_failures(problem.data, table.failed_inputs)
            store.write_split(table.row_labels, roles)
            store.write_table("table.csv", table.data.to_frame())
            context.run_logger.log_files("table.csv")
            files = {
                file_name: (store.directory / file_name).read_bytes()
                for file_name in ("table.csv", "split.csv")
            }
            train_champion(context, replace(problem, domain=domain), holdout, settings, files)
            save_champion_fingerprint(store, table.fingerprint)
        marker.save(request_key, context)
        return store.summary
