"""Upload a study with its progress, and start it as a Ray job."""

import os
import secrets
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from simulation.hashing import compute_hash
from sweeps.design.plan import plan_designs
from sweeps.errors import BemsweepError, InputError
from sweeps.execution.job_client import JobClient
from sweeps.jobs.head_node import JobSpec, format_entrypoint, write_upload
from sweeps.jobs.job_record import JobCommand, JobRecord
from sweeps.recording.services import Services
from sweeps.storage.workspace import Workspace
from sweeps.study.data_study import DataStudy
from sweeps.study.loader import Study, StudyBundle

DEFAULT_JOBS_ADDRESS = "http://127.0.0.1:8265"


def submit_study(
    study: Study | DataStudy,
    workspace: Workspace,
    services: Services,
    *,
    command: JobCommand,
    retry_failed: bool,
    design_overrides: dict[str, Any],
    search_overrides: dict[str, Any],
) -> str:
    """Start `command` for `study` on a cluster, write `job.json`, and return the job id.

    Args:
        study: The study, with `design_overrides` and `search_overrides` already applied.
        services: Its `address` is that of Ray Jobs.

    Raises:
        InputError: The address is unusable, or the study is running or already submitted.
        BemsweepError: Ray rejected the job.
    """
    address = _resolve_jobs_address(services.address)
    options = _select_shared_services(services, command) | {"retry_failed": retry_failed}
    spec = JobSpec(command, _bundle_study(study, workspace, retry_failed), options)
    client = JobClient(address)
    job_id = f"bemsweep-{secrets.token_hex(8)}"
    record = JobRecord(
        job_id=job_id,
        address=address,
        command=command,
        study_path=str(study.document.path),
        study_hash=compute_hash(study.document.text),
        design_overrides=design_overrides,
        search_overrides=search_overrides,
    )
    job_file = workspace.get_job_file(study.file.name)
    with (
        workspace.open_study_state(study.file.name),
        tempfile.TemporaryDirectory(prefix="bemsweep-job-") as upload_directory,
    ):
        write_upload(Path(upload_directory), job_id, spec, workspace)
        record.save(job_file)  # before the submission, so that a kill cannot orphan the job
        try:
            client.submit_job(job_id, format_entrypoint("run", job_id), Path(upload_directory))
        except BemsweepError:
            job_file.unlink()
            raise
    return job_id


def _resolve_jobs_address(address: str | None) -> str:
    address = (
        address
        or os.environ.get("RAY_API_SERVER_ADDRESS")
        or os.environ.get("RAY_ADDRESS")
        or DEFAULT_JOBS_ADDRESS
    )
    if "@" in address:
        raise InputError(
            "The address is stored in job.json, so it must not contain a password; "
            "use RAY_AUTH_TOKEN."
        )
    return address


def _select_shared_services(services: Services, command: JobCommand) -> dict[str, Any]:
    """Return the options of `command` for the services that the head can write to."""
    options = {}
    # Without a tracking server, MLflow's artifacts would stay on the head.
    if services.tracking_uri and services.tracking_uri.startswith("http"):
        options["tracking_uri"] = services.tracking_uri
    optuna_storage = services.optuna_storage
    if command == "run" and optuna_storage and not optuna_storage.startswith("sqlite"):
        options["optuna_storage"] = optuna_storage
    return options


def _bundle_study(
    study: Study | DataStudy, workspace: Workspace, retry_failed: bool
) -> Study | DataStudy:
    """Return a copy of `study` that holds the content of all its input files."""
    if isinstance(study, DataStudy):
        from sweeps.datasets.measurements.prepared import load_study_measurements
        from sweeps.workflows.simulation import create_source_simulator

        simulate_source = create_source_simulator(workspace, Services(), retry_failed=retry_failed)
        return replace(study, bundle=load_study_measurements(study, simulate_source))
    designs = plan_designs(study) if study.file.design.file else None
    return replace(study, bundle=StudyBundle(study.build_simulator(), designs))
