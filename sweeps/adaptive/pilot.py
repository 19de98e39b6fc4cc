"""The pilot: derive low-fidelity levels from a few high-fidelity results, and select the best."""

import logging
from collections.abc import Callable
from functools import partial

from simulation.protocols import (
    FidelityConfig,
    LowFidelityUnavailableError,
    MultiFidelitySimulator,
    SimulationResult,
)
from simulation.spec import Design
from surrogate.data.dataset import Array
from surrogate.multifidelity.fusion import MIN_PAIRS
from sweeps.adaptive.allocation import (
    Allocation,
    ErrorForecast,
    allocate_budget,
    compute_discrepancies,
    find_best_mix,
    shrink_discrepancies,
)
from sweeps.adaptive.budget import Budget
from sweeps.adaptive.plan import PilotResult
from sweeps.adaptive.runs import AdaptiveRuns
from sweeps.errors import BemsweepError
from sweeps.storage.result_cache import get_column_key

logger = logging.getLogger(__name__)

_MIN_GAIN = 0.03  # fraction by which a low-fidelity level must reduce the expected error
_MAX_ASSESSED_BUDGET = 50  # larger budgets are assessed later, with a measured surrogate


class Pilot:
    def __init__(self, runs: AdaptiveRuns, budget: Budget, feature_count: int) -> None:
        self._runs = runs
        self._plan = runs.plan
        self._budget = budget
        self._feature_count = feature_count

    def create_derivation_task(self) -> Callable[[], list[FidelityConfig]]:
        """Return the worker task that proposes low-fidelity levels."""
        level = self._runs.high_fidelity
        indices = level.filter_successful(self._runs.derivation_indices)
        designs = [self._plan.designs[index] for index in indices]
        examples = list(zip(designs, level.get_results(indices), strict=True))
        assert isinstance(level.simulator, MultiFidelitySimulator)
        return partial(_derive_configs, level.simulator, examples)

    def set_fidelity_configs(self, task_result: list[FidelityConfig] | BaseException) -> None:
        """Store the result of the derivation task in the plan."""
        if isinstance(task_result, LowFidelityUnavailableError):
            self._plan.disable_low_fidelity(str(task_result))
        elif isinstance(task_result, BaseException):
            reason = f"no low-fidelity model could be derived ({task_result})"
            self._plan.disable_low_fidelity(reason, is_temporary=True)
        else:
            self._plan.fidelity_configs = task_result

    def select_fidelity_level(self) -> None:
        """Select the level with the lowest expected error, or disable low fidelity."""
        plan = self._plan
        discrepancies = self._measure_levels()
        scores = self._score_levels(discrepancies)
        if not scores:
            plan.disable_low_fidelity(self._get_fallback_reason(), is_temporary=not discrepancies)
            return
        plan.selected_level = min(scores, key=scores.__getitem__)
        plan.low_fidelity_indices = plan.filter_training(plan.high_fidelity_indices)
        cost = plan.pilot_results[plan.selected_level].cost
        logger.info(
            f"Low-fidelity simulations: {plan.selected_config['label']}, "
            f"at {cost:.0%} of the high-fidelity time."
        )

    def _measure_levels(self) -> dict[int, Array]:
        """Set the plan's `pilot_results`, and return the discrepancies of the usable levels."""
        runs = self._runs
        high_fidelity = runs.high_fidelity
        reference_indices = high_fidelity.filter_successful(self._plan.pilot_indices)
        validation_indices = high_fidelity.filter_successful(self._plan.pilot_validation_indices)
        columns = runs.list_common_columns()
        output_keys = high_fidelity.simulator.compute_output_keys()
        column_keys = [get_column_key(column, output_keys) for column in columns]
        discrepancies = {}
        self._plan.pilot_results = []
        for level_index, level in enumerate(runs.low_fidelity_levels):
            by_column_key = {}
            paired = level.filter_successful(validation_indices)
            if len(paired) >= max(MIN_PAIRS, len(validation_indices) - 1):
                values = compute_discrepancies(
                    level.get_values(paired, columns),
                    high_fidelity.get_values(paired, columns),
                    high_fidelity.get_values(reference_indices, columns),
                )
                discrepancies[level_index] = values
                by_column_key = dict(zip(column_keys, values.tolist(), strict=True))
            cost = runs.compute_relative_cost(level)
            self._plan.pilot_results.append(PilotResult(cost, by_column_key))
        return discrepancies

    def _score_levels(self, discrepancies: dict[int, Array]) -> dict[int, float]:
        """Return the expected error of each level that beats high fidelity alone."""
        plan = self._plan
        coarseness = [config["coarseness"] for config in plan.fidelity_configs or []]
        current = Allocation(len(plan.pilot_indices), len(plan.pilot_indices))
        remaining_budget = max(self._budget.compute_remaining(self._budget.compute_horizon()), 2)
        assessed_budget = min(remaining_budget, _MAX_ASSESSED_BUDGET)
        scores = {}
        for level_index, values in shrink_discrepancies(discrepancies, coarseness).items():
            forecast = ErrorForecast.from_prior(self._feature_count, values)
            cost = plan.pilot_results[level_index].cost
            best = allocate_budget(forecast, current, assessed_budget, cost, min_gain=_MIN_GAIN)
            if best.low_fidelity_count:
                mix = find_best_mix(forecast, current, remaining_budget, cost)
                # The worst output decides, as later batches cannot compensate for a poor level.
                scores[level_index] = float(forecast.predict_errors(mix).max())
        return scores

    def _get_fallback_reason(self) -> str:
        usable = [result for result in self._plan.pilot_results if result.discrepancies]
        if not usable:
            results = (result for level in self._runs.levels for result in level.results.values())
            error = next((result.error for result in results if result.error), "too few designs")
            return f"the pilot's simulations failed ({error})"
        cost = min(result.cost for result in usable)
        discrepancy = min(max(result.discrepancies.values()) for result in usable)
        return (
            f"a low-fidelity simulation takes {cost:.0%} of the high-fidelity time, and deviates "
            f"by up to {discrepancy:.0f}% of an output's standard deviation"
        )


def _derive_configs(
    simulator: MultiFidelitySimulator, examples: list[tuple[Design, SimulationResult]]
) -> list[FidelityConfig]:
    if not examples:
        raise BemsweepError("the pilot's first simulations failed")
    return simulator.propose_fidelity_configs(examples)
