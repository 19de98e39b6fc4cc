"""Training data as numeric matrices with column descriptions."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from surrogate.data.card import Column
from surrogate.data.table import Table
from surrogate.errors import DataError

Array = NDArray[np.float64]
IndexArray = NDArray[np.intp]

MAX_LEVELS = 200
_PERIOD_BY_UNIT = {"deg": 360.0, "degrees": 360.0, "°": 360.0, "rad": 2 * np.pi}


@dataclass(frozen=True)
class Dataset:
    """An input matrix and an output matrix, with a `Column` for each of their columns."""

    inputs: list[Column]
    outputs: list[Column]
    x: Array
    """Shape (rows, inputs). A categorical value is the index of its level."""
    y: Array
    """Shape (rows, outputs)."""
    key_order: Sequence[str] = ()
    """Order of the input names in a row key. Default: alphabetical."""
    scenarios: Sequence[str] = ()
    """Input names. Rows that differ only in these are one design, and share a split and a fold."""
    label_residuals: Array | None = None
    """If `y` holds corrected low-fidelity results: a sample of their residuals to high fidelity."""
    row_ids: NDArray[np.uint64] | None = None
    """For measurements, whose inputs may repeat: a hash of each row's group and time."""

    @property
    def bin_edges(self) -> list[float]:
        """Class bin edges of the output; empty for regression."""
        return self.outputs[0].bin_edges or []

    @classmethod
    def from_table(
        cls,
        table: Table,
        inputs: Sequence[str],
        outputs: Sequence[str],
        *,
        units: Mapping[str, str] = {},
        categories: Mapping[str, list[str] | None] = {},
    ) -> Self:
        """Read the named columns of `table`, and infer which inputs are categorical.

        Args:
            units: Units by column name.
            categories: Inputs that are categorical even if their cells are numeric, each with
                its levels, or None to take the levels from the table.

        Raises:
            DataError: A column is absent, has an invalid cell, or has too many levels.
        """
        input_columns = [
            Column(name=name, levels=categories.get(name) or get_category_levels(table, name))
            if name in categories or not table.is_numeric(name)
            else create_numeric_column(name, units.get(name))
            for name in inputs
        ]
        output_columns = [Column(name=name, unit=units.get(name)) for name in outputs]
        return cls.from_columns(table, input_columns, output_columns)

    @classmethod
    def from_columns(cls, table: Table, inputs: list[Column], outputs: list[Column]) -> Self:
        """Read the columns of `table` that `inputs` and `outputs` describe.

        Raises:
            DataError: A column is absent or has an invalid cell.
        """
        x = [_encode_input(table, column) for column in inputs]
        y = [table.get_numbers(column.name) for column in outputs]
        return cls(inputs, outputs, np.array(x, float).T.copy(), np.array(y, float).T.copy())

    def __len__(self) -> int:
        return len(self.x)

    def select_rows(self, indices: IndexArray) -> Self:
        row_ids = None if self.row_ids is None else self.row_ids[indices]
        return replace(self, x=self.x[indices], y=self.y[indices], row_ids=row_ids)

    def decode_inputs(self) -> dict[str, NDArray[Any]]:
        """Return the inputs as `Model.run` takes them: by name, with categories as strings."""
        return {
            column.name: _decode_input(column, values)
            for column, values in zip(self.inputs, self.x.T, strict=True)
        }

    def to_frame(self) -> pd.DataFrame:
        outputs = {column.name: y for column, y in zip(self.outputs, self.y.T, strict=True)}
        return pd.DataFrame(self.decode_inputs() | outputs)

    def compute_design_keys(self) -> list[str]:
        """Return a key for each row that is equal across the scenarios of one design."""
        return self.compute_row_keys(excluded_inputs=self.scenarios)

    def count_rows_per_design(self) -> float:
        """Return the mean number of rows with equal inputs; 1 for measurements."""
        if self.row_ids is not None:
            return 1.0
        hashes = pd.util.hash_pandas_object(pd.DataFrame(self.x), index=False)
        return len(self) / int(hashes.nunique())

    def compute_row_keys(self, excluded_inputs: Sequence[str] = ()) -> list[str]:
        """Return a hash of each row's inputs that is independent of row and column order.

        The keys are stored in workspaces. `excluded_inputs` is ignored if it names every input.
        """
        if self.row_ids is not None:
            return [f"{row_id:x}" for row_id in self.row_ids.tolist()]
        inputs = self.decode_inputs()
        all_names = self.key_order or sorted(inputs)
        names = [name for name in all_names if name not in excluded_inputs] or all_names
        columns = [inputs[name] for name in names]
        # Adding 0.0 turns -0.0 into 0.0, so that both get the same key.
        columns = [values if values.dtype == object else values + 0.0 for values in columns]
        rows = zip(*(values.tolist() for values in columns), strict=True)
        return [hashlib.blake2b(repr(row).encode(), digest_size=10).hexdigest() for row in rows]

    def describe_columns(self) -> tuple[list[Column], list[Column]]:
        """Return the input and output columns, with the numeric ranges of this dataset."""
        return (
            list(map(_add_range, self.inputs, self.x.T, strict=True)),
            list(map(_add_range, self.outputs, self.y.T, strict=True)),
        )


def create_numeric_column(name: str, unit: str | None) -> Column:
    """Return a numeric column, which is periodic if `unit` is a unit of angle."""
    return Column(name=name, unit=unit, period=_PERIOD_BY_UNIT.get(unit or ""))


def get_category_levels(table: Table, name: str) -> list[str]:
    """Return the levels of the categorical column `name`.

    Raises:
        DataError: The column has more than `MAX_LEVELS` levels.
    """
    levels = table.list_levels(name)
    if len(levels) > MAX_LEVELS:
        raise DataError(
            f'{table.source}, column "{name}" has {len(levels)} distinct values; '
            f"an input may have at most {MAX_LEVELS} categories."
        )
    return levels


def _encode_input(table: Table, column: Column) -> Array | list[int]:
    if column.levels is None:
        return table.get_numbers(column.name)
    categories = table.get_categories(column.name, column.levels)
    return [column.levels.index(level) for level in categories]


def _decode_input(column: Column, values: Array) -> NDArray[Any]:
    if column.levels is None:
        return values
    # NaN selects the last element, the empty string.
    level_indices = np.nan_to_num(values, nan=-1).astype(int)
    return np.asarray(np.array([*column.levels, ""], object)[level_indices])


def _add_range(column: Column, values: Array) -> Column:
    if column.levels is not None:
        return column
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    is_integral = bool((values == values.round()).all())
    return replace(
        column, minimum=float(values.min()), maximum=float(values.max()), is_integer=is_integral
    )
