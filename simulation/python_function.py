"""`kind: python`: a function from a dict of parameter values to a dict of outputs."""

import shutil
import signal
import subprocess
import threading
import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import PositiveFloat

from simulation.errors import ConfigurationError, is_disk_full, prefix_error_path
from simulation.failures import is_external_kill, is_host_failure
from simulation.hashing import compute_hash
from simulation.protocols import SimulationResult
from simulation.settings import OneOrMore, Settings
from simulation.spec import Design, Output, ParameterBinding, resolve_design
from simulation.text import decode_text
from simulation.user_code import (
    TRANSIENT_ERRORS,
    UserFunction,
    find_data_files,
    format_user_exception,
)
from simulation.validation import extract_output_values, validate_no_edits

_MAX_OUTPUT_LENGTH = 10_000


class PythonSettings(Settings):
    kind: Literal["python"]
    function: str
    """The function to call, as "file.py:name"."""
    files: OneOrMore[str] = []
    """Data files that the function reads."""
    timeout: PositiveFloat = 86_400
    """Seconds for one simulation. The timeout takes effect when control returns to Python, and is
    not enforced on Windows."""


@dataclass(frozen=True)
class PythonSimulator:
    """A `Simulator` that calls a user's function in the worker's process."""

    function: UserFunction
    bindings: Mapping[str, ParameterBinding]
    output_names: tuple[str, ...]
    timeout: float

    @classmethod
    def from_settings(
        cls,
        settings: PythonSettings,
        study_directory: Path,
        bindings: Mapping[str, ParameterBinding],
        outputs: Mapping[str, Output],
    ) -> Self:
        validate_no_edits("a Python simulator", bindings, outputs)
        data_files = find_data_files(settings.files, study_directory)
        with prefix_error_path("simulator", "function"):
            function = UserFunction.from_reference(settings.function, study_directory, data_files)
        return cls(function, bindings, tuple(outputs), settings.timeout)

    def compute_key(self, design: Design) -> str:
        return compute_hash("python", self.function.key, resolve_design(design, self.bindings))

    def compute_output_keys(self) -> dict[str, str]:
        return {name: compute_hash(name) for name in self.output_names}

    def get_versions(self) -> dict[str, str]:
        return {}

    def verify_designs(self, designs: Sequence[Design]) -> None:
        """Import the function, without calling it."""
        with prefix_error_path("simulator", "function"), self.function.activate():
            pass

    def list_targets(self, design: Design) -> dict[str, list[str]]:
        return {name: [f"{self.function.script}:{self.function.name}"] for name in self.bindings}

    def simulate(self, design: Design, output_directory: Path | None = None) -> SimulationResult:
        start_time = time.perf_counter()
        try:
            values = self._call_function(design, output_directory)
        except (Exception, SystemExit, _SimulationTimeout) as error:
            if isinstance(error, OSError) and is_disk_full(error):
                raise
            is_timeout = isinstance(error, _SimulationTimeout)
            message = str(error) if is_timeout else format_user_exception(error)
            log = traceback.format_exc() + _get_captured_output(error)
            has_transient_type = isinstance(error, (ConfigurationError, *TRANSIENT_ERRORS))
            return SimulationResult(
                error=message,
                log=log,
                transient=is_timeout or has_transient_type or is_host_failure(message, log),
                killed=is_external_kill(message, log),
                seconds=time.perf_counter() - start_time,
            )
        return SimulationResult(values=values, seconds=time.perf_counter() - start_time)

    def _call_function(self, design: Design, output_directory: Path | None) -> dict[str, float]:
        with self.function.activate() as function:
            try:
                with _enforce_timeout(self.timeout):
                    result = function(resolve_design(design, self.bindings))
                    return extract_output_values(self.output_names, result)
            finally:
                if output_directory:
                    shutil.copytree(".", output_directory, dirs_exist_ok=True)


def _get_captured_output(error: BaseException) -> str:
    """Return the end of a failed child process's output, which the traceback omits."""
    if not isinstance(error, subprocess.CalledProcessError):
        return ""
    output: str | bytes = error.stderr or error.stdout or ""
    text = decode_text(output) if isinstance(output, bytes) else output
    return text[-_MAX_OUTPUT_LENGTH:]


class _SimulationTimeout(BaseException):
    """Derives from BaseException, so that `except Exception` in user code does not catch it."""


@contextmanager
def _enforce_timeout(seconds: float) -> Iterator[None]:
    if not hasattr(signal, "SIGALRM") or threading.current_thread() is not threading.main_thread():
        yield
        return

    def raise_timeout(*_: object) -> None:
        raise _SimulationTimeout(f"Timed out after {seconds:g} s (simulator.timeout).")

    previous_handler = signal.signal(signal.SIGALRM, raise_timeout)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler)
