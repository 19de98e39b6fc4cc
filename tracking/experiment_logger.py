"""Log a study to MLflow: one experiment, one parent run, and one child run per unit of work."""

import json
import math
import re
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mlflow.artifacts import download_artifacts
from mlflow.entities import Metric, Param, Run, RunTag

from tracking.client import create_client, is_server_uri, iterate_pages, translate_service_errors
from tracking.errors import TrackingError
from tracking.mlflow_compat import EXPERIMENT_TAGS, get_table_tags

HEARTBEAT_INTERVAL_SECONDS = 30
_HEARTBEAT_TIMEOUT_SECONDS = 3 * HEARTBEAT_INTERVAL_SECONDS
_ROWS_FILE = "rows.json"
_KEYS_FILE = "keys.txt"
_MAX_KEY_LENGTH = 240
_MAX_ERROR_LENGTH = 5000
_MAX_PARAM_LENGTH = 6000

RunStatus = Literal["FINISHED", "FAILED", "KILLED"]


@dataclass(frozen=True, kw_only=True)
class ChildRun:
    """The content of one child run, such as a simulation or a trial.

    Attributes:
        kind: The run's `kind` tag.
        key: A content hash of the work. Each pair of `kind` and `key` is logged only once.
        curves: Metrics that have one value per step.
        files: The content of each artifact, by relative path.
        error: The error message of a failed run; empty for a successful one.
        seconds: The duration of the work, which sets the run's start time.
    """

    kind: str
    key: str
    name: str
    params: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    curves: Mapping[str, Sequence[float]] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    error: str = ""
    seconds: float = 0.0

    @property
    def status(self) -> RunStatus:
        return "FAILED" if self.error else "FINISHED"


class _LoggedRun(NamedTuple):
    run_id: str = ""
    status: str = ""


