"""Build the dataset of a search from a study's results or from a user's table."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from simulation.hashing import compute_hash
from surrogate.data.card import Column, list_prediction_columns
from surrogate.data.dataset import Dataset
from surrogate.data.labels import is_case_significant
from surrogate.data.table import Table
from surrogate.data.table_files import normalize_name
from sweeps.datasets.results_table import ResultsTable
from sweeps.datasets.table_columns import (
    select_columns,
    select_complete_rows,
    select_informative_inputs,
)
from sweeps.design.columns import build_input_columns, get_stable_input_order
from sweeps.errors import InputError
from sweeps.storage.study_state import StudyState
from sweeps.study.loader import Study

logger = logging.getLogger(__name__)

_NUMBER_WITH_UNIT = r"[-+$€£]?\d[\d.,]* ?(\D{0,8}[23]?\D?)"


def hash_dataset(data: Dataset) -> str:
    """Hash the columns and values of `data`. The hash is part of stored keys."""
    columns = [column.to_record() for column in data.inputs + data.outputs]
    return compute_hash(columns, data.x.tobytes(), data.y.tobytes())


def build_study_dataset(study: Study, results: ResultsTable, state: StudyState) -> Dataset:
    """Return the successful rows of `results`, with the simulated outputs that all of them have.

    Args:
        state: It stores the input order of design keys, which keeps the test set stable.

    Raises:
        InputError: No parameter varies, or no output is left.
    """
    inputs = build_input_columns(study.file)
    if not inputs:
        raise InputError("Every parameter is fixed, so there is nothing to learn.")
    rows = results.successful_rows
    simulated = study.outputs.simulated
    outputs = [
        Column(name=name, unit=results.units.get(name))
        for name in results.output_columns
        if study.outputs.get_output_name(name) in simulated and rows[name].notna().all()
    ]
    if not outputs:
        raise InputError("No reduced output has a value for every design, so nothing is learned.")
    data = Dataset.from_columns(Table(rows, "results.csv"), inputs, outputs)
    key_order = get_stable_input_order(study.file, state)
    return replace(data, key_order=key_order, scenarios=list(study.file.scenarios))


def build_table_dataset(
    table: Table,
    inputs: Sequence[str],
    outputs: Sequence[str],
    *,
    categories: Sequence[str] = (),
    angles: Sequence[str] = (),
) -> tuple[Dataset, Table]:
    """Select the informative columns and the complete, distinct rows of `table`.

    Args:
        inputs, outputs: Column names. If empty, they are inferred as in `select_columns`.
        categories: The inputs whose numbers are category codes.
        angles: The inputs that are angles in degrees.

    Returns:
        The dataset, and the rows of `table` that it holds.

    Raises:
        InputError: The columns are ambiguous or unusable, or no row is complete.
    """
    inputs, outputs = select_columns(table, inputs, outputs)
    categories = [str(table.resolve_header(name)) for name in categories]
    angles = [str(table.resolve_header(name)) for name in angles]
    _require_unique_names(inputs, outputs)
    if non_inputs := {*categories, *angles}.difference(inputs):
        raise InputError(
            f'"{min(non_inputs)}" is named as a category or an angle, but is not an input.'
        )
    inputs = select_informative_inputs(table, inputs)
    table = select_complete_rows(table, inputs, outputs)
    for name in inputs:
        if name not in categories and not table.is_numeric(name):
            _reject_numbers_with_unit(table, name)
    units = dict.fromkeys(angles, "deg")
    levels: dict[str, list[str] | None] = dict.fromkeys(categories)
    data = Dataset.from_table(table, inputs, outputs, units=units, categories=levels)
    for column in data.inputs:
        if column.levels:
            _report_case_variants(table, column.name)
    return drop_duplicate_rows(data, table)


def _require_unique_names(inputs: Sequence[str], outputs: Sequence[str]) -> None:
    names = [normalize_name(name) for name in (*inputs, *list_prediction_columns(outputs))]
    if duplicates := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f'"{min(duplicates)}" is a duplicate column name among the inputs and the predictions.'
        )


def _reject_numbers_with_unit(table: Table, name: str) -> None:
    matches = [re.fullmatch(_NUMBER_WITH_UNIT, level) for level in table.list_levels(name)]
    if all(matches) and len({match[1] for match in matches if match}) == 1:
        example = table.get_texts(name)[0]
        raise InputError(
            f'{table.source}, column "{name}" holds numbers with a unit, as in "{example}". '
            "Save them as plain numbers, or name it in --categories."
        )


def drop_duplicate_rows(data: Dataset, table: Table) -> tuple[Dataset, Table]:
    """Keep one row per design if every repeated design repeats its outputs too.

    Otherwise the repeats are replicate measurements, and equal ones carry information.

    Returns:
        The remaining rows of `data`, and the same rows of `table`.
    """
    is_repeated_design = pd.DataFrame(data.x).duplicated().to_numpy()
    is_copy = pd.DataFrame(np.hstack([data.x, data.y])).duplicated().to_numpy()
    if not is_repeated_design.any() or (is_repeated_design != is_copy).any():
        return data, table
    logger.info(
        f"Left out {is_copy.sum()} of {len(table)} rows of {table.source}, from row "
        f"{table.cells.index[is_copy.argmax()]}: they repeat an earlier row's inputs and outputs."
    )
    return data.select_rows(np.flatnonzero(~is_copy)), replace(table, cells=table.cells[~is_copy])


def _report_case_variants(table: Table, name: str) -> None:
    for spellings in table.group_spellings(name):
        if len(spellings) > 1:
            interpretation = (
                "different categories" if is_case_significant(spellings) else "one category"
            )
            logger.info(
                f'In the column "{name}", {" and ".join(spellings)} are read as {interpretation}.'
            )
