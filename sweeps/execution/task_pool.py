"""Keep a bounded number of tasks in flight on a cluster whose nodes join and leave."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from sweeps.execution.cluster import GPU_ONLY_LABEL, Cluster, ObjectReference
from sweeps.execution.task_errors import describe_error, is_out_of_memory, is_transient_error

logger = logging.getLogger(__name__)

GPU_FRACTION_PER_TASK = 0.25  # a small neural network leaves most of a GPU idle
GPU_TIMEOUT_SECONDS = 15 * 60  # for a GPU node to be provisioned, boot and install packages
_MAX_RETRIES = 5  # for transient errors; spot nodes are often preempted together
_RESERVATION_GROWTH = 4  # the factor on a task's CPUs and GPUs after it runs out of memory
_GRACE_SECONDS = 10
_POLL_INTERVAL_SECONDS = 1.0
_BATCH_TIMEOUT_SECONDS = 0.05
_MAX_EMBEDDED_CANCELLATIONS = 100


@dataclass(frozen=True)
class ResourceRequest:
    """The resources that a task reserves. `gpus` can be a fraction; `memory` is in bytes."""

    gpus: float = 0
    memory: float = 0
    cpus: int = 1


@dataclass(frozen=True)
class TaskResult[Tag]:
    """A finished task.

    Attributes:
        value: The return value, or the exception of a task that raised or exhausted its retries.
        host: The name of the machine that returned the value.
        gpus: The fraction of a GPU that the task reserved.
    """

    tag: Tag
    value: Any
    host: str = ""
    gpus: float = 0


@dataclass
class _Submission[Tag]:
    tag: Tag
    pickled_call: list[Any]
    resources: ResourceRequest
    retry_count: int = 0
    submit_time: float = 0.0
    deadline: float = math.inf
    """When to resubmit the task. Finite only if the task may have been on a lost node."""


def _create_portable_task() -> Callable[..., Any]:
    # A nested function is pickled by value, so it also runs where bemsweep is missing or differs.
    def run_bemsweep_task(
        required_versions: dict[str, str], *pickled_call: bytes
    ) -> tuple[str, str, str, Any]:
        """Return the node id and the host name, followed by the result of `execute_task`."""
        import socket

        import ray

        node_id = ray.get_runtime_context().get_node_id()
        host = socket.gethostname()
        try:
            from sweeps.execution.worker import execute_task
        except ImportError as error:
            return node_id, host, f"it lacks this version of bemsweep ({error})", None
        return node_id, host, *execute_task(required_versions, pickled_call)

    return run_bemsweep_task


class TaskPool[Tag]:
    """Tasks in flight, each identified by a tag. Exiting the `with` block cancels them.

    The pool retries a task after a transient error, and `len(pool)` counts unfinished tasks.

    Attributes:
        tasks_per_cpu: The target number of tasks in flight per CPU. Callers may change it.
        node_wait_seconds: The total time during which some task had no node that could run it.
    """

    def __init__(
        self, cluster: Cluster, *, tasks_per_cpu: float, max_in_flight: float = math.inf
    ) -> None:
        """Connect to `cluster`. `max_in_flight` caps `free_slot_count` on a cluster of any size."""
        self.tasks_per_cpu = tasks_per_cpu
        self.node_wait_seconds = 0.0
        self._max_in_flight = max_in_flight
        self._cluster = cluster
        self._ray = cluster.ray
        # With `max_retries` above 0, Ray retries a task that it kills for memory without limit.
        self._remote_function = self._ray.remote(max_calls=0, max_retries=0)(
            _create_portable_task()
        )
        self._configured_functions: dict[tuple[ResourceRequest, str], Any] = {}
        self._submissions: dict[Any, _Submission[Tag]] = {}
        self._nodes = cluster.list_nodes()
        self._last_poll_time = time.monotonic()
        self._missing_resource = ""
        self._gpu_wait_seconds = 0.0
        self._lost_node_ids = cluster.get_lost_node_ids()
        self._recently_lost_node_ids: set[str] = set()
        self._max_task_seconds = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._cluster.is_embedded and len(self._submissions) > _MAX_EMBEDDED_CANCELLATIONS:
            return  # Ray's shutdown ends that many tasks faster
        for task in self._submissions:
            # Without `force`, a worker that waits for its engine would not be interrupted.
            self._ray.cancel(task, force=True)

    def __len__(self) -> int:
        return len(self._submissions)

    @property
    def cpu_count(self) -> int:
        """The number of CPUs for tasks without a GPU, as of the last poll."""
        return int(sum(node.cpu_count for node in self._nodes if not node.is_gpu_only))

    @property
    def free_slot_count(self) -> int:
        """The number of tasks that the caller should submit now."""
        cpu_count = self.cpu_count
        # An autoscaler starts nodes only for queued tasks, so fast growth needs a longer queue.
        unstarted_cpu_count = max(self._cluster.autoscaler_limits.cpu_count - cpu_count, 0)
        growth = min(unstarted_cpu_count, max(3 * cpu_count, 32))
        limit = min(self.tasks_per_cpu * cpu_count + growth, self._max_in_flight)
        # A task that has a deadline may be on a lost node, so it does not occupy a slot.
        active_count = sum(
            submission.deadline == math.inf for submission in self._submissions.values()
        )
        return max(0, max(1, int(limit)) - active_count)

    def submit(
        self,
        tag: Tag,
        function: Callable[..., Any],
        *arguments: Any,
        uses_gpu: bool = False,
        memory: float = 0,
    ) -> None:
        """Run `function(*arguments)` on a worker.

        Args:
            tag: Identifies the task in its `TaskResult`.
            arguments: Picklable values, or references from `Cluster.put_object`.
            uses_gpu: Reserve part of a GPU if the cluster has one or can start one.
            memory: The bytes to reserve, at most those of the largest node.
        """
        pickled_call = [
            part.reference
            if isinstance(part, ObjectReference)
            else self._ray.cloudpickle.dumps(part)
            for part in (function, *arguments)
        ]
        resources = ResourceRequest(gpus=GPU_FRACTION_PER_TASK if uses_gpu else 0.0, memory=memory)
        self._send_task(_Submission(tag, pickled_call, resources))

    def collect_results(self, batch_size: int = 1) -> list[TaskResult[Tag]]:
        """Return the finished tasks. Wait up to 1 s for one, then briefly for `batch_size`.

        Raises:
            BemsweepError: Most nodes of the cluster cannot run tasks.
        """
        tasks = list(self._submissions)
        ready_tasks, _ = self._ray.wait(tasks, timeout=_POLL_INTERVAL_SECONDS)
        if ready_tasks and batch_size > 1:
            self._ray.wait(
                tasks, num_returns=min(batch_size, len(tasks)), timeout=_BATCH_TIMEOUT_SECONDS
            )
        ready_tasks, _ = self._ray.wait(tasks, num_returns=len(tasks), timeout=0)
        results = [result for task in ready_tasks if (result := self._collect_result(task))]
        if time.monotonic() - self._last_poll_time >= _POLL_INTERVAL_SECONDS:
            self._poll_nodes()
        return results

    def _collect_result(self, task: Any) -> TaskResult[Tag] | None:
        """Return the result of a ready `task`, or None if it was resubmitted."""
        submission = self._submissions.pop(task)
        try:
            node_id, host, exclusion_reason, value = self._ray.get(task)
        except self._ray.exceptions.RayError as error:
            cause = getattr(error, "cause", None) or error
            is_retried = self._retry_task(submission, cause)
            return None if is_retried else TaskResult(submission.tag, cause)
        if exclusion_reason:
            self._cluster.exclude_node(node_id, exclusion_reason)
            self._nodes = self._cluster.list_nodes()
            self._send_task(submission)
            return None
        if submission.deadline == math.inf:
            task_seconds = time.monotonic() - submission.submit_time
            self._max_task_seconds = max(self._max_task_seconds, task_seconds)
        return TaskResult(submission.tag, value, host, submission.resources.gpus)

    def _retry_task(self, submission: _Submission[Tag], error: BaseException) -> bool:
        """Resubmit the task if `error` is transient and retries remain. Return whether it was."""
        description = describe_error(error)
        if not is_transient_error(description) or submission.retry_count == _MAX_RETRIES:
            return False
        resources = submission.resources
        if is_out_of_memory(description):
            # With a larger reservation, fewer concurrent tasks share the node's memory.
            gpus = min(1, _RESERVATION_GROWTH * resources.gpus)
            resources = replace(resources, cpus=_RESERVATION_GROWTH * resources.cpus, gpus=gpus)
        retry_count = submission.retry_count + 1
        self._send_task(replace(submission, resources=resources, retry_count=retry_count))
        return True

    def _send_task(self, submission: _Submission[Tag]) -> None:
        resources = self._clamp_resources(submission.resources)
        remote_function = self._get_configured_function(resources)
        task = remote_function.remote(self._cluster.required_versions, *submission.pickled_call)
        self._submissions[task] = replace(
            submission, resources=resources, submit_time=time.monotonic(), deadline=math.inf
        )

    def _get_configured_function(self, resources: ResourceRequest) -> Any:
        """Return the remote function that reserves `resources` and avoids unusable nodes."""
        excluded_ids = ",".join([*self._cluster.excluded_nodes, *self._recently_lost_node_ids])
        if (resources, excluded_ids) not in self._configured_functions:
            label_selector = {}
            if not resources.gpus and not self._cluster.is_embedded:
                label_selector[GPU_ONLY_LABEL] = "!true"
            if excluded_ids:
                label_selector["ray.io/node-id"] = f"!in({excluded_ids})"
            self._configured_functions[resources, excluded_ids] = self._remote_function.options(
                num_cpus=resources.cpus,
                num_gpus=resources.gpus,
                memory=resources.memory,
                label_selector=label_selector,
            )
        return self._configured_functions[resources, excluded_ids]

    def _clamp_resources(self, resources: ResourceRequest) -> ResourceRequest:
        """Reduce `resources` to what some node can provide, as Ray would wait indefinitely."""
        limits = self._cluster.autoscaler_limits
        if resources.gpus:
            expects_gpu_node = limits.has_gpus and self._gpu_wait_seconds < GPU_TIMEOUT_SECONDS
            if not expects_gpu_node and not self._has_gpu_node():
                return ResourceRequest()
            return self._clamp_cpus(resources)
        max_memory = limits.max_task_memory
        if max_memory is None:
            memory_sizes = [node.memory for node in self._nodes if not node.is_gpu_only]
            max_memory = max(memory_sizes, default=resources.memory)
        return self._clamp_cpus(replace(resources, memory=min(resources.memory, int(max_memory))))

    def _clamp_cpus(self, resources: ResourceRequest) -> ResourceRequest:
        """Limit the CPUs to those of the largest node that provides the other `resources`."""
        if resources.cpus == 1:
            return resources
        cpu_counts = [
            int(node.cpu_count)
            for node in self._nodes
            if node.memory >= resources.memory
            and (node.gpu_count if resources.gpus else not node.is_gpu_only)
        ]
        return replace(resources, cpus=min(resources.cpus, max(cpu_counts, default=1)))

    def _has_gpu_node(self) -> bool:
        return any(node.gpu_count for node in self._nodes)

    def _poll_nodes(self) -> None:
        """Refresh the node list, and resubmit tasks that are overdue or that no node can run."""
        self._nodes = self._cluster.list_nodes()
        now = time.monotonic()
        requests = {submission.resources for submission in self._submissions.values()}
        missing_resource = self._update_wait_times(requests, now - self._last_poll_time)
        self._last_poll_time = now
        infeasible = {request for request in requests if self._clamp_resources(request) != request}
        if any(request.gpus and not self._clamp_resources(request).gpus for request in infeasible):
            logger.warning("No GPU node is available, so neural networks train on CPUs.")
        elif missing_resource and missing_resource != self._missing_resource:
            logger.info(f"Waiting for a node with {missing_resource}.")
        self._missing_resource = missing_resource
        self._set_deadlines_after_node_loss(now)
        for task, submission in list(self._submissions.items()):
            is_overdue = now > submission.deadline and not missing_resource
            if is_overdue or submission.resources in infeasible:
                self._ray.cancel(task, force=True)
                self._send_task(self._submissions.pop(task))

    def _update_wait_times(self, requests: set[ResourceRequest], elapsed_seconds: float) -> str:
        """If no node has a resource of `requests`, count the time and return that resource."""
        if any(request.gpus for request in requests) and not self._has_gpu_node():
            self._gpu_wait_seconds += elapsed_seconds
            self.node_wait_seconds += elapsed_seconds
            return "a GPU"
        if not self.cpu_count and any(not request.gpus for request in requests):
            self.node_wait_seconds += elapsed_seconds
            return "CPUs"
        return ""

    def _set_deadlines_after_node_loss(self, now: float) -> None:
        """Give every task in flight a deadline if a node was lost since the last poll.

        When a node disappears without notice, Ray waits minutes for its tasks, and blocks all tasks
        with the same scheduling options. Excluding the node gives new tasks a separate queue. Ray
        does not report where a task runs, so any task that takes unusually long is resubmitted.
        """
        newly_lost_ids = self._cluster.get_lost_node_ids() - self._lost_node_ids
        if not newly_lost_ids:
            return
        self._lost_node_ids |= newly_lost_ids
        self._recently_lost_node_ids = newly_lost_ids
        if self._max_task_seconds:
            deadline = now + 2 * self._max_task_seconds + _GRACE_SECONDS
            for submission in self._submissions.values():
                submission.deadline = min(submission.deadline, deadline)
