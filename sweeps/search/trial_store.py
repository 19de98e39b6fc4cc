"""The finished trials of one search, stored in the study's state."""

import io
from functools import cached_property

import numpy as np

from simulation.hashing import compute_hash
from surrogate.data.card import Card
from surrogate.data.dataset import Array
from surrogate.model import Model
from sweeps.search.trial import Trial, TrialResult
from sweeps.storage.study_store import StudyStore


class TrialStore:
    """The trials of the search `key`. A trial counts only once it is stored here."""

    def __init__(self, study_store: StudyStore, key: str) -> None:
        self.study_store = study_store
        self.key = key
        self._state = study_store.state
        self.trials = [Trial.from_json(text) for text in self._state.get_trials(key)]
        self._required_count_key = f"required trial count {key}"
        if self.valid_count < len(self.trials) and not self.required_count:
            self._state.set_metadata(self._required_count_key, str(len(self.trials)))

    @property
    def valid_count(self) -> int:
        """The number of trials that count against the budget."""
        return sum(not trial.is_lost for trial in self.trials)

    @property
    def required_count(self) -> int:
        """The `valid_count` at which all lost trials are replaced; 0 if none was ever lost."""
        return int(self._state.get_metadata(self._required_count_key) or 0)

    @cached_property
    def optuna_study_name(self) -> str:
        """It hashes the first trial, as two workspaces may run one search on shared services."""
        suffix = compute_hash(self.key, self.trials[0].to_json())[:8]
        return f"{self.study_store.name}-{suffix}"

    def defer_lost_trials(self, lost_count: int) -> None:
        """Make the next run replace `lost_count` trials, even if the time budget is spent."""
        self._state.set_metadata(self._required_count_key, str(self.valid_count + lost_count))
        self.study_store.has_deferred_work = True

    def add_trial(self, trial: Trial, result: TrialResult) -> None:
        self._state.add_trial(self.key, trial.number, trial.to_json(), _serialize_result(result))
        self.trials.append(trial)

    def load_predictions(self, trial_number: int) -> Array:
        """Return the trial's validation predictions, concatenated over the folds."""
        (content,) = self._state.get_trial_parts(self.key, trial_number, "predictions")
        return np.asarray(np.load(io.BytesIO(content), allow_pickle=False))

    def load_model(self, trial_number: int) -> Model | None:
        """Return the trial's model, or None if the trial failed."""
        graph, card = self._state.get_trial_parts(self.key, trial_number, "graph", "card")
        return Model(graph, Card.from_json(card)) if graph and card else None


def _serialize_result(result: TrialResult) -> tuple[bytes, bytes | None, str | None]:
    """Return the values of the columns predictions, graph and card."""
    if result.model is None:
        return b"", None, None
    buffer = io.BytesIO()
    np.save(buffer, np.concatenate(result.fold_predictions), allow_pickle=False)
    return buffer.getvalue(), result.model.graph, result.model.card.to_json()
