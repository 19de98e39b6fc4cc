"""The `check` workflow: screen each parameter, and estimate the cost of the whole sweep."""

import logging
import math
import os
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import numpy as np
import pandas as pd

from simulation.protocols import SimulationResult, Simulator
from simulation.spec import Design
from sweeps.analysis.screening import Screening, Variation
from sweeps.design.plan import plan_designs
from sweeps.design.space import ParameterSpace
from sweeps.execution.cluster import Cluster
from sweeps.execution.engine_messages import summarize_engine_messages, warn_about_engine_messages
from sweeps.execution.sweep import Sweep
from sweeps.storage.result_cache import ResultCache
from sweeps.storage.workspace import Workspace
from sweeps.study.loader import Study
from sweeps.study.schema import MAX_DESIGNS

logger = logging.getLogger(__name__)

_BYTES_PER_VALUE = 500  # in the cache, the tables and MLflow's indexed database together


def check_study(
    study: Study, workspace: Workspace, address: str | None, *, retry_failed: bool
) -> pd.DataFrame:
    """Screen the parameters of `study`, and return the frame that `sweeps.check` documents."""
    simulator = study.build_simulator()
    sweep = Sweep(simulator, [])
    with (
        closing(ResultCache(workspace.result_cache_file, simulator.compute_output_keys())) as cache,
        Cluster(address) as cluster,
        study.add_source_location(),
    ):
        space = ParameterSpace.from_study_file(study.file)
        designs = plan_designs(study)
        screening = Screening(study, space, sweep, cache, cluster, retry_failed)
        variations = screening.screen_parameters(designs)
        rows = [_build_row(simulator, name, variations[name]) for name in space.parameters]
        core_count = cluster.count_cpus() if sweep.simulated_count else os.process_cpu_count() or 1
    if sweep.failed_count:
        logger.warning(f"{sweep.failed_count} simulations failed:{sweep.format_failures()}")
    # These designs are not in results.csv, so they have no ids.
    messages = summarize_engine_messages((None, sweep.results[key]) for key in sweep.id_by_key)
    warn_about_engine_messages(messages)
    inert_names = [
        row["parameter"]
        for row in rows
        if len(row["tried"]) > 1 and not row["moves"] and not row["error"]
    ]
    base_results = _list_base_results(simulator, variations)
    estimates = _estimate_resources(study, len(designs), base_results, core_count)
    table = pd.DataFrame(rows).set_index("parameter")
    table.attrs["summary"] = {"no_effect": inert_names, **estimates, **messages}
    return table


def _list_base_results(
    simulator: Simulator, variations: dict[str, list[Variation]]
) -> list[SimulationResult]:
    """Return the distinct successful results of varying the parameters in the base design."""
    results = {
        simulator.compute_key(design): result
        for base_variation, *_ in variations.values()
        for design, result in base_variation.results
        if result.ok
    }
    return list(results.values())


def _build_row(simulator: Simulator, name: str, variations: Sequence[Variation]) -> dict[str, Any]:
    """Describe the parameter `name`. Its first variation is that of the base design."""
    base = variations[0].context
    reported = variations[-1] if variations[-1].changed_outputs else variations[0]
    targets = [
        target
        for variation in variations
        for design in variation.successful_designs
        for target in simulator.list_targets(design)[name]
    ]
    failures = [
        f"at {design[name]}{_format_context(_diff_designs(design, base, name))}: {result.error}"
        for variation in variations
        for design, result in variation.failures
    ]
    return {
        "parameter": name,
        "edits": list(dict.fromkeys(targets)),
        "tried": [design[name] for design, _ in reported.results],
        "context": _diff_designs(reported.context, base, name),
        "moves": reported.changed_outputs,
        **{f"{output} range": percent for output, percent in reported.output_ranges.items()},
        "error": "; ".join(dict.fromkeys(failures)),
    }


def _diff_designs(design: Design, base: Design, varied_name: str) -> Design:
    """Return the values of `design` that differ from `base`, except that of `varied_name`."""
    return {
        name: value for name, value in design.items() if name != varied_name and value != base[name]
    }


def _format_context(context: Design) -> str:
    assignments = ", ".join(f"{name} = {value}" for name, value in context.items())
    return f" with {assignments}" if context else ""


def _estimate_resources(
    study: Study, design_count: int, results: list[SimulationResult], core_count: int
) -> dict[str, Any]:
    """Estimate the time and disk space of the whole sweep from successful `results`."""
    seconds = float(np.median([result.seconds for result in results]))
    settings = study.file.design
    if settings.kind == "adaptive":
        count_in_time = 60 * (settings.minutes or math.inf) * core_count / max(seconds, 1e-3)
        budget = settings.stopping_criteria["budget"] or MAX_DESIGNS
        design_count = round(min(budget, count_in_time))
    output_count = len(results[0].values) + len(study.outputs.formulas)
    value_count = len(study.file.parameters) + 3 * output_count
    return {
        "designs": design_count,
        "days_simulated": results[0].days,
        "seconds_per_simulation": round(seconds, 2),
        "cores": core_count,
        "estimated_seconds": round(seconds * math.ceil(design_count / max(core_count, 1))),
        "estimated_scratch_bytes": core_count * max(result.scratch_bytes for result in results),
        "estimated_workspace_bytes": design_count * value_count * _BYTES_PER_VALUE,
    }
