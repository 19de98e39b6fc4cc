"""`calibrate`: fit a model's parameters to measured values, or only compare with them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from simulation.errors import prefix_error_path
from simulation.files import find_file
from sweeps.errors import InputError, translate_errors
from sweeps.recording.services import Services
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.study.loader import Study, load_study

if TYPE_CHECKING:
    import pandas as pd


@translate_errors()
def calibrate(
    study: str | Path,
    *,
    observed: str | Path | pd.DataFrame | None = None,
    fit: bool = True,
    budget: int | None = None,
    retry_failed: bool = False,
    workspace: str | Path = DEFAULT_WORKSPACE,
    address: str | None = None,
    tracking_uri: str | None = None,
) -> pd.DataFrame:
    """Fit the parameters of a study to measured values. A repeated call resumes.

    Args:
        study: Path of the study file.
        observed: A table with a column for each measured output, and for bills their dates.
            Overrides `calibrate.observed`.
        fit: If false, only compare the default design with the measured values.
        budget: Total number of simulations. Overrides `calibrate.budget`.
        retry_failed: Simulate cached failures again.
        workspace: Directory that holds the results of all studies.
        address: Address of a Ray cluster. By default `RAY_ADDRESS`, or else a local Ray.
        tracking_uri: MLflow tracking URI. By default `MLFLOW_TRACKING_URI`, or else SQLite in
            the workspace.

    Returns:
        Error metrics, one row for each measured output and source. The sources are the simulated
        designs "start" and "calibrated"; without `fit` they are "engine", and "surrogate" if the
        study has a current champion. `attrs["summary"]["parameters"]` holds the calibrated values
        and their 95% credible intervals.

    Raises:
        InputError: The study, the table or an argument is invalid, or too many simulations failed.
    """
    loaded_study = load_study(study, calibrate={"budget": budget})
    if observed is None:
        observed = _find_observed_file(loaded_study)
    source = Path(observed) if isinstance(observed, str) else observed
    from sweeps.workflows.calibration import run_calibration

    services = Services(address, tracking_uri)
    return run_calibration(
        loaded_study, source, Workspace(workspace), services, fit=fit, retry_failed=retry_failed
    )


def _find_observed_file(study: Study) -> Path:
    name = study.file.calibrate.observed
    if name is None:
        raise InputError(
            "No measured values are specified. Set `calibrate: {observed: FILE}`, or pass "
            "--observed."
        )
    with study.add_source_location(), prefix_error_path("calibrate", "observed"):
        return find_file(name, [study.directory])
