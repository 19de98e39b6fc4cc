"""The `submit` command."""

from __future__ import annotations

import logging
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from sweeps.api.attach import attach
from sweeps.errors import InputError, translate_errors
from sweeps.recording.services import Services
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.study.data_study import DataStudy
from sweeps.study.loader import read_study

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)


@translate_errors()
def submit(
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
    simulate_only: bool = False,
    detach: bool = False,
) -> pd.DataFrame | None:
    """Run a study as a Ray job, which continues if this machine disconnects.

    The study's input files and its finished work are uploaded. Unless `detach` is set, the call
    then continues as `attach`.

    Args:
        study: Path of the study file.
        workspace: Directory that holds the results of all studies.
        address: HTTP address of Ray Jobs. Default: RAY_API_SERVER_ADDRESS, then RAY_ADDRESS, then
            http://127.0.0.1:8265.
        tracking_uri: MLflow's tracking URI. The job writes to an HTTP server as it runs; any other
            store is filled when the results are downloaded.
        optuna_storage: Database URL of Optuna's storage. The job writes to a database server as it
            runs; SQLite is filled when the results are downloaded.
        samples: Number of designs, overriding `design.samples`.
        budget: Budget of an adaptive design in high-fidelity runs, overriding `design.budget`.
        trials: Number of search trials, overriding `search.trials`.
        minutes: Time limit of the search, overriding `search.minutes`.
        retry_failed: Simulate designs again whose cached result is a failure.
        simulate_only: Run `simulate` instead of `run`.
        detach: Return as soon as the job is submitted.

    Returns:
        None if `detach` is set; otherwise the frame that `run` or `simulate` returns.

    Raises:
        InputError: The study or the address is invalid, or the study is already running.
        BemsweepError: Ray rejected the job, or the job failed.
    """
    design_overrides = {"samples": samples, "budget": budget}
    search_overrides = {"trials": trials, "minutes": minutes}
    loaded_study = read_study(study, design=design_overrides, search=search_overrides)
    if simulate_only and isinstance(loaded_study, DataStudy):
        raise InputError("A study with `data` has nothing to simulate.")

    from sweeps.jobs.submission import submit_study

    services = Services(address, tracking_uri, optuna_storage)
    job_id = submit_study(
        loaded_study,
        Workspace(workspace),
        services,
        command="simulate" if simulate_only else "run",
        retry_failed=retry_failed,
        design_overrides=design_overrides,
        search_overrides=search_overrides,
    )
    name = loaded_study.file.name
    logger.info(
        f"Submitted as {job_id}. The job continues without this machine; to reconnect: "
        + _format_attach_command(name, workspace, services)
    )
    if detach:
        return None
    return attach(
        name, workspace=workspace, tracking_uri=tracking_uri, optuna_storage=optuna_storage
    )


def _format_attach_command(name: str, workspace: str | Path, services: Services) -> str:
    """Return the command line, with placeholders for URLs because they may hold passwords."""
    arguments = ["bemsweep", "attach", name]
    if Path(workspace) != Path(DEFAULT_WORKSPACE):
        arguments += ["--workspace", str(workspace)]
    if services.tracking_uri:
        arguments += ["--tracking-uri", "URL"]
    if services.optuna_storage:
        arguments += ["--optuna-storage", "URL"]
    return shlex.join(arguments)
