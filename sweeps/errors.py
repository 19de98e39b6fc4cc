"""The public exceptions, and the translation of other packages' errors into them."""

import platform
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from simulation.errors import (
    ConfigurationError,
    MissingEngineError,
    format_suggestion,
    is_disk_full,
)
from surrogate.errors import DataError
from tracking.errors import ServiceUnavailableError, TrackingError, redact_secrets


class BemsweepError(Exception):
    """A command could not finish; the message says why. Exit status 1."""


class InputError(BemsweepError):
    """The user's study, table or arguments are invalid. Exit status 2."""


class DamagedFileError(BemsweepError):
    """A file of the workspace is truncated or corrupt, and cannot be rebuilt without loss."""


def is_database_corruption(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


@contextmanager
def translate_errors() -> Iterator[None]:
    """Convert errors to `InputError` or `BemsweepError`, without secrets. Wraps every command."""
    try:
        yield
    except BrokenPipeError:
        raise  # a reader such as `head` closed the pipe; the CLI exits silently
    except BemsweepError:
        raise
    except MissingEngineError as error:
        raise BemsweepError(f"{platform.node()} cannot simulate: {error}.") from None
    except Exception as error:
        message = redact_secrets(str(error))
        if is_disk_full(error):
            raise BemsweepError(
                f"The disk is full ({message.splitlines()[0]}). Free some space for the workspace "
                "and the temporary directory, and run the same command: finished work is kept."
            ) from None
        if is_database_corruption(error):  # in a page that opening the file does not read
            raise DamagedFileError(
                f"The study's state.db or the workspace's cache/results.db is damaged ({message}). "
                "`PRAGMA quick_check` in SQLite shows which. Restore it from a backup, or delete "
                "it to compute its content again."
            ) from None
        if isinstance(error, DataError | TrackingError) and error.unknown_name is not None:
            message += redact_secrets(format_suggestion(error.unknown_name, error.valid_names))
        if isinstance(error, ConfigurationError | DataError | TrackingError):
            raise InputError(message) from None
        if isinstance(error, ServiceUnavailableError) or message != str(error):
            raise BemsweepError(message) from None  # a traceback would show the secret
        if isinstance(error, OSError | sqlite3.OperationalError):
            raise BemsweepError(message) from error
        raise
