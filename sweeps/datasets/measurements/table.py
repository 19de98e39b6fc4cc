"""Preprocessed measurements, as a frame and as a numeric dataset."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simulation.errors import ConfigurationError
from surrogate.data.card import Column
from surrogate.data.class_bins import compute_bin_edges
from surrogate.data.dataset import Array, Dataset, create_numeric_column, get_category_levels
from surrogate.data.labels import find_matches
from surrogate.data.table import Table
from surrogate.data.task_type import TaskType
from surrogate.imputation.methods import IncompleteMatrix
from sweeps.datasets.measurements.loading import GROUP, TIME
from sweeps.datasets.measurements.preprocessing import CLOCK_PERIODS, REPAIRED
from sweeps.study.data_schema import DataSettings


@dataclass(frozen=True)
class MeasurementTable:
    frame: pd.DataFrame
    dataset: Dataset
    """The rows of `frame`, with NaN for missing values."""

    @classmethod
    def from_training_rows(cls, settings: DataSettings, frame: pd.DataFrame) -> Self:
        """Take the category levels and the class bins from `frame`.

        Raises:
            ConfigurationError: A column has no values, or an output is not numeric.
        """
        for name in (*settings.inputs, *settings.outputs):
            if name not in frame or frame[name].isna().all():
                raise ConfigurationError(f"No training row has a value for {name}.", ("data",))
            if name in settings.outputs and frame[name].dtype != float:
                raise ConfigurationError(
                    f"{name} contains text, but an output must be numeric.", ("data", "outputs")
                )
        inputs = [_create_input_column(settings, frame, name) for name in settings.inputs]
        outputs = [Column(name=name, unit=settings.units.get(name)) for name in settings.outputs]
        if settings.classes:
            values = frame[settings.outputs[0]].dropna().to_numpy()
            outputs = [replace(outputs[0], bin_edges=compute_bin_edges(values, settings.classes))]
        return cls.from_columns(frame, inputs, outputs)

    @classmethod
    def from_columns(cls, frame: pd.DataFrame, inputs: list[Column], outputs: list[Column]) -> Self:
        """Encode `frame`. A category that is not among a column's levels becomes NaN."""
        input_names = [column.name for column in inputs]
        key_columns = [GROUP, TIME] if TIME in frame else [GROUP, *input_names]
        row_ids = pd.util.hash_pandas_object(frame[key_columns], index=False).to_numpy()
        x = _encode_columns(frame, inputs)
        y = _encode_columns(frame, outputs)
        return cls(frame, Dataset(inputs, outputs, x, y, row_ids=row_ids))

    @property
    def is_scorable(self) -> NDArray[np.bool]:
        """A mask of the complete, unrepaired rows. A classifier allows missing inputs."""
        task_type = TaskType.from_outputs(self.dataset.outputs)
        has_inputs = np.isfinite(self.dataset.x).all(axis=1) | task_type.accepts_missing_inputs
        has_outputs = np.isfinite(self.dataset.y).all(axis=1) & ~self.frame[REPAIRED].to_numpy()
        return np.asarray(has_inputs & has_outputs)

    @property
    def imputable_indices(self) -> list[int]:
        """The indices, among inputs and then outputs, of numeric columns that are not periodic."""
        columns = self.dataset.inputs + self.dataset.outputs
        return [
            index for index, column in enumerate(columns) if not (column.levels or column.period)
        ]

    def select_rows(self, mask: NDArray[np.bool]) -> Self:
        dataset = self.dataset.select_rows(np.flatnonzero(mask))
        return replace(self, frame=self.frame[mask], dataset=dataset)

    def to_incomplete_matrix(self) -> IncompleteMatrix:
        """Return the columns at `imputable_indices`."""
        values = np.hstack([self.dataset.x, self.dataset.y])[:, self.imputable_indices]
        return build_incomplete_matrix(values, self.frame)


def build_incomplete_matrix(values: Array, row_keys: pd.DataFrame) -> IncompleteMatrix:
    """Attach to `values` the GROUP and any TIME of each row of `row_keys`."""
    seconds = None
    if TIME in row_keys:
        seconds = (row_keys[TIME] - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    return IncompleteMatrix(values, pd.factorize(row_keys[GROUP])[0], seconds)


def _encode_columns(frame: pd.DataFrame, columns: list[Column]) -> Array:
    matrix = np.empty((len(frame), len(columns)))
    for index, column in enumerate(columns):
        values = frame[column.name]
        if column.levels:
            codes = {text: _find_level_index(text, column.levels) for text in values.unique()}
            values = values.map(codes)
        matrix[:, index] = values.to_numpy(float, na_value=np.nan)
    return matrix


def _find_level_index(text: str, levels: list[str]) -> int | None:
    matches = find_matches(text, levels)
    return levels.index(matches[0]) if len(matches) == 1 else None


def _create_input_column(settings: DataSettings, frame: pd.DataFrame, name: str) -> Column:
    if frame[name].dtype != float:
        return Column(name=name, levels=get_category_levels(Table(frame[[name]], "The data"), name))
    column = create_numeric_column(name, settings.units.get(name))
    clock = settings.derive[name].clock if name in settings.derive else None
    return replace(column, period=CLOCK_PERIODS.get(clock or "", column.period))
