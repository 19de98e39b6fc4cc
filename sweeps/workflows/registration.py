"""Write the champion to the workspace, and then copy it to MLflow's model registry.

While MLflow is reachable, its alias decides which model is the champion, as users may move it.
"""

import logging
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from surrogate.data.card import flatten_metrics
from sweeps.errors import InputError
from sweeps.search.champion import (
    Champion,
    Comparison,
    compare_champions,
    format_ensemble,
    is_compatible,
    load_champion,
    predict_validation_rows,
)
from sweeps.search.champion_builder import ChampionBuilder
from sweeps.search.evaluation import HoldoutSet
from sweeps.search.trial import TrainingProblem
from sweeps.search.trial_store import TrialStore
from sweeps.storage.study_store import StudyStore
from sweeps.workflows.context import RunContext
from sweeps.workflows.local_champion import (
    create_staging_directory,
    record_champion,
    replace_model_directory,
    select_local_champion,
)
from tracking.client import translate_service_errors
from tracking.errors import ServiceUnavailableError
from tracking.experiment_logger import ChildRun, ExperimentLogger
from tracking.registry import ModelRegistry

logger = logging.getLogger(__name__)

_CHALLENGER_TAG = "champion"
"""It holds the key of the last challenger that was registered and compared with the alias."""
_FOREIGN_ALIAS_MESSAGE = (
    'The alias "champion" has been moved to version {}, which is not a model of this table. '
    "Delete the alias in MLflow and run again."
)


def register_champion(
    context: RunContext,
    problem: TrainingProblem,
    holdout: HoldoutSet,
    trial_store: TrialStore,
    files: Mapping[str, bytes],
) -> Champion:
    """Build a challenger from the trials, and make it the champion unless the incumbent is better.

    The champion is in NAME/model and in the summary on return. If MLflow is unreachable, its
    version is None, `context` raises the outage on exit, and the next run registers it.

    Args:
        files: Further artifacts for the challenger's MLflow run, by path.

    Raises:
        BemsweepError: No trial is complete.
        InputError: The alias points to a model of other data.
    """
    store = context.store
    builder = ChampionBuilder(problem, holdout, trial_store, context.run_logger.versions)
    store.update_summary(
        rows={"fitted": len(problem.data), "test": len(holdout.data), "folds": len(problem.folds)}
    )
    with store.track_stage("register"):
        champion = None
        if not _is_already_registered(context, builder.key):
            champion = select_local_champion(store, builder)
        try:
            experiment = context.run_logger.writer.flush()
            with translate_service_errors("MLflow", experiment.client.tracking_uri):
                registrar = _Registrar(experiment, store, builder)
                registrar.promote_new_models(champion, files)
                champion = registrar.follow_alias()
        except ServiceUnavailableError as error:
            context.deferred_error = ServiceUnavailableError(
                f"{error}\nThe simulations and trials are kept, and the champion is in "
                f"{store.directory / 'model'}. Once MLflow is back, the same command records them "
                "and registers the champion."
            )
            return champion or select_local_champion(store, builder)
    context.run_logger.log_metrics(flatten_metrics(champion.model.card.errors))
    return champion


def _is_already_registered(context: RunContext, challenger_key: str) -> bool:
    """Whether there is nothing new to write. It reads cached tags, and sends no request."""
    experiment = context.run_logger.writer.connection
    entry = context.store.summary.get("champion")
    if experiment is None or entry is None or entry["version"] is None:
        return False
    return experiment.get_tag(_CHALLENGER_TAG) == challenger_key


