"""Apply planned edit steps to a model."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from typing import Any

from pydantic import ConfigDict, ValidationError, validate_call

from simulation import expressions
from simulation.energyplus.edits.measures.builtin import MEASURES
from simulation.energyplus.edits.object_edits import NotANumberError, apply_object_edit
from simulation.energyplus.edits.steps import EditStep
from simulation.energyplus.model.fields import FieldReference, format_object_label
from simulation.energyplus.model.idf import Model
from simulation.errors import ConfigurationError, format_suggestion, prefix_error_path
from simulation.settings import Scalar
from simulation.spec import Design, MeasureEdit, ObjectEdit, TagEdit
from simulation.user_code import UserFunction, format_user_exception


class MeasureCrashError(ConfigurationError):
    """A user's measure raised an exception, possibly for only some designs."""


def apply_steps(
    model: Model,
    steps: Sequence[EditStep],
    user_measures: Mapping[str, UserFunction],
    design: Design,
) -> list[list[str]]:
    """Apply `steps` to `model`, whose tags are already substituted.

    Args:
        user_measures: The user's measures, by their "file.py:function" reference.

    Returns:
        For each step, the labels of the fields, objects or tag that it changed.

    Raises:
        ConfigurationError: A step does not fit the model, or a user's measure raised.
    """
    labels: list[list[str]] = []
    edited_fields: list[tuple[EditStep, FieldReference]] = []
    replaced: set[tuple[int, int]] = set()
    for step in steps:
        with prefix_error_path(*step.key_path):
            match step.edit:
                case TagEdit(tag=tag):
                    labels.append([f"the tag {tag}"])
                case MeasureEdit(measure=name) if name in user_measures:
                    _apply_user_measure(model, name, user_measures[name], step)
                    labels.append([name])
                case MeasureEdit(measure=name):
                    labels.append(_apply_builtin_measure(model, name, step))
                case ObjectEdit():
                    fields = _apply_object_step(model, step.edit, step.value, replaced, design)
                    edited_fields += [(step, field) for field in fields]
                    labels.append([str(field) for field in fields])
    # Validate last, because a later step may add the object that an earlier step refers to.
    for step, field in edited_fields:
        with prefix_error_path(*step.key_path):
            model.validate_reference(field)
    return labels


def _apply_object_step(
    model: Model,
    edit: ObjectEdit,
    value: Scalar | None,
    replaced: set[tuple[int, int]],
    design: Design,
) -> list[FieldReference]:
    if value is None:
        raise ConfigurationError("A fixed edit needs a `value`.")
    try:
        return apply_object_edit(model, edit, value, replaced)
    except NotANumberError:
        if not isinstance(edit.value, str) or edit.value != value:
            raise
    # The field is numeric, so the text must be an expression: constant, or with an unknown name.
    with prefix_error_path("value"):
        expression = expressions.parse(edit.value)
        expression.validate_names(design)
        number = expression(design)
        if isinstance(number, str | list):
            raise ConfigurationError(f'This field takes a number; got "{edit.value}".')
    return apply_object_edit(model, edit, number, replaced)


def _apply_user_measure(model: Model, name: str, measure: UserFunction, step: EditStep) -> None:
    positional_arguments = [] if step.value is None else [step.value]
    with ExitStack() as stack:
        with prefix_error_path("measure"):
            function = stack.enter_context(measure.activate())
        try:
            function(model.idf, *positional_arguments, **step.arguments)
        except Exception as error:
            raise MeasureCrashError(f"{name} failed. {format_user_exception(error)}") from error


def _apply_builtin_measure(model: Model, name: str, step: EditStep) -> list[str]:
    if name not in MEASURES:
        raise ConfigurationError(
            f'Unknown measure "{name}".{format_suggestion(name, MEASURES)}', ("measure",)
        )
    valid_keys = list(inspect.signature(MEASURES[name]).parameters)[1:]
    for key in step.arguments:
        if key not in valid_keys:
            raise ConfigurationError(
                f'{name} has no argument "{key}".{format_suggestion(key, valid_keys)}', (key,)
            )
    value_key = valid_keys[0]
    arguments = dict(step.arguments)
    if value_key not in arguments or step.edit.value is not None:
        arguments[value_key] = step.value
    try:
        changed_objects = _create_validated_measure(name)(model, **arguments)
    except ValidationError as error:
        details = error.errors()[0]
        key = str(details["loc"][0])
        received = "nothing" if details["input"] is None else repr(details["input"])
        raise ConfigurationError(
            f"{name}: `{key}`: {details['msg']}; got {received}.", (key,)
        ) from None
    return [format_object_label(item) for item in changed_objects]


@cache
def _create_validated_measure(name: str) -> Callable[..., Any]:
    return validate_call(config=ConfigDict(arbitrary_types_allowed=True))(MEASURES[name])
