"""Change the fields of the objects that an edit selects."""

from collections.abc import Iterator

from simulation.energyplus.model.fields import (
    FieldReference,
    IdfObject,
    find_field_index,
    get_field,
    get_field_name,
    set_field,
)
from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.values import matches_any, matches_value, parse_number
from simulation.errors import ConfigurationError, format_suggestion, prefix_error_path
from simulation.settings import Scalar
from simulation.spec import ObjectEdit


class NotANumberError(ConfigurationError):
    """A numeric field received text, which may be an expression with a misspelled name."""


def apply_object_edit(
    model: Model, edit: ObjectEdit, value: Scalar, replaced: set[tuple[int, int]]
) -> list[FieldReference]:
    """Apply `edit` with `value`, and return the changed fields.

    Args:
        replaced: The identities of the fields that `replace` edits have written. Updated in place.

    Raises:
        ConfigurationError: `edit` selects nothing, or `value` is invalid for a selected field.
    """
    fields = list(_iter_target_fields(_select_objects(model, edit), edit))
    if edit.replace is not None:
        fields = _select_fields_by_value(fields, edit.replace, replaced)
    for field in fields:
        with prefix_error_path("value"):
            _validate_value(model, field, value, edit)
        with prefix_error_path("op"):
            result = value if edit.op == "assign" else _apply_operator(field, edit.op, float(value))
        set_field(field.item, field.index, result)
    return fields


def _select_objects(model: Model, edit: ObjectEdit) -> list[IdfObject]:
    with prefix_error_path("class"):
        items = model.get_objects(edit.class_)
        if not items:
            used_classes = [model.classes[name][0]["idfobj"] for name in model.list_used_classes()]
            raise ConfigurationError(
                f"{model.name} has no {edit.class_}.{format_suggestion(edit.class_, used_classes)}"
            )
    names = model.list_names(edit.class_)
    for index, pattern in enumerate(edit.name or []):
        if not any(matches_any(name, [pattern]) for name in names):
            raise ConfigurationError(
                f'{model.name} has no {edit.class_} named "{pattern}".'
                f"{format_suggestion(pattern, names)}",
                ("name", index),
            )
    if edit.name is not None:
        items = [item for item in items if matches_any(get_field(item, 1), edit.name)]
    for field_name, expected in edit.where.items():
        with prefix_error_path("where", field_name):
            values = [get_field(item, find_field_index(item, field_name)) for item in items]
            pairs = zip(items, values, strict=True)
            items = [item for item, value in pairs if matches_value(value, expected)]
            if not items:
                raise ConfigurationError(
                    f'No selected {edit.class_} has {field_name} "{expected[0]}".'
                    f"{format_suggestion(expected[0], values)}"
                )
    return items


def _iter_target_fields(items: list[IdfObject], edit: ObjectEdit) -> Iterator[FieldReference]:
    for item in items:
        if edit.field is None:
            first_index = 2 if get_field_name(item, 1) == "Name" else 1
            yield from (FieldReference(item, index) for index in range(first_index, len(item.obj)))
        else:
            with prefix_error_path("field"):
                index = find_field_index(item, edit.field)
            yield FieldReference(item, index)


def _select_fields_by_value(
    fields: list[FieldReference], old_value: Scalar, replaced: set[tuple[int, int]]
) -> list[FieldReference]:
    # If one parameter has just written 24 to a field, the next one's `replace: 24` skips it.
    values = {
        field: get_field(field.item, field.index)
        for field in fields
        if field.identity not in replaced
    }
    selected = [field for field, value in values.items() if matches_value(value, [old_value])]
    if not selected:
        is_text = parse_number(old_value) is None
        candidates = [
            value for value in values.values() if (parse_number(value) is None) == is_text
        ]
        raise ConfigurationError(
            f"No selected field holds {old_value}.{format_suggestion(old_value, candidates)}",
            ("replace",),
        )
    replaced.update(field.identity for field in selected)
    return selected


def _validate_value(model: Model, field: FieldReference, value: Scalar, edit: ObjectEdit) -> None:
    if options := field.item.objidd[field.index].get("key"):
        if value != "" and str(value).casefold() not in map(str.casefold, options):
            raise ConfigurationError(
                f'{field} cannot be "{value}".{format_suggestion(value, options)}'
            )
        return
    needs_number = (
        edit.op != "assign"
        or (edit.replace is not None and parse_number(edit.replace) is not None)
        or model.is_numeric(field.item, field.index)
    )
    is_automatic = edit.op == "assign" and str(value).lower() in ("", "autosize", "autocalculate")
    if needs_number and parse_number(value) is None and not is_automatic:
        raise NotANumberError(f'{field} takes a number; got "{value}".')


def _apply_operator(field: FieldReference, operator: str, operand: float) -> float:
    current_value = get_field(field.item, field.index)
    if current_value == "":
        current_value = field.item.objidd[field.index].get("default", [""])[0]
    if (number := parse_number(current_value)) is None:
        raise ConfigurationError(
            f"Cannot {operator}: {field} is {current_value or 'blank'}.\n"
            "Narrow the edit with `name` or `where`, or edit the field that the object uses."
        )
    return number * operand if operator == "multiply" else number + operand
