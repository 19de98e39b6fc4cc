"""The training problem, the fit that a worker runs for one trial, and the trial's stored record."""

import json
import sys
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from surrogate.data.card import Provenance
from surrogate.data.dataset import Array, Dataset, IndexArray
from surrogate.families.base import Hyperparameters
from surrogate.model import Model
from surrogate.training.assembly import assemble_model
from surrogate.training.candidate import Candidate, fit_candidate
from surrogate.training.derived_outputs import DerivedOutputs
from surrogate.training.domain import Domain
from surrogate.training.splits import Fold
from surrogate.training.task_strategies import TaskStrategy, create_task_strategy
from sweeps.execution.task_errors import is_transient_error
from sweeps.storage.format_version import require_format_version

_FINAL_FIT = -1
"""The fold index of the fit on all rows."""


@dataclass(frozen=True)
class AugmentationData:
    """Imputed or synthetic rows, which trials may train on but never validate on."""

    parameter_name: str
    """The hyperparameter that sets the fraction of these rows that a trial uses."""
    fractions: tuple[float, ...]
    """The values of that hyperparameter. Initial configurations use the first."""
    datasets: list[Dataset]
    """One generated from the training rows of each fold, and a last one from all rows."""


@dataclass(frozen=True)
class TrainingProblem:
    """The rows and folds that a search uses. They exclude the test rows."""

    data: Dataset
    folds: list[Fold]
    derived: DerivedOutputs = field(default_factory=DerivedOutputs)
    """Formula outputs, which only the champion computes."""
    augmentation: AugmentationData | None = None
    provenance: Provenance = field(default_factory=Provenance)
    """Entries for the card of every model."""
    domain: Domain = field(default_factory=Domain)
    """The ranges and bounds that the study declares; the others are estimated from `data`."""

    @property
    def strategy(self) -> TaskStrategy:
        return create_task_strategy(self.data.outputs)

    def get_shuffled_rows(self) -> IndexArray:
        """Return the indices of all rows in a reproducible random order."""
        if self.data.row_ids is not None:  # a fold of measurements is one building or period
            return np.random.default_rng(0).permutation(len(self.data))
        return np.concatenate([self.folds[0].train, self.folds[0].validation])

    def get_validation_rows(self, fold_count: int | None = None) -> IndexArray:
        """Return the validation row indices of the first `fold_count` folds, or of all folds."""
        return np.concatenate([fold.validation for fold in self.folds[:fold_count]])

    def compute_error(self, fold_predictions: Sequence[Array]) -> float:
        """Return the validation error in percent, over the folds that `fold_predictions` covers."""
        y_true = self.data.y[self.get_validation_rows(len(fold_predictions))]
        return self.strategy.compute_validation_error(y_true, np.concatenate(fold_predictions))

    def augment_subsets(
        self, rows_by_fold: dict[int, IndexArray], params: Hyperparameters
    ) -> tuple[Dataset, list[IndexArray]]:
        """Add the fraction of the augmentation rows that `params` requests to each fold's rows.

        Returns:
            The augmented data, and the indices into it for each entry of `rows_by_fold`.
        """
        if not self.augmentation or not params.get(self.augmentation.parameter_name):
            return self.data, list(rows_by_fold.values())
        fraction = params[self.augmentation.parameter_name]
        datasets = [self.data]
        subsets = []
        for fold_index, rows in rows_by_fold.items():
            generated = self.augmentation.datasets[fold_index]
            added_rows = sum(map(len, datasets)) + np.arange(round(fraction * len(generated)))
            subsets.append(np.random.default_rng(0).permutation(np.concatenate([rows, added_rows])))
            datasets.append(generated)
        x = np.vstack([dataset.x for dataset in datasets])
        y = np.vstack([dataset.y for dataset in datasets])
        return replace(self.data, x=x, y=y, row_ids=None), subsets


@dataclass(frozen=True)
class TrialResult:
    """The value that a worker returns for a trial. The default has no fitted fold."""

    fold_predictions: list[Array] = field(default_factory=list)
    """The validation predictions of each fold fitted so far."""
    model: Model | None = None
    seconds: float = 0.0
    has_cuda: bool = False


