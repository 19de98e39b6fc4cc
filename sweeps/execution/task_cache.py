"""Run tasks on Ray once, and cache their results in the study's state."""

import io
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simulation.hashing import compute_hash
from sweeps.errors import BemsweepError
from sweeps.execution.cluster import Cluster
from sweeps.execution.task_errors import describe_error, is_transient_error, summarize_error
from sweeps.execution.task_pool import TaskPool
from sweeps.progress import Progress
from sweeps.storage.cached_task_types import CachedTaskType
from sweeps.storage.revisions import get_revision_parts
from sweeps.storage.study_state import StudyState

Arrays = dict[str, NDArray[Any]]
TaskFunction = Callable[..., Mapping[str, Any]]
"""Returns named values that numpy can store without pickle."""


@dataclass(frozen=True)
class CachedTaskRunner:
    """Starts Ray only if `state` lacks a result."""

    cluster: Cluster
    state: StudyState

    def run_tasks[Tag: Hashable](
        self,
        task_type: CachedTaskType,
        input_key: str,
        functions: Mapping[Tag, TaskFunction],
        *,
        label: str,
        uses_gpu: Callable[[Tag], bool] = lambda tag: False,
        on_result: Callable[[Tag, Arrays], None] = lambda tag, result: None,
    ) -> dict[Tag, Arrays]:
        """Return the result of each function, from the cache or else from a Ray task.

        A result whose "done" is below 1 is a checkpoint: it is stored, and the function is called
        again with the checkpoint as its argument.

        Args:
            task_type: With `input_key` and a function's tag, it forms the cache key.
            input_key: A hash of the inputs that all functions share.
            functions: The tasks by tag. Tags and the names in a result are stored.
            label: The progress message, which is not part of any key.
            uses_gpu: Whether the task with a tag requests a GPU.
            on_result: Called once for each final result, cached or new.

        Raises:
            BemsweepError: A task failed.
        """
        revisions = get_revision_parts([task_type])
        keys = {tag: compute_hash(task_type.value, input_key, tag, *revisions) for tag in functions}
        results = {
            tag: _deserialize_result(self.state.get_task_result(keys[tag])) for tag in functions
        }
        queue = [tag for tag in reversed(results) if not _is_final(results[tag])]
        for tag, result in results.items():
            if _is_final(result):
                on_result(tag, result)
        if not queue:
            return results
        with (
            TaskPool[Tag](self.cluster, tasks_per_cpu=2) as pool,
            Progress(label, len(queue)) as progress,
        ):
            while queue or pool:
                while queue and pool.free_slot_count:
                    tag = queue.pop()
                    checkpoints = [results[tag]] if results[tag] else []
                    task = partial(_run_and_serialize, functions[tag], *checkpoints)
                    pool.submit(tag, task, uses_gpu=uses_gpu(tag))
                for task_result in pool.collect_results():
                    tag = task_result.tag
                    if isinstance(task_result.value, BaseException):
                        reason = _format_failure(task_result.value)
                        raise BemsweepError(f"{label} failed for {tag}: {reason}")
                    self.state.set_task_result(keys[tag], task_result.value)
                    results[tag] = _deserialize_result(task_result.value)
                    if _is_final(results[tag]):
                        on_result(tag, results[tag])
                        progress.advance()
                    else:
                        queue.append(tag)
        return results


def _format_failure(error: BaseException) -> str:
    if is_transient_error(describe_error(error)):
        return f"{summarize_error(error)}\nFinished work is kept, and the same command retries."
    return str(error)


def _is_final(result: Arrays) -> bool:
    return bool(result) and bool(result.get("done", 1) >= 1)


def _deserialize_result(content: bytes | None) -> Arrays:
    return dict(np.load(io.BytesIO(content))) if content else {}


def _run_and_serialize(function: TaskFunction, *arguments: Arrays) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **function(*arguments))
    return buffer.getvalue()
