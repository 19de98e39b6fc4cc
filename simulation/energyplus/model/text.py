"""Read and search IDF text without parsing it with eppy."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path

from simulation.errors import ConfigurationError
from simulation.text import decode_text

MAX_MODEL_BYTES = 200_000_000
# The engine rejects a name that is not UTF-8, and eppy would end a comment at these separators.
_CHARACTER_REPLACEMENTS = {
    0xDC00 + byte: bytes([byte]).decode("cp1252", errors="replace") for byte in range(128, 256)
} | dict.fromkeys(map(ord, "\v\f\x1a\x1c\x1d\x1e\x85\u2028\u2029"), " ")


def read_idf_text(path: Path) -> str:
    """Read a model file in UTF-8, UTF-16 or Windows-1252, and normalize its line endings.

    Raises:
        ConfigurationError: The file is larger than `MAX_MODEL_BYTES`, or is not text.
    """
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise ConfigurationError(
            f"{path.name} is over the limit of {MAX_MODEL_BYTES // 10**6} MB for a model."
        )
    data = path.read_bytes()
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = decode_text(data)
    else:
        # Fall back per byte: a model assembled from several files may mix UTF-8 and Windows-1252.
        text = data.decode("utf-8-sig", errors="surrogateescape")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text and "\0" in strip_comments(text):
        raise ConfigurationError(f"{path.name} is not plain text; save it as UTF-8.")
    return text.translate(_CHARACTER_REPLACEMENTS)


def strip_comments(text: str) -> str:
    return re.sub(r"!.*", "", text)


def find_declared_version(text: str) -> str | None:
    """Return the identifier of the Version object in `text`, if it has one."""
    objects = re.sub(r"(?:!|##).*", "", text)
    match = re.search(r"(?:^|;)\s*Version\s*,\s*([\d.]+)", objects, re.IGNORECASE)
    return match[1] if match else None


def extract_objects(text: str, class_names: Iterable[str]) -> str:
    """Return the objects in `text` that belong to one of `class_names`, as IDF text."""
    upper_names = set(map(str.upper, class_names))
    return "".join(
        f"{object_text};"
        for object_text in strip_comments(text).split(";")
        if object_text.partition(",")[0].strip().upper() in upper_names
    )
