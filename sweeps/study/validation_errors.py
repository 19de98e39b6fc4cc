"""Translate pydantic's validation errors into messages about a study file."""

import reprlib

from pydantic_core import ErrorDetails

from simulation.errors import KeyPath, format_suggestion


def format_validation_error(error: ErrorDetails) -> tuple[KeyPath, str]:
    """Return the key path of the invalid value in `error`, and a message for the user."""
    key_path = error["loc"]
    context = error.get("ctx", {})
    value = error["input"]
    match error["type"]:
        case "unknown_key":
            return (*key_path, context["key"]), error["msg"]
        case "value_error":
            return key_path, str(context["error"])
        case "missing" if isinstance(key_path[-1], int):
            return key_path[:-1], f"This list is too short; got {value}."
        case "missing":
            return key_path, f"`{key_path[-1]}` is missing."
        case "union_tag_not_found":
            return key_path, "`kind` is missing."
        case "union_tag_invalid" | "literal_error":
            choices = (context.get("expected_tags") or context["expected"]).split("'")[1::2]
            value = context.get("tag", value)
            message = f'"{value}" is not known here.{format_suggestion(value, choices)}'
            return (*key_path, "kind"), message
        case "model_type" | "dict_type" | "model_attributes_type":
            message = "Expected keys and values, as in {key: value}"
        case "tuple_type" | "list_type":
            message = "Expected a list in square brackets"
        case _:
            # pydantic reports each member of a union separately. One key path gives one message.
            key_path = tuple(key for key in key_path if key not in ("int", "float", "str"))
            message = error["msg"]
    return key_path, f"{message}; got {_abbreviate_value(value)}."


def _abbreviate_value(value: object) -> str:
    return "nothing" if value is None else reprlib.repr(value)
