"""Copy stored trials to MLflow and to Optuna's database, in the background.

The copies catch up from the trial store, so a kill at any moment loses only unfinished trials, and
duplicates none.
"""

import logging
from functools import partial
from typing import Self

import optuna
from optuna.storages import RDBStorage

from simulation.hashing import compute_hash
from surrogate.data.card import flatten_metrics
from sweeps.recording.background_writer import BackgroundWriter
from sweeps.recording.run_logger import RunLogger
from sweeps.recording.services import Services
from sweeps.search.model_artifacts import build_model_artifacts
from sweeps.search.sampler import get_directions, to_frozen_trial
from sweeps.search.trial import Trial
from sweeps.search.trial_store import TrialStore
from sweeps.study.schema import SearchSettings
from tracking.client import translate_service_errors
from tracking.errors import ServiceUnavailableError
from tracking.experiment_logger import ChildRun, ExperimentLogger

logger = logging.getLogger(__name__)

_RECORDED_TRIALS_TAG = "trials"
"""It holds a hash of the trials that MLflow has, which spares the next run from listing them."""
_OPTUNA_SERVICE = "Optuna's storage"


class TrialReplicas:
    """A context manager that copies the remaining trials on exit, and waits for Optuna's copy."""

    def __init__(
        self,
        trial_store: TrialStore,
        settings: SearchSettings,
        run_logger: RunLogger,
        services: Services,
    ) -> None:
        self._trial_store = trial_store
        self._settings = settings
        self._services = services
        self._mlflow_writer = run_logger.writer
        self._optuna_writer = BackgroundWriter(_OPTUNA_SERVICE, self._open_optuna_study)
        self._initial_hash = self._hash_trials()
        self._initial_count = len(trial_store.trials)
        self._submitted_count = 0
        self._optuna_trial_count = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None:
                self._flush_trials()
        except ServiceUnavailableError as error:
            self._trial_store.study_store.has_deferred_work = True
            logger.warning(f"{error} The same command sends the missing trials later.")
        finally:
            self._optuna_writer.stop(lambda _: self._optuna_storage.engine.dispose())

    def submit_new_trials(self) -> None:
        """Queue the trials that were stored since the last call."""
        trials = self._trial_store.trials
        for trial in trials[self._submitted_count :]:
            self._optuna_writer.submit(partial(self._add_to_optuna, trial))
            self._mlflow_writer.submit(partial(self._log_to_mlflow, trial))
        self._submitted_count = len(trials)
        self._optuna_writer.start()

    def _flush_trials(self) -> None:
        self.submit_new_trials()
        trials_hash = self._hash_trials()
        self._mlflow_writer.submit_if_none_rejected(
            lambda experiment: experiment.set_tag(_RECORDED_TRIALS_TAG, trials_hash)
        )
        self._optuna_writer.flush()

    def _hash_trials(self) -> str:
        trial_store = self._trial_store
        return compute_hash(trial_store.key, [trial.to_json() for trial in trial_store.trials])

    def _open_optuna_study(self) -> optuna.Study:
        workspace = self._trial_store.study_store.workspace
        uri = self._services.effective_optuna_uri or workspace.ensure_database(
            workspace.optuna_file, lambda new_uri: RDBStorage(new_uri).engine.dispose()
        )
        with translate_service_errors(_OPTUNA_SERVICE, uri):
            self._optuna_storage = RDBStorage(uri)
        study = optuna.create_study(
            storage=self._optuna_storage,
            study_name=self._trial_store.optuna_study_name,
            directions=get_directions(self._settings),
            load_if_exists=True,
        )
        self._optuna_trial_count = len(study.trials)
        return study

    def _add_to_optuna(self, trial: Trial, study: optuna.Study) -> None:
        if trial.number >= self._optuna_trial_count:
            study.add_trial(to_frozen_trial(trial, self._settings))

    def _log_to_mlflow(self, trial: Trial, experiment: ExperimentLogger) -> None:
        key = compute_hash(self._trial_store.key, trial.to_json())
        has_initial_trials = experiment.get_tag(_RECORDED_TRIALS_TAG) == self._initial_hash
        if has_initial_trials and trial.number < self._initial_count:
            return
        if experiment.has_child("trial", key):
            return
        model = self._trial_store.load_model(trial.number)
        metrics = {"seconds": trial.seconds, "rows": trial.row_count}
        if model and trial.error is not None:
            metrics |= {"validation.error": trial.error, **flatten_metrics(model.card.errors)}
        experiment.log_child(
            ChildRun(
                kind="trial",
                key=key,
                name=f"trial-{trial.number}-{trial.family}",
                params={"family": trial.family, **trial.params},
                metrics=metrics,
                tags={
                    "state": trial.state,
                    "search": self._trial_store.optuna_study_name,
                    "host": trial.host,
                    "gpus": f"{trial.gpu_fraction:g}",
                },
                files=build_model_artifacts(model) if model else {},
                error=trial.failure_reason,
                seconds=trial.seconds,
            )
        )
