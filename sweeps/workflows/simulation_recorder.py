"""Log each simulation to MLflow once: as a child run, or in a large sweep as a row of a batch."""

import time
from collections.abc import Iterable
from functools import partial

from simulation.hashing import compute_hash
from sweeps.datasets.results_table import build_results_table
from sweeps.execution.sweep import Sweep
from sweeps.recording.background_writer import BackgroundWriter
from sweeps.study.loader import Study
from tracking.experiment_logger import ChildRun, ExperimentLogger

MAX_CHILD_RUNS = 2000  # MLflow creates about 100 runs a second
BATCH_ROW_COUNT = 1000
_BATCH_INTERVAL_SECONDS = 300
_MAX_ERROR_FILES_PER_BATCH = 20
_COMPLETION_TAG = "simulations"
"""Holds the hash of the logged results, so that a finished study need not list its child runs."""


class SimulationRecorder:
    """Submits the results of `sweep` to `writer`, and skips those that MLflow already has."""

    def __init__(
        self, study: Study, sweep: Sweep, writer: BackgroundWriter[ExperimentLogger]
    ) -> None:
        self._study = study
        self._sweep = sweep
        self._writer = writer
        formulas = {name: formula.text for name, formula in study.outputs.formulas.items()}
        self._output_keys = sweep.simulator.compute_output_keys() | formulas
        self._seen_keys = set(sweep.results)
        self._initial_hash = self._hash_results()
        self._buffered_keys: list[str] = []
        self._last_flush_time = time.monotonic()

    def record_cached_results(self) -> None:
        """Submit the initial results, which MLflow may lack after a kill or an outage."""
        self._submit_results(list(self._sweep.results), is_cached=True)

    def record_results(self, keys: Iterable[str]) -> None:
        """Submit the results of `keys`. A large sweep buffers them until a batch is due."""
        new_keys = [key for key in keys if key not in self._seen_keys]
        self._seen_keys.update(new_keys)
        self._buffered_keys += new_keys
        if (
            not self._uses_batches
            or len(self._buffered_keys) >= BATCH_ROW_COUNT
            or time.monotonic() - self._last_flush_time >= _BATCH_INTERVAL_SECONDS
        ):
            self._flush_buffer()

    def mark_complete(self) -> None:
        """Submit all remaining results, and then set the completion tag."""
        # An adaptive design may have added designs whose results were already cached.
        self.record_results(self._sweep.results)
        self._flush_buffer()
        results_hash = self._hash_results()
        self._writer.submit_if_none_rejected(
            lambda experiment: experiment.set_tag(_COMPLETION_TAG, results_hash)
        )

    @property
    def _uses_batches(self) -> bool:
        return len(self._sweep.designs) > MAX_CHILD_RUNS

    def _hash_results(self) -> str:
        statuses = {key: result.ok for key, result in self._sweep.results.items()}
        return compute_hash(statuses, self._output_keys)

    def _flush_buffer(self) -> None:
        self._submit_results(self._buffered_keys, is_cached=False)
        self._buffered_keys = []
        self._last_flush_time = time.monotonic()

    def _submit_results(self, keys: list[str], *, is_cached: bool) -> None:
        chunk_size = 2 * BATCH_ROW_COUNT if self._uses_batches else 1
        for start in range(0, len(keys), chunk_size):
            chunk = keys[start : start + chunk_size]
            self._writer.submit(partial(self._log_results, chunk, self._uses_batches, is_cached))

    def _log_results(
        self, keys: list[str], as_batch: bool, is_cached: bool, experiment: ExperimentLogger
    ) -> None:
        if is_cached and experiment.get_tag(_COMPLETION_TAG) == self._initial_hash:
            return
        key_by_row_key = {}
        for key in keys:
            run_key = compute_hash(key, self._output_keys, self._sweep.get_design(key))
            # Batches are immutable, so a design that fails and later succeeds gets a second row.
            row_key = run_key if self._sweep.results[key].ok else f"{run_key}-failed"
            if row_key in experiment.get_batched_keys():
                continue
            if as_batch and not experiment.has_child("simulation", run_key):
                key_by_row_key[row_key] = key
            else:
                experiment.log_child(self._build_child_run(run_key, key))
        if key_by_row_key:
            self._log_batch(experiment, key_by_row_key)

    def _build_child_run(self, run_key: str, key: str) -> ChildRun:
        design = self._sweep.get_design(key)
        result = self._sweep.results[key]
        values = self._study.outputs.evaluate_formulas(design, result.values)
        return ChildRun(
            kind="simulation",
            key=run_key,
            name=f"design-{self._sweep.id_by_key[key]}",
            params=design,
            metrics={**values, "seconds": result.seconds, "severe": result.severe},
            error=result.error,
            files={"error.txt": result.log.encode(errors="replace")} if result.log else {},
            seconds=result.seconds,
        )

    def _log_batch(self, experiment: ExperimentLogger, key_by_row_key: dict[str, str]) -> None:
        sweep = self._sweep
        rows = [
            (sweep.id_by_key[key], sweep.get_design(key), sweep.results[key])
            for key in key_by_row_key.values()
        ]
        frame = build_results_table(self._study, sorted(rows, key=lambda row: row[0])).frame
        cells = frame.astype(object).where(frame.notna(), None)
        failures = [(design_id, result) for design_id, _, result in rows if not result.ok]
        experiment.log_batch(
            list(key_by_row_key),
            cells.to_dict("split", index=False),
            metrics={"designs": len(rows), "failed": len(failures)},
            files={
                f"errors/design-{design_id}.txt": result.log.encode(errors="replace")
                for design_id, result in failures[:_MAX_ERROR_FILES_PER_BATCH]
            },
        )
