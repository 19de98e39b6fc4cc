"""`optimize`: find the Pareto-optimal designs of a study, each confirmed by simulation."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sweeps.errors import InputError, translate_errors
from sweeps.recording.services import Services
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.study.loader import load_study

if TYPE_CHECKING:
    import pandas as pd


@translate_errors()
def optimize(
    study: str | Path,
    *,
    minimize: str | Sequence[str] | None = None,
    maximize: str | Sequence[str] | None = None,
    subject_to: str | Sequence[str] | None = None,
    budget: int | None = None,
    retry_failed: bool = False,
    workspace: str | Path = DEFAULT_WORKSPACE,
    address: str | None = None,
    tracking_uri: str | None = None,
) -> pd.DataFrame:
    """Search for the Pareto front of a study. A repeated call resumes, also with a larger budget.

    Args:
        study: Path of the study file.
        minimize: Outputs or expressions to minimize. Passing this or `maximize` replaces both
            lists of the study's `optimize` block.
        maximize: Outputs or expressions to maximize.
        subject_to: Constraints such as "peak <= 40". Overrides `optimize.subject_to`.
        budget: Total number of simulations. Overrides `optimize.budget`.
        retry_failed: Simulate cached failures again.
        workspace: Directory that holds the results of all studies.
        address: Address of a Ray cluster. By default `RAY_ADDRESS`, or else a local Ray.
        tracking_uri: MLflow tracking URI. By default `MLFLOW_TRACKING_URI`, or else SQLite in
            the workspace.

    Returns:
        The simulated values of the designs on the Pareto front, one row for each design and
        scenario. The frame is empty if no design meets the constraints. `attrs["summary"]` holds
        the simulation counts, and under "models" the directory of the designs' model files.

    Raises:
        InputError: The study or an argument is invalid, or too many simulations failed.
    """
    overrides = {"subject_to": subject_to, "budget": budget}
    if minimize or maximize:
        overrides |= {"minimize": minimize or [], "maximize": maximize or []}
    loaded_study = load_study(study, optimize=overrides)
    settings = loaded_study.file.optimize
    if not settings.minimize and not settings.maximize:
        raise InputError(
            "No objective is specified. Set `optimize: {minimize: [energy]}`, or pass --minimize."
        )
    from sweeps.workflows.optimization import run_optimization

    services = Services(address, tracking_uri)
    return run_optimization(loaded_study, Workspace(workspace), services, retry_failed=retry_failed)
