"""The simulations of an adaptive plan: their results and their cost at each fidelity level."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median

import numpy as np

from simulation.protocols import MultiFidelitySimulator, SimulationResult, Simulator
from surrogate.data.card import Column
from surrogate.data.dataset import Array, Dataset
from surrogate.multifidelity.fusion import FusionResult, fuse_fidelities
from sweeps.adaptive.plan import AdaptivePlan
from sweeps.design.columns import build_design_matrix
from sweeps.execution.dispatcher import SimulationJob
from sweeps.execution.sweep import Sweep
from sweeps.storage.result_cache import ResultCache

_MAX_MEDIAN_SAMPLE_SIZE = 30


class FidelityLevel(Sweep):
    """The sweep of one fidelity level, addressed by the indices of the plan's designs."""

    def __init__(self, simulator: Simulator) -> None:
        super().__init__(simulator, [])
        self.key_by_index: dict[int, str] = {}

    @property
    def failure_rate(self) -> float:
        return self.failed_count / max(len(self.results), 1)

    def register_designs(self, plan: AdaptivePlan, indices: Sequence[int]) -> list[str]:
        """Add those designs of `indices` that are new to this level, and return their keys."""
        new_indices = [index for index in indices if index not in self.key_by_index]
        keys = self.add_designs([plan.designs[index] for index in new_indices])
        self.key_by_index.update(zip(new_indices, keys, strict=True))
        return keys

    def to_jobs(self, indices: Iterable[int]) -> list[SimulationJob]:
        return [(self, self.key_by_index[index]) for index in indices]

    def get_result(self, index: int) -> SimulationResult | None:
        return self.results.get(self.key_by_index.get(index, ""))

    def filter_successful(self, indices: Iterable[int]) -> list[int]:
        return [index for index in indices if (result := self.get_result(index)) and result.ok]

    def get_results(self, indices: Iterable[int]) -> list[SimulationResult]:
        return [self.results[self.key_by_index[index]] for index in indices]

    def get_values(self, indices: Sequence[int], columns: Sequence[str]) -> Array:
        rows = [[result.values[name] for name in columns] for result in self.get_results(indices)]
        return np.array(rows).reshape(len(indices), len(columns))

    def list_durations(self) -> list[float]:
        """Return the seconds of each successful simulation."""
        return [result.seconds for result in self.results.values() if result.ok]


@dataclass(frozen=True)
class MultiFidelityData:
    """Results as arrays, which can be sent to a worker."""

    indices: list[int]
    """The plan index of each row of `data`."""
    scenario_count: int
    data: Dataset
    """Low-fidelity results if `auxiliary_outputs` is set, and otherwise high-fidelity results."""
    auxiliary_outputs: Array | None = None
    high_fidelity_values: dict[int, Array] | None = None
    """The targets that the correction is trained on, by row of `data`."""
    in_sample_count: int = 0
    """Number of leading `high_fidelity_values` from which the low-fidelity level was derived."""

    def fuse_values(self) -> FusionResult:
        """Correct `data.y` toward high fidelity. The residuals omit in-sample rows if possible."""
        if self.auxiliary_outputs is None or not self.high_fidelity_values:
            return FusionResult(self.data.y, self.data.y[:0])
        rows = np.array(list(self.high_fidelity_values))
        targets = np.array(list(self.high_fidelity_values.values()))
        fused = fuse_fidelities(self.data, self.auxiliary_outputs, rows, targets)
        start = self.in_sample_count if self.in_sample_count < len(rows) else 0
        return replace(fused, residuals=fused.residuals[start:])


