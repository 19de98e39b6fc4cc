"""A resumable sweep whose designs `optimize` or `calibrate` propose batch by batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from simulation.protocols import SimulationResult
from simulation.spec import Design
from sweeps.analysis.batch_store import BatchStore
from sweeps.datasets.results_table import ResultsTable, build_results_table
from sweeps.design.plan import plan_designs, select_covering_designs
from sweeps.design.space import ParameterSpace
from sweeps.errors import InputError
from sweeps.execution.batch_loop import run_batch_loop
from sweeps.execution.cluster import Cluster
from sweeps.execution.dispatcher import Dispatcher, SimulationJob
from sweeps.execution.sweep import Sweep
from sweeps.progress import Progress
from sweeps.storage.result_cache import ResultCache
from sweeps.study.loader import Study

DesignProposer = Callable[[int], Sequence[Design]]
"""Returns the next batch, given a recommended number of designs. An empty batch ends the sweep."""

_TARGET_BATCH_COUNT = 12
_MIN_BATCH_SIMULATIONS = 4


class EvaluatedDesign(NamedTuple):
    design_id: int
    design: Design
    results: list[SimulationResult]
    """One for each case."""


@dataclass
class SequentialSweep:
    """Simulates each design in every case, within a `budget` that counts simulations.

    Call `reuse_cached_designs` if needed, then `resume`, and then `run`.
    """

    study: Study
    sweep: Sweep
    """Holds `len(cases)` consecutive entries for each design."""
    cases: Sequence[Design]
    """Parameter values that are not proposed: scenarios, or the values of measured rooms."""
    budget: int
    batch_store: BatchStore
    cache: ResultCache
    cluster: Cluster
    retry_failed: bool
    spent_budget: int = 0
    """Number of simulations of proposed designs, in this run and earlier ones."""
    _is_verified: bool = field(default=False, init=False)

    @property
    def designs(self) -> list[Design]:
        """The designs in id order, with the values of the first case."""
        return self.sweep.designs[:: len(self.cases)]

    @property
    def remaining_design_count(self) -> int:
        """Number of further designs that the budget allows."""
        return max(0, (self.budget - self.spent_budget) // len(self.cases))

    def expand_cases(self, design: Design) -> list[Design]:
        return [{**design, **case} for case in self.cases]

    def get_results(self, design_id: int) -> list[SimulationResult]:
        """Return the result of a design in each case."""
        case_count = len(self.cases)
        keys = self.sweep.keys[(design_id - 1) * case_count : design_id * case_count]
        return [self.sweep.results[key] for key in keys]

    def list_successful(self) -> list[EvaluatedDesign]:
        """Return the designs that succeeded in every case."""
        entries = (
            EvaluatedDesign(design_id, design, self.get_results(design_id))
            for design_id, design in enumerate(self.designs, start=1)
        )
        return [entry for entry in entries if all(result.ok for result in entry.results)]

    def reuse_cached_designs(self, designs: Sequence[Design]) -> None:
        """Add those `designs` that are cached in every case, without charging the budget."""
        compute_key = self.sweep.simulator.compute_key
        by_keys = {tuple(map(compute_key, self.expand_cases(design))): design for design in designs}
        self._load_designs(
            [design for keys, design in by_keys.items() if all(map(self.cache.get_result, keys))]
        )

    def resume(self) -> None:
        """Add the designs that earlier runs proposed."""
        self._schedule_designs(self.batch_store.load_designs())

    def add_batch(self, designs: Sequence[Design]) -> None:
        """Persist `designs` and add them. `run` simulates them."""
        self.batch_store.append_designs(designs)
        self._schedule_designs(designs)

    def run(self, propose_designs: DesignProposer) -> None:
        """Simulate the pending designs, and then proposed batches until the budget is spent.

        Raises:
            InputError: Too many simulations failed, or no design succeeded.
        """
        sweep = self.sweep
        max_failures = self.study.file.design.max_failures
        pending_count = len(sweep.get_pending_designs())
        if pending_count:
            should_simulate = not sweep.exceeds_failure_limit(max_failures)
        else:
            should_simulate = self.remaining_design_count > 0
        if should_simulate:
            # Reused designs whose failures are retried are pending, but not in `spent_budget`.
            done_count = max(0, self.spent_budget - pending_count)
            total = done_count + pending_count + max(0, self.budget - self.spent_budget)
            progress = Progress("Simulating", total, done=done_count, failed=sweep.failed_count)
            planner = _SequentialBatchPlanner(self, propose_designs, progress)
            with Dispatcher(sweep, self.cluster, self.cache, progress) as dispatcher:
                run_batch_loop(planner, dispatcher, max_failures)
        self.require_usable_results()

    def require_usable_results(self) -> None:
        """Raise `InputError` if failures left designs pending, or if no design succeeded."""
        sweep = self.sweep
        if sweep.get_pending_designs() or (self.spent_budget and not self.list_successful()):
            raise InputError(
                f"{sweep.failed_count} of {len(sweep.results)} simulations failed:"
                + sweep.format_failures()
            )

    def compute_batch_size(self) -> int:
        """Return a design count that fills the workers, but leaves budget for several batches."""
        if not self.remaining_design_count:
            return 0
        cpu_count = max(self.cluster.count_cpus(), 1)
        target_count = max(self.budget / _TARGET_BATCH_COUNT, _MIN_BATCH_SIMULATIONS)
        rounded_count = cpu_count * max(1, round(target_count / cpu_count))
        simulation_count = min(rounded_count, max(self.budget // 4, _MIN_BATCH_SIMULATIONS))
        return min(self.remaining_design_count, max(1, simulation_count // len(self.cases)))

    def build_table(self) -> ResultsTable:
        """Return a row for each simulation. The cases of a design share its `id`."""
        table = build_results_table(self.study, self.sweep.list_rows())
        design_ids = (table.frame["id"] - 1) // len(self.cases) + 1
        return replace(table, frame=table.frame.assign(id=design_ids))

    def get_statistics(self) -> dict[str, float]:
        """Return the simulation counts for the command's summary."""
        sweep = self.sweep
        reused_count = len(sweep.keys) - self.spent_budget
        seconds = sum(sweep.results[key].seconds for key in sweep.keys[reused_count:])
        return {
            "simulations": self.spent_budget,
            "reused": reused_count,
            "failed": sweep.failed_count,
            "simulated_now": sweep.simulated_count,
            "simulation_seconds": round(seconds, 1),
        }

    def _load_designs(self, designs: Sequence[Design]) -> None:
        keys = self.sweep.add_designs(
            [case_design for design in designs for case_design in self.expand_cases(design)]
        )
        self.sweep.load_cached_results(self.cache, keys, retry_failed=self.retry_failed)

    def _schedule_designs(self, designs: Sequence[Design]) -> None:
        self._load_designs(designs)
        self.spent_budget += len(designs) * len(self.cases)
        if self.sweep.get_pending_designs() and not self._is_verified:
            space = ParameterSpace.from_study_file(self.study.file)
            self.sweep.verify_designs(select_covering_designs(plan_designs(self.study), space))
            self._is_verified = True


