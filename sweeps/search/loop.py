"""The search loop: the driver samples trials with Optuna, and Ray tasks fit them."""

import logging
import math
import time
from dataclasses import dataclass
from typing import Self

from surrogate.families.registry import FAMILIES, load_family
from surrogate.training.candidate import get_dataset_shape
from sweeps.errors import BemsweepError
from sweeps.execution.cluster import Cluster
from sweeps.execution.task_errors import describe_error
from sweeps.execution.task_pool import TaskPool, TaskResult
from sweeps.progress import Progress
from sweeps.search.replicas import TrialReplicas
from sweeps.search.sampler import PendingTrial, TrialSampler
from sweeps.search.trial import TrainingProblem, Trial, TrialResult, fit_trial
from sweeps.search.trial_store import TrialStore
from sweeps.study.schema import SearchSettings

logger = logging.getLogger(__name__)

DEFAULT_TRIALS = 100
DEFAULT_SECONDS = 70
BRIEF_SECONDS = 20
# Slightly more than one keeps the workers busy, while new trials still learn from finished ones.
_TASKS_PER_CPU = 1.5

type _TaskTag = tuple[PendingTrial, bool]
"""A trial, and whether the task fits only its first fold."""


@dataclass(frozen=True)
class SearchBudget:
    """The limits of a search, as totals over all its runs."""

    trial_count: int | None
    seconds: float

    @classmethod
    def from_settings(cls, settings: SearchSettings, row_count: int, *, brief: bool) -> Self:
        if settings.trials or settings.minutes:
            return cls(settings.trials, 60 * (settings.minutes or math.inf))
        if brief:
            return cls(DEFAULT_TRIALS, BRIEF_SECONDS * min(10, max(1, (row_count / 400) ** 1.5)))
        return cls(DEFAULT_TRIALS, DEFAULT_SECONDS * min(10, max(1, row_count / 1000)))

    @property
    def max_concurrent_trials(self) -> float:
        """A large cluster could start all trials together, and none would learn from another."""
        return max(4, (self.trial_count or math.inf) / 4)

    def allows_another_trial(self, trial_count: int, seconds: float, required_count: int) -> bool:
        """The time limit does not apply below `required_count` trials, nor to the first trial."""
        has_time = seconds < self.seconds or trial_count < max(1, required_count)
        return trial_count < (self.trial_count or math.inf) and has_time


def run_trials(
    problem: TrainingProblem,
    settings: SearchSettings,
    trial_store: TrialStore,
    replicas: TrialReplicas,
    cluster: Cluster,
    *,
    brief: bool,
) -> None:
    """Add trials to `trial_store` until the budget in `settings` is spent.

    Args:
        brief: Use the shorter default time limit.

    Raises:
        BemsweepError: Trials were lost, and no stored trial is complete.
    """
    budget = SearchBudget.from_settings(settings, len(problem.data), brief=brief)
    stored_trials = trial_store.trials
    spent_seconds = stored_trials[-1].search_seconds if stored_trials else 0.0
    trial_count = trial_store.valid_count
    required_count = trial_store.required_count
    if not budget.allows_another_trial(trial_count, spent_seconds, required_count):
        return
    _log_approximation_notices(problem, settings)
    pool = TaskPool[_TaskTag](
        cluster, tasks_per_cpu=_TASKS_PER_CPU, max_in_flight=budget.max_concurrent_trials
    )
    runner = _TrialRunner(problem, TrialSampler(settings, problem, stored_trials), cluster, pool)
    start_time = time.monotonic() - spent_seconds
    lost_trials: list[Trial] = []

    def get_search_seconds() -> float:
        return time.monotonic() - start_time - pool.node_wait_seconds  # nodes take minutes to start

    progress = Progress(
        "Searching",
        budget.trial_count,
        done=trial_count,
        failed=sum(trial.state == "failed" and not trial.is_lost for trial in stored_trials),
        seconds=budget.seconds - spent_seconds,
    )
    with pool, progress:
        while True:
            while pool.free_slot_count and budget.allows_another_trial(
                trial_count + len(pool), get_search_seconds(), required_count
            ):
                runner.start_trial()
            replicas.submit_new_trials()  # only now, so that the workers are busy meanwhile
            if not pool:
                break
            for task_result in pool.collect_results():
                if runner.continue_trial(task_result):
                    continue
                trial, result = runner.finish_trial(
                    task_result, len(trial_store.trials), get_search_seconds()
                )
                trial_count += 1
                if trial.is_lost:
                    lost_trials.append(trial)
                else:
                    trial_store.add_trial(trial, result)
                progress.advance(failed=trial.state == "failed")
    if lost_trials:
        _report_lost_trials(lost_trials, trial_store)


