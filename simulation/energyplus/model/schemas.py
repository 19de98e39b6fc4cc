"""The object types of each EnergyPlus version, from the epJSON schemas that idfkit ships."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, cycle
from typing import Any

from simulation.energyplus.engine.installs import parse_release
from simulation.energyplus.model.text import strip_comments


@dataclass(frozen=True)
class ObjectType:
    name: str
    schema: dict[str, Any]

    @property
    def fields(self) -> list[str]:
        return list(self.schema["legacy_idd"]["fields"])

    @property
    def repeated_fields(self) -> list[str]:
        return list(self.schema["legacy_idd"].get("extensibles", []))

    @property
    def object_schema(self) -> dict[str, Any]:
        return dict(next(iter(self.schema["patternProperties"].values())))

    def iter_field_names(self) -> Iterator[str | None]:
        """Yield the field names in IDF order indefinitely, and None after the last field."""
        return chain(self.fields, cycle(self.repeated_fields or [None]))

    def is_invalid_option(self, field: str, value: str) -> bool:
        options = self.object_schema.get("properties", {}).get(field, {}).get("enum", [])
        return bool(options) and value.casefold() not in {str(key).casefold() for key in options}


@cache
def load_object_types(version: str) -> dict[str, ObjectType]:
    """Return the object types of `version` by upper-case name; empty if it has no schema."""
    import idfkit  # lazy: an IDF model of the engine's own version needs no schema

    for candidate in idfkit.ENERGYPLUS_VERSIONS:
        if tuple(map(str, candidate[:2])) == parse_release(version):
            schema = idfkit.get_schema(candidate)
            schemas = {name: schema.get_object_schema(name) for name in schema.object_types}
            return {name.upper(): ObjectType(name, body) for name, body in schemas.items() if body}
    return {}


def find_schema_differences(text: str, model_version: str, engine_version: str) -> dict[str, str]:
    """Describe each class in `text` that `engine_version` reads differently from `model_version`.

    Optional trailing fields that the model omits are not a difference.
    """
    model_types = load_object_types(model_version)
    engine_types = load_object_types(engine_version)
    differences = {}
    for object_text in dict.fromkeys(strip_comments(text).split(";")):
        name, *values = (value.strip() for value in re.sub(r"[\s,]+$", "", object_text).split(","))
        model_type = model_types.get(name.upper())
        if model_type is None or model_type.name in differences:
            continue
        if difference := _describe_difference(values, model_type, engine_types.get(name.upper())):
            differences[model_type.name] = difference
    return dict(sorted(differences.items()))


def _describe_difference(
    values: Sequence[str], model_type: ObjectType, engine_type: ObjectType | None
) -> str:
    if engine_type is None:
        return "no longer exists"
    fields = zip(
        values, model_type.iter_field_names(), engine_type.iter_field_names(), strict=False
    )
    for index, (value, model_field, engine_field) in enumerate(fields, start=1):
        if model_field != engine_field:
            return f"field {index} is {engine_field or 'removed'}, not {model_field}"
        if (
            model_field
            and value
            and engine_type.is_invalid_option(model_field, value)
            and not model_type.is_invalid_option(model_field, value)
        ):
            return f'{model_field} cannot be "{value}"'
    required_fields = set(engine_type.object_schema.get("required", []))
    added_fields = required_fields.intersection(engine_type.fields).difference(model_type.fields)
    return f"needs {min(added_fields)}" if added_fields else ""
