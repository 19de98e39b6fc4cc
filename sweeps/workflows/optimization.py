"""The `optimize` workflow: search, then write the Pareto front, all results and model files."""

import logging
from pathlib import Path

import pandas as pd

from simulation.spec import Design
from sweeps.analysis.batch_store import build_optimization_request
from sweeps.analysis.model_export import write_model_files
from sweeps.analysis.optimization.optimizer import DesignRanking, Optimizer
from sweeps.analysis.sequential_sweep import SequentialSweep
from sweeps.design.space import ParameterSpace
from sweeps.errors import InputError
from sweeps.recording.analysis_tables import publish_analysis_tables
from sweeps.recording.services import Services
from sweeps.storage.workspace import Workspace
from sweeps.study.loader import Study
from sweeps.study.objectives import OptimizationProblem
from sweeps.study.outputs import RESULT_COLUMNS
from sweeps.workflows.champion_analysis import load_current_champion
from sweeps.workflows.context import RunContext
from sweeps.workflows.sequential_analysis import (
    open_sequential_sweep,
    report_engine_messages,
    warn_about_results,
)

logger = logging.getLogger(__name__)


def run_optimization(
    study: Study, workspace: Workspace, services: Services, *, retry_failed: bool
) -> pd.DataFrame:
    """Optimize `study`, and return the frame that `sweeps.optimize` documents."""
    with open_sequential_sweep(
        study,
        workspace,
        services,
        request=build_optimization_request(study.file),
        cases=_list_scenario_cases(study),
        budget=study.file.optimize.budget,
        retry_failed=retry_failed,
    ) as (sweep, context):
        optimizer = Optimizer(sweep, load_current_champion(context.store, study))
        results_path = context.store.directory / "results.parquet"
        optimizer.run(pd.read_parquet(results_path) if results_path.exists() else pd.DataFrame())
        return _publish_pareto_front(context, sweep, optimizer.problem, optimizer.rank_designs())


def _list_scenario_cases(study: Study) -> list[Design]:
    """Return all combinations of scenarios, after checking that something can be optimized."""
    space = ParameterSpace.from_study_file(study.file)
    if all(parameter.fixed is not None for parameter in space.drop_scenarios().parameters.values()):
        raise InputError("Every parameter is fixed or a scenario, so there is nothing to optimize.")
    if study.file.optimize.budget < space.scenario_count:
        raise InputError(
            f"`budget` must be at least {space.scenario_count}, to simulate one design in all "
            "scenarios."
        )
    return list(ParameterSpace(study.file.scenarios).expand_scenarios([{}]))


def _publish_pareto_front(
    context: RunContext,
    sweep: SequentialSweep,
    problem: OptimizationProblem,
    ranking: DesignRanking,
) -> pd.DataFrame:
    store = context.store
    settings = sweep.study.file.optimize
    suffix = f", {settings.over_scenarios} of the scenarios" if len(sweep.cases) > 1 else ""
    names = [objective.text + suffix for objective in problem.objectives]
    objectives = pd.DataFrame(ranking.objectives * problem.signs, index=ranking.design_ids)
    front_ids = objectives[ranking.ranks == 0].sort_values(0).index.tolist()
    results = sweep.build_table()
    all_rows = _annotate_results(results.frame, names, objectives, ranking)
    front = _select_front_rows(all_rows, front_ids, names)
    model_directory = _write_front_models(sweep, front_ids, store.directory / "winners")

    statistics = sweep.get_statistics()
    goals = [
        f"{'minimize' if sign > 0 else 'maximize'} {name}"
        for sign, name in zip(problem.signs, names, strict=True)
    ]
    goals += [f"subject to {text}" for text in settings.subject_to]
    remarks = [
        f"Problem: {'; '.join(goals)}.",
        f"{len(front_ids)} of {len(sweep.designs)} simulated designs are on the Pareto front. The "
        f"search took {statistics['simulations']} simulations, and reused {statistics['reused']}.",
    ]
    warn_about_results(sweep.sweep)
    if not front_ids:
        nearest_id = ranking.design_ids[ranking.violations.argmin()]
        remarks.append(f"No simulated design meets `subject_to`; design {nearest_id} is closest.")
        logger.warning(remarks[-1])
    messages, message_remarks = report_engine_messages(sweep, front_ids, "the front")
    remarks += message_remarks

    store.update_summary(objectives=names, optimized_units=dict(results.units))
    metrics = statistics | {"front": len(front_ids)}
    for sign, name in zip(problem.signs, names, strict=True):
        metrics[f"best.{name}"] = sign * (sign * front[name]).min()
    tables = {"optimization_runs": all_rows} | ({"front": front} if front_ids else {})
    params = build_optimization_request(sweep.study.file) | {"budget": settings.budget}
    publish_analysis_tables(
        store, context.run_logger, "optimization", tables, metrics, params, remarks=remarks
    )
    front.attrs["summary"] = {
        **statistics,
        "name": store.name,
        "objectives": names,
        "models": str(model_directory) if model_directory else None,
        **messages,
        "remarks": remarks,
    }
    return front


def _annotate_results(
    results: pd.DataFrame, names: list[str], objectives: pd.DataFrame, ranking: DesignRanking
) -> pd.DataFrame:
    """Add the objectives `names` that are not yet columns, and the Pareto status as `verdict`."""
    table = results.copy()
    for index, name in enumerate(names):
        if name not in table:
            table.insert(table.columns.get_loc("status"), name, table["id"].map(objectives[index]))
    table["verdict"] = "failed"
    # A later status overrides an earlier one.
    for status, design_ids in (
        ("misses a condition", ranking.design_ids),
        ("beaten", ranking.design_ids[ranking.violations <= 0]),
        ("on the front", ranking.design_ids[ranking.ranks == 0]),
    ):
        table.loc[table["id"].isin(design_ids), "verdict"] = status
    return table


def _select_front_rows(table: pd.DataFrame, front_ids: list[int], names: list[str]) -> pd.DataFrame:
    front = table.set_index("id").loc[front_ids].reset_index()
    dropped_columns = {*RESULT_COLUMNS, "verdict"}
    if front["severe"].any():
        dropped_columns.remove("severe")
    front = front.drop(columns=list(dropped_columns))
    return front[list(dict.fromkeys(["id", *names, *front.columns]))]


def _write_front_models(
    sweep: SequentialSweep, front_ids: list[int], directory: Path
) -> Path | None:
    designs = {f"design-{design_id}": sweep.designs[design_id - 1] for design_id in front_ids}
    return write_model_files(sweep, directory, designs) if designs else None
