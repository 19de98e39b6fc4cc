"""Send simulations to the workers, and store each result as it arrives."""

import math
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, cast

from simulation.protocols import SimulationResult, Simulator
from simulation.spec import Design
from sweeps.execution.cluster import Cluster, ObjectReference
from sweeps.execution.memory import PeakMemoryMonitor
from sweeps.execution.sweep import Sweep
from sweeps.execution.task_pool import TaskPool, TaskResult
from sweeps.progress import Progress
from sweeps.storage.result_cache import ResultCache

SimulationJob = tuple[Sweep, str]
"""A sweep, and the simulation key of one of its designs."""
ResultListener = Callable[[Sequence[str]], None]
"""Receives the keys of the results that were just stored. The sequence may be empty."""

_MIN_TASKS_PER_CPU = 2
_MAX_TASKS_PER_CPU = 64
_QUEUED_SECONDS_PER_CPU = 0.2  # so that many fast simulations share one database commit
_MAX_ATTEMPTS = 3  # for an engine that was killed externally
_MEMORY_STEP_BYTES = 128 << 20  # Ray schedules fastest when tasks request equal resources


class Dispatcher(ExitStack):
    """A context manager that simulates the jobs in `queue`. Creating it starts Ray.

    Callers may submit tasks other than simulations to `task_pool`.

    Args:
        main_sweep: The only sweep that `on_results` and `exceeds_failure_limit` apply to.
        get_simulator: Selects the simulator of a job; by default that of the job's sweep.
    """

    def __init__(
        self,
        main_sweep: Sweep,
        cluster: Cluster,
        cache: ResultCache,
        progress: Progress,
        on_results: ResultListener | None = None,
        get_simulator: Callable[[SimulationJob], Simulator] = lambda job: job[0].simulator,
    ) -> None:
        super().__init__()
        self.queue: deque[SimulationJob] = deque()
        self.running: set[SimulationJob] = set()
        self.task_pool = self.enter_context(
            TaskPool[Any](cluster, tasks_per_cpu=_MIN_TASKS_PER_CPU)
        )
        self.progress = self.enter_context(progress)
        self._main_sweep = main_sweep
        self._cluster = cluster
        self._cache = cache
        self._on_results = on_results
        self._get_simulator = get_simulator
        self._simulator_references: dict[int, ObjectReference] = {}
        self._kill_counts: Counter[SimulationJob] = Counter()

    @property
    def is_idle(self) -> bool:
        return not self.queue and not self.task_pool

    def exceeds_failure_limit(self, max_failures: float) -> bool:
        """Apply `Sweep.exceeds_failure_limit` to the main sweep and its running jobs."""
        if not self._main_sweep.failed_count:
            return False
        running_count = sum(sweep is self._main_sweep for sweep, _ in self.running)
        return self._main_sweep.exceeds_failure_limit(max_failures, running_count)

    def process_results(self) -> list[TaskResult[Any]]:
        """Submit queued jobs, wait briefly, and store the simulations that have finished.

        Returns:
            The results of the finished tasks that are not simulations.
        """
        pool = self.task_pool
        for _ in range(min(len(self.queue), pool.free_slot_count)):
            self._submit_job(self.queue.popleft())
        has_fast_simulations = pool.tasks_per_cpu > _MIN_TASKS_PER_CPU
        batch_size = len(pool) // 3 if has_fast_simulations else 1
        other_results = []
        final_results = []
        for task_result in pool.collect_results(batch_size=batch_size):
            job = task_result.tag
            if job not in self.running:
                other_results.append(task_result)
                continue
            result = self._finish_job(task_result)
            if result.killed and self._kill_counts[job] < _MAX_ATTEMPTS - 1:
                self._kill_counts[job] += 1
                self._submit_job(job)
            else:
                final_results.append((job, result))
        self._store_results(final_results)
        self._adjust_queue_depth([result.seconds for _, result in final_results if result.ok])
        return other_results

    def _submit_job(self, job: SimulationJob) -> None:
        sweep, key = job
        simulator = self._get_simulator(job)
        if id(simulator) not in self._simulator_references:
            self._simulator_references[id(simulator)] = self._cluster.put_object(simulator)
        reference = self._simulator_references[id(simulator)]
        memory = _MEMORY_STEP_BYTES * math.ceil(self._main_sweep.peak_memory / _MEMORY_STEP_BYTES)
        self.task_pool.submit(job, simulate_design, reference, sweep.get_design(key), memory=memory)
        self.running.add(job)

    def _finish_job(self, task_result: TaskResult[SimulationJob]) -> SimulationResult:
        self.running.remove(task_result.tag)
        value = task_result.value
        if isinstance(value, BaseException):
            reason = str(value).strip().partition("\n")[0]
            error = f"{type(value).__name__}: {reason}"
            return SimulationResult(error=error, log=str(value), transient=True)
        result, peak_memory = cast(tuple[SimulationResult, int], value)
        self._main_sweep.peak_memory = max(self._main_sweep.peak_memory, peak_memory)
        return result

    def _store_results(self, results: list[tuple[SimulationJob, SimulationResult]]) -> None:
        self._cache.store_results((key, result) for (_, key), result in results)
        for (sweep, key), result in results:
            sweep.add_result(key, result)
            self.progress.advance(failed=not result.ok)
        if self._on_results:
            self._on_results([key for (sweep, key), _ in results if sweep is self._main_sweep])

    def _adjust_queue_depth(self, durations: list[float]) -> None:
        if durations:
            depth = _QUEUED_SECONDS_PER_CPU * len(durations) / max(sum(durations), 1e-9)
            self.task_pool.tasks_per_cpu = min(max(depth, _MIN_TASKS_PER_CPU), _MAX_TASKS_PER_CPU)


def simulate_design(simulator: Simulator, design: Design) -> tuple[SimulationResult, int]:
    """Simulate `design` on a worker, and return the result with the peak memory in bytes."""
    with PeakMemoryMonitor() as monitor:
        return simulator.simulate(design), monitor.peak_bytes


def simulate_pending(
    sweep: Sweep,
    cluster: Cluster,
    cache: ResultCache,
    on_results: ResultListener | None = None,
    *,
    max_failures: float = 1.0,
) -> None:
    """Simulate the pending designs of `sweep`. Ray starts only if there are any.

    Args:
        max_failures: Stop early once the failure rate significantly exceeds this fraction.
    """
    # Hash order makes the first results an unbiased sample of all designs.
    keys = sorted(sweep.get_pending_designs())
    if not keys or sweep.exceeds_failure_limit(max_failures):
        return
    done_count = len(sweep.results)
    total = done_count + len(keys)
    progress = Progress("Simulating", total, done=done_count, failed=sweep.failed_count)
    with Dispatcher(sweep, cluster, cache, progress, on_results) as dispatcher:
        dispatcher.queue.extend((sweep, key) for key in keys)
        while not dispatcher.is_idle and not dispatcher.exceeds_failure_limit(max_failures):
            dispatcher.process_results()