class AdaptiveRuns:
    """The sweeps of all fidelity levels of `plan`. Budgets are in high-fidelity simulations."""

    def __init__(
        self, plan: AdaptivePlan, simulator: Simulator, cache: ResultCache, *, retry_failed: bool
    ) -> None:
        self.plan = plan
        self.cache = cache
        self._simulator = simulator
        self._retry_failed = retry_failed
        self.reset()

    @property
    def levels(self) -> list[FidelityLevel]:
        return [self.high_fidelity, *self.low_fidelity_levels]

    @property
    def low_fidelity(self) -> FidelityLevel:
        """The level that the pilot selected."""
        assert self.plan.selected_level is not None
        return self.low_fidelity_levels[self.plan.selected_level]

    @property
    def derivation_indices(self) -> list[int]:
        """The designs to derive low-fidelity levels from; empty once that step is over."""
        is_pending = self.plan.fidelity_configs is None and not self.plan.fallback_reason
        return self.plan.pilot_training_indices if is_pending else []

    def reset(self) -> None:
        """Rebuild all levels from the plan, which is necessary after designs were removed."""
        self.high_fidelity = FidelityLevel(self._simulator)
        self.low_fidelity_levels: list[FidelityLevel] = []
        self.sync_with_plan()

    def sync_with_plan(self) -> None:
        """Add the plan's new levels and designs, and load their cached results."""
        plan = self.plan
        if plan.fidelity_configs and not self.low_fidelity_levels:
            assert isinstance(self._simulator, MultiFidelitySimulator)
            self.low_fidelity_levels = [
                FidelityLevel(self._simulator.create_low_fidelity_simulator(config))
                for config in plan.fidelity_configs
            ]
        self._load_designs(self.high_fidelity, plan.high_fidelity_indices)
        for level_index, level in enumerate(self.low_fidelity_levels):
            is_selected = level_index == plan.selected_level
            indices = plan.low_fidelity_indices if is_selected else plan.pilot_validation_indices
            self._load_designs(level, indices)
        # A result that a non-adaptive sweep cached lacks the outputs that the derivation needs.
        for index in self.derivation_indices:
            result = self.high_fidelity.get_result(index)
            if result and result.ok and not result.auxiliary_outputs:
                del self.high_fidelity.results[self.high_fidelity.key_by_index[index]]

    def _load_designs(self, level: FidelityLevel, indices: Sequence[int]) -> None:
        keys = level.register_designs(self.plan, indices)
        level.load_cached_results(self.cache, keys, retry_failed=self._retry_failed)

    def list_pending_jobs(self) -> list[SimulationJob]:
        """Return the jobs without a result. Test jobs come last, as no batch depends on them."""
        plan = self.plan
        levels = [self.high_fidelity]
        if plan.is_multifidelity:
            levels.append(self.low_fidelity)
        elif not plan.fallback_reason:
            levels += self.low_fidelity_levels
        jobs = [
            job
            for filter_indices in (plan.filter_training, plan.filter_test)
            for level in levels
            for job in level.to_jobs(filter_indices(level.key_by_index))
        ]
        return [(level, key) for level, key in dict.fromkeys(jobs) if key not in level.results]

    def list_common_columns(self) -> list[str]:
        """Return the output columns of all successful results; none before a high-fidelity one."""
        first = next((result for result in self.high_fidelity.results.values() if result.ok), None)
        if first is None:
            return []
        results = [result for level in self.levels for result in level.results.values()]
        return [
            column
            for column in first.values
            if all(column in result.values for result in results if result.ok)
        ]

    def compute_high_fidelity_seconds(self) -> float:
        """Return the mean duration of a high-fidelity simulation."""
        return max(fmean(self.high_fidelity.list_durations() or [0]), 1e-6)

    def compute_relative_cost(self, level: FidelityLevel) -> float:
        """Return the duration of a simulation of `level`, relative to a high-fidelity one."""
        durations = level.list_durations() or [0]
        # In a small sample, one temporary slowdown would distort the mean.
        is_small_sample = len(durations) <= _MAX_MEDIAN_SAMPLE_SIZE
        seconds = median(durations) if is_small_sample else fmean(durations)
        return seconds / self.compute_high_fidelity_seconds()

    def compute_spent_budget(self) -> float:
        """Return the cost of all finished simulations, including the pilot and the test designs."""
        seconds = sum(
            result.seconds
            for level in self.low_fidelity_levels
            for result in level.results.values()
        )
        return len(self.high_fidelity.results) + seconds / self.compute_high_fidelity_seconds()

    def compute_committed_budget(self) -> float:
        """Return the spent budget plus the cost of the pending simulations."""
        budget = self.compute_spent_budget() + len(self.high_fidelity.get_pending_designs())
        if self.plan.is_multifidelity:
            pending_count = len(self.low_fidelity.get_pending_designs())
            budget += pending_count * self.compute_relative_cost(self.low_fidelity)
        return budget

    def collect_data(
        self,
        inputs: list[Column],
        columns: Sequence[str],
        indices: Sequence[int],
        correction_indices: Sequence[int],
    ) -> MultiFidelityData:
        """Return the successful results of `indices`, at the fidelity that the surrogate learns.

        Only the high-fidelity results of `correction_indices` may train the correction.
        """
        plan = self.plan
        level = self.low_fidelity if plan.is_multifidelity else self.high_fidelity
        successful = level.filter_successful(indices)
        # A low-fidelity result lacks the column of a zone that is unoccupied on all of its days.
        complete = [
            index
            for index, result in zip(successful, level.get_results(successful), strict=True)
            if result.values.keys() >= set(columns)
        ]
        outputs = [Column(name=name) for name in columns]
        x = self.build_input_matrix(inputs, complete)
        data = Dataset(inputs, outputs, x, level.get_values(complete, columns))
        if not plan.is_multifidelity:
            return MultiFidelityData(complete, plan.scenario_count, data)
        auxiliary_outputs = [
            [value for _, values in sorted(result.auxiliary_outputs.items()) for value in values]
            for result in level.get_results(complete)
        ]
        row_by_index = {index: row for row, index in enumerate(complete)}
        paired = self.high_fidelity.filter_successful(
            index for index in correction_indices if index in row_by_index
        )
        paired_rows = [row_by_index[index] for index in paired]
        in_sample = set(plan.pilot_training_indices) - set(plan.pilot_validation_indices)
        return MultiFidelityData(
            complete,
            plan.scenario_count,
            data,
            np.array(auxiliary_outputs),
            dict(zip(paired_rows, self.high_fidelity.get_values(paired, columns), strict=True)),
            in_sample_count=sum(index in in_sample for index in paired),
        )

    def build_input_matrix(self, inputs: list[Column], indices: Sequence[int]) -> Array:
        return build_design_matrix(inputs, [self.plan.designs[index] for index in indices])
