"""The package's exceptions, and the redaction of credentials in their messages."""

import re
from collections.abc import Iterable


class TrackingError(Exception):
    """A tracking URI or a model URI is invalid, or the service denies access.

    Attributes:
        unknown_name: A name that does not exist, for which the caller can suggest a correction.
        valid_names: The candidates for that correction.
    """

    def __init__(
        self, message: str, *, unknown_name: str | None = None, valid_names: Iterable[object] = ()
    ) -> None:
        super().__init__(message)
        self.unknown_name = unknown_name
        self.valid_names = [str(name) for name in valid_names]


class ServiceUnavailableError(Exception):
    """A service is unreachable, and a later retry may succeed."""


def redact_secrets(text: str) -> str:
    """Mask the credentials of every URL in `text`, including a user name, which may be a token."""
    text = re.sub(r"(?<=://)[^/\s]*@", "***@", text)
    return re.sub(r"(?i)\b(\w*(?:password|passwd|pwd|token|secret))=[^&\s]+", r"\1=***", text)
