"""Outputs that formulas compute from a model's inputs and learned outputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from surrogate.data.card import Column
from surrogate.data.dataset import Array, Dataset
from surrogate.onnx.graph import ArrayOrNode


@dataclass(frozen=True)
class DerivedOutputs:
    """Formula outputs and the function that evaluates them. The default has no outputs."""

    columns: Sequence[Column] = ()
    compute: Callable[[ArrayOrNode, Sequence[ArrayOrNode]], list[ArrayOrNode]] | None = None
    """Maps the input matrix and a vector per learned output to a vector per derived output."""

    def append_derived_values(
        self, x: ArrayOrNode, learned: Sequence[ArrayOrNode]
    ) -> list[ArrayOrNode]:
        """Return the vectors of the `learned` outputs, followed by those of the derived outputs."""
        with np.errstate(all="ignore"):
            return [*learned, *(self.compute(x, learned) if self.compute else ())]

    def append_derived_columns(self, x: Array, y: Array) -> Array:
        """Return `y` with a further column for each derived output.

        A non-finite value, as from a prediction outside a formula's domain, is replaced by the
        mean of its column.
        """
        outputs = np.ma.masked_invalid(np.column_stack(self.append_derived_values(x, list(y.T))))
        return np.asarray(outputs.filled(outputs.mean(axis=0).filled(0)))

    def extend_dataset(self, data: Dataset) -> Dataset:
        """Return `data` with the derived outputs, and with its label residuals propagated."""
        if not self.columns:
            return data
        y = self.append_derived_columns(data.x, data.y)
        residuals = data.label_residuals
        if residuals is not None:
            perturbed_y = data.y + np.resize(residuals, data.y.shape)
            residuals = self.append_derived_columns(data.x, perturbed_y) - y
        return replace(data, outputs=[*data.outputs, *self.columns], y=y, label_residuals=residuals)
