"""Read designs from a user's table."""

import logging
from pathlib import Path

import numpy as np

from simulation.errors import ConfigurationError
from simulation.settings import Scalar
from surrogate.data.table import Table
from sweeps.design.space import ParameterSpace
from sweeps.readers.table import load_table

logger = logging.getLogger(__name__)


def read_designs(space: ParameterSpace, path: Path) -> list[dict[str, Scalar]]:
    """Return a design for each row of the table at `path`.

    Raises:
        ConfigurationError: There are too many rows, or a row is infeasible.
        DataError: The table cannot be read, or a column is missing or invalid.
    """
    table = load_table(path, expected_columns=list(space.parameters))
    space.validate_design_count(len(table))
    columns = {name: read_parameter_column(table, name, space) for name in space.parameters}
    designs = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    for index, design in enumerate(designs):
        if constraint := space.find_violated_constraint(design):
            raise ConfigurationError(
                f'{table.format_row_location(index)} violates the constraint "{constraint}".'
            )
    return designs


def read_parameter_column(table: Table, name: str, space: ParameterSpace) -> list[Scalar]:
    """Return the values of the parameter `name` in `table`.

    A missing column takes the parameter's fixed or default value. Values outside the parameter's
    bounds are kept, with a warning.

    Raises:
        ConfigurationError: An integer parameter has a fractional value.
        DataError: The column is missing and has no default, or a cell is invalid.
    """
    parameter = space.parameters[name]
    fallback = parameter.default if parameter.fixed is None else parameter.fixed
    if fallback is not None and table.is_column_absent(name, space.parameters):
        if parameter.fixed is None:
            logger.info(f'{table.source} has no column "{name}", so every design takes {fallback}.')
        return [fallback] * len(table)
    if parameter.options:
        return table.get_categories(name, parameter.options)
    numbers = table.get_numbers(name)
    low, high = parameter.bounds or (-np.inf, np.inf)
    if outside_count := int(((numbers < low) | (numbers > high)).sum()):
        logger.warning(f"{name} is outside {low:g} to {high:g} in {outside_count} of the designs.")
    if not parameter.integer:
        return list(numbers.tolist())
    fractional_indices = np.flatnonzero(numbers % 1).tolist()
    if fractional_indices:
        index = fractional_indices[0]
        raise ConfigurationError(
            f"{table.format_row_location(index)}: {name} must be an integer; got {numbers[index]}."
        )
    return [int(number) for number in numbers]
