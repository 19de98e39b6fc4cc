"""Write, log and read the CSV tables in a study's analysis directory."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from simulation.hashing import compute_hash
from surrogate.data.table_files import unescape_formula
from sweeps.recording.run_logger import RunLogger
from sweeps.storage.study_store import StudyStore
from sweeps.storage.workspace import ANALYSIS_DIRECTORY
from tracking.experiment_logger import ChildRun

_MIXED_TYPE_COLUMNS = ("start", "calibrated")  # each row holds the value of another parameter
_NAME_COLUMNS = ("input", "output", "parameter")  # always text, even if a name looks like a number


def publish_analysis_tables(
    store: StudyStore,
    run_logger: RunLogger,
    analysis: str,
    tables: Mapping[str, pd.DataFrame],
    metrics: Mapping[str, float] = {},
    params: Mapping[str, object] = {},
    *,
    remarks: Sequence[str] = (),
) -> None:
    """Write `tables` as `write_analysis_tables` does, and log them as a child run in MLflow.

    Args:
        analysis: The name of the analysis, which is also the run's name and kind.
        tables: The tables by file name, without the extension.
        metrics: The run's metrics.
        params: The run's parameters.
        remarks: Notes that the report shows above the first table.
    """
    write_analysis_tables(store, analysis, tables)
    if remarks:
        remarks_by_table = {next(iter(tables)): list(remarks)}
        store.update_summary(remarks=store.summary.get("remarks", {}) | remarks_by_table)
    directory = store.directory / ANALYSIS_DIRECTORY
    files = {f"{name}.csv": (directory / f"{name}.csv").read_bytes() for name in tables}
    key = compute_hash(files, params)
    run_logger.log_child_run(
        ChildRun(kind=analysis, key=key, name=analysis, params=params, metrics=metrics, files=files)
    )


def write_analysis_tables(
    store: StudyStore, analysis: str, tables: Mapping[str, pd.DataFrame]
) -> None:
    """Replace all earlier tables of `analysis` by `tables`, on disk and in the summary."""
    names_by_analysis = store.summary.get("tables", {})
    for name, table in tables.items():
        store.write_table(f"{ANALYSIS_DIRECTORY}/{name}.csv", table)
    for name in set(names_by_analysis.get(analysis, ())) - tables.keys():
        (store.directory / ANALYSIS_DIRECTORY / f"{name}.csv").unlink(missing_ok=True)
    store.update_summary(tables=names_by_analysis | {analysis: list(tables)})


def read_analysis_table(path: Path) -> pd.DataFrame:
    """Read a CSV file that bemsweep wrote, without the format detection that user files need."""
    table = pd.read_csv(path, dtype=str, na_filter=False).rename(columns=unescape_formula)
    return pd.DataFrame({name: _parse_column(name, cells) for name, cells in table.items()})


def _parse_column(name: str, cells: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(cells, errors="coerce")
    if name in _NAME_COLUMNS or numbers.isna().all():
        return cells.map(unescape_formula)
    if (numbers.notna() | (cells == "")).all():
        return numbers
    texts = cells.map(unescape_formula).astype(object)
    return texts.where(numbers.isna(), numbers) if name in _MIXED_TYPE_COLUMNS else texts
