"""Resolve a design into an ordered list of edits with their values."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from simulation import expressions
from simulation.energyplus.edits.measures.builtin import SHADING_MEASURES, SIDES
from simulation.energyplus.model.tags import TagValues
from simulation.errors import ConfigurationError, KeyPath, prefix_error_path
from simulation.settings import Scalar
from simulation.spec import Design, Edit, MeasureEdit, ParameterBinding, TagEdit, resolve_design

Bindings = Mapping[str, ParameterBinding]


@dataclass(frozen=True, kw_only=True)
class EditStep:
    """One edit, with its expressions evaluated for one design."""

    edit: Edit
    value: Scalar | None
    arguments: dict[str, Any]
    """The keyword arguments of a measure."""
    parameter: str | None
    """The name of the parameter that makes the edit, or None for a fixed edit."""
    key_path: KeyPath


def iter_edits(fixed_edits: Sequence[Edit], bindings: Bindings) -> Iterator[tuple[Edit, KeyPath]]:
    """Yield every edit that any design may make, with its key path in the study file."""
    yield from _attach_key_paths(fixed_edits, "simulator", "set")
    for name, binding in bindings.items():
        yield from _attach_key_paths(binding.edits, "parameters", name, "set")
        for option in binding.options:
            edits = binding.get_option_edits(option)
            yield from _attach_key_paths(edits, "parameters", name, "choice", str(option))


def plan_steps(fixed_edits: Sequence[Edit], bindings: Bindings, design: Design) -> list[EditStep]:
    """Return the steps of `design` in study order, with shades last to fit the final windows.

    Raises:
        ConfigurationError: An expression is undefined for `design`.
    """
    values = resolve_design(design, bindings)
    steps = [
        _create_step(edit, key_path, None, None, values)
        for edit, key_path in _attach_key_paths(fixed_edits, "simulator", "set")
    ]
    for name, binding in bindings.items():
        for edit, key_path in _attach_key_paths(binding.edits, "parameters", name, "set"):
            steps.append(_create_step(edit, key_path, name, values[name], values))
        option = design[name]
        edits = binding.get_option_edits(option)
        for edit, key_path in _attach_key_paths(edits, "parameters", name, "choice", str(option)):
            default_value = None if isinstance(edit, MeasureEdit) else option
            steps.append(_create_step(edit, key_path, name, default_value, values))
    return sorted(steps, key=_is_shading_step)


def collect_tag_values(steps: Sequence[EditStep]) -> TagValues:
    """Return the value of each tag. A parameter overrides a fixed edit.

    Raises:
        ConfigurationError: A tag edit has no value, or two parameters set the same tag.
    """
    tag_values: dict[str, Scalar] = {}
    parameter_by_tag: dict[str, str | None] = {}
    for step in steps:
        if not isinstance(step.edit, TagEdit):
            continue
        tag = step.edit.tag
        if step.value is None:
            raise ConfigurationError("A fixed edit needs a `value`.", step.key_path)
        if parameter := parameter_by_tag.get(tag):
            raise ConfigurationError(f"{parameter} already sets {tag}.", (*step.key_path, "tag"))
        tag_values[tag] = step.value
        parameter_by_tag[tag] = step.parameter
    return tag_values


def list_expressions(edit: Edit, parameters: Mapping[str, object]) -> list[expressions.Expression]:
    """Return the expressions of `parameters` in the value and the arguments of `edit`."""
    values = (edit.value, *(edit.model_extra or {}).values())
    return list(filter(None, (_parse_expression(value, parameters) for value in values)))


def _attach_key_paths(edits: Sequence[Edit], *prefix: str) -> list[tuple[Edit, KeyPath]]:
    return [(edit, (*prefix, index)) for index, edit in enumerate(edits)]


def _is_shading_step(step: EditStep) -> bool:
    return isinstance(step.edit, MeasureEdit) and step.edit.measure in SHADING_MEASURES


def _create_step(
    edit: Edit,
    key_path: KeyPath,
    parameter: str | None,
    default_value: Scalar | None,
    values: Design,
) -> EditStep:
    with prefix_error_path(*key_path, "value"):
        value = default_value if edit.value is None else _resolve_value(edit.value, values)
    with prefix_error_path(*key_path):
        arguments = {
            key: argument if _is_selector(key, argument) else _resolve_value(argument, values)
            for key, argument in (edit.model_extra or {}).items()
        }
    return EditStep(
        edit=edit, value=value, arguments=arguments, parameter=parameter, key_path=key_path
    )


def _is_selector(key: str, argument: Any) -> bool:
    """Treat `facing: south` as a direction, even if a parameter is named south."""
    return key == "name" or (key == "facing" and argument in SIDES)


def _parse_expression(
    value: Any, parameters: Mapping[str, object]
) -> expressions.Expression | None:
    """Parse `value` if it is an expression that uses parameters and no other names."""
    if isinstance(value, str):
        with suppress(ConfigurationError):
            expression = expressions.parse(value)
            if expression.names and expression.names <= parameters.keys():
                return expression
    return None


def _resolve_value(value: Any, parameter_values: Design) -> Any:
    expression = _parse_expression(value, parameter_values)
    return expression(parameter_values) if expression else value
