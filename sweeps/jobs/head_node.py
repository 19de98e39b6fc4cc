"""The actions of a job on the head node, and the format of the upload that they read."""

import json
import os
import pickle
import shutil
import socket
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from sweeps.errors import InputError
from sweeps.execution.cluster import Cluster
from sweeps.execution.installation import describe_version_mismatch, get_installed_versions
from sweeps.execution.ray_compat import clear_job_runtime_environment
from sweeps.jobs.job_record import JobCommand
from sweeps.jobs.transfer import copy_inputs, copy_progress, copy_results
from sweeps.storage.workspace import Workspace
from sweeps.study.data_study import DataStudy
from sweeps.study.loader import Study

_VERSIONS_FILE = "versions.json"
_SPEC_FILE = "job_spec.pickle"
_PROGRESS_DIRECTORY = "progress"
_LOCK_TIMEOUT_SECONDS = 60  # a stopped job may still be shutting down


@dataclass(frozen=True, repr=False)  # the options may hold passwords
class JobSpec:
    """The call that a job makes: `command(study, **options)`. `study` includes its input files."""

    command: JobCommand
    study: Study | DataStudy
    options: dict[str, Any]


def format_entrypoint(action: Literal["run", "pack", "remove"], job_id: str) -> str:
    """Return the shell command that performs `action` on the head."""
    return f"python -m sweeps.cli.job_entrypoint {action} {job_id}"


def get_archive_name(job_id: str) -> str:
    """Return the name of the file that `pack_results` writes to Ray's log directory."""
    return f"{job_id}.zip"


def write_upload(directory: Path, job_id: str, spec: JobSpec, workspace: Workspace) -> None:
    """On the submitting machine, write the files that `prepare_job` reads to `directory`."""
    (directory / job_id).touch()  # Ray would reuse the directory of an identical upload
    (directory / _VERSIONS_FILE).write_text(json.dumps(get_installed_versions()))
    (directory / _SPEC_FILE).write_bytes(pickle.dumps(spec))
    copy_inputs(workspace, Workspace(directory / _PROGRESS_DIRECTORY), spec.study.file.name)


def prepare_job(job_id: str) -> tuple[JobSpec, Workspace]:
    """Read the upload in the current directory, and change to a new workspace for the job.

    Raises:
        InputError: The head's package versions differ from those of the submitting machine.
    """
    pickled_spec = Path(_SPEC_FILE).read_bytes()
    Path(_SPEC_FILE).unlink()  # its URLs may hold passwords
    if mismatch := describe_version_mismatch(json.loads(Path(_VERSIONS_FILE).read_bytes())):
        raise InputError(f"The head {socket.gethostname()} cannot run the job: {mismatch}.")
    spec: JobSpec = pickle.loads(pickled_spec)
    for name in ("MLFLOW_TRACKING_URI", "OPTUNA_STORAGE"):
        os.environ.pop(name, None)  # only the submitter's options select the services
    workspace = _get_job_workspace(job_id)
    copy_inputs(Workspace(_PROGRESS_DIRECTORY), workspace, spec.study.file.name)
    clear_job_runtime_environment()  # otherwise every node would download the upload
    os.chdir(workspace.root)
    return spec, workspace


def pack_results(job_id: str) -> None:
    """Archive the job's workspace in Ray's log directory, the only one that Ray Jobs serves."""
    workspace = _get_job_workspace(job_id)
    with tempfile.TemporaryDirectory(prefix="bemsweep-") as scratch_directory:
        staging_workspace = Workspace(scratch_directory)
        for state_file in workspace.root.glob("*/state.db"):
            name = state_file.parent.name
            with workspace.lock_study(name, timeout=_LOCK_TIMEOUT_SECONDS):
                copy_progress(workspace, staging_workspace, name)
                copy_results(workspace, staging_workspace, name)
        archive_stem = _get_archive_path(job_id).with_suffix("")
        shutil.make_archive(str(archive_stem), "zip", scratch_directory)


def remove_job_files(job_id: str) -> None:
    """Delete the job's workspace and its archive."""
    shutil.rmtree(_get_job_workspace(job_id).root, ignore_errors=True)
    _get_archive_path(job_id).unlink(missing_ok=True)


def _get_job_workspace(job_id: str) -> Workspace:
    """Return a workspace outside Ray's directory, so that it survives a restart of the cluster."""
    return Workspace(Path(os.environ.get("BEMSWEEP_JOBS", "~/bemsweep-jobs"), job_id))


def _get_archive_path(job_id: str) -> Path:
    with Cluster() as cluster:
        return cluster.get_log_directory() / get_archive_name(job_id)
