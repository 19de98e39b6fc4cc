"""Run an adaptive design in the batch loop."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

from simulation.protocols import MultiFidelitySimulator, Simulator
from sweeps.adaptive.plan_store import PlanStore
from sweeps.adaptive.planner import Planner
from sweeps.adaptive.runs import AdaptiveRuns
from sweeps.execution.batch_loop import run_batch_loop
from sweeps.execution.cluster import Cluster
from sweeps.execution.dispatcher import Dispatcher, ResultListener, SimulationJob
from sweeps.progress import Progress
from sweeps.storage.result_cache import ResultCache
from sweeps.storage.study_state import StudyState
from sweeps.study.loader import Study


class AdaptiveRunner:
    """Loads or starts the adaptive plan of `study`. Only `run` simulates or stores anything."""

    def __init__(
        self,
        study: Study,
        simulator: Simulator,
        state: StudyState,
        cache: ResultCache,
        *,
        retry_failed: bool,
    ) -> None:
        self.study = study
        self.plan_store = PlanStore.from_study(study.file, simulator, state)
        self.plan = self.plan_store.load()
        self.runs = AdaptiveRuns(self.plan, simulator, cache, retry_failed=retry_failed)
        self.planner = Planner(study.file, self.runs)
        self.planner.initialize_plan()
        self.runs.sync_with_plan()

    @property
    def is_finished(self) -> bool:
        return self.plan.is_finished and not self.runs.list_pending_jobs()

    def run(self, cluster: Cluster, on_results: ResultListener) -> None:
        """Simulate until a stopping criterion is met, or until too many simulations fail.

        Args:
            on_results: Receives the keys of new high-fidelity results.
        """
        runs = self.runs
        max_failures = self.study.file.design.max_failures
        if self.is_finished or runs.high_fidelity.exceeds_failure_limit(max_failures):
            return
        self.plan_store.save(self.plan)
        progress = self._create_progress()
        with Dispatcher(
            runs.high_fidelity, cluster, runs.cache, progress, on_results, self._get_simulator
        ) as dispatcher:
            batch_planner = _AdaptiveBatchPlanner(self, dispatcher)
            try:
                run_batch_loop(batch_planner, dispatcher, max_failures)
            finally:
                # An interrupt may have left the plan in memory with a partial decision.
                stored_plan = self.plan_store.load()
                seconds = batch_planner.get_elapsed_seconds()
                self.plan_store.save(replace(stored_plan, elapsed_seconds=seconds))

    def _create_progress(self) -> Progress:
        done_count = sum(len(level.results) for level in self.runs.levels)
        failed_count = sum(level.failed_count for level in self.runs.levels)
        total = done_count + len(self.runs.list_pending_jobs())
        return Progress("Simulating", total, done=done_count, failed=failed_count)

    def _get_simulator(self, job: SimulationJob) -> Simulator:
        if job in self.runs.high_fidelity.to_jobs(self.runs.derivation_indices):
            return self._simulator_with_auxiliary_outputs
        level, _ = job
        return level.simulator

    @cached_property
    def _simulator_with_auxiliary_outputs(self) -> Simulator:
        simulator = self.runs.high_fidelity.simulator
        if isinstance(simulator, MultiFidelitySimulator):
            return simulator.enable_auxiliary_outputs()
        return simulator


class _AdaptiveBatchPlanner:
    """The `BatchPlanner` of an adaptive design. It passes time and CPU counts to the budget."""

    def __init__(self, runner: AdaptiveRunner, dispatcher: Dispatcher) -> None:
        self._runner = runner
        self._dispatcher = dispatcher
        self._start_time = time.monotonic() - runner.plan.elapsed_seconds
        self._decision = runner.planner.get_next_decision()

    def get_elapsed_seconds(self) -> float:
        return time.monotonic() - self._start_time - self._dispatcher.task_pool.node_wait_seconds

    def list_pending_jobs(self) -> list[SimulationJob]:
        return self._runner.runs.list_pending_jobs()

    def list_required_jobs(self) -> list[SimulationJob] | None:
        return list(self._decision.dependencies) if self._decision else None

    def create_planning_task(self) -> Callable[[], Any] | None:
        assert self._decision
        self._update_budget()
        return self._decision.create_task()

    def propose_batch(self, task_result: Any) -> None:
        assert self._decision
        self._update_budget()
        self._decision.apply_result(task_result)

    def save_batch(self) -> None:
        runner = self._runner
        runner.plan_store.save(runner.plan)
        runner.runs.sync_with_plan()
        self._decision = runner.planner.get_next_decision()
        pending_count = len({*self.list_pending_jobs(), *self._dispatcher.running})
        remaining_seconds = runner.planner.budget.estimate_remaining_seconds()
        self._dispatcher.progress.update_estimate(pending_count, remaining_seconds)

    def _update_budget(self) -> None:
        self._runner.plan.elapsed_seconds = self.get_elapsed_seconds()
        self._runner.planner.budget.core_count = max(1, self._dispatcher.task_pool.cpu_count)