@dataclass(frozen=True)
class _Registrar:
    """Every write is keyed by a model's content, so repeating it after a kill adds no version."""

    experiment: ExperimentLogger
    store: StudyStore
    builder: ChampionBuilder

    @property
    def _registry(self) -> ModelRegistry:
        return ModelRegistry(self.experiment.client, self.store.name)

    def promote_new_models(self, local: Champion | None, files: Mapping[str, bytes]) -> None:
        """Register what the registry lacks: the local champion `local`, and the challenger."""
        builder = self.builder
        has_alias = self._registry.get_champion_version() is not None
        if local and self._is_unregistered_incumbent(local):
            self._promote_model(local, {})
        if self.experiment.get_tag(_CHALLENGER_TAG) != builder.key or not has_alias:
            challenger = local if local and builder.is_challenger(local) else builder.challenger
            self._promote_model(challenger, files)
            self.experiment.set_tag(_CHALLENGER_TAG, builder.key)

    def follow_alias(self) -> Champion:
        """Make the version that holds the alias the local champion.

        A version that was calibrated on other rows is first recalibrated, as a new version.
        """
        builder = self.builder
        version = self._registry.get_champion_version()
        assert version is not None
        with create_staging_directory(self.store) as staging:
            directory = self._registry.download_version(version, Path(staging, "model"))
            champion = load_champion(directory)
            if not champion or not is_compatible(champion, builder.problem, builder.holdout.data):
                raise InputError(_FOREIGN_ALIAS_MESSAGE.format(version))
            if builder.needs_recalibration(champion):
                champion, version = self._recalibrate_version(champion, version)
                directory = self._registry.download_version(version, Path(staging, "recalibrated"))
            replace_model_directory(self.store, directory)
        record_champion(self.store, builder, champion, version)
        return champion

    def _is_unregistered_incumbent(self, local: Champion) -> bool:
        """Whether `local` was built during an outage, and is better than the current challenger."""
        return (
            self.store.summary["champion"]["version"] is None
            and local.key != self.builder.key
            and "recalibrated_from" not in local.provenance  # `follow_alias` registers those
        )

    def _promote_model(self, challenger: Champion, files: Mapping[str, bytes]) -> None:
        """Register `challenger`, and give it the alias unless the alias' holder is better."""
        version = self._register_model(challenger, files)
        holder_version = self._registry.get_champion_version()
        if holder_version is not None and holder_version != version:
            comparison = self._compare_with_version(challenger, holder_version)
            if comparison and comparison.is_incumbent_better:
                logger.info(
                    f"Version {holder_version} stays champion: on the same validation rows its "
                    f"error is {comparison.incumbent_error:.3g}%, and that of the new version "
                    f"{version} is {comparison.challenger_error:.3g}%."
                )
                return
        self._registry.set_champion(version)

    def _compare_with_version(self, challenger: Champion, version: int) -> Comparison | None:
        with tempfile.TemporaryDirectory(prefix="bemsweep-") as directory:
            holder = load_champion(self._registry.download_version(version, Path(directory)))
        if holder is None:
            return None
        return compare_champions(
            challenger, holder, self.builder.problem, self.builder.holdout.data
        )

    def _recalibrate_version(self, holder: Champion, holder_version: int) -> tuple[Champion, int]:
        if np.isnan(predict_validation_rows(holder, self.builder.problem)).all():
            raise InputError(_FOREIGN_ALIAS_MESSAGE.format(holder_version))
        champion = self.builder.recalibrate_incumbent(holder, holder_version)
        version = self._register_model(champion, {})
        self._registry.set_champion(version)
        logger.info(
            f"Version {version} is version {holder_version} with the intervals, ranges and errors "
            "of the current rows."
        )
        return champion, version

    def _register_model(self, champion: Champion, files: Mapping[str, bytes]) -> int:
        """Log `champion` as a run, and return its version."""
        members = champion.provenance["members"]
        run_id = self.experiment.log_child(
            ChildRun(
                kind="champion",
                key=champion.key,
                name="champion",
                params={output: format_ensemble(members[output]) for output in members},
                metrics=flatten_metrics(champion.model.card.errors),
                files={**champion.to_artifacts(), **files},
            )
        )
        return self._registry.register_run(run_id)
