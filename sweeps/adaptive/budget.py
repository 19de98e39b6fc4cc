"""Track the simulation time of an adaptive design, in units of one high-fidelity simulation."""

import math

from sweeps.adaptive.allocation import compute_test_count
from sweeps.adaptive.runs import AdaptiveRuns
from sweeps.study.schema import MAX_DESIGNS, MIN_BUDGET, DesignSettings

_ESTIMATE_TOLERANCE = 0.03  # fraction of an estimated budget that may remain unspent


class Budget:
    def __init__(self, settings: DesignSettings, runs: AdaptiveRuns) -> None:
        self.core_count = 1
        """Number of CPUs in the cluster, which the runner keeps up to date."""
        self._settings = settings
        self._runs = runs
        self._plan = runs.plan

    def compute_limit(self) -> float:
        """Return the total budget. `minutes` is converted at the throughput measured so far."""
        limit = self._settings.stopping_criteria["budget"] or MAX_DESIGNS
        if minutes := self._settings.minutes:
            spent = self._runs.compute_spent_budget()
            seconds = self._plan.elapsed_seconds
            max_throughput = self.core_count / self._runs.compute_high_fidelity_seconds()
            throughput = min(spent / max(seconds, 1e-3), max_throughput)
            limit = min(limit, spent + (60 * minutes - seconds) * throughput)
        return float(max(limit, MIN_BUDGET))

    def compute_horizon(self) -> float:
        """Return the budget to plan for. A `target_error` may be met long before the limit."""
        has_target = bool(self._settings.target_error)
        step = 2 * self._runs.compute_committed_budget() if has_target else math.inf
        return min(self.compute_limit(), step)

    def compute_test_count(self, horizon: float) -> int:
        """Return the number of high-fidelity test designs for a total budget of `horizon`."""
        return compute_test_count(horizon, uses_low_fidelity=not self._plan.fallback_reason)

    def compute_remaining(self, horizon: float) -> float:
        """Return the part of `horizon` that is still available for training designs."""
        planned_test_count = len(self._plan.filter_test(self._plan.high_fidelity_indices))
        missing_test_count = max(0, self.compute_test_count(horizon) - planned_test_count)
        return max(0.0, horizon - self._runs.compute_committed_budget() - missing_test_count)

    def is_spent(self) -> bool:
        limit = self.compute_limit()
        is_exact = not self._plan.is_multifidelity and not self._settings.minutes
        tolerance = 1 if is_exact else max(_ESTIMATE_TOLERANCE * limit, 1)
        return self.compute_remaining(limit) < tolerance

    def estimate_remaining_seconds(self) -> float:
        """Return an upper estimate, as a `target_error` may be met earlier."""
        runs = self._runs
        total = runs.compute_committed_budget() if self._plan.is_finished else self.compute_limit()
        remaining = total - runs.compute_spent_budget()
        return remaining * runs.compute_high_fidelity_seconds() / self.core_count
