"""Parse IDF text by the rules of the engine's parser, which is more lenient than eppy's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from simulation.errors import ConfigurationError, format_suggestion


@dataclass(frozen=True)
class ClassDefinition:
    """One class of eppy's IDD. In both lists, index 0 is the class and index 1 its first field."""

    rules: list[dict[str, Any]]
    codes: list[str]
    """The IDD code of each field, such as A1 for text and N1 for a number."""

    @property
    def name(self) -> str:
        return str(self.rules[0]["idfobj"])

    @property
    def group_size(self) -> int:
        """The number of fields that repeat, or 0 if the class is not extensible."""
        matches = (re.match(r"extensible:(\d+)", key) for key in self.rules[0])
        return next((int(match[1]) for match in matches if match), 0)

    def is_repeated(self, index: int) -> bool:
        starts = (start for start, rule in enumerate(self.rules) if "begin-extensible" in rule)
        return bool(self.group_size) and index >= next(starts, 1)

    def reserve_fields(self, length: int) -> None:
        """Repeat the last field group up to `length` entries. eppy fails to extend some classes."""
        group_size = self.group_size
        while group_size and len(self.rules) < length:
            rule = self.rules[-group_size]
            name = re.sub(r"\d+", lambda number: str(int(number[0]) + 1), rule["field"][0], count=1)
            self.rules.append({**rule, "field": [name]})
            self.codes.append(f"{self.codes[-group_size][0]}{len(self.codes)}")


def normalize_idf(text: str, model_name: str, definitions: Mapping[str, ClassDefinition]) -> str:
    """Rewrite `text` in a form that eppy parses, and extend `definitions` to fit its objects."""
    objects = []
    # Keep the "!", because a comment also ends a value.
    for object_text in re.sub(r"!.*", "!", text).split(";"):
        if not object_text.strip("!, \t\r\n"):
            continue
        class_text, *field_texts = object_text.split(",")
        class_name = class_text.replace("!", "").strip()
        if not class_name and not field_texts:
            continue
        if (definition := definitions.get(class_name.upper())) is None:
            raise _create_class_error(model_name, class_name, field_texts, definitions)
        values = [class_name]
        for field_text in field_texts:
            values += _parse_field(field_text, definition, len(values))
        objects.append(",".join(_fit_to_definition(values, definition, model_name)) + ";")
    return "\n".join(objects)


def _parse_field(text: str, definition: ClassDefinition, index: int) -> list[str]:
    """Return the values of one field, which only comments may separate.

    Like the engine, keep all values of a repeated field, and otherwise only the last.
    """
    values = [part.strip() for part in text.split("!") if part.strip()] or [""]
    return values if len(values) == 1 or definition.is_repeated(index) else values[-1:]


def _fit_to_definition(
    values: list[str], definition: ClassDefinition, model_name: str
) -> list[str]:
    if len(values) <= len(definition.rules):
        return values
    definition.reserve_fields(len(values))
    length = len(definition.rules)
    if extra_values := [value for value in values[length:] if value]:
        raise ConfigurationError(
            f'{model_name}: {definition.name} "{values[1]}" has a value, "{extra_values[0]}", '
            f"after the last of its {length - 1} fields. A semicolon may be missing."
        )
    return values[:length]


def _create_class_error(
    model_name: str,
    class_name: str,
    field_texts: list[str],
    definitions: Mapping[str, ClassDefinition],
) -> ConfigurationError:
    if not class_name:
        following_text = " ".join(" ".join(field_texts).replace("!", "").split())[:60]
        return ConfigurationError(
            f'{model_name} has a comma in place of a class name, before "{following_text}".'
        )
    valid_names = [definition.name for definition in definitions.values()]
    class_name = class_name[:60].upper()
    return ConfigurationError(
        f'{model_name} has an unknown class, "{class_name}".'
        f"{format_suggestion(class_name, valid_names)}"
    )
