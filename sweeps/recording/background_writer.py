"""Write to a service from a thread, so that a slow or unavailable service does not block work."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from tracking.errors import ServiceUnavailableError, redact_secrets

logger = logging.getLogger(__name__)

OUTAGE_TIMEOUT_SECONDS = 15
"""The duration of an outage after which `BackgroundWriter.flush` raises."""
_MAX_BACKOFF_SECONDS = 30
_MAX_ATTEMPTS = 4  # per job, while the service accepts connections
_JOB_TIMEOUT_SECONDS = 300  # a database connection that hangs raises no error
_STOP_TIMEOUT_SECONDS = 2


class BackgroundWriter[Connection]:
    """Runs jobs in submission order, and retries a failed job on a new connection.

    Jobs must be idempotent. The queue is not persisted: the next command derives the jobs again.

    Attributes:
        connection: The open connection, or None before the first one and during an outage.
        rejections: The error message of each job that was skipped.
    """

    def __init__(
        self,
        service_name: str,
        connect: Callable[[], Connection],
        is_permanent: Callable[[Exception], bool] | None = None,
    ) -> None:
        """Create the writer without connecting or starting its thread.

        Args:
            service_name: The name of the service in messages.
            connect: Opens a new connection.
            is_permanent: Whether an error means that the service rejects the job, which is then
                skipped. With None, every failed job is retried indefinitely.
        """
        self.connection: Connection | None = None
        self.rejections: list[str] = []
        self._service_name = service_name
        self._connect = connect
        self._is_permanent = is_permanent
        self._jobs: deque[Callable[[Connection], object]] = deque()
        self._condition = threading.Condition()
        self._retry_now = threading.Event()
        self._thread = threading.Thread(target=self._process_jobs, name=service_name, daemon=True)
        self._is_stopped = False
        self._attempt_count = 0
        self._failure_count = 0
        self._outage_message = ""
        self._outage_start_time: float | None = None
        self._last_progress_time = time.monotonic()

    def connect(self) -> None:
        """Connect in this thread, so that a wrong address or password raises. Tolerate outages."""
        try:
            self.connection = self._connect()
        except ServiceUnavailableError as error:
            self._record_outage(error)

    def start(self) -> None:
        """Start the thread. Do not call this while Ray starts, which changes the environment."""
        if self._thread.ident is None:
            self._thread.start()

    def submit(self, job: Callable[[Connection], object]) -> None:
        """Queue `job`, which the thread calls with the connection."""
        with self._condition:
            self._jobs.append(job)
            self._condition.notify_all()

    def submit_if_none_rejected(self, job: Callable[[Connection], object]) -> None:
        """Queue `job` to run only if no earlier job was skipped, as a completion marker must."""
        self.submit(lambda connection: None if self.rejections else job(connection))

    def flush(self) -> Connection:
        """Wait until all queued jobs have run, and return the connection.

        Raises:
            ServiceUnavailableError: An outage has lasted OUTAGE_TIMEOUT_SECONDS, or a job hangs.
        """
        self.submit(lambda _: None)
        self.start()
        with self._condition:
            initial_failure_count = self._failure_count
            self._last_progress_time = time.monotonic()
            while self._jobs or self.connection is None:
                now = time.monotonic()
                outage_seconds = now - (self._outage_start_time or now)
                has_failed_again = self._failure_count > initial_failure_count
                if has_failed_again and outage_seconds >= OUTAGE_TIMEOUT_SECONDS:
                    raise ServiceUnavailableError(self._outage_message)
                if now - self._last_progress_time >= _JOB_TIMEOUT_SECONDS:
                    raise ServiceUnavailableError(
                        f"{self._service_name} has not responded for {_JOB_TIMEOUT_SECONDS} s."
                    )
                self._retry_now.set()
                self._condition.wait(1)
            return self.connection

    def stop(self, final_job: Callable[[Connection], object] = lambda _: None) -> None:
        """Discard the queued jobs, and wait briefly for `final_job` if there is a connection."""
        if self._is_stopped:
            return
        with self._condition:
            self._is_stopped = True
            self._jobs = deque([final_job] if self.connection else [])
            self._condition.notify_all()
        self._retry_now.set()
        self.start()
        self._thread.join(_STOP_TIMEOUT_SECONDS)

    def _process_jobs(self) -> None:
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._jobs or self._is_stopped)
                jobs = self._jobs  # `stop` may replace the queue while a job runs
            if not jobs:
                return
            try:
                self.connection = self.connection or self._connect()
                jobs[0](self.connection)
            except Exception as error:
                if self._is_stopped:
                    return
                if not self._handle_rejection(error):
                    self._record_outage(error)
                    self._wait_before_retry()
                continue
            with self._condition:
                jobs.popleft()
                self._attempt_count = 0
                if self._outage_start_time is not None:
                    logger.info(f"The connection to {self._service_name} is restored.")
                self._outage_start_time = None
                self._last_progress_time = time.monotonic()
                if not jobs:
                    self._condition.notify_all()

    def _wait_before_retry(self) -> None:
        time.sleep(0.5)
        self._retry_now.wait(min(2 ** min(self._failure_count, 10), _MAX_BACKOFF_SECONDS))
        self._retry_now.clear()

    def _handle_rejection(self, error: Exception) -> bool:
        """Skip or immediately retry the job that raised `error`. Return False for an outage."""
        if self._is_permanent is None or self.connection is None:
            self._attempt_count = 0  # a failure to connect does not count against the job
            return False
        self._attempt_count += 1
        if not self._is_permanent(error):
            if self._attempt_count < _MAX_ATTEMPTS:
                return False
        elif self._attempt_count == 1 and not self.rejections:
            self.connection = None  # the connection may refer to a run that was since deleted
            return True
        with self._condition:
            if not self._is_stopped:
                self._jobs.popleft()
            self._attempt_count = 0
            self._last_progress_time = time.monotonic()
            self.rejections.append(_summarize_error(error))
            self._condition.notify_all()
        return True

    def _record_outage(self, error: Exception) -> None:
        if isinstance(error, ServiceUnavailableError):
            message = str(error)
        else:
            message = f"A write to {self._service_name} failed ({_summarize_error(error)})."
        with self._condition:
            self.connection = None
            self._failure_count += 1
            self._outage_message = message
            if self._outage_start_time is None:
                self._outage_start_time = time.monotonic()
                logger.warning(f"{message} The command continues, and retries its writes.")
            self._condition.notify_all()


def _summarize_error(error: Exception) -> str:
    return redact_secrets(str(error)).strip().partition("\n")[0]
