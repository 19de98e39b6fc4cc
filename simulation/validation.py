"""Validation for simulators that take parameters and return outputs by name, without edits."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from simulation.errors import ConfigurationError, format_suggestion
from simulation.spec import Output, ParameterBinding


def validate_no_edits(
    simulator_label: str, bindings: Mapping[str, ParameterBinding], outputs: Mapping[str, Output]
) -> None:
    """Raise ConfigurationError for any edit in `bindings`, or any output key except `unit`.

    `simulator_label` names the simulator in the message, as in "a command".
    """
    for name, binding in bindings.items():
        if binding.changes_model:
            raise ConfigurationError(
                f"There are no edits for {simulator_label}: it gets each parameter by name.",
                ("parameters", name, "set"),
            )
    for name, output in outputs.items():
        if invalid_keys := output.model_fields_set - {"unit"}:
            raise ConfigurationError(
                f"An output of {simulator_label} takes only `unit`, or is a `formula`.",
                ("outputs", name, min(invalid_keys)),
            )


def extract_output_values(output_names: Sequence[str], result: Any) -> dict[str, float]:
    """Return the value of each of `output_names` in the `result` of a user's function or program.

    Raises:
        TypeError, ValueError: `result` is not a mapping with a finite number for each name.
    """
    if not isinstance(result, Mapping):
        raise TypeError(f"the result must be a dict; got {type(result).__name__}")
    for name in output_names:
        if name not in result:
            raise ValueError(f'the result has no "{name}".{format_suggestion(name, result)}')
        if not math.isfinite(float(result[name])):
            raise ValueError(f'the result has {result[name]} for "{name}"')
    return {name: float(result[name]) for name in output_names}
