"""Parse a study's YAML, and locate errors in it by line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent, ScalarEvent
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from simulation.errors import ConfigurationError, KeyPath
from simulation.files import find_file
from simulation.text import decode_text
from sweeps.errors import InputError
from sweeps.study.decimal_commas import find_decimal_commas

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 200_000


@dataclass(frozen=True)
class StudyDocument:
    """A study file's text, its parsed `data`, and its node tree `root` for line numbers."""

    path: Path
    text: str
    data: Any
    root: Node | None

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Read and parse the file at `path`.

        Raises:
            InputError: The file is missing, too large or invalid YAML, or has a decimal comma.
        """
        try:
            find_file(path.name, [path.parent])
        except ConfigurationError as error:
            raise InputError(str(error)) from None
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is over {MAX_BYTES:,} bytes, too large for a study.")
        text = decode_text(path.read_bytes())
        # Text that is pasted from a web page has no-break spaces where YAML needs plain ones.
        text = re.sub(r"(?m)(?:^|(?<=[:,-]))[ \xa0]+", lambda match: " " * len(match[0]), text)
        document = cls.from_text(path, text)
        if decimal_comma := next(find_decimal_commas(document.root), None):
            line_number, number = decimal_comma
            raise InputError(
                f'{path.name}:{line_number}\n"{number}" seems to have a decimal comma. Write '
                "numbers with a decimal point and no thousands separator. If these are two values, "
                "put a space after the comma; if it is text, put it in quotes."
            )
        return document

    @classmethod
    def from_text(cls, path: Path, text: str) -> Self:
        """Parse `text`, the content of `path`. Raise InputError if it is invalid or too large."""
        try:
            _validate_size(path.name, text)
            yaml = YAML(typ="safe", pure=True)
            root = yaml.compose(text)
            return cls(path, text, root and yaml.constructor.construct_document(root), root)
        except MarkedYAMLError as error:
            line = (error.problem_mark or error.context_mark).line + 1
            problem = str(error.problem).partition(" with value")[0]
            raise InputError(f"{path.name}:{line}\nThis is not valid YAML: {problem}.") from None
        except (YAMLError, RecursionError, ValueError) as error:
            raise InputError(f"{path.name} is not valid YAML: {error}") from None

    @contextmanager
    def add_source_location(self) -> Iterator[None]:
        """Convert a ConfigurationError in the block to an InputError with the file and line."""
        try:
            yield
        except ConfigurationError as error:
            raise InputError(self.format_error(error.key_path, str(error))) from None

    def format_error(self, key_path: KeyPath, message: str) -> str:
        """Prefix `message` with the file, line and keys. Keys that the file lacks are skipped."""
        node = self.root
        line_number = 1
        path_text = ""
        for key in key_path:
            if child := _find_child(node, key):
                key_node, node = child
                line_number = key_node.start_mark.line + 1
                path_text += f"[{key}]" if key_node is node else f".{key}"
        location = f"{self.path.name}:{line_number}  {path_text.removeprefix('.')}"
        return f"{location.rstrip()}\n{message}"


def _validate_size(file_name: str, text: str) -> None:
    """Check the parser's events, because a few nested aliases can expand to billions of values."""
    value_count = 0
    open_collections: list[tuple[str | None, int]] = []
    anchor_sizes: dict[str | None, int] = {}
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, CollectionEndEvent):
            anchor, start_count = open_collections.pop()
            anchor_sizes[anchor] = value_count - start_count
        elif isinstance(event, CollectionStartEvent):
            open_collections.append((event.anchor, value_count))
            anchor_sizes[event.anchor] = MAX_VALUES  # an alias inside its own anchor is infinite
            value_count += 1
        elif isinstance(event, AliasEvent):
            value_count += anchor_sizes.get(event.anchor, 1)
        elif isinstance(event, ScalarEvent):
            value_count += 1
        if len(open_collections) > MAX_DEPTH or value_count > MAX_VALUES:
            raise InputError(
                f"{file_name}:{event.start_mark.line + 1}\nA study nests at most {MAX_DEPTH} "
                f"levels, and has at most {MAX_VALUES:,} values with its aliases expanded."
            )


def _find_child(node: Node | None, key: str | int) -> tuple[Node, Node] | None:
    """Return the key and value nodes of `key`, preferring exact case. A list item is both."""
    if isinstance(node, MappingNode):
        pairs = [pair for pair in node.value if str(pair[0].value).lower() == str(key).lower()]
        exact_pairs = [pair for pair in pairs if pair[0].value == str(key)]
        return next(iter(exact_pairs or pairs), None)
    if isinstance(node, SequenceNode) and isinstance(key, int) and key < len(node.value):
        return node.value[key], node.value[key]
    return None
