"""Sample candidates with Optuna, prune poor ones, and report their results to it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import optuna
from optuna.distributions import distribution_to_json, json_to_distribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from surrogate.families.registry import load_family
from surrogate.training.candidate import Candidate, get_dataset_shape
from surrogate.training.splits import MIN_ROWS
from sweeps.search.trial import TrainingProblem, Trial
from sweeps.study.schema import SearchSettings

optuna.logging.set_verbosity(optuna.logging.ERROR)

_OPTUNA_STATES = {
    "complete": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
    "failed": TrialState.FAIL,
}


@dataclass
class PendingTrial:
    """A running trial, which collects a family's hyperparameters in `params`.

    In Optuna, each hyperparameter is named FAMILY.NAME.
    """

    optuna_trial: optuna.Trial
    family: str
    seed: int
    params: dict[str, Any] = field(default_factory=dict)

    @property
    def initial_configuration_index(self) -> int | None:
        return self.optuna_trial.user_attrs.get("starting_point")

    @property
    def candidate(self) -> Candidate:
        return Candidate(self.family, self.params, self.seed)

    @property
    def distributions(self) -> dict[str, str]:
        distributions = self.optuna_trial.distributions
        return {name: distribution_to_json(value) for name, value in distributions.items()}

    def suggest_categorical(self, name: str, options: Sequence[Any]) -> Any:
        value = self.optuna_trial.suggest_categorical(f"{self.family}.{name}", options)
        self.params[name] = value
        return value

    def suggest_int(self, name: str, low: int, high: int, *, log: bool = False) -> int:
        value = self.optuna_trial.suggest_int(f"{self.family}.{name}", low, high, log=log)
        self.params[name] = value
        return value

    def suggest_log_float(self, name: str, low: float, high: float) -> float:
        value = self.optuna_trial.suggest_float(f"{self.family}.{name}", low, high, log=True)
        self.params[name] = value
        return value


class TrialSampler:
    """An in-memory Optuna study: a database would cost a commit for every hyperparameter."""

    def __init__(
        self, settings: SearchSettings, problem: TrainingProblem, finished_trials: Sequence[Trial]
    ) -> None:
        self._settings = settings
        self._shape = get_dataset_shape(problem.data)
        self._fold_row_count = min(len(fold.train) for fold in problem.folds)
        self._augmentation = problem.augmentation
        self._families = sorted(set(settings.families))
        with warnings.catch_warnings(action="ignore"):
            sampler = optuna.samplers.TPESampler(
                seed=settings.seed + len(finished_trials), n_startup_trials=5, multivariate=False
            )
        self._study = optuna.create_study(
            sampler=sampler,
            pruner=optuna.pruners.PercentilePruner(35, n_startup_trials=5),
            directions=get_directions(settings),
        )
        self._study.add_trials([to_frozen_trial(trial, settings) for trial in finished_trials])
        self._enqueue_initial_configurations(finished_trials)

    def _enqueue_initial_configurations(self, finished_trials: Sequence[Trial]) -> None:
        by_family = [
            [(name, values) for values in load_family(name).get_initial_configurations(self._shape)]
            for name in dict.fromkeys(self._settings.families)
        ]
        # Round robin: every family runs its first configuration before any runs its second.
        configurations = [item for items in zip_longest(*by_family) for item in items if item]
        finished_indices = {
            trial.initial_configuration_index for trial in finished_trials if not trial.is_lost
        }
        for index, (family, values) in enumerate(configurations):
            if index in finished_indices:
                continue
            params = {f"{family}.{name}": value for name, value in values.items()}
            params |= {"family": family, "samples": self._fold_row_count}
            if self._augmentation:
                params[self._augmentation.parameter_name] = self._augmentation.fractions[0]
            self._study.enqueue_trial(params, {"starting_point": index})

    def sample_trial(self) -> PendingTrial:
        optuna_trial = self._study.ask()
        family = optuna_trial.suggest_categorical("family", self._families)
        seed = self._settings.seed * 1000 % 2**31 + optuna_trial.number
        pending = PendingTrial(optuna_trial, family, seed)
        load_family(family).suggest_hyperparameters(pending, self._shape)
        if self._augmentation:
            name = self._augmentation.parameter_name
            fractions = self._augmentation.fractions
            pending.params[name] = optuna_trial.suggest_categorical(name, fractions)
        if self._settings.sample_size:
            max_row_count = self._fold_row_count
            min_row_count = min(max_row_count, max(MIN_ROWS, self._shape.input_count))
            row_count = optuna_trial.suggest_int("samples", min_row_count, max_row_count, log=True)
            if row_count < max_row_count:
                pending.params["samples"] = row_count
        return pending

    def is_prunable(self, pending: PendingTrial) -> bool:
        """Initial configurations always finish, and Optuna does not prune with two objectives."""
        return pending.initial_configuration_index is None and not self._settings.sample_size

    def should_prune(self, pending: PendingTrial, first_fold_error: float) -> bool:
        pending.optuna_trial.report(first_fold_error, 0)
        return pending.optuna_trial.should_prune()

    def report_trial(self, pending: PendingTrial, trial: Trial) -> None:
        """Tell Optuna that `pending` has finished as `trial`."""
        frozen_trial = to_frozen_trial(trial, self._settings)
        if not self.is_prunable(pending):
            for step, value in frozen_trial.intermediate_values.items():
                pending.optuna_trial.report(value, step)
        values = frozen_trial.values if trial.state == "complete" else None
        self._study.tell(pending.optuna_trial, values, frozen_trial.state)


def get_directions(settings: SearchSettings) -> list[StudyDirection]:
    """Return the directions of the error and, with `sample_size`, of the training row count."""
    return [StudyDirection.MINIMIZE] * (2 if settings.sample_size else 1)


def to_frozen_trial(trial: Trial, settings: SearchSettings) -> FrozenTrial:
    objectives = [trial.error, trial.optuna_params.get("samples")][: len(get_directions(settings))]
    intermediate_values = {}
    if trial.first_fold_error is not None and not settings.sample_size:
        intermediate_values[0] = trial.first_fold_error
    return optuna.trial.create_trial(
        state=_OPTUNA_STATES[trial.state],
        values=objectives if trial.state == "complete" else None,  # type: ignore[arg-type]
        params=trial.optuna_params,
        distributions={
            name: json_to_distribution(text) for name, text in trial.optuna_distributions.items()
        },
        intermediate_values=intermediate_values,
    )
