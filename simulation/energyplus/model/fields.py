"""Read and write the fields of one IDF object. Field indices start at 1."""

import re
from dataclasses import dataclass
from typing import Any

from simulation.energyplus.model.values import normalize_name
from simulation.errors import ConfigurationError, format_suggestion
from simulation.settings import Scalar

IdfObject = Any
"""eppy's EpBunch. `.obj` holds the class name and the field values, `.objls` the field names,
and `.objidd` the IDD rules of the class and of each field."""


@dataclass(frozen=True, eq=False)
class FieldReference:
    """One field of one object."""

    item: IdfObject
    index: int

    @property
    def identity(self) -> tuple[int, int]:
        """Equal for all references to the same field of the same object."""
        return id(self.item), self.index

    def __str__(self) -> str:
        return f"{format_object_label(self.item)}: {get_field_name(self.item, self.index)}"


def get_field(item: IdfObject, index: int) -> Any:
    """Return the value of a field, or "" if `item` omits it."""
    return item.obj[index] if index < len(item.obj) else ""


def set_field(item: IdfObject, index: int, value: Scalar) -> None:
    """Set a field, and add blank fields before it as needed.

    Raises:
        ConfigurationError: `value` contains an IDF delimiter.
    """
    if isinstance(value, str) and re.search(r"[,;!\r\n]", value):
        raise ConfigurationError(
            f"An IDF field cannot hold a comma, a semicolon or a '!'; got {value!r}."
        )
    item.obj.extend([""] * (index + 1 - len(item.obj)))
    item.obj[index] = value


def find_field_index(item: IdfObject, name: str) -> int:
    """Return the index of the field `name`, spelled as in IDF comments or as in eppy.

    Raises:
        ConfigurationError: The class of `item` has no such field.
    """
    normalized_name = normalize_name(name)
    for index, candidate in enumerate(item.objls):
        if index and normalize_name(candidate) == normalized_name:
            return index
    valid_names = [get_field_name(item, index) for index in range(1, len(item.objls))]
    raise ConfigurationError(
        f'{item.obj[0]} has no field "{name}".{format_suggestion(name, valid_names)}'
    )


def get_field_name(item: IdfObject, index: int) -> str:
    return str(item.objidd[index]["field"][0])


def format_object_label(item: IdfObject) -> str:
    return f'{item.obj[0]} "{get_field(item, 1)}"'
