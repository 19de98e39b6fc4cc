"""Execute a task in a worker process."""

import os
import pickle
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from threadpoolctl import threadpool_limits

from simulation.errors import MissingEngineError, is_disk_full
from sweeps.execution.installation import describe_version_mismatch

_THREAD_COUNT_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("NUMEXPR_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
)


def execute_task(
    required_versions: Mapping[str, str], pickled_call: Sequence[bytes]
) -> tuple[str, Any]:
    """Run `pickled_call`, which holds a pickled function followed by its pickled arguments.

    Returns:
        "" and the function's value; or the reason that this node cannot run tasks, and None.
    """
    if mismatch := describe_version_mismatch(required_versions):
        return mismatch, None
    _prepare_process()
    function, *arguments = map(pickle.loads, pickled_call)
    try:
        return "", function(*arguments)
    except MissingEngineError as error:
        return str(error), None
    except OSError as error:
        if not is_disk_full(error):
            raise
        return "the disk of its temporary directory is full", None


@cache
def _prepare_process() -> None:
    # A task reserves one CPU. The variables limit libraries that load later; numpy is loaded.
    os.environ.update(dict.fromkeys(_THREAD_COUNT_VARIABLES, "1"))
    threadpool_limits(1)
    # The embedded Ray runs with a private HOME, but user code expects the real one.
    if home := os.environ.get("BEMSWEEP_USER_HOME"):
        os.environ["HOME"] = os.environ["USERPROFILE"] = home
