"""Select the batches of designs that follow the pilot."""

import logging
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from simulation.spec import Design
from surrogate.algorithms.gaussian_process.regression import MAX_EXACT_ROWS
from surrogate.data.encoding import estimate_feature_count
from surrogate.training.splits import MIN_ROWS
from sweeps.adaptive.allocation import (
    LOW_FIDELITY_TEST_FRACTION,
    Allocation,
    ErrorForecast,
    allocate_budget,
    find_best_mix,
)
from sweeps.adaptive.budget import Budget
from sweeps.adaptive.plan import SampleRole
from sweeps.adaptive.review import REVIEW_FOLD_COUNT, Review, review_results
from sweeps.adaptive.runs import AdaptiveRuns
from sweeps.design.columns import build_design_matrix, build_input_columns
from sweeps.design.space import ParameterSpace
from sweeps.study.schema import StudyFile

logger = logging.getLogger(__name__)

_SPACE_FILLING_FRACTION = 0.4  # of the training rows; they validate and calibrate the intervals
_GROWTH_RATE = 0.5  # size of a batch, relative to the training rows before it
_MAX_GROWTH_RATE = 1.3 * _GROWTH_RATE  # for the last batch
_MAX_ROWS_FOR_INFILL = 1000  # with more rows, ranking candidates costs more than it gains
_OVERLAP_FRACTION = 0.15  # of a batch, which is simulated while the next batch is planned
_TARGET_MARGIN = 0.9
_MAX_EXCESS_FAILURE_RATE = 0.1  # at low fidelity, where each failure loses a training row
_MIN_RESULTS_FOR_FAILURE_RATE = 30