class ExperimentLogger:
    """Synchronous, idempotent writes to a study's experiment.

    Only one driver may open a study at a time: opening marks all running child runs as killed.
    """

    def __init__(
        self,
        uri: str,
        name: str,
        artifact_directory: Path,
        driver_id: str = "",
        *,
        append_only: bool = False,
    ) -> None:
        """Open the experiment and the parent run, creating them if necessary.

        Args:
            uri: The tracking URI.
            name: The name of the study and of its experiment.
            artifact_directory: The root for artifacts, unless `uri` names a server.
            driver_id: Identifies this driver in a shared store. Empty disables heartbeats.
            append_only: Only add child runs, which is safe while another driver has the study open.

        Raises:
            ServiceUnavailableError: The store is unreachable.
            TrackingError: `uri` is invalid, or another driver is running the study.
        """
        self.client = create_client(uri)
        self.name = name
        self._driver_id = driver_id
        self._children: dict[str, dict[str, _LoggedRun]] = {}
        self._batched_keys: set[str] | None = None
        self._last_heartbeat_time = 0.0
        with translate_service_errors("MLflow", uri):
            self.experiment_id = self._ensure_experiment(uri, artifact_directory)
            existing_run = next(self._search_runs("tags.kind = 'study'"), None)
            parent_run = existing_run or self.client.create_run(
                self.experiment_id, run_name=name, tags={"kind": "study"}
            )
            self.run_id: str = parent_run.info.run_id
            self._tags: dict[str, str] = dict(parent_run.data.tags)
            if not append_only:
                self._resume_parent_run(parent_run)
            elif existing_run is None:
                self.close("FINISHED")

    def send_heartbeat(self) -> None:
        """Tell other drivers that this one is alive. Call it every HEARTBEAT_INTERVAL_SECONDS."""
        now = time.time()
        if self._driver_id and now - self._last_heartbeat_time >= HEARTBEAT_INTERVAL_SECONDS / 2:
            self._last_heartbeat_time = now
            self._log_values(self.run_id, tags={"driver": self._driver_id, "heartbeat": str(now)})

    def close(self, status: RunStatus) -> None:
        """End the parent run with `status`."""
        self.client.set_terminated(self.run_id, status)

    def log_provenance(self, study_file: str | None, versions: Mapping[str, str]) -> None:
        """Log the text of the study file, if there is one, and `versions` as tags."""
        tags = {f"version.{name}": value for name, value in versions.items()}
        self._tags |= tags
        self._log_values(self.run_id, tags=tags)
        if study_file is not None:
            self._log_bytes(self.run_id, {"study.yaml": study_file.encode()})

    def get_tag(self, name: str) -> str | None:
        """Return a tag of the parent run, without a request."""
        return self._tags.get(name)

    def set_tag(self, name: str, value: str) -> None:
        """Set a tag of the parent run."""
        self.client.set_tag(self.run_id, name, value)
        self._tags[name] = value

    def log_metrics(self, metrics: Mapping[str, float]) -> None:
        """Log the finite values of `metrics` to the parent run."""
        self._log_values(self.run_id, metrics=metrics)

    def log_curves(self, curves: Mapping[str, Sequence[float]]) -> None:
        """Log metrics that have one value per step to the parent run."""
        self._log_values(self.run_id, curves=curves)

    def log_files(self, *paths: Path) -> None:
        """Log `paths` as artifacts of the parent run."""
        for path in paths:
            self.client.log_artifact(self.run_id, str(path))

    def has_child(self, kind: str, key: str) -> bool:
        """Return whether the child run with `kind` and `key` is completely logged."""
        return self._get_children(kind).get(key, _LoggedRun()).status in ("FINISHED", "FAILED")

    def log_child(self, child: ChildRun) -> str:
        """Log `child` once, completing its run if that is partly written. Return the run id."""
        children = self._get_children(child.kind)
        run_id, status = children.get(child.key, _LoggedRun())
        if status == child.status:
            return run_id
        self.send_heartbeat()
        if not run_id:
            run_id = self.client.create_run(
                self.experiment_id,
                start_time=int((time.time() - child.seconds) * 1000),
                run_name=child.name,
                tags={"kind": child.kind, "key": child.key, "mlflow.parentRunId": self.run_id},
            ).info.run_id
        tags = dict(child.tags)
        if child.error or status == "FAILED":  # a later success clears the tag
            tags["error"] = child.error[:_MAX_ERROR_LENGTH]
        # Artifacts go first: MLflow fetches the whole run for them, and it is still small.
        self._log_bytes(run_id, child.files)
        self._log_values(
            run_id, params=child.params, metrics=child.metrics, curves=child.curves, tags=tags
        )
        self.client.set_terminated(run_id, child.status)
        children[child.key] = _LoggedRun(run_id, child.status)
        return run_id

    def get_batched_keys(self) -> set[str]:
        """Return the row keys of all completely logged batches."""
        if self._batched_keys is None:
            keys = set()
            with tempfile.TemporaryDirectory(prefix="bemsweep-") as scratch_directory:
                for run_id, status in self._get_children("batch").values():
                    if status == "FINISHED":
                        path = download_artifacts(
                            run_id=run_id,
                            artifact_path=_KEYS_FILE,
                            dst_path=scratch_directory,
                            tracking_uri=self.client.tracking_uri,
                        )
                        keys.update(Path(path).read_text().split())
            self._batched_keys = keys
        return self._batched_keys

    def log_batch(
        self,
        keys: Sequence[str],
        table: Mapping[str, Any],
        metrics: Mapping[str, float],
        files: Mapping[str, bytes],
    ) -> None:
        """Log many units of work as the rows of one child run.

        Args:
            keys: The content hash of each row.
            table: The entries "columns" and "data", as in pandas' "split" format.
            metrics: The metrics of the whole batch.
            files: The content of further artifacts, by relative path.
        """
        batched_keys = self.get_batched_keys()
        batch_number = 1
        while self.has_child("batch", str(batch_number)):
            batch_number += 1  # stops at a partly written batch, which is then overwritten
        batch_files = {_ROWS_FILE: json.dumps(table).encode(), _KEYS_FILE: "\n".join(keys).encode()}
        self.log_child(
            ChildRun(
                kind="batch",
                key=str(batch_number),
                name=f"batch-{batch_number}",
                metrics=metrics,
                tags=get_table_tags(_ROWS_FILE),
                files={**files, **batch_files},
            )
        )
        batched_keys.update(keys)

    def _ensure_experiment(self, uri: str, artifact_directory: Path) -> str:
        if experiment := self.client.get_experiment_by_name(self.name):
            if experiment.lifecycle_stage == "deleted":
                self.client.restore_experiment(experiment.experiment_id)
            return str(experiment.experiment_id)
        # A server has its own artifact store; a database without one would use ./mlruns.
        if is_server_uri(uri):
            return self.client.create_experiment(self.name, tags=EXPERIMENT_TAGS)
        directory = artifact_directory / self.name
        directory.mkdir(parents=True, exist_ok=True)
        return self.client.create_experiment(self.name, directory.as_uri(), EXPERIMENT_TAGS)

    def _resume_parent_run(self, parent_run: Run) -> None:
        if self._driver_id and parent_run.info.status == "RUNNING":
            self._reject_second_driver()
        self.send_heartbeat()
        orphaned_runs = self._search_runs("attributes.status = 'RUNNING' AND tags.kind != 'study'")
        for run in list(orphaned_runs):
            self.client.set_terminated(run.info.run_id, "KILLED")
        self.client.update_run(self.run_id, status="RUNNING")

    def _reject_second_driver(self) -> None:
        active_driver_id = self.get_tag("driver")
        heartbeat_age = time.time() - float(self.get_tag("heartbeat") or 0)
        if active_driver_id != self._driver_id and heartbeat_age < _HEARTBEAT_TIMEOUT_SECONDS:
            raise TrackingError(
                f'"{self.name}" is already running from {active_driver_id}, on the same MLflow '
                "store. Rename this study or, if that process was killed, retry in "
                f"{_HEARTBEAT_TIMEOUT_SECONDS - heartbeat_age:.0f} s."
            )

    def _get_children(self, kind: str) -> dict[str, _LoggedRun]:
        if kind not in self._children:
            self._children[kind] = {
                run.data.tags.get("key", ""): _LoggedRun(run.info.run_id, run.info.status)
                for run in self._search_runs(f"tags.kind = '{kind}'")
            }
        return self._children[kind]

    def _search_runs(self, filter_string: str) -> Iterator[Run]:
        return iterate_pages(self.client.search_runs, [self.experiment_id], filter_string)

    def _log_values(
        self,
        run_id: str,
        *,
        params: Mapping[str, Any] = {},
        metrics: Mapping[str, float] = {},
        curves: Mapping[str, Sequence[float]] = {},
        tags: Mapping[str, str] = {},
    ) -> None:
        timestamp = int(time.time() * 1000)
        all_curves = {name: [value] for name, value in metrics.items()} | {**curves}
        self.client.log_batch(
            run_id,
            metrics=[
                Metric(name, value, timestamp, step)
                for name, values in _sanitize_keys(all_curves).items()
                for step, value in enumerate(values)
                if math.isfinite(value)
            ],
            params=[
                Param(key, str(value)[:_MAX_PARAM_LENGTH])
                for key, value in _sanitize_keys(params).items()
            ],
            tags=[RunTag(key, value) for key, value in _sanitize_keys(tags).items()],
            synchronous=True,
        )

    def _log_bytes(self, run_id: str, files: Mapping[str, bytes]) -> None:
        if not files:
            return
        with tempfile.TemporaryDirectory(prefix="bemsweep-") as scratch_directory:
            for name, content in files.items():
                path = Path(scratch_directory, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            self.client.log_artifacts(run_id, scratch_directory)


def _sanitize_keys(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return `values` under unique keys that MLflow accepts, as it rejects many column names."""
    sanitized: dict[str, Any] = {}
    for name, value in values.items():
        key = re.sub(r"[^\w .-]|^\.+", "_", name)[:_MAX_KEY_LENGTH]
        while key in sanitized:
            key += "_"
        sanitized[key] = value
    return sanitized
