"""Run the engine in a prepared directory, and classify failures as permanent or transient."""

import shutil
import subprocess
from pathlib import Path

from simulation.energyplus.engine.error_file import ErrorFile
from simulation.energyplus.engine.installs import Engine
from simulation.failures import require_free_space
from simulation.protocols import SimulationResult

_KILLED_STATUSES = (-9, -15)  # SIGKILL and SIGTERM: out of memory, or a node that shuts down


class EngineFailedError(Exception):
    """The engine did not complete. `result` describes the failure."""

    def __init__(self, reason: str, *, transient: bool, killed: bool = False) -> None:
        super().__init__(reason)
        self.result = SimulationResult(error=reason, transient=transient, killed=killed)


def run_engine(engine: Engine, directory: Path, timeout: float, *, expand_objects: bool) -> None:
    """Simulate `in.idf` with `in.epw` in `directory`.

    Args:
        timeout: The time limit of each program, in seconds.
        expand_objects: Whether to run ExpandObjects first, as HVAC templates require.

    Raises:
        EngineFailedError: The engine reported a fatal error, timed out or was terminated.
        OSError: The disk is full.
    """
    try:
        if expand_objects:
            # The engine's -x option would start a grandchild process, which survives a kill.
            shutil.copy(engine.idd_path, directory)
            engine.run_program("ExpandObjects", cwd=directory, timeout=timeout)
        idf_name = "expanded.idf" if (directory / "expanded.idf").exists() else "in.idf"
        status = engine.run_program(
            "energyplus", "-w", "in.epw", idf_name, cwd=directory, timeout=timeout
        )
    except subprocess.TimeoutExpired:
        reason = f"Timed out after {timeout:g} s (simulator.timeout)."
        raise EngineFailedError(reason, transient=True) from None
    error_file = ErrorFile.from_directory(directory)
    if not status and error_file.is_completed:
        return
    require_free_space(directory)
    is_fatal = "**  Fatal  **" in error_file.text
    if is_fatal:
        reason = error_file.failure_reason
    else:
        reason = f"EnergyPlus ended unexpectedly (exit status {status})."
    raise EngineFailedError(reason, transient=not is_fatal, killed=status in _KILLED_STATUSES)