class _SequentialBatchPlanner:
    """A `BatchPlanner` that waits for all results, and then proposes a batch on the driver."""

    def __init__(
        self, sequential_sweep: SequentialSweep, propose_designs: DesignProposer, progress: Progress
    ) -> None:
        self._sequential_sweep = sequential_sweep
        self._propose_designs = propose_designs
        self._progress = progress
        self._batch: Sequence[Design] = []
        self._is_finished = False

    def list_pending_jobs(self) -> list[SimulationJob]:
        sweep = self._sequential_sweep.sweep
        # Hash order makes the first results an unbiased sample for the failure limit.
        return [(sweep, key) for key in sorted(sweep.get_pending_designs())]

    def list_required_jobs(self) -> list[SimulationJob] | None:
        return None if self._is_finished else self.list_pending_jobs()

    def create_planning_task(self) -> None:
        return None

    def propose_batch(self, task_result: None) -> None:
        self._sequential_sweep.require_usable_results()
        batch_size = self._sequential_sweep.compute_batch_size()
        self._batch = self._propose_designs(batch_size) if batch_size else []
        self._is_finished = not self._batch

    def save_batch(self) -> None:
        self._sequential_sweep.add_batch(self._batch)
        simulation_count = len(self._batch) * len(self._sequential_sweep.cases)
        cached_count = simulation_count - len(self.list_pending_jobs())
        for _ in range(cached_count):
            self._progress.advance()
