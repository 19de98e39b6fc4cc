"""Write the results of a study's sweep to its directory, its summary and MLflow."""

import json
import logging
import shlex
import time
from collections.abc import Sequence

from simulation.protocols import VERSION_WARNING_KEY
from sweeps.datasets.results_table import ResultsTable, build_results_table
from sweeps.errors import InputError
from sweeps.execution.engine_messages import summarize_engine_messages, warn_about_engine_messages
from sweeps.execution.sweep import Sweep, count_failure_causes, format_short_run_warning
from sweeps.provenance.fingerprint import save_results_fingerprint
from sweeps.recording.run_logger import RunLogger
from sweeps.storage.study_state import MetadataKey
from sweeps.storage.study_store import StudyStore
from sweeps.storage.summary_schema import SimulationSummary
from sweeps.study.loader import Study
from sweeps.workflows.simulation_recorder import SimulationRecorder

logger = logging.getLogger(__name__)

_MIN_SUMMARY_INTERVAL_SECONDS = 1.0
_SUMMARY_INTERVAL_FACTOR = 50  # limits summary updates to 2% of the driver's time


class ResultsWriter:
    """Records a sweep while it runs. Call the public methods in the order of their definition."""

    def __init__(
        self, study: Study, sweep: Sweep, store: StudyStore, run_logger: RunLogger
    ) -> None:
        self._study = study
        self._sweep = sweep
        self._store = store
        self._run_logger = run_logger
        self._recorder = SimulationRecorder(study, sweep, run_logger.writer)
        self._next_summary_time = 0.0

    def record_start(self) -> None:
        """Record the study file, the simulator's versions and the cached results."""
        document = self._study.document
        study_file = json.dumps([str(document.path), document.text])
        self._store.state.set_metadata(MetadataKey.STUDY_FILE, study_file)
        versions = self._sweep.simulator.get_versions()
        self._run_logger.log_study_file(document.text, versions)
        self._store.summary.pop("remark", None)
        if VERSION_WARNING_KEY in versions:
            self._store.summary["remark"] = versions[VERSION_WARNING_KEY]
        self._recorder.record_cached_results()
        self.record_results([])

    def record_results(self, keys: Sequence[str]) -> None:
        """Send the new results of `keys` to MLflow, and refresh the counts that `status` shows."""
        self._recorder.record_results(keys)
        start = time.monotonic()
        if start >= self._next_summary_time:
            self._store.update_summary(**_summarize_sweep(self._sweep))
            interval = _SUMMARY_INTERVAL_FACTOR * (time.monotonic() - start)
            self._next_summary_time = start + max(_MIN_SUMMARY_INTERVAL_SECONDS, interval)

    def record_completion(self) -> None:
        self._recorder.mark_complete()

    def write_results(self) -> ResultsTable:
        """Write results.csv, results.parquet and the counts, for the results that exist so far."""
        results = build_results_table(self._study, self._sweep.list_rows())
        for name in ("results.csv", "results.parquet"):
            self._store.write_table(name, results.to_frame())
        self._store.update_summary(**_summarize_sweep(self._sweep))
        return results

    def report_results(self, results: ResultsTable) -> None:
        """Log `results` to MLflow, warn about their defects, and save their fingerprint.

        Raises:
            InputError: More simulations failed than `design.max_failures` allows.
        """
        summary = self._store.summary
        self._run_logger.log_files("results.csv")
        self._run_logger.log_metrics(
            {"designs": summary["designs"], "ok": summary["ok"], "failed": summary["failed"]}
        )
        _check_failures(self._study, self._sweep)
        warn_about_engine_messages(summary)
        if warning := format_short_run_warning(summary["days_simulated"]):
            logger.warning(warning)
        save_results_fingerprint(self._study, self._sweep, self._store.state)
        _warn_about_missing_values(self._study, results)


def _summarize_sweep(sweep: Sweep) -> SimulationSummary:
    rows = sweep.list_rows()
    results = [result for *_, result in rows]
    successes = [result for result in results if result.ok]
    day_counts = (result.days for result in successes if result.days is not None)
    return {
        "designs": len(sweep.designs),
        "ok": len(successes),
        "failed": len(results) - len(successes),
        "simulated_now": sweep.simulated_count,
        **summarize_engine_messages((design_id, result) for design_id, _, result in rows),
        "days_simulated": min(day_counts, default=None),
        "simulation_seconds": round(sum(result.seconds for result in results), 1),
        "failures": [
            {"count": count, "error": error} for count, error in count_failure_causes(results)
        ],
    }


def _check_failures(study: Study, sweep: Sweep) -> None:
    rows = sweep.list_rows()
    failed_ids = [design_id for design_id, _, result in rows if not result.ok]
    counts = f"{len(failed_ids)} of {len(rows)} simulations failed"
    causes = sweep.format_failures(result for *_, result in rows)
    has_stopped_early = bool(sweep.get_pending_designs())
    exceeds_limit = len(failed_ids) > study.file.design.max_failures * len(rows)
    if has_stopped_early or exceeds_limit or len(failed_ids) == len(rows):
        if has_stopped_early:
            counts += f", so the sweep of {len(sweep.designs)} stopped early"
        path = shlex.quote(str(study.document.path))
        raise InputError(
            f"{counts}:{causes}\nSee one with all its files: bemsweep simulate {path} "
            f"--design {failed_ids[0]} --keep design-{failed_ids[0]}"
        )
    if failed_ids:
        logger.warning(f"{counts}:{causes}")


def _warn_about_missing_values(study: Study, results: ResultsTable) -> None:
    has_missing = results.successful_rows[results.output_columns].isna().any()
    for name in dict.fromkeys(map(study.outputs.get_output_name, has_missing[has_missing].index)):
        is_formula = name in study.outputs.formulas
        reason = "cannot be computed" if is_formula else "has other keys or months"
        logger.warning(f"{name} {reason} for some designs, whose cells are left empty.")
