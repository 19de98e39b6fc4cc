"""`augment`: test whether synthetic series improve a forecast."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from surrogate.synthesis import SYNTHESIZERS
from sweeps.errors import translate_errors
from sweeps.recording.services import Services
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.study.arguments import parse_names, validate_settings
from sweeps.workflows.forecast_experiments import ExperimentRequest, run_augmentation

if TYPE_CHECKING:
    import pandas as pd


@translate_errors()
def augment(
    study: str | Path,
    *,
    methods: str | Sequence[str] = SYNTHESIZERS,
    count: int = 256,
    runs: int = 100,
    budget: str | None = None,
    retry_failed: bool = False,
    workspace: str | Path = DEFAULT_WORKSPACE,
    address: str | None = None,
    tracking_uri: str | None = None,
) -> pd.DataFrame:
    """Train LSTMs on real series, on synthetic series and on both, and test on real series.

    Args:
        study: A study file with `data.forecast`, or a directory with such a study.yaml.
        methods: The synthesizers, as a list or comma-separated: "timevqvae", "doppelganger" and
            "timegan".
        count: The number of synthetic series that each run draws.
        runs: The number of LSTMs to train for each row of the result.
        budget: The training budget of a synthesizer, "short" or "paper". Default: the study's.
        retry_failed: Simulate failed designs again, if the study's data is simulated.
        workspace: The directory that holds results, runs and models.
        address: A Ray cluster. Default: RAY_ADDRESS, or else an embedded Ray.
        tracking_uri: An MLflow store. Default: MLFLOW_TRACKING_URI, or else the workspace.

    Returns:
        A row for each training set and synthesizer, and one for persistence, with the mean and the
        standard deviation over the runs of each test error. A row with a synthesizer also has the
        change in MSE from real series alone in percent, and its 95% interval from `low` to `high`.
        `attrs["summary"]` holds the numbers of series and runs, and the budget.

    Raises:
        InputError: The study or an argument is invalid.
    """
    request = validate_settings(
        ExperimentRequest, methods=parse_names(methods), count=count, runs=runs, budget=budget
    )
    services = Services(address, tracking_uri)
    table, summary = run_augmentation(
        study, request, Workspace(workspace), services, retry_failed=retry_failed
    )
    table.attrs["summary"] = summary
    return table
