"""Read the inputs of a table's failed runs, which its model's domain excludes."""

from dataclasses import replace

import numpy as np

from surrogate.data.dataset import Array, Dataset
from surrogate.data.table import Table
from surrogate.errors import DataError


def read_failed_inputs(table: Table, used_rows: Table, data: Dataset) -> Array:
    """Return the complete inputs of the rows of `table` that are not in `used_rows`.

    Args:
        data: The dataset of `used_rows`. The result is encoded like `data.x`.
    """
    no_rows = data.x[:0]
    omitted = replace(table, cells=table.cells[~table.cells.index.isin(used_rows.cells.index)])
    if not len(omitted):
        return no_rows
    is_complete = np.ones(len(omitted), bool)
    for column in data.inputs:
        if column.levels:
            is_complete &= np.isin(omitted.get_texts(column.name), column.levels)
        else:
            is_complete &= ~omitted.get_missing_mask(column.name)
    if not is_complete.any():
        return no_rows
    complete_rows = replace(omitted, cells=omitted.cells[is_complete])
    try:
        failed = Dataset.from_columns(complete_rows, data.inputs, [])
    except DataError:  # text in a numeric input, in rows that are not learned from anyway
        return no_rows
    succeeded_keys = set(data.compute_row_keys())  # a duplicate of such a row is left out too
    return failed.x[[key not in succeeded_keys for key in failed.compute_row_keys()]]
