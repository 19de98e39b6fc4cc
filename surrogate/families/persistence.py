"""The persistence forecast: every future step equals the last observed value."""

from collections.abc import Sequence
from typing import Any

from surrogate.data.dataset import Dataset
from surrogate.data.forecast_windows import WindowLayout
from surrogate.families.base import (
    DatasetShape,
    Hyperparameters,
    HyperparameterSuggester,
    Predictor,
)


def get_initial_configurations(shape: DatasetShape) -> list[dict[str, Any]]:
    return [{}]


def suggest_hyperparameters(suggester: HyperparameterSuggester, shape: DatasetShape) -> None:
    """Request nothing: this family has no hyperparameters."""


def get_approximation_notice(shape: DatasetShape) -> str | None:
    return None


def fit_predictors(
    datasets: Sequence[Dataset], params: Hyperparameters, seed: int
) -> list[Predictor]:
    last_index = WindowLayout.from_columns(datasets[0].inputs).last_target_index
    horizon = len(datasets[0].outputs)
    return [lambda x: [x[:, last_index]] * horizon] * len(datasets)
