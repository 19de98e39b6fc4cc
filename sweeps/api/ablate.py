"""`ablate`: test whether synthetic series compensate for too few series of one trend."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sweeps.errors import translate_errors
from sweeps.recording.services import Services
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.study.arguments import parse_names, validate_settings
from sweeps.workflows.forecast_experiments import (
    ExperimentRequest,
    run_ablation,
    validate_trend_support,
)

if TYPE_CHECKING:
    import pandas as pd


@translate_errors()
def ablate(
    study: str | Path,
    *,
    trends: str | Sequence[str] = ("rising", "falling", "non-monotonic"),
    method: str = "timevqvae",
    runs: int = 100,
    budget: str | None = None,
    retry_failed: bool = False,
    workspace: str | Path = DEFAULT_WORKSPACE,
    address: str | None = None,
    tracking_uri: str | None = None,
) -> pd.DataFrame:
    """Remove training series of a trend, and train LSTMs with and without synthetic replacements.

    Args:
        study: A study file with `data.forecast`, or a directory with such a study.yaml.
        trends: The trends to ablate, as a list or comma-separated.
        method: The synthesizer, "timevqvae" or "doppelganger".
        runs: The number of LSTMs to train for each row of the result.
        budget: The training budget of a synthesizer, "short" or "paper". Default: the study's.
        retry_failed: Simulate failed designs again, if the study's data is simulated.
        workspace: The directory that holds results, runs and models.
        address: A Ray cluster. Default: RAY_ADDRESS, or else an embedded Ray.
        tracking_uri: An MLflow store. Default: MLFLOW_TRACKING_URI, or else the workspace.

    Returns:
        A row for each `trend`, fraction `kept` and value of `rebalanced`, with the mean and the
        standard deviation over the runs of each test error. A rebalanced row also has the change
        in MSE in percent, and its 95% interval from `low` to `high`. `attrs["summary"]` holds the
        numbers of series and runs, and the budget.

    Raises:
        InputError: The study or an argument is invalid, or no trend has enough series.
    """
    request = validate_settings(
        ExperimentRequest, methods=[method], trends=parse_names(trends), runs=runs, budget=budget
    )
    validate_trend_support(method)
    services = Services(address, tracking_uri)
    table, summary = run_ablation(
        study, request, Workspace(workspace), services, retry_failed=retry_failed
    )
    table.attrs["summary"] = summary
    return table
