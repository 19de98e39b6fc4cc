"""Write the additional results of an adaptive design: cheap_runs.csv and the `adaptive` summary."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

from sweeps.datasets.results_table import build_results_table
from sweeps.execution.engine_messages import summarize_engine_messages, warn_about_engine_messages
from sweeps.recording.run_logger import RunLogger
from sweeps.storage.result_cache import get_column_key
from sweeps.storage.study_store import StudyStore
from sweeps.storage.summary_schema import AdaptiveSummary, PilotSummary
from sweeps.workflows.context import RunContext

if TYPE_CHECKING:
    from sweeps.adaptive.runner import AdaptiveRunner

logger = logging.getLogger(__name__)

LOW_FIDELITY_FILE = "cheap_runs.csv"


def remove_adaptive_results(store: StudyStore) -> None:
    """Remove the adaptive results of an earlier run, whose design method may have differed."""
    store.summary.pop("adaptive", None)
    (store.directory / LOW_FIDELITY_FILE).unlink(missing_ok=True)


def write_adaptive_results(runner: AdaptiveRunner, store: StudyStore) -> None:
    """Write the `adaptive` summary, and `LOW_FIDELITY_FILE` if the pilot selected a level."""
    store.update_summary(adaptive=_summarize_runs(runner))
    plan = runner.plan
    if plan.selected_level is None:
        return
    id_by_index = {index: row + 1 for row, index in enumerate(plan.high_fidelity_indices)}
    rows = [
        (id_by_index.get(index, 0), plan.designs[index], result)
        for index in plan.low_fidelity_indices
        if (result := runner.runs.low_fidelity.get_result(index))
    ]
    results = build_results_table(runner.study, rows)
    # The suffix keeps these values from being mistaken for high-fidelity results.
    frame = results.frame.rename(
        columns={name: f"{name} (cheap)" for name in results.output_columns}
    )
    frame["id"] = frame["id"].astype("Int64").replace(0, None)
    store.write_table(LOW_FIDELITY_FILE, frame)


def report_adaptive_results(
    runner: AdaptiveRunner, store: StudyStore, run_logger: RunLogger
) -> None:
    """Log the written results to MLflow, and warn about defects of the low-fidelity simulations."""
    if runner.plan.selected_level is not None:
        run_logger.log_files(LOW_FIDELITY_FILE)
    summary = store.summary["adaptive"]
    if summary["cheap_version"] and summary["cheap_failed"]:
        causes = runner.runs.low_fidelity.format_failures()
        count = summary["cheap_failed"]
        logger.warning(f"{count} low-fidelity simulations failed, and are excluded:{causes}")
    warn_about_engine_messages(summary, "low-fidelity simulation")
    run_logger.log_metrics({"spent": summary["spent"], "cheap_runs": summary["cheap_runs"]})


def check_target_error(context: RunContext) -> None:
    """Compare the champion's test errors with `design.target_error`, and record the result.

    The test designs do not influence when the design stops, so this comparison is unbiased.
    """
    store = context.store
    summary = store.summary["adaptive"]
    target = summary["target_error"]
    if target is None:
        return
    errors = {name: metrics["error"] or 0 for name, metrics in store.summary["metrics"].items()}
    missed = {name: error for name, error in errors.items() if error > target}
    summary["target_met"] = not missed
    summary["target_missed_by"] = list(missed)
    store.update_summary(adaptive=summary)
    if missed:
        details = ", ".join(f"{name} at {error:.3g}%" for name, error in missed.items())
        logger.warning(f"The target error of {target:g}% is missed: {details}.")


def _summarize_runs(runner: AdaptiveRunner) -> AdaptiveSummary:
    plan = runner.plan
    runs = runner.runs
    levels = runs.low_fidelity_levels
    results = [result for level in levels for result in level.results.values()]
    # Only the selected level trains the model. Its location warnings repeat high-fidelity ones.
    training_results = runs.low_fidelity.results.values() if plan.is_multifidelity else []
    # Version 0.1.0 cached no messages, and its counts include those of the shortened warm-up.
    messages = summarize_engine_messages(
        (None, result if result.engine_messages else replace(result, severe=0))
        for result in training_results
    )
    criteria = runner.study.file.design.stopping_criteria
    return {
        "budget": criteria["budget"],
        "minutes": criteria["minutes"],
        "target_error": criteria["target_error"],
        "spent": round(runs.compute_spent_budget(), 1),
        "full_runs": len(runs.high_fidelity.results),
        "cheap_runs": len(results),
        "cheap_failed": sum(level.failed_count for level in levels),
        "with_severe_errors": messages["with_severe_errors"],
        "severe_errors": messages["severe_errors"],
        "cheap_seconds": round(sum(result.seconds for result in results), 1),
        "cheap_simulated_now": sum(level.simulated_count for level in levels),
        "cheap_version": plan.selected_config["label"] if plan.is_multifidelity else None,
        "full_only": plan.fallback_reason or None,
        "pilot": _summarize_pilot(runner),
    }


def _summarize_pilot(runner: AdaptiveRunner) -> list[PilotSummary]:
    plan = runner.plan
    output_keys = runner.runs.high_fidelity.simulator.compute_output_keys()
    keys = {name: get_column_key(name, output_keys) for name in runner.runs.list_common_columns()}
    return [
        {
            "version": config["label"],
            "cost": round(result.cost, 3),
            "disagreement": {
                name: round(result.discrepancies[key], 2)
                for name, key in keys.items()
                if key in result.discrepancies
            },
        }
        for config, result in zip(plan.fidelity_configs or [], plan.pilot_results, strict=False)
    ]
