"""Convert an epJSON model to IDF text of the same version."""

import json
import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from simulation.energyplus.engine.installs import find_engine, parse_release
from simulation.energyplus.model.schemas import ObjectType, load_object_types
from simulation.errors import ConfigurationError, format_suggestion

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_IDF_DELIMITER = re.compile(r"[,;!\n]")


def is_epjson(text: str) -> bool:
    return text.lstrip().startswith(("{", "//", "/*"))


def convert_to_idf(text: str, model_name: str) -> str:
    """Convert epJSON `text`. Raises ConfigurationError if it is invalid or has no schema."""
    try:
        model = json.loads(_strip_json_comments(text))
        if not model.get("Version"):
            # Record the assumed version, so that the fields are checked for any other engine.
            version = ".".join(parse_release(find_engine(None, Path()).version))
            model["Version"] = {"Version 1": {"version_identifier": version}}
        versions = [str(item["version_identifier"]) for item in model["Version"].values()]
        if not (object_types := load_object_types(versions[0])):
            raise ConfigurationError(
                f"{model_name} needs a Version from 8.9 on for which bemsweep has a schema; "
                f"got {versions[0]}."
            )
        return "\n".join(_format_objects(model, object_types, model_name))
    except json.JSONDecodeError as error:
        raise ConfigurationError(
            f"{model_name}, line {error.lineno}, is not valid JSON: {error.msg}."
        ) from None
    except AttributeError, KeyError, TypeError, RecursionError:
        raise ConfigurationError(
            f"{model_name} does not have the epJSON structure: class, name, fields."
        ) from None


def _strip_json_comments(text: str) -> str:
    """Remove C++ comments, which the engine allows. Keep line breaks, for error line numbers."""
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)


def _format_objects(
    model: dict[str, Any], object_types: dict[str, ObjectType], model_name: str
) -> Iterator[str]:
    object_names = {name.casefold() for items in model.values() for name in items}
    for class_name, items in model.items():
        if (object_type := object_types.get(class_name.upper())) is None:
            valid_names = (candidate.name for candidate in object_types.values())
            raise ConfigurationError(
                f'{model_name} has an unknown class, "{class_name}".'
                f"{format_suggestion(class_name, valid_names)}"
            )
        # Use the engine's order, which breaks ties such as two programs that set one actuator.
        ordered = sorted(items.items(), key=lambda entry: (entry[1].get("idf_order", 0), entry[0]))
        for name, item in ordered:
            label = f'{model_name}, {object_type.name} "{name}"'
            fields = {field: value for field, value in item.items() if not field.startswith("idf_")}
            groups = fields.pop(object_type.schema["legacy_idd"].get("extension"), [])
            if "name" in object_type.fields:
                fields["name"] = name
            values = _order_field_values(fields, object_type.fields, label)
            for group in groups:
                values += _order_field_values(group, object_type.repeated_fields, label)
            values = [_replace_delimiters(value, object_names, label) for value in values]
            yield f"{object_type.name},{','.join(values).rstrip(',')};"


def _order_field_values(
    fields: dict[str, Any], field_names: list[str], object_label: str
) -> list[str]:
    for name in fields:
        if name in field_names:
            continue
        # The engine ignores unknown fields, so a misspelled one would silently take its default.
        if similar_names := get_close_matches(name, field_names, n=1, cutoff=0.8):
            raise ConfigurationError(
                f'{object_label} has an unknown field, "{name}".'
                f"{format_suggestion(name, similar_names)}"
            )
    return [str(fields.get(name, "")) for name in field_names]


def _replace_delimiters(value: str, object_names: set[str], object_label: str) -> str:
    if not _IDF_DELIMITER.search(value):
        return value
    if value.casefold() in object_names:
        return _IDF_DELIMITER.sub("_", value)
    if re.match(r"for\b", value, re.IGNORECASE):  # the day types of a Schedule:Compact
        return _IDF_DELIMITER.sub(" ", value)
    raise ConfigurationError(
        f"{object_label}: remove the comma, semicolon or '!' from \"{value}\"."
    )
