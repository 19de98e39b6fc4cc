"""Build champions with complete cards: test errors, provenance and keys."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from simulation.hashing import compute_hash
from surrogate.data.card import Provenance
from sweeps.search.champion import Champion
from sweeps.search.ensemble import build_ensemble
from sweeps.search.evaluation import HoldoutSet, compute_test_errors
from sweeps.search.keys import compute_calibration_key, compute_champion_key
from sweeps.search.recalibration import recalibrate_champion
from sweeps.search.trial import TrainingProblem
from sweeps.search.trial_store import TrialStore


@dataclass
class ChampionBuilder:
    """Builds each model at most once, although both the workspace and the registry request it."""

    problem: TrainingProblem
    holdout: HoldoutSet
    trial_store: TrialStore
    versions: Mapping[str, str]
    """The versions of the engine, Python and the packages, for the card."""
    _recalibrated: dict[str, Champion] = field(default_factory=dict, init=False)

    @cached_property
    def key(self) -> str:
        """The key of `challenger`, which is available without building it."""
        return compute_champion_key(self.problem, self.holdout, self.trial_store)

    @cached_property
    def calibration_key(self) -> str:
        return compute_calibration_key(self.problem, self.holdout)

    @cached_property
    def challenger(self) -> Champion:
        """The ensemble of this search's trials."""
        ensemble = build_ensemble(self.problem, self.trial_store)
        provenance: Provenance = {
            "search": self.trial_store.optuna_study_name,
            "trials": len(self.trial_store.trials),
            "key": self.key,
            "versions": dict(self.versions),
            "calibration": self.calibration_key,
        }
        return self._complete_card(ensemble, self.holdout, provenance)

    def is_challenger(self, champion: Champion) -> bool:
        """Whether `champion` is `challenger`, as an earlier run built it."""
        calibration_key = champion.provenance.get("calibration")
        return champion.key == self.key and calibration_key == self.calibration_key

    def needs_recalibration(self, champion: Champion) -> bool:
        """Whether the card and intervals of `champion` are for other rows or another domain."""
        if "calibration" in champion.provenance:
            return champion.provenance["calibration"] != self.calibration_key
        # An older card has no domain. It is replaced only if its results on these rows are wrong.
        data = self.problem.data
        domain = self.problem.domain.fill_from_data(data)
        if champion.key != self.key or domain.constraints or domain.failure_region:
            return True
        predicted = champion.model.run(data.decode_inputs())
        return any(
            predicted[f"{name}_low"].min() < lower or predicted[f"{name}_high"].max() > upper
            for name, (lower, upper) in domain.bounds.items()
        )

    def recalibrate_incumbent(self, incumbent: Champion, version: int | None) -> Champion:
        """Return `incumbent` with the intervals, domain and errors of the current rows.

        Args:
            version: The number of `incumbent` in the registry, or None if it is unregistered.
        """
        key = compute_hash(incumbent.key, self.calibration_key)
        if key not in self._recalibrated:
            self._recalibrated[key] = self._complete_card(
                recalibrate_champion(incumbent, self.problem),
                self.holdout.exclude_rows(incumbent.out_of_fold_predictions),
                {"calibration": self.calibration_key, "key": key},
            )
        champion = self._recalibrated[key]
        return champion.add_provenance({"recalibrated_from": version}) if version else champion

    def _complete_card(
        self, champion: Champion, holdout: HoldoutSet, provenance: Provenance
    ) -> Champion:
        model = champion.model
        errors = model.card.errors | compute_test_errors(model, self.problem, holdout)
        champion = replace(champion, model=replace(model, card=replace(model.card, errors=errors)))
        study_name = self.trial_store.study_store.name
        return champion.add_provenance(
            provenance | {"study": study_name, "test_rows": len(holdout.data)}
        )
