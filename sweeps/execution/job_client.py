"""A client for a cluster's Ray Jobs server. Importing this module imports Ray."""

import logging
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ray.job_submission import JobSubmissionClient

from sweeps.errors import BemsweepError, InputError
from sweeps.execution import ray_compat
from sweeps.execution.overrides import override_environment
from tracking.errors import redact_secrets

logger = logging.getLogger(__name__)

_LOG_POLL_SECONDS = 1
_STATUS_POLL_SECONDS = 0.25


@dataclass(frozen=True)
class JobInfo:
    """The state of a Ray job.

    Attributes:
        status: "PENDING", "RUNNING", or the final "SUCCEEDED", "FAILED" or "STOPPED".
        message: Ray's explanation of `status`.
        exit_code: The exit status of the entrypoint, once that has exited.
        node_id: The node that runs the entrypoint.
    """

    status: str
    is_finished: bool
    message: str | None
    exit_code: int | None
    node_id: str | None


class JobClient:
    """Submits and follows jobs. Methods raise `requests.RequestException` on a lost connection."""

    def __init__(self, address: str) -> None:
        """Connect to the server at the HTTP `address`.

        Raises:
            InputError: `address` is invalid or unreachable, or access is denied.
        """
        if not address.startswith(("http://", "https://")):
            raise InputError(
                f'Ray Jobs has an address such as http://127.0.0.1:8265; got "{address}".'
            )
        server_url = address.rstrip("/")
        ray_compat.silence_upload_messages()
        try:
            # Ray prefers this variable, and then RAY_ADDRESS, to its `address` argument.
            with override_environment({"RAY_API_SERVER_ADDRESS": server_url}):
                self._client = JobSubmissionClient(server_url)
        except Exception as error:  # the type differs for a connection, a token and a missing extra
            raise InputError(redact_secrets(f"Cannot use Ray Jobs at {address}: {error}")) from None

    def submit_job(self, job_id: str, entrypoint: str, working_directory: Path) -> None:
        """Upload `working_directory`, and start the shell command `entrypoint` in its copy.

        Raises:
            BemsweepError: The server rejected the job.
        """
        try:
            self._client.submit_job(
                entrypoint=entrypoint,
                submission_id=job_id,
                runtime_env={"working_dir": str(working_directory)},
            )
        except (RuntimeError, ValueError) as error:
            raise BemsweepError(f"Ray rejected the job: {error}") from None

    def start_command(self, entrypoint: str) -> str:
        """Start the shell command `entrypoint` on the head without an upload. Return its job id."""
        return self._client.submit_job(entrypoint=entrypoint)

    def find_job(self, job_id: str) -> JobInfo | None:
        """Return the job's state, or None if the cluster has no such job, as after a restart."""
        try:
            details: Any = self._client.get_job_info(job_id)
        except RuntimeError as error:
            if "status code 404" in str(error):
                return None
            raise BemsweepError(str(error)) from None
        return JobInfo(
            status=str(details.status),
            is_finished=details.status.is_terminal(),
            message=details.message,
            exit_code=details.driver_exit_code,
            node_id=details.driver_node_id,
        )

    def stop_job(self, job_id: str) -> None:
        """Request that the job stop, if the cluster has it."""
        if self.find_job(job_id):
            self._client.stop_job(job_id)

    def wait_for_job(self, job_id: str, *, show_log: bool) -> JobInfo | None:
        """Block until the job finishes, and return its final state as `find_job` does."""
        shown_line_count = 0
        while job := self.find_job(job_id):
            if show_log:
                *lines, _incomplete_line = self._client.get_job_logs(job_id).split("\n")
                for line in lines[shown_line_count:]:
                    if not _is_ray_log_line(line):
                        logger.info(line)
                shown_line_count = max(shown_line_count, len(lines))
            if job.is_finished:
                break
            time.sleep(_LOG_POLL_SECONDS if show_log else _STATUS_POLL_SECONDS)
        return job

    def download_log_file(self, job: JobInfo, file_name: str, output_path: Path) -> None:
        """Download `file_name` from Ray's log directory on the node that ran `job`."""
        with output_path.open("wb") as file:
            file.writelines(ray_compat.stream_log_file(self._client, job.node_id, file_name))


def _is_ray_log_line(line: str) -> bool:
    return line.startswith("Running entrypoint for job") or "\tINFO job_manager.py" in line
