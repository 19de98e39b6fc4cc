"""Connect to an MLflow store, and distinguish an outage from an invalid URI or request."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import requests
import sqlalchemy
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.entities import PagedList
from sqlalchemy.exc import DataError, IntegrityError, OperationalError, SQLAlchemyError

from tracking.errors import ServiceUnavailableError, TrackingError, redact_secrets
from tracking.mlflow_compat import clear_artifact_repository_cache

logging.getLogger("mlflow").setLevel(logging.CRITICAL)  # MLflow logs the errors that it raises

_NO_RETRY_ENVIRONMENT = {
    # MLflow would retry a request whose response was lost, and so create a run twice.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "PGCONNECT_TIMEOUT": "10",
}
_DATABASE_SCHEMES = ("postgresql", "mysql", "mssql")
_REJECTION_STATUSES = (400, 404, 409, 413, 422)
_ACCESS_ERROR_PATTERN = (
    r"authentication|password|does not exist|pg_hba|permission denied|Access denied"
)


def create_client(uri: str) -> MlflowClient:
    """Return a client that uses `uri` as both its tracking store and its model registry.

    Raises:
        ServiceUnavailableError: The database is unreachable.
        TrackingError: `uri` is malformed, or access is denied.
    """
    with translate_service_errors("MLflow", uri):
        if uri.startswith(_DATABASE_SCHEMES):
            probe_database(uri)  # MLflow would retry for minutes
        clear_artifact_repository_cache()
        return MlflowClient(tracking_uri=uri, registry_uri=uri)


def iterate_pages[T](search: Callable[..., PagedList[T]], *args: Any, **kwargs: Any) -> Iterator[T]:
    """Yield the results from all pages of `search`, which is a `search_*` method of a client."""
    token = None
    while True:
        page = search(*args, **kwargs, page_token=token)
        yield from page
        if not (token := page.token):
            return


def is_server_uri(uri: str) -> bool:
    """Return whether `uri` names a tracking server, as opposed to a database."""
    return uri.startswith(("http", "databricks"))


def probe_database(uri: str) -> None:
    """Open and close one connection to `uri`, and propagate SQLAlchemy's error if that fails."""
    sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect().close()


@contextmanager
def disable_retries() -> Iterator[None]:
    """Disable MLflow's retries and shorten its timeouts, except where the user has set them."""
    overrides = {
        name: value for name, value in _NO_RETRY_ENVIRONMENT.items() if name not in os.environ
    }
    os.environ.update(overrides)
    try:
        yield
    finally:
        for name in overrides:
            os.environ.pop(name, None)


@contextmanager
def translate_service_errors(service_name: str, uri: str) -> Iterator[None]:
    """Convert the block's MLflow and SQLAlchemy errors into errors without credentials.

    Args:
        service_name: The name of the service in error messages.
        uri: The URI that the block accesses.

    Raises:
        ServiceUnavailableError: The service is unreachable or overloaded.
        TrackingError: `uri` is malformed, its driver is missing, or the request is rejected.
    """
    _validate_uri(service_name, uri)
    try:
        yield
    except (MlflowException, SQLAlchemyError, ImportError) as error:
        service = f"{service_name} at {redact_secrets(uri)}"
        reason = redact_secrets(str(error)).strip().partition("\n")[0]
        if _is_outage(error, uri):
            if os_error_match := re.search(r"\[Errno -?\d+\] ([\w ]+)", reason):
                reason = os_error_match[1]
            raise ServiceUnavailableError(f"{service} is unavailable ({reason}).") from None
        if isinstance(error, ImportError):
            reason += ". For PostgreSQL, install bemsweep with its `cluster` extra."
        raise TrackingError(f"Cannot use {service}: {reason}") from None


def is_permanent_error(error: Exception) -> bool:
    """Return whether a retry of the request that raised `error` would fail in the same way."""
    if isinstance(error.__cause__, SQLAlchemyError):
        # MLflow uses one error code for many database errors, including a lost connection.
        return isinstance(error.__cause__, DataError | IntegrityError)
    if isinstance(error, MlflowException):
        return error.get_http_status_code() in _REJECTION_STATUSES
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code in _REJECTION_STATUSES
    if isinstance(error, requests.RequestException):
        return False
    return isinstance(
        error,
        ValueError
        | TypeError
        | FileNotFoundError
        | FileExistsError
        | NotADirectoryError
        | PermissionError,
    )


def _is_outage(error: BaseException | None, uri: str) -> bool:
    if uri.startswith(_DATABASE_SCHEMES):
        while error and not isinstance(error, OperationalError):
            error = error.__cause__ or error.__context__
        return error is not None and not re.search(_ACCESS_ERROR_PATTERN, str(error))
    status = error.get_http_status_code() if isinstance(error, MlflowException) else 0
    return is_server_uri(uri) and (status >= 500 or status == 429)


def _validate_uri(service_name: str, uri: str) -> None:
    """Reject a URI whose password a library would parse as a host or path, and then print."""
    if not uri.startswith(("http", *_DATABASE_SCHEMES)):
        return
    try:
        parts = urlsplit(uri)
        _ = parts.port  # raises ValueError unless it is a number
        is_valid = uri.count("@") == parts.netloc.count("@") <= 1 and not re.search(r"\s", uri)
    except ValueError:
        is_valid = False
    if not is_valid:
        raise TrackingError(
            f"The URL for {service_name} is malformed. Its port must be a number, and a password "
            "percent-encoded: %40 for @, %2F for /, %3F for ?, %23 for #, %20 for a space."
        )
