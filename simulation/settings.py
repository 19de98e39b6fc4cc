"""The base class and shared types of the blocks of a study file."""

from collections.abc import Container
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, GetJsonSchemaHandler, model_validator
from pydantic_core import PydanticCustomError

from simulation.errors import format_suggestion

T = TypeVar("T")
Scalar = int | float | str


def _to_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


class _SingleItemSchema:
    @staticmethod
    def __get_pydantic_json_schema__(
        core_schema: Any, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        list_schema = handler(core_schema)
        return {"anyOf": [list_schema["items"], list_schema]}


OneOrMore = Annotated[list[T], BeforeValidator(_to_list), _SingleItemSchema]
"""A list, which a study file may also write as a single item."""


class Settings(BaseModel):
    """An immutable block. Unknown keys are errors, as a typo would silently change a result.

    Field names are study keys, and enter cache keys through `model_dump`. Renaming or reordering
    a field breaks study files or invalidates stored work.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _normalize_input(cls, data: Any) -> Any:
        """Accept keys and literal values in any letter case, and reject unknown keys."""
        if not isinstance(data, dict):
            return data
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        normalized = {}
        for key, value in normalize_keys(data, fields).items():
            if key not in fields and cls.model_config["extra"] == "forbid":
                context = {"key": key, "hint": format_suggestion(key, fields)}
                raise PydanticCustomError("unknown_key", 'Unknown key "{key}".{hint}', context)
            literals = _get_literal_values(fields[key].annotation) if key in fields else ()
            is_literal = isinstance(value, str) and value.lower() in literals
            normalized[key] = value.lower() if is_literal else value
        return normalized


def normalize_keys(data: dict[Any, Any], valid_keys: Container[str]) -> dict[Any, Any]:
    """Return `data` with each key in lower case if that makes it one of `valid_keys`.

    A key that would then be a duplicate is unchanged, so that validation rejects it.
    """
    normalized: dict[Any, Any] = {}
    for key, value in data.items():
        lower_key = str(key).lower()
        is_unused = lower_key not in data and lower_key not in normalized
        normalized[lower_key if lower_key in valid_keys and is_unused else key] = value
    return normalized


def _get_literal_values(annotation: Any) -> tuple[Any, ...]:
    arguments = get_args(annotation)
    if get_origin(annotation) is Literal:
        return arguments
    return tuple(value for argument in arguments for value in _get_literal_values(argument))
