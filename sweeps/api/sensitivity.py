"""`sensitivity`: measure the influence of each parameter on each output."""

from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import Field

from simulation.settings import Settings
from sweeps.errors import translate_errors
from sweeps.recording.services import Services
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.study.arguments import validate_settings


class _SensitivitySettings(Settings):
    method: Literal["sobol", "morris"]
    samples: int | None = Field(default=None, ge=16, le=1 << 17)
    seed: int = Field(ge=0, lt=2**31)


@translate_errors()
def sensitivity(
    study: str | Path,
    *,
    method: str = "sobol",
    samples: int | None = None,
    seed: int = 0,
    workspace: str | Path = DEFAULT_WORKSPACE,
    tracking_uri: str | None = None,
) -> pd.DataFrame:
    """Compute global sensitivity measures from the champion of a study.

    Args:
        study: A study file, the name of a study, or the directory or URI of its champion.
        method: "sobol" for variance-based indices, or "morris" for elementary effects.
        samples: Base sample size for Sobol (default 4096), or number of trajectories for Morris
            (default 200).
        seed: Seed of the sample.
        workspace: Directory that holds the results of all studies.
        tracking_uri: MLflow tracking URI. By default `MLFLOW_TRACKING_URI`, or else SQLite in
            the workspace.

    Returns:
        One row for each output and parameter; parameters that depend on one another share a row.
        Sobol gives `first` and `total`, and Morris gives `mu_star`, each with a 95% confidence
        interval in the columns ending in `_low` and `_high`. Morris also gives `mu` and `sigma`.

    Raises:
        InputError: An argument is invalid, or the study has no current regression champion.
    """
    settings = validate_settings(_SensitivitySettings, method=method, samples=samples, seed=seed)
    from sweeps.workflows.sensitivity import run_sensitivity_analysis

    return run_sensitivity_analysis(
        study,
        Workspace(workspace),
        Services(tracking_uri=tracking_uri),
        method=settings.method,
        sample_count=settings.samples,
        seed=settings.seed,
    )
