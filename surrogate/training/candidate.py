"""Fit a candidate, a family with its hyperparameters, on several subsets of rows at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from surrogate.data.dataset import Array, Dataset, IndexArray
from surrogate.data.encoding import estimate_feature_count
from surrogate.errors import FitError
from surrogate.families.base import DatasetShape, Predictor
from surrogate.families.registry import load_family

_CHUNK_ROWS = 2000
_MAX_MAGNITUDE = 1e100  # squared errors of larger predictions may overflow


@dataclass(frozen=True)
class Candidate:
    """A family's name with values for its hyperparameters."""

    family: str
    params: dict[str, Any]
    seed: int = 0


@dataclass(frozen=True)
class FittedCandidate:
    predictor: Predictor
    """Maps the input matrix to each output, or to the probability of each class."""

    def predict(self, x: Array) -> Array:
        """Return a matrix with one row per row of `x`, and one column per vector of `predictor`.

        Raises:
            FitError: A prediction is not finite or is too large to score.
        """
        chunks = np.array_split(x, 1 + len(x) // _CHUNK_ROWS)
        with np.errstate(all="ignore"):
            y = np.concatenate([np.stack(self.predictor(chunk), axis=1) for chunk in chunks])
        if not (np.abs(y) < _MAX_MAGNITUDE).all():
            raise FitError(
                f"The fit diverged: a prediction is not finite or exceeds {_MAX_MAGNITUDE:g}."
            )
        return y


def get_dataset_shape(data: Dataset) -> DatasetShape:
    """Return the dimensions of `data` that bound a family's search space."""
    return DatasetShape(
        row_count=len(data),
        input_count=len(data.inputs),
        feature_count=estimate_feature_count(data.inputs),
        output_count=len(data.outputs),
        history_length=1 - min(column.step or 0 for column in data.inputs),
    )


def fit_candidate(
    candidate: Candidate, data: Dataset, subsets: Sequence[IndexArray]
) -> list[FittedCandidate]:
    """Fit `candidate` once per subset. No fit depends on other rows, not even through scaling.

    Args:
        subsets: For each fit, the indices of its rows in `data`, in random order.

    Raises:
        FitError: A linear system of the fit is singular.
    """
    datasets = [data.select_rows(rows) for rows in subsets]
    family = load_family(candidate.family)
    predictors = family.fit_predictors(datasets, candidate.params, candidate.seed)
    return [FittedCandidate(predictor) for predictor in predictors]
