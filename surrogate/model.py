"""Load and run a fitted model. Inference needs neither torch nor scikit-learn."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from surrogate.data.card import CARD_FILE, GRAPH_FILE, Card, Column, create_corruption_error
from surrogate.data.class_bins import assign_classes, format_class_labels
from surrogate.data.dataset import Array, Dataset
from surrogate.data.table import Table
from surrogate.data.task_type import TaskType
from surrogate.errors import DataError

# A kernel model allocates a value for each pair of row and training point; chunks bound the memory.
_CHUNK_ROWS = 256


@dataclass(frozen=True)
class Model:
    """A fitted model: a serialized ONNX graph and its card."""

    graph: bytes
    card: Card

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Load model.onnx and card.json from `directory`, which may be an MLflow model.

        Raises:
            DataError: A file is absent, or the card cannot be read.
        """
        file_names = (GRAPH_FILE, CARD_FILE)
        for parent in (directory, directory / "artifacts", directory / "model" / "artifacts"):
            if all((parent / name).is_file() for name in file_names):
                return cls.from_files({name: (parent / name).read_bytes() for name in file_names})
        raise DataError(f"{directory} is not a model: it has no {GRAPH_FILE} and {CARD_FILE}.")

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        """Create a model from file contents by file name, as `to_files` returns them."""
        return cls(files[GRAPH_FILE], Card.from_json(files[CARD_FILE]))

    def to_files(self) -> dict[str, bytes]:
        return {GRAPH_FILE: self.graph, CARD_FILE: self.card.to_json().encode()}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.graph, self.card)  # omits the cached inference session

    @cached_property
    def _session(self) -> Any:
        import onnxruntime
        from onnxruntime.capi.onnxruntime_pybind11_state import InvalidProtobuf

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            return onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])
        except InvalidProtobuf as error:
            raise create_corruption_error(GRAPH_FILE, error) from None

    def run(self, columns: Mapping[str, NDArray[Any]]) -> pd.DataFrame:
        """Run the graph, without validating its inputs.

        Args:
            columns: An array of floats or strings for each input name.

        Returns:
            A frame with the columns `card.prediction_columns`.

        Raises:
            DataError: The graph cannot be parsed.
        """
        session = self._session
        input_names = [column.name for column in self.card.inputs]
        row_count = len(columns[input_names[0]])

        def run_chunk(start: int) -> Any:
            feed = {name: columns[name][start : start + _CHUNK_ROWS] for name in input_names}
            return session.run(None, feed)

        with ThreadPoolExecutor(os.process_cpu_count()) as pool:
            chunks = list(pool.map(run_chunk, range(0, row_count, _CHUNK_ROWS)))
        outputs = map(np.concatenate, zip(*chunks, strict=True))
        return pd.DataFrame(dict(zip(self.card.prediction_columns, outputs, strict=True)))

    def predict_matrix(self, dataset: Dataset, x: Array) -> Array:
        """Predict the outputs of `dataset` for the matrix `x`, which is encoded as `dataset.x`."""
        predictions = self.run(replace(dataset, x=x).decode_inputs())
        return np.asarray(predictions[[column.name for column in dataset.outputs]])

    def predict(self, table: Table) -> pd.DataFrame:
        """Validate the inputs in `table`, and return them followed by the prediction columns.

        A classifier accepts missing inputs, and adds the column NAME_class.

        Raises:
            DataError: An input column is absent or has an invalid cell.
        """
        inputs = self.card.inputs
        allow_missing = TaskType.from_outputs(self.card.outputs).accepts_missing_inputs
        if allow_missing:
            table = self._add_absent_inputs(table)
        columns = {
            column.name: _read_column(table, column, allow_missing=allow_missing)
            for column in inputs
        }
        predictions = pd.concat([pd.DataFrame(columns), self.run(columns)], axis=1)
        if bin_edges := self.card.outputs[0].bin_edges:
            name = self.card.outputs[0].name
            class_indices = assign_classes(predictions[name].to_numpy(), bin_edges)
            class_labels = np.array(format_class_labels(bin_edges))[class_indices]
            predictions.insert(len(predictions.columns) - 1, f"{name}_class", class_labels)
        return predictions

    def _add_absent_inputs(self, table: Table) -> Table:
        """Add an empty column for each absent input, provided that `table` has some input."""
        input_names = [column.name for column in self.card.inputs]
        if not any(map(table.has_column, input_names)):
            return table
        valid_names = input_names + [column.name for column in self.card.outputs]
        absent = {name: "" for name in input_names if table.is_column_absent(name, valid_names)}
        return replace(table, cells=table.cells.assign(**absent))


def _read_column(table: Table, column: Column, *, allow_missing: bool) -> NDArray[Any]:
    if column.levels is None:
        return table.get_numbers(column.name, allow_missing=allow_missing)
    levels = [*column.levels, ""] if allow_missing else column.levels
    return np.array(table.get_categories(column.name, levels), dtype=object)
