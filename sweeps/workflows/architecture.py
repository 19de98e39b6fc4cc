"""The `architecture` workflow: train the networks on Ray, and write the tables and the report."""

from functools import partial

import pandas as pd

from simulation.hashing import compute_hash
from surrogate.data.dataset import Dataset
from sweeps.analysis import architecture_findings as findings
from sweeps.analysis.architecture import (
    ArchitecturePlan,
    NetworkConfig,
    OutputGroups,
    build_architecture_plan,
    evaluate_config,
    resolve_output_groups,
)
from sweeps.datasets.training_data import build_study_dataset, hash_dataset
from sweeps.errors import InputError
from sweeps.recording.run_logger import RunLogger
from sweeps.recording.services import Services
from sweeps.reporting.architecture_page import render_architecture_page
from sweeps.storage.cached_task_types import CachedTaskType
from sweeps.storage.summary_schema import ArchitectureSummary
from sweeps.storage.workspace import Workspace, write_atomically
from sweeps.study.arguments import ArchitectureSettings
from sweeps.study.loader import Study
from sweeps.workflows.context import RunContext, lock_and_open_context, open_run_context
from sweeps.workflows.simulation import open_study, simulate_study
from sweeps.workflows.training import split_dataset
from tracking.experiment_logger import ChildRun


def run_architecture_on_table(
    name: str,
    data: Dataset,
    named_groups: list[list[str]],
    settings: ArchitectureSettings,
    workspace: Workspace,
    services: Services,
) -> pd.DataFrame:
    """Analyze `data` as the study `name`; return the frame that `sweeps.architecture` documents."""
    groups = resolve_output_groups(named_groups, [column.name for column in data.outputs])
    with lock_and_open_context(name, workspace, services) as context:
        return _analyze_architecture(context, data, groups, settings, split_seed=settings.seed)


def run_architecture_on_study(
    study: Study,
    named_groups: list[list[str]],
    settings: ArchitectureSettings,
    workspace: Workspace,
    services: Services,
    *,
    retry_failed: bool,
) -> pd.DataFrame:
    """Simulate and analyze `study`; return the frame that `sweeps.architecture` documents."""
    file = study.file
    if not any(output.has_multiple_columns for output in file.outputs.values()):
        resolve_output_groups(named_groups, list(file.outputs))  # fail before the sweep
    if file.design.kind == "adaptive":
        raise InputError(
            "The architecture study needs many high-fidelity simulations, but an adaptive design "
            "runs few. Give the study `design: {method: lhs, samples: 200}`."
        )
    with (
        open_study(study, workspace, retry_failed) as prepared,
        open_run_context(file.name, workspace, prepared.state, services) as context,
    ):
        results = simulate_study(prepared, context)
        data = build_study_dataset(study, results, prepared.state)
        groups = resolve_output_groups(named_groups, [column.name for column in data.outputs])
        return _analyze_architecture(context, data, groups, settings, split_seed=file.search.seed)


def _analyze_architecture(
    context: RunContext,
    all_data: Dataset,
    groups: OutputGroups | None,
    settings: ArchitectureSettings,
    *,
    split_seed: int,
) -> pd.DataFrame:
    # The findings guide model selection, so they must not depend on the champion's test rows.
    data = split_dataset(all_data, context.store.state, split_seed)[0].data
    plan = build_architecture_plan(data, groups, settings)
    seed = settings.seed
    key = compute_hash(hash_dataset(data), len(plan.permutations), plan.test_row_count, seed)
    with context.store.track_stage("architecture"):
        scores = _train_networks(context, data, plan, key, seed)
    scores_by_level = {
        (factor, level): scores[config]
        for factor, configs in plan.configs.items()
        for level, config in configs.items()
    }
    repeats = pd.concat(scores_by_level, names=["factor", "level"]).reset_index(["factor", "level"])
    ranking = findings.rank_factors(repeats)
    reductions = findings.extrapolate_error_reduction(repeats, len(all_data), seed)
    grouped_config = plan.configs.get("outputs", {}).get("grouped")
    summary: ArchitectureSummary = {
        "base": {"samples": plan.base.sample_count, "neurons": plan.base.neuron_count},
        "repeats": len(plan.permutations),
        "held_out_rows": plan.test_row_count,
        "groups": _get_group_names(data, grouped_config) if grouped_config else [],
        "ranking": ranking,
        "outlook": reductions,
        "advice": findings.format_advice(ranking, reductions),
    }
    run_key = compute_hash(key, [config.to_record() for config in plan.list_configs()])
    return _publish_findings(context, repeats, summary, run_key)


def _publish_findings(
    context: RunContext, repeats: pd.DataFrame, summary: ArchitectureSummary, run_key: str
) -> pd.DataFrame:
    store = context.store
    directory = store.directory / "architecture"
    levels = findings.summarize_levels(repeats)
    store.write_table("architecture/repeats.csv", repeats)
    store.write_table("architecture/levels.csv", levels)
    page = render_architecture_page(store.name, repeats, levels, summary)
    with write_atomically(directory / "report.html") as temporary_path:
        temporary_path.write_text(page, encoding="utf-8")
    context.run_logger.log_child_run(
        ChildRun(
            kind="architecture",
            key=run_key,
            name="architecture",
            metrics={f"effect.{entry['factor']}": entry["effect"] for entry in summary["ranking"]},
            files={path.name: path.read_bytes() for path in directory.iterdir() if path.is_file()},
        )
    )
    store.update_summary(architecture=summary)
    levels.attrs["summary"] = {**summary, "name": store.name}
    return levels


def _get_group_names(data: Dataset, config: NetworkConfig) -> list[list[str]]:
    return [[data.outputs[index].name for index in group] for group in config.groups]


def _train_networks(
    context: RunContext, data: Dataset, plan: ArchitecturePlan, key: str, seed: int
) -> dict[NetworkConfig, pd.DataFrame]:
    # The most expensive start first, so that no worker runs one alone at the end.
    configs = sorted(
        plan.list_configs(), key=lambda config: -config.sample_count * config.neuron_count
    )
    by_tag = {tuple(config.to_record().values()): config for config in configs}
    results = context.task_runner.run_tasks(
        CachedTaskType.ARCHITECTURE_TRAINING,
        key,
        {tag: partial(evaluate_config, data, plan, config, seed) for tag, config in by_tag.items()},
        label="Training levels",
        uses_gpu=lambda _: True,
        on_result=lambda tag, columns: _log_repeats(
            context.run_logger, data, by_tag[tag], pd.DataFrame(columns), key
        ),
    )
    return {by_tag[tag]: pd.DataFrame(columns) for tag, columns in results.items()}


def _log_repeats(
    run_logger: RunLogger, data: Dataset, config: NetworkConfig, scores: pd.DataFrame, key: str
) -> None:
    record = config.to_record()
    for repeat, rows in scores.groupby("repeat"):
        by_output = rows.drop(columns="repeat").set_index("output")
        metrics = {f"{output}.{name}": value for (output, name), value in by_output.stack().items()}
        run_logger.log_child_run(
            ChildRun(
                kind="repeat",
                key=compute_hash(key, record, int(repeat)),
                name=f"repeat-{repeat}",
                params=record | {"groups": _get_group_names(data, config), "repeat": repeat},
                metrics=metrics | by_output.mean().to_dict(),
            )
        )
