"""The `run` command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from sweeps.errors import translate_errors
from sweeps.recording.services import Services
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.study.data_study import DataStudy
from sweeps.study.loader import read_study
from sweeps.workflows.run import run_data_study, run_study

if TYPE_CHECKING:
    import pandas as pd


@translate_errors()
def run(
    study: str | Path,
    *,
    workspace: str | Path = DEFAULT_WORKSPACE,
    address: str | None = None,
    tracking_uri: str | None = None,
    optuna_storage: str | None = None,
    samples: int | None = None,
    budget: int | None = None,
    trials: int | None = None,
    minutes: float | None = None,
    retry_failed: bool = False,
) -> pd.DataFrame:
    """Simulate a study, search for a surrogate and register the champion. Stored work is reused.

    Args:
        study: The study file, or its directory.
        workspace: The directory that holds all results.
        address: The Ray cluster. Default: `RAY_ADDRESS`, or else an embedded one.
        tracking_uri: The MLflow store. Default: `MLFLOW_TRACKING_URI`, or else the workspace's.
        optuna_storage: Optuna's database. Default: `OPTUNA_STORAGE`, or else the workspace's.
        samples, budget: Override these keys of the study's `design` block.
        trials, minutes: Override these keys of the study's `search` block.
        retry_failed: Simulate the designs whose failure is cached again.

    Returns:
        The champion's test metrics, one row for each output. `attrs["summary"]` holds the content
        of summary.json.

    Raises:
        InputError: The study or an argument is invalid, or too many simulations failed.
    """
    loaded_study = read_study(
        study,
        design={"samples": samples, "budget": budget},
        search={"trials": trials, "minutes": minutes},
    )
    services = Services(address, tracking_uri, optuna_storage)
    if isinstance(loaded_study, DataStudy):
        summary = run_data_study(
            loaded_study, Workspace(workspace), services, retry_failed=retry_failed
        )
    else:
        summary = run_study(loaded_study, Workspace(workspace), services, retry_failed=retry_failed)
    from sweeps.reporting.metrics_table import build_metrics_table  # imports pandas

    metrics = build_metrics_table(summary)
    metrics.attrs["summary"] = summary
    return metrics
