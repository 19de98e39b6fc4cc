"""The training steps that are specific to a simulation study."""

from dataclasses import replace

import numpy as np

from sweeps.datasets.formulas import build_derived_outputs
from sweeps.datasets.results_table import ResultsTable
from sweeps.datasets.study_domain import build_domain, compute_output_bounds
from sweeps.datasets.training_data import build_study_dataset
from sweeps.provenance.fingerprint import load_results_fingerprint, save_champion_fingerprint
from sweeps.search.champion import Champion
from sweeps.search.diagnostics import write_diagnostics
from sweeps.search.evaluation import HoldoutSet
from sweeps.search.trial import TrainingProblem
from sweeps.search.trial_store import TrialStore
from sweeps.storage.study_store import StudyStore
from sweeps.study.loader import Study
from sweeps.workflows.adaptive_results import check_target_error
from sweeps.workflows.context import RunContext
from sweeps.workflows.simulation import PreparedStudy
from sweeps.workflows.training import split_dataset


def build_study_problem(
    prepared: PreparedStudy, results: ResultsTable, store: StudyStore
) -> tuple[TrainingProblem, HoldoutSet]:
    """Split `results`, write split.csv, and add the study's formulas and domain to the problem."""
    study = prepared.study
    data = build_study_dataset(study, results, store.state)
    if runner := prepared.adaptive_runner:
        from sweeps.adaptive.training_data import build_adaptive_problem

        problem, holdout, roles = build_adaptive_problem(runner, data, store.state)
    else:
        problem, holdout, roles = split_dataset(data, store.state, study.file.search.seed)
    derived = build_derived_outputs(study, results, data)
    high_fidelity_data = data.select_rows(np.flatnonzero([role != "test" for role in roles]))
    day_count = store.summary["days_simulated"]
    bounds = compute_output_bounds(study, high_fidelity_data, derived, day_count)
    domain = build_domain(study, problem.data, prepared.list_failed_designs(), bounds)
    store.write_split(results.successful_rows["id"], roles)
    return replace(problem, derived=derived, domain=domain), holdout


def read_study_artifacts(study: Study, store: StudyStore) -> dict[str, bytes]:
    """Return the files that are logged with a new champion, by name."""
    tables = {name: (store.directory / name).read_bytes() for name in ("results.csv", "split.csv")}
    return {"study.yaml": study.document.text.encode()} | tables


def report_champion(
    context: RunContext,
    champion: Champion,
    problem: TrainingProblem,
    holdout: HoldoutSet,
    trial_store: TrialStore,
) -> None:
    """Write the champion's fingerprint and diagnostics. `context` renders report.html on exit."""
    store = context.store
    save_champion_fingerprint(store, load_results_fingerprint(store.state))
    write_diagnostics(champion, problem, holdout, trial_store, context.task_runner)
    if "adaptive" in store.summary:
        check_target_error(context)