def fit_trial(
    problem: TrainingProblem, candidate: Candidate, previous: TrialResult, first_fold_only: bool
) -> TrialResult:
    """Cross-validate `candidate`, and assemble its model.

    Args:
        previous: The result of the folds that are already fitted.
        first_fold_only: Stop after the first fold, so that the trial can be pruned. Otherwise, fit
            the remaining folds, and then the model on all rows.

    Raises:
        FitError: A fit diverged.
    """
    start_time = time.perf_counter()
    fitted_count = len(previous.fold_predictions)
    folds = problem.folds[fitted_count : 1 if first_fold_only else None]
    rows_by_fold = {index: fold.train for index, fold in enumerate(folds, fitted_count)}
    if not first_fold_only:
        rows_by_fold[_FINAL_FIT] = problem.get_shuffled_rows()
    max_row_count = candidate.params.get("samples")
    rows_by_fold = {index: rows[:max_row_count] for index, rows in rows_by_fold.items()}
    data, subsets = problem.augment_subsets(rows_by_fold, candidate.params)
    with warnings.catch_warnings(action="ignore"):
        fits = fit_candidate(candidate, data, subsets)
    fold_predictions = previous.fold_predictions + [
        fit.predict(problem.data.x[fold.validation]) for fit, fold in zip(fits, folds, strict=False)
    ]
    training_data = data.select_rows(subsets[-1])
    fits[-1].predict(training_data.x[:100])  # no fold would reveal that the final fit diverged
    y_true = problem.data.y[problem.get_validation_rows(len(fold_predictions))]
    domain = problem.domain.fill_from_data(problem.data)
    model = assemble_model(
        fits[-1].predictor, training_data, y_true, np.concatenate(fold_predictions), domain
    )
    provenance = Provenance(
        family=candidate.family, params=candidate.params, rows=len(training_data)
    )
    model = replace(model, card=replace(model.card, provenance=provenance | problem.provenance))
    has_cuda = "torch" in sys.modules and sys.modules["torch"].cuda.is_available()
    seconds = previous.seconds + time.perf_counter() - start_time
    return TrialResult(fold_predictions, model, seconds, has_cuda)


@dataclass(frozen=True, kw_only=True)
class Trial:
    """A finished trial, without its predictions and model."""

    number: int
    family: str
    params: dict[str, Any]
    state: Literal["complete", "pruned", "failed"]
    error: float | None
    first_fold_error: float | None
    failure_reason: str
    row_count: int
    seconds: float
    search_seconds: float
    """The duration of the search, summed over all its runs, when the trial ended."""
    initial_configuration_index: int | None
    """None for a trial that the sampler proposed."""
    optuna_params: dict[str, Any]
    optuna_distributions: dict[str, str]
    host: str
    gpu_fraction: float

    @property
    def is_lost(self) -> bool:
        """Whether it ran out of memory or lost its worker. Only 0.1.0 stored such trials."""
        return self.state == "failed" and is_transient_error(self.failure_reason)

    def to_json(self) -> str:
        """Serialize with format version 1, which is implied where "format_version" is absent.

        The text is hashed into MLflow keys and the Optuna study's name, so key order matters too.
        """
        return json.dumps(
            {
                "number": self.number,
                "family": self.family,
                "params": self.params,
                "state": self.state,
                "error": self.error,
                "first_fold_error": self.first_fold_error,
                "reason": self.failure_reason,
                "rows": self.row_count,
                "seconds": self.seconds,
                "search_seconds": self.search_seconds,
                "starting_point": self.initial_configuration_index,
                "optuna_params": self.optuna_params,
                "optuna_distributions": self.optuna_distributions,
                "host": self.host,
                "gpus": self.gpu_fraction,
            }
        )

    @classmethod
    def from_json(cls, text: str) -> Self:
        record = json.loads(text)
        require_format_version(record, 1, "trial")
        return cls(
            number=record["number"],
            family=record["family"],
            params=record["params"],
            state=record["state"],
            error=record["error"],
            first_fold_error=record["first_fold_error"],
            failure_reason=record["reason"],
            row_count=record["rows"],
            seconds=record["seconds"],
            search_seconds=record["search_seconds"],
            initial_configuration_index=record["starting_point"],
            optuna_params=record["optuna_params"],
            optuna_distributions=record["optuna_distributions"],
            host=record.get("host", ""),
            gpu_fraction=record.get("gpus", 0),
        )
