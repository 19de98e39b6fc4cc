"""The kinds of learning task. The study schema imports this module, so it must stay light."""

from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from surrogate.data.card import Column


class TaskType(StrEnum):
    REGRESSION = "regression"
    """Predict a number for each output."""
    CLASSIFICATION = "classification"
    """Predict the class, a bin of values, of a single output."""
    FORECASTING = "forecasting"
    """Predict the next steps of a time series, with one output per step."""

    @classmethod
    def from_outputs(cls, outputs: Sequence[Column]) -> TaskType:
        """Return the task type of a dataset or model card with the output columns `outputs`."""
        if outputs[0].bin_edges:
            return cls.CLASSIFICATION
        if outputs[0].series:
            return cls.FORECASTING
        return cls.REGRESSION

    @property
    def accepts_missing_inputs(self) -> bool:
        """Whether models are trained on, and predict for, rows with missing input values."""
        return self is TaskType.CLASSIFICATION
