"""The `train` command."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from sweeps.errors import translate_errors
from sweeps.recording.services import Services
from sweeps.reporting.metrics_table import build_metrics_table
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.study.arguments import parse_names, resolve_study_name, validate_settings
from sweeps.study.schema import SearchSettings
from sweeps.workflows.table_training import load_training_table, train_on_table


@translate_errors()
def train(
    table: str | Path | pd.DataFrame,
    *,
    inputs: str | Sequence[str] = (),
    outputs: str | Sequence[str] = (),
    sheet: str | None = None,
    name: str | None = None,
    test: str | Path | pd.DataFrame | None = None,
    categories: str | Sequence[str] = (),
    angles: str | Sequence[str] = (),
    families: str | Sequence[str] | None = None,
    trials: int | None = None,
    minutes: float | None = None,
    sample_size: bool = False,
    seed: int = 0,
    workspace: str | Path = DEFAULT_WORKSPACE,
    address: str | None = None,
    tracking_uri: str | None = None,
    optuna_storage: str | None = None,
) -> pd.DataFrame:
    """Search for a surrogate of an existing table, and register the champion.

    A list of names may also be given as one comma-separated string.

    Args:
        table: A table file or a data frame.
        inputs, outputs: Column names. Results of jEPlus and Design Explorer need neither; for
            other tables, `inputs` defaults to the remaining columns.
        sheet: The sheet to read from a workbook.
        name: The study's name. Default: that of the table's file.
        test: A table to test on, instead of 15% of the rows of `table`.
        categories: The inputs whose numbers are category codes.
        angles: The inputs that are angles in degrees.
        families, trials, minutes, sample_size, seed: As in a study's `search` block.
        workspace, address, tracking_uri, optuna_storage: As for `run`.

    Returns:
        The champion's test metrics, one row for each output. `attrs["summary"]` holds the content
        of summary.json.

    Raises:
        InputError: The table or an argument is invalid.
    """
    settings = validate_settings(
        SearchSettings,
        families=None if families is None else parse_names(families),
        trials=trials,
        minutes=minutes,
        sample_size=sample_size,
        seed=seed,
    )
    name = resolve_study_name(name, table)
    Workspace(workspace).require_study_kind(name, "a table")
    training_table = load_training_table(
        table,
        parse_names(inputs),
        parse_names(outputs),
        sheet=sheet,
        test_source=test,
        categories=parse_names(categories),
        angles=parse_names(angles),
    )
    services = Services(address, tracking_uri, optuna_storage)
    summary = train_on_table(name, training_table, settings, Workspace(workspace), services)
    metrics = build_metrics_table(summary)
    metrics.attrs["summary"] = summary
    return metrics
