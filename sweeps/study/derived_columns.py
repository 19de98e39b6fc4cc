"""The dependencies among the columns of a `derive` block."""

from simulation import expressions
from sweeps.study.data_schema import DataSettings


def get_operand_columns(data: DataSettings, name: str) -> set[str]:
    """Return the columns that the derived column `name` uses directly."""
    step = data.derive[name]
    window = step.occupancy and step.occupancy.window
    operands = expressions.parse(step.formula).names if step.formula else {step.of, window}
    return {operand for operand in operands if operand}


def get_source_columns(data: DataSettings, name: str) -> set[str]:
    """Return the measured columns that `name` depends on, or `name` itself if it is measured."""
    if name not in data.derive:
        return {name}
    return {
        source
        for operand in get_operand_columns(data, name)
        for source in get_source_columns(data, operand)
    }
