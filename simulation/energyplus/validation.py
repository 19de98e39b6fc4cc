"""Checks of a study's parameters and outputs that need no input files."""

from collections.abc import Mapping, Sequence

from simulation.energyplus.edits.steps import Bindings, iter_edits, list_expressions
from simulation.errors import ConfigurationError, prefix_error_path
from simulation.spec import Edit, Output


def validate_parameters(fixed_edits: Sequence[Edit], bindings: Bindings) -> None:
    """Raise ConfigurationError for an unused parameter, or a comparison with an unknown option."""
    option_values = {name: binding.option_values for name, binding in bindings.items()}
    names_in_expressions: set[str] = set()
    for edit, key_path in iter_edits(fixed_edits, bindings):
        for expression in list_expressions(edit, bindings):
            names_in_expressions |= expression.names
            with prefix_error_path(*key_path, "value"):
                expression.validate_options(option_values)
    for name, binding in bindings.items():
        if not binding.changes_model and name not in names_in_expressions:
            raise ConfigurationError(
                "This parameter changes nothing: give it a `set`, or use it in an edit's `value`.",
                ("parameters", name),
            )


def validate_outputs(outputs: Mapping[str, Output]) -> None:
    """Raise ConfigurationError for an output that names no data source."""
    for name, output in outputs.items():
        if not (output.meter or output.variable or output.table):
            raise ConfigurationError(
                "An output needs a `meter`, a `variable`, a `table` or a `formula`.",
                ("outputs", name),
            )
