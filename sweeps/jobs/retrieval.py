"""Wait for a submitted job, download its results, and record them in the local workspace."""

import logging
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import requests

from simulation.hashing import compute_hash
from sweeps.errors import BemsweepError, InputError
from sweeps.execution.job_client import JobClient, JobInfo
from sweeps.jobs.head_node import format_entrypoint, get_archive_name
from sweeps.jobs.job_record import JobCommand, JobRecord
from sweeps.jobs.transfer import copy_progress, copy_results
from sweeps.reporting.metrics_table import build_metrics_table
from sweeps.storage.workspace import Workspace
from sweeps.study.data_study import DataStudy
from sweeps.study.loader import Study, read_study

logger = logging.getLogger(__name__)

RerunCommand = Callable[[JobCommand, Study | DataStudy], pd.DataFrame]
"""Runs a command on a study locally and without Ray, so that it only records stored results."""


def retrieve_job_results(
    workspace: Workspace, name: str, rerun_command: RerunCommand, *, address: str | None, stop: bool
) -> pd.DataFrame:
    """Wait for the job of the study `name`, and merge all that it finished into `workspace`.

    Args:
        address: The address of Ray Jobs. Default: the one in `job.json`.
        stop: Stop the job first.

    Returns:
        The frame that the job's command returns.

    Raises:
        InputError: The cluster has no such job, or the job failed for invalid input.
        BemsweepError: The job failed or was stopped, or the connection was lost.
    """
    record = JobRecord.load(workspace.get_job_file(name))
    client = JobClient(address or record.address)
    with _explain_disconnect():
        if stop:
            client.stop_job(record.job_id)
        job = client.wait_for_job(record.job_id, show_log=not stop)
    with tempfile.TemporaryDirectory(prefix="bemsweep-job-") as scratch_directory:
        with _explain_disconnect(), workspace.lock_study(name):
            job_file = workspace.get_job_file(name)
            if not job_file.exists():
                raise InputError(f'Another command has already downloaded the job of "{name}".')
            download = _download_workspace(client, record.job_id, job_file, Path(scratch_directory))
            if download.get_state_file(name).exists():
                copy_progress(download, workspace, name)
                # The local rerun decides whether the job's champion replaces a local one.
                copy_results(download, workspace, name, replace_champion=False)
            elif job is None:
                raise InputError(
                    f"This cluster has no job {record.job_id}. Pass the right cluster as "
                    f"--address or, if that cluster no longer exists, delete {job_file}."
                )
            job_file.unlink()
            client.start_command(format_entrypoint("remove", record.job_id))
        if job is None or job.status != "SUCCEEDED":
            _refresh_report(workspace, name)
            raise _create_job_error(job)
        if (table := _record_locally(record, rerun_command)) is not None:
            return table
        copy_results(download, workspace, name)
    _refresh_report(workspace, name)
    logger.warning(
        "The results are downloaded, but the local MLflow store may lack some records. "
        f"`bemsweep {record.command}` completes the remaining work."
    )
    return _load_downloaded_results(workspace, name, record.command)


@contextmanager
def _explain_disconnect() -> Iterator[None]:
    advice = "The job is not affected: `bemsweep attach` reconnects to it, and --stop stops it."
    try:
        yield
    except KeyboardInterrupt:
        logger.info(f"Detached. {advice}")
        raise
    except requests.RequestException as error:
        raise BemsweepError(f"Lost the connection to the cluster ({error}).\n{advice}") from None


def _download_workspace(
    client: JobClient, job_id: str, job_file: Path, output_directory: Path
) -> Workspace:
    packing_job_id = client.start_command(format_entrypoint("pack", job_id))
    packing_job = client.wait_for_job(packing_job_id, show_log=False)
    if packing_job is None or packing_job.status != "SUCCEEDED":
        raise BemsweepError(
            f"The head cannot pack the results: {packing_job and packing_job.message}\n"
            "The head needs this version of bemsweep, in the `python` on Ray's PATH. "
            f"To abandon the job, delete {job_file}."
        )
    archive_path = output_directory / "results.zip"
    client.download_log_file(packing_job, get_archive_name(job_id), archive_path)
    download = Workspace(output_directory / "workspace")
    shutil.unpack_archive(archive_path, download.root)
    return download


def _refresh_report(workspace: Workspace, name: str) -> None:
    """Rewrite the head's report if there are analyses, as it lacks the local ones."""
    from sweeps.reporting.study_report import write_report

    summary = workspace.read_summary(name)
    if "tables" in summary:
        write_report(workspace.get_study_directory(name), summary)


def _create_job_error(job: JobInfo | None) -> BemsweepError:
    advice = "Its finished work is downloaded: `submit` or `run` resumes from there."
    if job is None:
        return BemsweepError(f"The cluster was restarted, and no longer has the job. {advice}")
    if job.status == "STOPPED":
        return BemsweepError(f"The job was stopped. {advice}")
    if job.exit_code in (None, 0):  # the job's log does not show the cause
        return BemsweepError(f"The job failed: {job.message}\n{advice}")
    error_type = InputError if job.exit_code == 2 else BemsweepError
    return error_type(f"The job failed. {advice}")


def _record_locally(record: JobRecord, rerun_command: RerunCommand) -> pd.DataFrame | None:
    """Fill the local MLflow and Optuna stores. Return None if that would need new computation."""
    try:
        study = read_study(
            record.study_path, design=record.design_overrides, search=record.search_overrides
        )
        if compute_hash(study.document.text) == record.study_hash:
            return rerun_command(record.command, study)
        logger.info("The study file has changed since it was submitted.")
    except BemsweepError as error:
        logger.info(str(error))
    return None


def _load_downloaded_results(workspace: Workspace, name: str, command: JobCommand) -> pd.DataFrame:
    if command == "run":
        return build_metrics_table(workspace.read_summary(name))
    return pd.read_parquet(workspace.get_study_directory(name) / "results.parquet")
