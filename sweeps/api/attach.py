"""The `attach` command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from simulation.errors import format_suggestion
from sweeps.errors import InputError, translate_errors
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.study.loader import get_study_name

if TYPE_CHECKING:
    import pandas as pd


@translate_errors()
def attach(
    study: str | Path,
    *,
    workspace: str | Path = DEFAULT_WORKSPACE,
    address: str | None = None,
    tracking_uri: str | None = None,
    optuna_storage: str | None = None,
    stop: bool = False,
) -> pd.DataFrame:
    """Follow the log of a submitted study until its job ends, and download the results.

    Finished work is downloaded even if the job failed or was stopped. Interrupting this call does
    not affect the job.

    Args:
        study: Name of the study, or path of its study file.
        workspace: Directory from which the study was submitted.
        address: HTTP address of Ray Jobs. Default: the address that the study was submitted to.
        tracking_uri: MLflow store that records the results. Default: MLFLOW_TRACKING_URI, then
            the workspace's database.
        optuna_storage: Database URL that records the trials. Default: OPTUNA_STORAGE, then the
            workspace's database.
        stop: Stop the job instead of waiting for it.

    Returns:
        The frame that `run` returns, or that of `simulate` for a job with `simulate_only`.

    Raises:
        InputError: The study is not submitted, or its job failed because of invalid input.
        BemsweepError: The job failed or was stopped, or the cluster is unreachable.
    """
    local_workspace = Workspace(workspace)
    name = _resolve_submitted_study(local_workspace, study)

    from sweeps.api.run import run
    from sweeps.api.simulate import simulate
    from sweeps.execution.cluster import NO_CLUSTER_ADDRESS
    from sweeps.jobs.retrieval import retrieve_job_results

    def rerun_command(command: str, loaded_study: Any) -> pd.DataFrame:
        options: dict[str, Any] = {
            "workspace": workspace,
            "address": NO_CLUSTER_ADDRESS,
            "tracking_uri": tracking_uri,
        }
        if command == "simulate":
            return simulate(loaded_study, **options)
        return run(loaded_study, optuna_storage=optuna_storage, **options)

    table = retrieve_job_results(local_workspace, name, rerun_command, address=address, stop=stop)
    table.attrs["summary"] = local_workspace.read_summary(name)
    return table


def _resolve_submitted_study(workspace: Workspace, study: str | Path) -> str:
    names = [name for name in workspace.list_studies() if workspace.get_job_file(name).exists()]
    name = get_study_name(study, names)
    if name not in names:
        raise InputError(
            f'{workspace.root} has no submitted study "{name}".{format_suggestion(name, names)}'
        )
    return name
