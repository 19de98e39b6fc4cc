"""The resumable loop of the adaptive design, `optimize` and `calibrate`.

It proposes a batch of designs, persists it, simulates it, and repeats. A batch is persisted before
it is simulated and results are cached, so an interrupted run resumes with the same designs.
"""

from collections.abc import Callable
from typing import Any, Protocol

from sweeps.execution.dispatcher import Dispatcher, SimulationJob

_PLANNING_TAG = "planning"


class BatchPlanner(Protocol):
    """Decides what `run_batch_loop` simulates."""

    def list_pending_jobs(self) -> list[SimulationJob]:
        """Return the planned jobs that have no result, in the order to submit them."""

    def list_required_jobs(self) -> list[SimulationJob] | None:
        """Return the jobs that the next batch depends on, or None if no batch follows.

        The other pending jobs keep the workers busy while that batch is planned.
        """

    def create_planning_task(self) -> Callable[[], Any] | None:
        """Return the part of the planning that runs on a worker, if there is one."""

    def propose_batch(self, task_result: Any) -> None:
        """Choose the next batch from the planning task's value or exception; None without task."""

    def save_batch(self) -> None:
        """Persist the proposed batch, and load those of its results that are cached."""


def run_batch_loop(planner: BatchPlanner, dispatcher: Dispatcher, max_failures: float) -> None:
    """Simulate the batches of `planner` until none follows.

    Args:
        max_failures: Return early, with jobs still pending, once the failure rate of the
            dispatcher's main sweep significantly exceeds this fraction.
    """
    required_jobs = _schedule_jobs(planner, dispatcher)
    is_planning = False
    while True:
        while required_jobs is not None and not is_planning:
            _pop_finished_jobs(required_jobs)
            if required_jobs:
                break
            if task := planner.create_planning_task():
                dispatcher.task_pool.submit(_PLANNING_TAG, task)
                is_planning = True
            else:
                required_jobs = _start_batch(planner, dispatcher, None)
        if dispatcher.is_idle or dispatcher.exceeds_failure_limit(max_failures):
            return
        for task_result in dispatcher.process_results():
            required_jobs = _start_batch(planner, dispatcher, task_result.value)
            is_planning = False


def _start_batch(
    planner: BatchPlanner, dispatcher: Dispatcher, task_result: Any
) -> list[SimulationJob] | None:
    planner.propose_batch(task_result)
    planner.save_batch()
    return _schedule_jobs(planner, dispatcher)


def _schedule_jobs(planner: BatchPlanner, dispatcher: Dispatcher) -> list[SimulationJob] | None:
    """Replace the dispatcher's queue, and return the jobs that the next batch depends on."""
    dispatcher.queue.clear()
    dispatcher.queue.extend(
        job for job in planner.list_pending_jobs() if job not in dispatcher.running
    )
    return planner.list_required_jobs()


def _pop_finished_jobs(jobs: list[SimulationJob]) -> None:
    """Remove finished jobs from the end of `jobs`, so that no job is checked again on each poll."""
    while jobs:
        sweep, key = jobs[-1]
        if key not in sweep.results:
            return
        jobs.pop()
