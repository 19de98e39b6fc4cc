"""Exceptions raised by the surrogate package."""

from collections.abc import Iterable


class DataError(Exception):
    """A table or a stored model is invalid. The message gives the location and the cause.

    Attributes:
        unknown_name: The column or category that was not found, if that is the cause.
        valid_names: The alternatives to `unknown_name`, from which a caller can suggest one.
    """

    def __init__(
        self, message: str, *, unknown_name: str | None = None, valid_names: Iterable[object] = ()
    ) -> None:
        super().__init__(message)
        self.unknown_name = unknown_name
        self.valid_names = [str(name) for name in valid_names]


class FitError(Exception):
    """One candidate could not be fitted. Other candidates are unaffected."""


class ModelTooLargeError(Exception):
    """A model exceeds an export format's limit. The message is a clause that names the limit."""
