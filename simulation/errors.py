"""Errors in a study or on the host, and helpers for their messages."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

KeyPath = tuple[str | int, ...]
"""The keys and list indices that lead to a value in a study file."""

_MIN_SIMILARITY = 0.55
_MAX_LISTED_NAMES = 16


class ConfigurationError(Exception):
    """The study cannot be simulated as written. `key_path` locates the invalid value."""

    def __init__(self, message: str, key_path: KeyPath = ()) -> None:
        super().__init__(message)
        self.key_path = key_path


class NotReportedError(ConfigurationError):
    """This design does not report a meter, variable or key, although another design may."""


class MissingEngineError(FileNotFoundError):
    """This machine lacks the study's engine. The message is a clause that says what is missing."""


def is_disk_full(error: BaseException) -> bool:
    """Return whether `error` reports a full disk or an exceeded quota."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return True
    # SQLite's message, and the operating system's as other libraries quote it.
    return any(phrase in str(error) for phrase in ("disk is full", "No space left on device"))


@contextmanager
def prefix_error_path(*prefix: str | int) -> Iterator[None]:
    """Prepend `prefix` to the `key_path` of a ConfigurationError raised in the block."""
    try:
        yield
    except ConfigurationError as error:
        error.key_path = (*prefix, *error.key_path)
        raise


def format_suggestion(unknown_name: object, valid_names: Iterable[object]) -> str:
    """Return a hint to append to an error message about `unknown_name`.

    The hint starts with a newline, and gives the most similar of `valid_names`, ignoring case. If
    none is similar, it lists the first few. If there are no `valid_names`, it is empty.
    """
    names = {str(name).casefold(): str(name) for name in valid_names}
    if not names:
        return ""
    matches = get_close_matches(str(unknown_name).casefold(), names, n=1, cutoff=_MIN_SIMILARITY)
    if matches:
        return f'\nDid you mean "{names[matches[0]]}"?'
    listing = ", ".join(list(names.values())[:_MAX_LISTED_NAMES])
    if len(names) > _MAX_LISTED_NAMES:
        listing += f" and {len(names) - _MAX_LISTED_NAMES} more"
    return f"\nChoose from: {listing}."
