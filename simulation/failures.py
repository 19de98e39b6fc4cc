"""Recognize failures that the host caused, which may not recur for the same design."""

import errno
import os
import re
import shutil
from pathlib import Path

_MIN_FREE_BYTES = 1 << 20
# Linux numbers of SIGHUP, SIGINT, SIGQUIT, SIGKILL, SIGUSR1, SIGUSR2, SIGTERM and SIGXCPU.
_EXTERNAL_SIGNALS = (1, 2, 3, 9, 10, 12, 15, 24)
_KILLED_STATUSES = {
    *(-number for number in _EXTERNAL_SIGNALS),
    *(128 + number for number in _EXTERNAL_SIGNALS),  # as a shell reports them
    *(256 - number for number in (9, 15)),  # from a wrapper that exits with a negative status
}
# EX_TEMPFAIL; timeout(1); a shell that cannot run or find a program; SIGXFSZ, for `ulimit -f`.
_HOST_STATUSES = {75, 124, 126, 127, -25, 128 + 25}

_EXIT_STATUS = re.compile(
    r"(?:exit status|SystemExit:|(?:exit(?:ed with)? code:?|\] Error)(?! -)) (-?\d+)"
    r"|(?:died with <Signals\.\w+:|(?:by|on|with) signal) (\d+)"
)
# A wrapper (Python, make, mpirun) ends its output with its child's status, and exits with its own.
_WRAPPER_LINE_COUNT = 3
_KILLED_MESSAGE = re.compile(
    r"^(?:Killed|Terminated)(?:: \d+)?\s*$"  # a shell that outlives its child prints these two
    r"|(?:: line \d+: +\d+|\*\*\* \[.*\]) (?:Killed|Terminated)"
    r"|BrokenProcessPool|TerminatedWorkerError|oom[-_]kill",
    re.MULTILINE,
)
_RESOURCE_MESSAGE = re.compile(
    r"no space left on device|disk quota exceeded|disk (?:is )?full|not enough space on the disk"
    r"|MemoryError|bad_alloc|out of memory|(?:cannot|can't) allocate memory|memory exhausted"
    r"|insufficient (?:virtual )?memory|not enough memory|too many open files"
    r"|TimeoutExpired",
    re.IGNORECASE,
)


def is_external_kill(error: str, log: str) -> bool:
    """Return whether `error` or `log` shows an external signal to the program or its child."""
    has_killed_status = not _KILLED_STATUSES.isdisjoint(_parse_exit_statuses(error, log))
    return has_killed_status or bool(_KILLED_MESSAGE.search(f"{error}\n{log}"))


def is_host_failure(error: str, log: str) -> bool:
    """Return whether `error` or `log` shows a kill, or a lack of memory, disk or a program."""
    return (
        is_external_kill(error, log)
        or not _HOST_STATUSES.isdisjoint(_parse_exit_statuses(error, log))
        or bool(_RESOURCE_MESSAGE.search(f"{error}\n{log}"))
    )


def require_free_space(directory: Path) -> None:
    """Raise OSError if the disk of `directory` is full, so that its files may be truncated."""
    if shutil.disk_usage(directory).free < _MIN_FREE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(directory))


def _parse_exit_statuses(error: str, log: str) -> list[int]:
    """Return the exit statuses that are mentioned. A signal is negative, as in `subprocess`."""
    text = "\n".join([error, *log.strip().splitlines()[-_WRAPPER_LINE_COUNT:]])
    return [int(status or f"-{signal}") for status, signal in _EXIT_STATUS.findall(text)]
