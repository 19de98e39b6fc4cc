"""Open and close the resources of a command that works on a study."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Literal

from surrogate.errors import DataError
from sweeps.errors import InputError
from sweeps.execution.cluster import Cluster
from sweeps.execution.task_cache import CachedTaskRunner
from sweeps.progress import collect_warnings
from sweeps.recording.background_writer import BackgroundWriter
from sweeps.recording.run_logger import RunLogger
from sweeps.recording.services import Services
from sweeps.reporting.study_report import publish_report
from sweeps.storage.study_state import StudyState
from sweeps.storage.study_store import StudyStore
from sweeps.storage.workspace import Workspace
from tracking.client import disable_retries, is_permanent_error
from tracking.errors import ServiceUnavailableError
from tracking.experiment_logger import HEARTBEAT_INTERVAL_SECONDS, ExperimentLogger

logger = logging.getLogger(__name__)

_MLFLOW_STATUSES: dict[str, Literal["FINISHED", "FAILED", "KILLED"]] = {
    "finished": "FINISHED",
    "failed": "FAILED",
    "interrupted": "KILLED",
}


@dataclass
class RunContext:
    """The resources of a workflow. It passes to lower layers only those that they need."""

    store: StudyStore
    run_logger: RunLogger
    cluster: Cluster
    task_runner: CachedTaskRunner
    services: Services
    warnings: list[str]
    """The warnings logged since the context was opened."""
    deferred_error: ServiceUnavailableError | None = None
    """An outage that does not block local work. It is raised on exit, after the report."""


@contextmanager
def open_run_context(
    name: str,
    workspace: Workspace,
    state: StudyState,
    services: Services,
    *,
    preserve_status: bool = False,
) -> Iterator[RunContext]:
    """Connect to the services of the study `name`, whose lock the caller holds.

    On exit, stop Ray, update the report, and write the final status to the summary and to MLflow.

    Args:
        preserve_status: Restore the status of the study's previous run on exit, as analyses do.
    """
    with collect_warnings() as warnings, disable_retries():
        services.check_optuna_storage()
        connect = partial(services.open_experiment_logger, name, workspace)
        writer = BackgroundWriter("MLflow", connect, is_permanent_error)
        writer.connect()
        summary = workspace.read_summary(name) | {"name": name, "stages": []}
        store = StudyStore(name, workspace, state, summary)
        run_logger = RunLogger(writer, store.directory)
        cluster = Cluster(services.address, on_start=writer.start)
        task_runner = CachedTaskRunner(cluster, state)
        context = RunContext(store, run_logger, cluster, task_runner, services, warnings)
        preserved_status = _get_final_status(store) if preserve_status else None
        try:
            with _send_heartbeats(writer):
                try:
                    # The workers are released before the last records are written.
                    with _publish_report_on_exit(store, run_logger), cluster:
                        yield context
                    if context.deferred_error:
                        raise context.deferred_error
                except Exception as error:
                    should_flush = not isinstance(error, ServiceUnavailableError)
                    _close_run(store, run_logger, preserved_status or "failed", flush=should_flush)
                    raise
                _close_run(store, run_logger, preserved_status or "finished", flush=True)
        except KeyboardInterrupt:
            logger.info("Interrupted. Finished work is kept, and the same command resumes.")
            status = preserved_status or "interrupted"
            store.update_summary(state=status)
            writer.stop(lambda experiment: experiment.close(_MLFLOW_STATUSES[status]))
            raise
        finally:
            writer.stop()


@contextmanager
def lock_and_open_context(
    name: str, workspace: Workspace, services: Services, study_text: str | None = None
) -> Iterator[RunContext]:
    """Lock the study `name`, open its context and record `study_text` in MLflow."""
    with (
        workspace.open_study_state(name) as state,
        open_run_context(name, workspace, state, services) as context,
    ):
        context.run_logger.log_study_file(study_text)
        yield context


def _get_final_status(store: StudyStore) -> str | None:
    """Return how the previous run ended. A killed run leaves the name of a stage instead."""
    status = store.summary.get("state")
    if not status:
        return None
    return status if status in _MLFLOW_STATUSES else "interrupted"


@contextmanager
def _publish_report_on_exit(store: StudyStore, run_logger: RunLogger) -> Iterator[None]:
    try:
        yield
    except InputError, DataError:  # a sweep with too many failures gets a report too
        publish_report(store, run_logger)
        raise
    publish_report(store, run_logger)


def _close_run(store: StudyStore, run_logger: RunLogger, status: str, *, flush: bool) -> None:
    writer = run_logger.writer
    if writer.connection:
        store.summary["run_id"] = writer.connection.run_id
    store.update_summary(state=status)
    run_logger.log_files("summary.json")
    writer.submit(lambda experiment: experiment.close(_MLFLOW_STATUSES[status]))
    if flush:
        try:
            writer.flush()
        except ServiceUnavailableError as error:
            store.has_deferred_work = True
            logger.warning(f"{error} The same command sends the missing records later.")
    if rejections := writer.rejections:
        store.has_deferred_work = True
        logger.warning(
            f"MLflow rejected {len(rejections)} of the records ({rejections[0]}). The workspace "
            "holds the results, and the same command sends these records again."
        )


@contextmanager
def _send_heartbeats(writer: BackgroundWriter[ExperimentLogger]) -> Iterator[None]:
    stop_event = threading.Event()

    def submit_heartbeats() -> None:
        while not stop_event.wait(HEARTBEAT_INTERVAL_SECONDS):
            writer.submit(ExperimentLogger.send_heartbeat)

    threading.Thread(target=submit_heartbeats, daemon=True).start()
    try:
        yield
    finally:
        stop_event.set()
