"""The sequence of an adaptive design's decisions, and the simulations that each depends on."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from simulation.protocols import MultiFidelitySimulator
from surrogate.data.encoding import estimate_feature_count
from sweeps.adaptive.batches import BatchSelector
from sweeps.adaptive.budget import Budget
from sweeps.adaptive.pilot import Pilot
from sweeps.adaptive.runs import AdaptiveRuns, FidelityLevel
from sweeps.design.columns import build_input_columns
from sweeps.design.distributions import count_levels
from sweeps.design.space import ParameterSpace
from sweeps.execution.dispatcher import SimulationJob
from sweeps.study.schema import MIN_BUDGET, StudyFile

_MIN_MULTIFIDELITY_BUDGET = 20


@dataclass(frozen=True)
class Decision:
    """One planning step, which starts once all `dependencies` have a result."""

    dependencies: list[SimulationJob]
    create_task: Callable[[], Callable[[], Any] | None]
    """Returns the computation for a worker, or None if there is none."""
    apply_result: Callable[[Any], None]
    """Updates the plan from the task's value or exception; it receives None without a task."""


class Planner:
    """Derives low-fidelity levels, selects one, and then adds batches until the plan finishes."""

    def __init__(self, file: StudyFile, runs: AdaptiveRuns) -> None:
        self.budget = Budget(file.design, runs)
        self._settings = file.design
        self._space = ParameterSpace.from_study_file(file)
        self._runs = runs
        self._plan = runs.plan
        self._pilot = Pilot(runs, self.budget, estimate_feature_count(build_input_columns(file)))
        self._batch_selector = BatchSelector(file, runs, self.budget)

    def initialize_plan(self) -> None:
        """Start an empty plan, or adapt a stored plan to the current stopping criteria."""
        plan = self._plan
        settings = self._settings
        budget = settings.stopping_criteria["budget"]
        if plan.stopping_criteria != settings.stopping_criteria:
            plan.stopping_criteria = settings.stopping_criteria
            plan.is_finished = False
            if self._runs.compute_committed_budget() > (budget or math.inf):
                self._drop_pending_designs()
        is_pilot_pending = not all(map(self._runs.high_fidelity.get_result, plan.pilot_indices))
        is_active = is_pilot_pending or not plan.is_finished
        if not plan.designs or (plan.is_fallback_temporary and is_active):
            plan.fallback_reason = self._get_fallback_reason()
            plan.is_fallback_temporary = bool(plan.fallback_reason)
            if is_pilot_pending and not plan.fallback_reason:
                # The designs that were planned after the pilot failed would use up the budget.
                self._drop_pending_designs()
                plan.is_finished = False
        if not plan.designs:
            plan.add_pilot(self._space, settings)
            # Test designs keep the workers busy while decisions are made.
            is_budget_fixed = not settings.minutes and not settings.target_error
            test_count = self.budget.compute_test_count(budget if is_budget_fixed else MIN_BUDGET)
            self._batch_selector.add_test_designs(test_count)

    def get_next_decision(self) -> Decision | None:
        """Return the next planning step, or None if the plan is finished."""
        plan = self._plan
        runs = self._runs
        pilot = self._pilot
        if plan.is_finished:
            return None
        if runs.derivation_indices:
            jobs = runs.high_fidelity.to_jobs(runs.derivation_indices)
            return Decision(jobs, pilot.create_derivation_task, pilot.set_fidelity_configs)
        if plan.selected_level is None and not plan.fallback_reason:
            indices = plan.pilot_validation_indices
            jobs = [job for level in runs.levels for job in level.to_jobs(indices)]
            return Decision(jobs, lambda: None, lambda _: pilot.select_fidelity_level())
        jobs = self._list_required_jobs(runs.high_fidelity, plan.high_fidelity_indices)
        if plan.is_multifidelity:
            jobs += self._list_required_jobs(runs.low_fidelity, plan.low_fidelity_indices)
        selector = self._batch_selector
        return Decision(jobs, selector.create_review_task, selector.add_batch)

    def _list_required_jobs(self, level: FidelityLevel, indices: list[int]) -> list[SimulationJob]:
        limit = self._plan.required_design_count
        return level.to_jobs(self._plan.filter_training(i for i in indices if i < limit))

    def _get_fallback_reason(self) -> str:
        """Return why low fidelity is ruled out before the pilot, or else an empty string."""
        budget = self._settings.stopping_criteria["budget"] or math.inf
        design_count = math.prod(
            count_levels(parameter) or math.inf for parameter in self._space.parameters.values()
        )
        if not isinstance(self._runs.high_fidelity.simulator, MultiFidelitySimulator):
            return "this kind of simulator has no low-fidelity model"
        if design_count <= budget < math.inf:
            return "the budget covers every design"
        if budget < _MIN_MULTIFIDELITY_BUDGET:
            return f"low fidelity requires a budget of at least {_MIN_MULTIFIDELITY_BUDGET}"
        return ""

    def _drop_pending_designs(self) -> None:
        """Remove the designs without a result, except for the pilot and the needed test designs."""
        plan = self._plan
        runs = self._runs
        test_count = self.budget.compute_test_count(plan.stopping_criteria["budget"])
        required = {*plan.pilot_indices, *plan.filter_test(plan.high_fidelity_indices)[:test_count]}
        retained = [
            index
            for index in plan.high_fidelity_indices
            if index in required or runs.high_fidelity.get_result(index)
        ]
        plan.high_fidelity_indices = plan.expand_to_scenarios(retained, len(plan.designs))
        retained = [
            index
            for index in plan.low_fidelity_indices
            if index in plan.high_fidelity_indices or runs.low_fidelity.get_result(index)
        ]
        plan.low_fidelity_indices = plan.expand_to_scenarios(retained, len(plan.designs))
        runs.reset()
