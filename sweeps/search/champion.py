"""The champion with its out-of-fold predictions, its files, and the comparison of two champions."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from surrogate.data.card import Column, Provenance
from surrogate.data.dataset import Array, Dataset
from surrogate.errors import DataError
from surrogate.model import Model
from surrogate.training.metrics import compute_overall_error, compute_relative_rmse
from sweeps.search.model_artifacts import build_model_artifacts
from sweeps.search.trial import TrainingProblem

_VALIDATION_FILE = "validation.json"


@dataclass(frozen=True)
class Champion:
    model: Model
    out_of_fold_predictions: dict[str, list[float] | None]
    """By the key of each training row; None for a row that was in no validation fold."""

    @property
    def provenance(self) -> Provenance:
        return self.model.card.provenance

    @property
    def key(self) -> str:
        """It identifies the champion in any MLflow store, unlike a version number."""
        return self.provenance["key"]

    def add_provenance(self, entries: Provenance) -> Self:
        """Return a copy with `entries` in the provenance of its card."""
        card = replace(self.model.card, provenance=self.provenance | entries)
        return replace(self, model=replace(self.model, card=card))

    def to_artifacts(self) -> dict[str, bytes]:
        """Return the files of its `model` directory by path."""
        predictions = json.dumps(self.out_of_fold_predictions).encode()
        return build_model_artifacts(self.model) | {f"model/{_VALIDATION_FILE}": predictions}


def load_champion(model_directory: Path) -> Champion | None:
    """Return None if `model_directory` holds no champion, such as another tool's MLflow model."""
    try:
        predictions = json.loads((model_directory / _VALIDATION_FILE).read_bytes())
        return Champion(Model.load(model_directory), predictions)
    except DataError, FileNotFoundError:
        return None


def format_ensemble(members: list[dict[str, Any]]) -> str:
    """Format the `members` of a card by family, such as "0.70 gp + 0.30 ann"."""
    weights: dict[str, float] = {}
    for member in members:
        weights[member["family"]] = weights.get(member["family"], 0) + member["weight"]
    families = sorted(weights, key=lambda family: -weights[family])
    if len(families) == 1:
        return families[0]
    return " + ".join(f"{weights[family]:.2f} {family}" for family in families)


def is_compatible(champion: Champion, problem: TrainingProblem, test_data: Dataset) -> bool:
    """Whether `champion` has the columns of `problem`, and was not fitted on all of `test_data`."""
    card = champion.model.card
    data = problem.derived.extend_dataset(problem.data)
    return (
        _get_signatures(card.inputs) == _get_signatures(data.inputs)
        and _get_signatures(card.outputs) == _get_signatures(data.outputs)
        and not champion.out_of_fold_predictions.keys() >= set(test_data.compute_row_keys())
    )


def _get_signatures(columns: list[Column]) -> set[tuple[object, ...]]:
    return {
        (
            column.name,
            column.unit,
            column.formula,
            tuple(column.bin_edges or ()),
            frozenset(column.levels or ()),
        )
        for column in columns
    }


@dataclass(frozen=True)
class Comparison:
    """The errors of two champions on the same validation rows, in percent."""

    challenger_error: float
    incumbent_error: float

    @property
    def is_incumbent_better(self) -> bool:
        return self.challenger_error > self.incumbent_error * (1 + 1e-9)


def compare_champions(
    challenger: Champion, incumbent: Champion, problem: TrainingProblem, test_data: Dataset
) -> Comparison | None:
    """Score both on the validation rows for which both have an out-of-sample prediction.

    Returns:
        None if `incumbent` is not a model of `problem`, or there is no such row.
    """
    if not is_compatible(incumbent, problem, test_data):
        return None
    # Stored predictions are keyed by row, so they are invalid once the preprocessing changes.
    if incumbent.provenance.get("data") != problem.provenance.get("data"):
        return None
    data = problem.data.select_rows(problem.get_validation_rows())
    predictions = np.array([predict_validation_rows(c, problem) for c in (challenger, incumbent)])
    is_shared = ~np.isnan(predictions[:, :, 0]).any(axis=0)
    if not is_shared.any():
        return None
    domain = problem.domain.fill_from_data(problem.data)
    lower, upper = np.transpose([domain.get_bounds(column.name) for column in data.outputs])
    challenger_error, incumbent_error = (
        compute_overall_error(compute_relative_rmse(data.y[is_shared], predicted))
        for predicted in predictions[:, is_shared].clip(lower, upper)
    )
    return Comparison(challenger_error, incumbent_error)


def predict_validation_rows(champion: Champion, problem: TrainingProblem) -> Array:
    """Return an out-of-sample prediction for each validation row, or NaN where none exists."""
    data = problem.data.select_rows(problem.get_validation_rows())
    names = [column.name for column in champion.model.card.outputs if not column.formula]
    row_keys = data.compute_row_keys()
    stored_predictions = champion.out_of_fold_predictions
    if all(key in stored_predictions for key in row_keys):
        predicted = np.empty((len(data), len(names)))
    else:
        predicted = champion.model.run(data.decode_inputs())[names].to_numpy(copy=True)
    for index, key in enumerate(row_keys):
        if key in stored_predictions:
            predicted[index] = stored_predictions[key] or np.nan
    return np.asarray(predicted[:, [names.index(column.name) for column in data.outputs]])
