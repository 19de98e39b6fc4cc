"""`uncertainty`: estimate the distribution of each output, and the probability of limits."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
from pydantic import Field

from simulation.settings import OneOrMore, Settings
from sweeps.errors import translate_errors
from sweeps.recording.services import Services
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.study.arguments import validate_settings


class _UncertaintySettings(Settings):
    limits: OneOrMore[str]
    samples: int = Field(ge=100, le=1_000_000)
    seed: int = Field(ge=0, lt=2**31)


@translate_errors()
def uncertainty(
    study: str | Path,
    *,
    limits: str | Sequence[str] = (),
    fix: Mapping[str, object] = {},
    samples: int = 20_000,
    seed: int = 0,
    workspace: str | Path = DEFAULT_WORKSPACE,
    tracking_uri: str | None = None,
) -> pd.DataFrame:
    """Propagate the distributions of the inputs through the champion of a study.

    Args:
        study: A study file, the name of a study, or the directory or URI of its champion.
        limits: Conditions such as "energy <= 5000", whose probabilities are estimated.
        fix: Inputs to hold constant, with their values.
        samples: Number of Monte Carlo draws.
        seed: Seed of the draws.
        workspace: Directory that holds the results of all studies.
        tracking_uri: MLflow tracking URI. By default `MLFLOW_TRACKING_URI`, or else SQLite in
            the workspace.

    Returns:
        The mean, the standard deviation and the percentiles of each output, indexed by output.
        They include the surrogate's own error. `attrs["summary"]["chances"]` holds the
        probabilities of `limits`, in percent.

    Raises:
        InputError: An argument is invalid, or the study has no current regression champion.
    """
    settings = validate_settings(_UncertaintySettings, limits=limits, samples=samples, seed=seed)
    from sweeps.workflows.uncertainty import run_uncertainty_analysis

    return run_uncertainty_analysis(
        study,
        Workspace(workspace),
        Services(tracking_uri=tracking_uri),
        limits=settings.limits,
        fixed_values=fix,
        sample_count=settings.samples,
        seed=settings.seed,
    )
