"""Validate a command's arguments by the rules of the study file."""

import csv
import keyword
import re
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveInt, ValidationError

from simulation.settings import Settings
from sweeps.errors import InputError
from sweeps.study.outputs import RESULT_COLUMNS
from sweeps.study.schema import validate_study_name
from sweeps.study.validation_errors import format_validation_error


class ArchitectureSettings(Settings):
    """The arguments of the command `architecture`."""

    samples: list[PositiveInt] = []
    neurons: list[Annotated[int, Field(ge=2, le=2000)]] = []
    base_samples: PositiveInt | None = None
    repeats: int = Field(ge=2, le=1000)
    seed: int = Field(ge=0, lt=2**31)


def parse_names(names: str | Sequence[object]) -> list[str]:
    """Return `names` as a list. A string is split at the commas outside double quotes."""
    if isinstance(names, str):
        names = next(csv.reader([names], skipinitialspace=True), [])
    return [str(name).strip() for name in names if str(name).strip()]


def to_identifier(text: str, used_names: Collection[str]) -> str:
    """Convert `text` to an identifier that is neither a result column nor in `used_names`."""
    name = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", text)).strip("_")
    name = name if name.isidentifier() and not keyword.iskeyword(name) else f"p_{name}"
    while name.casefold() in {"id", *RESULT_COLUMNS, *map(str.casefold, used_names)}:
        name += "_"
    return name


def validate_settings[Block: Settings](block_class: type[Block], **values: Any) -> Block:
    """Return a `block_class` with `values`, of which None stands for the default.

    Raises:
        InputError: A value is invalid. The message starts with its name.
    """
    specified_values = {key: value for key, value in values.items() if value is not None}
    try:
        return block_class.model_validate(specified_values)
    except ValidationError as error:
        key_path, message = format_validation_error(error.errors()[0])
        raise InputError(f"{key_path[0]}: {message}" if key_path else message) from None


def resolve_study_name(name: str | None, source: object) -> str:
    """Return `name`, or by default a name derived from `source` if that is a path, or "table".

    Raises:
        InputError: `name` is not a valid study name.
    """
    if name is None:
        stem = Path(source).stem if isinstance(source, str | Path) else ""
        sanitized_stem = re.sub(r"[^\w .-]+", "_", unicodedata.normalize("NFC", stem))
        name = sanitized_stem[:100].strip(" .-") or "table"
    try:
        return validate_study_name(name)
    except ValueError as error:
        raise InputError(f"name: {error}") from None
