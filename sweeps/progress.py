"""Report progress and warnings through `logging`, under the logger "sweeps"."""

import logging
import math
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Self

PROGRESS_INTERVAL_VARIABLE = "BEMSWEEP_PROGRESS_SECONDS"
_DEFAULT_INTERVAL_SECONDS = 10

_package_logger = logging.getLogger("sweeps")
logger = logging.getLogger(__name__)


class StandardErrorHandler(logging.Handler):
    """Print each message to the current `sys.stderr`, which callers may have redirected."""

    def format(self, record: logging.LogRecord) -> str:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        return prefix + record.getMessage()

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


def install_log_handler(handler: logging.Handler) -> None:
    """Make `handler` the only destination of bemsweep's messages."""
    _package_logger.handlers = [handler]
    _package_logger.propagate = False
    if _package_logger.level == logging.NOTSET:
        _package_logger.setLevel(logging.INFO)


def install_default_log_handler() -> None:
    """Print messages to standard error, unless the logger "sweeps" already has a handler."""
    if not _package_logger.handlers:
        install_log_handler(StandardErrorHandler())


class _WarningCollector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    """Yield a list that receives each warning logged in the block. Warnings are still shown."""
    collector = _WarningCollector()
    _package_logger.addHandler(collector)
    try:
        yield collector.messages
    finally:
        _package_logger.removeHandler(collector)


def format_duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class Progress:
    """Count finished items, and log the counts at the start, periodically and at the end.

    Each log record has this object as its attribute `progress`, so a handler can draw a bar.
    """

    def __init__(
        self,
        label: str,
        total: int | None,
        *,
        done: int = 0,
        failed: int = 0,
        seconds: float = math.inf,
    ) -> None:
        """The work ends after `total` items or after `seconds`, whichever comes first."""
        self.total = total
        self.done_count = done
        self.is_finished = False
        self._label = label
        self._failed_count = failed
        self._initial_count = done
        self._time_limit = seconds
        self._is_total_final = True
        self._interval = float(
            os.environ.get(PROGRESS_INTERVAL_VARIABLE, _DEFAULT_INTERVAL_SECONDS)
        )
        self._start_time = self._last_log_time = time.monotonic()

    def __enter__(self) -> Self:
        self._start_time = time.monotonic()
        self._log_line(self.format_status())
        return self

    def __exit__(self, *_: object) -> None:
        self.is_finished = True
        elapsed = format_duration(time.monotonic() - self._start_time)
        self._log_line(f"{self._format_counts()}, took {elapsed}")

    def update_estimate(self, pending_count: int, remaining_seconds: float) -> None:
        """For work planned in batches: set the items planned now, and the time left for all."""
        self.total = self.done_count + pending_count
        self._is_total_final = False
        self._time_limit = time.monotonic() - self._start_time + remaining_seconds

    def advance(self, *, failed: bool = False) -> None:
        """Count one finished item."""
        self.done_count += 1
        if failed:
            self._failed_count += 1
        if time.monotonic() - self._last_log_time >= self._interval:
            self._log_line(self.format_status())

    def format_status(self) -> str:
        """Return the counts, and the remaining time if it can be estimated."""
        elapsed = time.monotonic() - self._start_time
        remaining = max(0.0, self._time_limit - elapsed)
        new_count = self.done_count - self._initial_count
        if self._is_total_final and self.total and new_count > 0:
            remaining = min(remaining, elapsed / new_count * (self.total - self.done_count))
        if math.isinf(remaining):
            return self._format_counts()
        return f"{self._format_counts()}, {format_duration(remaining)} left"

    def _format_counts(self) -> str:
        total = f"/{self.total}" if self.total else ""
        return f"{self._label}: {self.done_count}{total} done, {self._failed_count} failed"

    def _log_line(self, line: str) -> None:
        self._last_log_time = time.monotonic()
        logger.info(line, extra={"progress": self})
