"""The contract that every model family implements."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from surrogate.data.dataset import Dataset
from surrogate.onnx.graph import ArrayOrNode

Hyperparameters = Mapping[str, Any]

Predictor = Callable[[ArrayOrNode], list[ArrayOrNode]]
"""Maps an input matrix to one vector per output, or one probability vector per class.

It uses only numpy operations that `surrogate.onnx.graph` can record: calling it on a `Node` records
the ONNX graph.
"""

ArrayPredictor = Callable[[ArrayOrNode], ArrayOrNode]
"""Like `Predictor`, but returns a single array."""


@dataclass(frozen=True)
class DatasetShape:
    """The dimensions of a dataset, which bound a family's search space."""

    row_count: int
    input_count: int
    feature_count: int
    """Number of columns after the inputs are encoded."""
    output_count: int
    history_length: int = 0
    """For forecasting: the number of input steps up to and including the current step."""


class HyperparameterSuggester(Protocol):
    """Suggests hyperparameter values, and records each under `name` in the candidate's params."""

    def suggest_categorical(self, name: str, options: Sequence[Any]) -> Any:
        """Suggest one of `options`."""

    def suggest_int(self, name: str, low: int, high: int, *, log: bool = False) -> int:
        """Suggest an integer from `low` to `high` inclusive, on a logarithmic scale if `log`."""

    def suggest_log_float(self, name: str, low: float, high: float) -> float:
        """Suggest a number from `low` to `high`, on a logarithmic scale."""


class Family(Protocol):
    """The functions of a family's module.

    The driver imports the module but never fits, so import heavy libraries only while fitting.
    """

    def get_initial_configurations(self, shape: DatasetShape) -> list[dict[str, Any]]:
        """Return configurations that are known to perform well, best first.

        Each has a value for every hyperparameter that `suggest_hyperparameters` requests.
        """

    def suggest_hyperparameters(
        self, suggester: HyperparameterSuggester, shape: DatasetShape
    ) -> None:
        """Define the search space by requesting each hyperparameter from `suggester`."""

    def get_approximation_notice(self, shape: DatasetShape) -> str | None:
        """Return a message for the user if fitting is approximate at `shape`, otherwise None."""

    def fit_predictors(
        self, datasets: Sequence[Dataset], params: Hyperparameters, seed: int
    ) -> list[Predictor]:
        """Fit one predictor per dataset.

        A family that needs scaled numeric features delegates to `preprocessing.fit_with_encoding`.

        Args:
            datasets: Independent training sets with the same columns, each in random row order.
                They are passed together so that a family can train them as one batch.
            params: The hyperparameter values.
            seed: The seed of all random numbers.

        Returns:
            For each dataset, a predictor that takes a matrix like `Dataset.x`.
        """
