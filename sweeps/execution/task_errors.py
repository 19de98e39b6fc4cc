"""Classify a task's exception as a failure of the machine or of the task itself.

The classification uses the text, because stored trials hold nothing else, and because torch raises
plain RuntimeErrors.
"""

import re

_OUT_OF_MEMORY_PATTERN = re.compile(
    r"^\w*MemoryError:|out of memory|bad_alloc|ALLOC_FAILED|(can't|cannot|failed to) allocate",
    re.IGNORECASE,
)
_HOST_FAILURE_PATTERN = re.compile(
    r"^(WorkerCrashed|NodeDied|LocalRayletDied|OwnerDied|OutOfDisk|Object\w+|RaySystem|TaskCancelled"
    r"|TaskUnschedulable|RuntimeEnvSetup)Error:|CUDA error"
)


def describe_error(error: object) -> str:
    """Return the type and message of `error`, in the format that the predicates here expect."""
    return f"{type(error).__name__}: {error}"


def summarize_error(error: BaseException) -> str:
    """Return the first line of the description of `error`, as Ray's messages are long."""
    return describe_error(error).strip().partition("\n")[0]


def is_out_of_memory(description: str) -> bool:
    """Return whether `description` reports a failed allocation or a kill for lack of memory."""
    return bool(_OUT_OF_MEMORY_PATTERN.search(description))


def is_transient_error(description: str) -> bool:
    """Return whether the task may succeed at another time or on another node."""
    return is_out_of_memory(description) or bool(_HOST_FAILURE_PATTERN.search(description))