class _TrialRunner:
    """Runs a trial as one task, or as two if it can be pruned after its first fold."""

    def __init__(
        self,
        problem: TrainingProblem,
        sampler: TrialSampler,
        cluster: Cluster,
        pool: TaskPool[_TaskTag],
    ) -> None:
        self._problem = problem
        self._problem_reference = cluster.put_object(problem)
        self._sampler = sampler
        self._pool = pool
        self._checked_hosts: set[str] = set()

    def start_trial(self) -> None:
        pending = self._sampler.sample_trial()
        self._submit_fit(pending, TrialResult(), self._sampler.is_prunable(pending))

    def continue_trial(self, task_result: TaskResult[_TaskTag]) -> bool:
        """Submit the remaining folds of a trial that survives pruning; return whether it did."""
        pending, first_fold_only = task_result.tag
        result = task_result.value
        if not isinstance(result, TrialResult):
            return False
        if task_result.gpus:
            self._check_cuda(task_result.host, result)
        if not first_fold_only:
            return False
        first_fold_error = self._problem.compute_error(result.fold_predictions)
        if self._sampler.should_prune(pending, first_fold_error):
            return False
        previous = TrialResult(result.fold_predictions, None, result.seconds)
        self._submit_fit(pending, previous, first_fold_only=False)
        return True

    def finish_trial(
        self, task_result: TaskResult[_TaskTag], number: int, search_seconds: float
    ) -> tuple[Trial, TrialResult]:
        """Create the record of a trial from its last task, and report it to the sampler."""
        pending, is_pruned = task_result.tag
        value = task_result.value
        result = value if isinstance(value, TrialResult) else TrialResult()
        model = result.model
        predictions = result.fold_predictions
        trial = Trial(
            number=number,
            family=pending.family,
            params=pending.params,
            state="failed" if model is None else "pruned" if is_pruned else "complete",
            error=self._problem.compute_error(predictions) if model else None,
            first_fold_error=self._problem.compute_error(predictions[:1]) if model else None,
            failure_reason="" if model else describe_error(value),
            row_count=model.card.provenance["rows"] if model else 0,
            seconds=result.seconds,
            search_seconds=search_seconds,
            host=task_result.host,
            gpu_fraction=task_result.gpus,
            initial_configuration_index=pending.initial_configuration_index,
            optuna_params=pending.optuna_trial.params,
            optuna_distributions=pending.distributions,
        )
        self._sampler.report_trial(pending, trial)
        return trial, result

    def _submit_fit(
        self, pending: PendingTrial, previous: TrialResult, first_fold_only: bool
    ) -> None:
        arguments = (self._problem_reference, pending.candidate, previous, first_fold_only)
        uses_gpu = FAMILIES[pending.family].uses_gpu
        self._pool.submit((pending, first_fold_only), fit_trial, *arguments, uses_gpu=uses_gpu)

    def _check_cuda(self, host: str, result: TrialResult) -> None:
        if host not in self._checked_hosts and not result.has_cuda:
            logger.warning(f"torch finds no CUDA on {host}, so uses its CPUs.")
        self._checked_hosts.add(host)


def _log_approximation_notices(problem: TrainingProblem, settings: SearchSettings) -> None:
    shape = get_dataset_shape(problem.data)
    notices = [load_family(name).get_approximation_notice(shape) for name in settings.families]
    for notice in dict.fromkeys(filter(None, notices)):
        logger.info(f"At this size, {notice}.")


def _report_lost_trials(lost_trials: list[Trial], trial_store: TrialStore) -> None:
    trial_store.defer_lost_trials(len(lost_trials))
    families = ", ".join(sorted({trial.family for trial in lost_trials}))
    reason = lost_trials[0].failure_reason.strip().partition("\n")[0]
    message = (
        f"{len(lost_trials)} of the trials ({families}) ran out of memory or lost their worker. "
        f"They are not stored, and the same command repeats them. The first error: {reason}"
    )
    if not any(trial.state == "complete" for trial in trial_store.trials):
        raise BemsweepError(message)
    logger.warning(message)