class BatchSelector:
    """Extends the plan of `runs` by one batch for each call of `add_batch`."""

    def __init__(self, file: StudyFile, runs: AdaptiveRuns, budget: Budget) -> None:
        self._settings = file.design
        self._runs = runs
        self._plan = runs.plan
        self._budget = budget
        self._space = ParameterSpace.from_study_file(file)
        self._inputs = build_input_columns(file)
        self._min_review_rows = max(30, 4 * len(self._inputs))
        self._candidates: list[Design] = []

    def create_review_task(self) -> Callable[[], Review] | None:
        """Return the worker task for `add_batch`, or None if a review is impossible or useless."""
        plan = self._plan
        row_count = self._get_allocation().row_count
        columns = self._runs.list_common_columns()
        if not columns or not self._inputs:
            return None
        if self._budget.is_spent() or row_count < self._min_review_rows:
            return None
        uses_infill = row_count <= _MAX_ROWS_FOR_INFILL
        if not (uses_infill or self._settings.target_error or plan.is_multifidelity):
            return None
        planned = plan.filter_training(plan.data_indices)
        # Using only the required results makes the batch independent of the workers' timing.
        required = [index for index in planned if index < plan.required_design_count]
        correction_indices = plan.filter_training(plan.high_fidelity_indices)
        results = self._runs.collect_data(
            self._inputs, columns, required[-MAX_EXACT_ROWS:], correction_indices
        )
        validation_rows = np.flatnonzero(
            [plan.roles[index] == SampleRole.SPACE_FILLING for index in results.indices]
        )
        if len(validation_rows) < MIN_ROWS:
            return None
        ranked_count = math.ceil(_MAX_GROWTH_RATE * row_count) if uses_infill else 0
        candidate_count = min(max(800, 4 * ranked_count), 1500) if ranked_count else 0
        self._candidates = self._sample_designs(SampleRole.INFILL, candidate_count)
        return partial(
            review_results,
            results,
            validation_rows,
            fold_count=REVIEW_FOLD_COUNT if self._settings.target_error else 1,
            planned_inputs=self._runs.build_input_matrix(self._inputs, planned),
            candidate_inputs=build_design_matrix(self._inputs, self._candidates),
            ranked_count=min(ranked_count, len(self._candidates)),
        )

    def add_batch(self, review: Review | BaseException | None) -> None:
        """Add the next batch to the plan, or mark the plan as finished if nothing can be added."""
        if isinstance(review, BaseException):
            logger.warning(f"This batch has no infill designs, as its review failed: {review!r}")
            review = None
        plan = self._plan
        current = self._get_allocation()
        initial_counts = self._count_simulations()
        if not self._budget.is_spent() and not self._meets_target(review, current):
            if plan.is_multifidelity:
                self._add_low_fidelity_test_designs()
            horizon = self._budget.compute_horizon()
            goal = self._choose_mix(review, current, horizon) if plan.is_multifidelity else None
            if goal is None:
                # Disabling low fidelity raises the test count, which lowers the remaining budget.
                added_count = int(self._budget.compute_remaining(horizon))
                goal = Allocation(current.high_fidelity_count + added_count, 0)
            self.add_test_designs(self._budget.compute_test_count(horizon))
            self._add_training_designs(goal, review)
        if plan.is_multifidelity:
            self._add_low_fidelity_test_designs()
        if self._count_simulations() == initial_counts:
            plan.is_finished = True

    def add_test_designs(self, total: int) -> None:
        """Raise the number of high-fidelity test designs to `total`, reusing low-fidelity ones."""
        plan = self._plan
        # In a small parameter space, three quarters of the designs must remain for training.
        available_count = len(plan.designs) + len(self._sample_designs(SampleRole.TEST, 4 * total))
        total = min(total, available_count // 4)
        existing = set(plan.filter_test(plan.high_fidelity_indices))
        count = plan.round_up_to_scenarios(max(0, total - len(existing)))
        reusable = [
            index for index in plan.filter_test(plan.low_fidelity_indices) if index not in existing
        ]
        plan.high_fidelity_indices += reusable[:count]
        plan.high_fidelity_indices += self._add_sample(SampleRole.TEST, count - len(reusable))

    def _add_low_fidelity_test_designs(self) -> None:
        plan = self._plan
        existing = set(plan.low_fidelity_indices)
        plan.low_fidelity_indices += [
            index for index in plan.filter_test(plan.high_fidelity_indices) if index not in existing
        ]
        total = round(LOW_FIDELITY_TEST_FRACTION * self._get_allocation().low_fidelity_count)
        missing_count = total - len(plan.filter_test(plan.low_fidelity_indices))
        plan.low_fidelity_indices += self._add_sample(SampleRole.TEST, missing_count)

    def _get_allocation(self) -> Allocation:
        plan = self._plan
        low_fidelity_indices = plan.low_fidelity_indices if plan.is_multifidelity else []
        return Allocation(
            len(plan.filter_training(plan.high_fidelity_indices)),
            len(plan.filter_training(low_fidelity_indices)),
        )

    def _count_simulations(self) -> tuple[int, int]:
        """Count high- and low-fidelity simulation keys, which different designs may share."""
        plan = self._plan
        runs = self._runs
        runs.sync_with_plan()
        low_fidelity_jobs = []
        if plan.selected_level is not None:
            indices = plan.filter_training(plan.low_fidelity_indices)
            low_fidelity_jobs = runs.low_fidelity.to_jobs(indices)
        return len(runs.high_fidelity.id_by_key), len(set(low_fidelity_jobs))

    def _meets_target(self, review: Review | None, current: Allocation) -> bool:
        target = self._settings.target_error
        if review is None or target is None:
            return False
        return bool((review.forecast.predict_errors(current) <= _TARGET_MARGIN * target).all())

    def _choose_mix(
        self, review: Review | None, current: Allocation, horizon: float
    ) -> Allocation | None:
        """Return the allocation to reach at `horizon`, or disable low fidelity and return None."""
        plan = self._plan
        level = self._runs.low_fidelity
        max_failure_rate = self._runs.high_fidelity.failure_rate + _MAX_EXCESS_FAILURE_RATE
        has_enough_results = len(level.results) >= _MIN_RESULTS_FOR_FAILURE_RATE
        if has_enough_results and level.failure_rate > max_failure_rate:
            plan.disable_low_fidelity(f"{level.failure_rate:.0%} of low-fidelity simulations fail")
            return None
        remaining_budget = self._budget.compute_remaining(horizon)
        cost = self._runs.compute_relative_cost(level)
        if review is None:
            discrepancies = plan.pilot_results[plan.selected_level or 0].discrepancies
            prior = ErrorForecast.from_prior(
                estimate_feature_count(self._inputs), np.array(list(discrepancies.values()))
            )
            mix = find_best_mix(prior, current, remaining_budget, cost)
            if current.row_count < min(mix.low_fidelity_count, self._min_review_rows):
                # Postpone high-fidelity simulations until a review has measured the need for them.
                return Allocation(current.high_fidelity_count, mix.low_fidelity_count)
            return mix
        goal = allocate_budget(review.forecast, current, remaining_budget, cost)
        if goal.low_fidelity_count:
            return goal
        plan.disable_low_fidelity(
            "corrected low-fidelity results deviate by up to "
            f"{review.forecast.discrepancies.max():.1f}% of an output's standard deviation, so "
            "high fidelity alone gives a lower error"
        )
        return None

    def _add_training_designs(self, goal: Allocation, review: Review | None) -> None:
        plan = self._plan
        indices = plan.data_indices
        row_count = self._get_allocation().row_count
        batch_size = self._compute_batch_size(row_count, goal.row_count)
        existing_count = sum(plan.roles[index] == SampleRole.SPACE_FILLING for index in indices)
        deficit = _SPACE_FILLING_FRACTION * (row_count + batch_size) - existing_count
        infill_count = max(batch_size, 0) - int(np.clip(deficit, 0, max(batch_size, 0)))
        ranking = review.ranking.tolist() if review else []
        ranked_designs = [
            self._candidates[row]
            for row in plan.expand_to_scenarios(ranking, len(self._candidates))
        ]
        new_indices = plan.add_designs(ranked_designs, SampleRole.INFILL, infill_count)
        new_indices += self._add_sample(SampleRole.SPACE_FILLING, batch_size - len(new_indices))
        indices.extend(new_indices)
        plan.required_design_count = len(plan.designs) - int(_OVERLAP_FRACTION * len(new_indices))
        if plan.is_multifidelity:
            is_space_exhausted = len(new_indices) <= batch_size - plan.scenario_count
            if is_space_exhausted:
                count = int(self._budget.compute_remaining(self._budget.compute_horizon()))
            else:
                count = goal.high_fidelity_count - self._get_allocation().high_fidelity_count
            self._promote_designs(count)

    def _compute_batch_size(self, row_count: int, goal_row_count: int) -> int:
        missing_count = goal_row_count - row_count
        min_rows = self._min_review_rows
        if row_count < min_rows:
            initial_count = min(_SPACE_FILLING_FRACTION * goal_row_count, 2.5 * min_rows)
            return min(missing_count, round(max(initial_count, min_rows)) - row_count)
        if missing_count > _MAX_GROWTH_RATE * row_count:
            return round(_GROWTH_RATE * row_count)
        return missing_count

    def _promote_designs(self, count: int) -> None:
        """Plan high-fidelity simulations for `count` designs that succeeded at low fidelity."""
        plan = self._plan
        existing = set(plan.high_fidelity_indices)
        training_indices = plan.filter_training(plan.low_fidelity_indices)
        successful = self._runs.low_fidelity.filter_successful(training_indices)
        candidates = [index for index in successful if index not in existing]
        plan.high_fidelity_indices += plan.expand_to_scenarios(candidates, count)

    def _sample_designs(self, role: SampleRole, count: int) -> list[Design]:
        return self._plan.sample_designs(self._space, self._settings.seed, role, count)

    def _add_sample(self, role: SampleRole, count: int) -> list[int]:
        designs = self._sample_designs(role, max(count, 0))
        return self._plan.add_designs(designs, role, len(designs))
