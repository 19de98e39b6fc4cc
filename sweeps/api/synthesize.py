"""`synthesize`: generate series that resemble a forecast study's training series."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from sweeps.errors import translate_errors
from sweeps.recording.services import Services
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.study.arguments import validate_settings
from sweeps.workflows.forecast_experiments import (
    ExperimentRequest,
    run_synthesis,
    validate_trend_support,
)

if TYPE_CHECKING:
    import pandas as pd


@translate_errors()
def synthesize(
    study: str | Path,
    *,
    method: str = "timevqvae",
    count: int = 256,
    trend: str | None = None,
    budget: str | None = None,
    retry_failed: bool = False,
    workspace: str | Path = DEFAULT_WORKSPACE,
    address: str | None = None,
    tracking_uri: str | None = None,
) -> pd.DataFrame:
    """Train a synthesizer on a study's training series, and generate new series.

    Args:
        study: A study file with `data.forecast`, or a directory with such a study.yaml.
        method: The synthesizer: "timevqvae", "doppelganger" or "timegan".
        count: The number of series to generate.
        trend: Condition on "rising", "falling" or "non-monotonic"; not with "timegan". Default: the
            trend frequencies of the training series.
        budget: The training budget of a synthesizer, "short" or "paper". Default: the study's.
        retry_failed: Simulate failed designs again, if the study's data is simulated.
        workspace: The directory that holds results, runs and models.
        address: A Ray cluster. Default: RAY_ADDRESS, or else an embedded Ray.
        tracking_uri: An MLflow store. Default: MLFLOW_TRACKING_URI, or else the workspace.

    Returns:
        A row for each step of each series: `synthetic`, `series`, `trend`, `minute`, and a column
        for each output and input. `attrs["summary"]` holds the fidelity metrics.

    Raises:
        InputError: The study or an argument is invalid.
        BemsweepError: The training collapsed or diverged.
    """
    trends = [trend] if trend else []
    request = validate_settings(
        ExperimentRequest, methods=[method], trends=trends, count=count, budget=budget
    )
    if trend:
        validate_trend_support(method)
    services = Services(address, tracking_uri)
    table, summary = run_synthesis(
        study, request, Workspace(workspace), services, retry_failed=retry_failed
    )
    table.attrs["summary"] = summary
    return table
