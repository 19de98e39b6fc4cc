"""The workflow steps that `optimize` and `calibrate` share."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

from simulation.protocols import VERSION_WARNING_KEY
from simulation.spec import Design
from sweeps.analysis.batch_store import BatchStore, compute_request_key
from sweeps.analysis.sequential_sweep import SequentialSweep
from sweeps.execution.engine_messages import (
    format_engine_messages,
    summarize_engine_messages,
    warn_about_engine_messages,
)
from sweeps.execution.sweep import Sweep, format_short_run_warning
from sweeps.recording.services import Services
from sweeps.storage.result_cache import ResultCache
from sweeps.storage.summary_schema import EngineMessageSummary
from sweeps.storage.workspace import Workspace
from sweeps.study.loader import Study
from sweeps.workflows.context import RunContext, open_run_context

logger = logging.getLogger(__name__)


@contextmanager
def open_sequential_sweep(
    study: Study,
    workspace: Workspace,
    services: Services,
    *,
    request: Mapping[str, Any],
    cases: Sequence[Design],
    budget: int,
    retry_failed: bool,
) -> Iterator[tuple[SequentialSweep, RunContext]]:
    """Lock `study`, and yield an empty sweep with the run context.

    The sweep can resume the designs of earlier runs with the same `request`, model and ranges.
    """
    name = study.file.name
    simulator = study.build_simulator()
    with study.add_source_location():
        request_key = compute_request_key(request, cases, study.file, simulator)
    with (
        workspace.open_study_state(name) as state,
        closing(ResultCache(workspace.result_cache_file, simulator.compute_output_keys())) as cache,
        open_run_context(name, workspace, state, services, preserve_status=True) as context,
        study.add_source_location(),
    ):
        sweep = SequentialSweep(
            study=study,
            sweep=Sweep(simulator, []),
            cases=cases,
            budget=budget,
            batch_store=BatchStore(state, request_key),
            cache=cache,
            cluster=context.cluster,
            retry_failed=retry_failed,
        )
        yield sweep, context


def warn_about_results(sweep: Sweep) -> None:
    """Warn about failed simulations, and about a run period that is shorter than a year."""
    if sweep.failed_count:
        logger.warning(f"{sweep.failed_count} simulations failed:{sweep.format_failures()}")
    days = next(result.days for result in sweep.results.values() if result.ok)
    if warning := format_short_run_warning(days):
        logger.warning(warning)


def report_engine_messages(
    sweep: SequentialSweep, selected_ids: Iterable[int], label: str
) -> tuple[dict[str, Any], list[str]]:
    """Warn about the engine's messages, over all designs and separately for `selected_ids`.

    Args:
        label: Names the selected designs in messages.

    Returns:
        The entries for the command's summary, and the remarks for the report.
    """
    messages = _summarize_messages(sweep, range(1, len(sweep.designs) + 1))
    selected_messages = _summarize_messages(sweep, selected_ids)
    warn_about_engine_messages(messages)
    remarks = format_engine_messages(messages)
    if selected_messages["with_severe_errors"]:
        logger.warning(f"The engine reported Severe errors for {label}.")
        lines = format_engine_messages({"severe_errors": selected_messages["severe_errors"]})
        # A line occurs in both lists if only the selected designs have the error.
        remarks = [remark for remark in remarks if remark not in lines]
        remarks += [f"For {label}: {line}" for line in lines]
    elif messages["with_severe_errors"]:
        remarks.append(f"The engine reported no Severe errors for {label}.")
    if version_warning := sweep.sweep.simulator.get_versions().get(VERSION_WARNING_KEY):
        remarks.append(version_warning)
    return {**messages, "selected": selected_messages}, remarks


def _summarize_messages(sweep: SequentialSweep, design_ids: Iterable[int]) -> EngineMessageSummary:
    return summarize_engine_messages(
        (design_id, result) for design_id in design_ids for result in sweep.get_results(design_id)
    )
