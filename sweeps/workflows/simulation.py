"""The simulation workflow: open a study and its designs, simulate, and write the results.

Commands import this module before they validate the study file, and a finished rerun must not load
MLflow. Slow imports are therefore inside the functions.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from simulation.hashing import compute_hash
from simulation.spec import Design
from sweeps.recording.services import Services
from sweeps.storage.study_state import StudyState
from sweeps.storage.summary_schema import StudySummary
from sweeps.storage.workspace import Workspace
from sweeps.study.loader import Study, compute_study_key, load_study
from sweeps.workflows.completion_marker import CompletionMarker

if TYPE_CHECKING:
    from sweeps.adaptive.runner import AdaptiveRunner
    from sweeps.datasets.results_table import ResultsTable
    from sweeps.execution.sweep import Sweep
    from sweeps.storage.result_cache import ResultCache
    from sweeps.workflows.context import RunContext


@dataclass(frozen=True)
class PreparedStudy:
    """A locked study with its designs and their cached results."""

    study: Study
    workspace: Workspace
    state: StudyState
    cache: ResultCache
    sweep: Sweep
    """The designs of results.csv. An adaptive design appends to them as it runs."""
    adaptive_runner: AdaptiveRunner | None

    @property
    def has_pending_work(self) -> bool:
        if self.adaptive_runner and not self.adaptive_runner.is_finished:
            return True
        return bool(self.sweep.get_pending_designs())

    def compute_request_key(self, command: str) -> str | None:
        """Hash all inputs of `command` for its completion marker; None while work is pending."""
        if self.has_pending_work:
            return None
        study_key = compute_study_key(self.study)
        return compute_hash(command, study_key, self.sweep.keys, self.sweep.designs)

    def list_failed_designs(self) -> list[Design]:
        """Return the designs that failed, at any fidelity that the surrogate is trained on."""
        rows = self.sweep.list_rows()
        if self.adaptive_runner and self.adaptive_runner.plan.is_multifidelity:
            rows += self.adaptive_runner.runs.low_fidelity.list_rows()
        return [design for _, design, result in rows if not result.ok]


@contextmanager
def open_study(
    study: Study, workspace: Workspace, retry_failed: bool = False
) -> Iterator[PreparedStudy]:
    """Lock `study`, plan its designs and load their cached results, without starting Ray or MLflow.

    Args:
        retry_failed: Treat cached failures as pending.

    Raises:
        InputError: The study is already running, or its edits do not apply to its model.
    """
    from sweeps.design.plan import plan_designs, select_covering_designs
    from sweeps.design.space import ParameterSpace
    from sweeps.execution.sweep import Sweep
    from sweeps.storage.result_cache import ResultCache

    simulator = study.build_simulator()
    workspace.require_study_kind(study.file.name, "simulations")
    with (
        workspace.open_study_state(study.file.name) as state,
        closing(ResultCache(workspace.result_cache_file, simulator.compute_output_keys())) as cache,
    ):
        with study.add_source_location():
            runner = None
            if study.file.design.kind == "adaptive":
                from sweeps.adaptive.runner import AdaptiveRunner

                runner = AdaptiveRunner(study, simulator, state, cache, retry_failed=retry_failed)
                sweep: Sweep = runner.runs.high_fidelity
            else:
                sweep = Sweep(simulator, plan_designs(study, state))
                sweep.load_cached_results(cache, sweep.keys, retry_failed=retry_failed)
            prepared = PreparedStudy(study, workspace, state, cache, sweep, runner)
            if prepared.has_pending_work:
                designs = plan_designs(study) if runner else sweep.designs
                space = ParameterSpace.from_study_file(study.file)
                sweep.verify_designs(select_covering_designs(designs, space))
        yield prepared


def simulate_study(prepared: PreparedStudy, context: RunContext) -> ResultsTable:
    """Simulate the pending designs, and write the results, also after an error or an interrupt.

    Raises:
        InputError: More simulations failed than `design.max_failures` allows.
    """
    from sweeps.datasets.series_file import update_series_file
    from sweeps.execution.dispatcher import simulate_pending
    from sweeps.workflows import adaptive_results
    from sweeps.workflows.simulation_results import ResultsWriter

    study = prepared.study
    sweep = prepared.sweep
    runner = prepared.adaptive_runner
    adaptive_results.remove_adaptive_results(context.store)
    writer = ResultsWriter(study, sweep, context.store, context.run_logger)
    try:
        with context.store.track_stage("simulate"):
            writer.record_start()
            if runner:
                runner.run(context.cluster, writer.record_results)
            else:
                simulate_pending(
                    sweep,
                    context.cluster,
                    prepared.cache,
                    writer.record_results,
                    max_failures=study.file.design.max_failures,
                )
            writer.record_completion()
    finally:
        results = writer.write_results()
        if runner:
            adaptive_results.write_adaptive_results(runner, context.store)
    writer.report_results(results)
    if runner:
        adaptive_results.report_adaptive_results(runner, context.store, context.run_logger)
    update_series_file(study, sweep, prepared.cache, context.store.directory)
    return results


def run_simulation(
    study: Study, workspace: Workspace, services: Services, *, retry_failed: bool
) -> tuple[Sweep, StudySummary]:
    """Run the `simulate` command, unless it has finished before with the same inputs.

    Returns:
        The sweep with all its results, and the content of summary.json.
    """
    with open_study(study, workspace, retry_failed) as prepared:
        marker = CompletionMarker(study.file.name, workspace, services)
        if summary := marker.check_finished(prepared.compute_request_key("simulate")):
            return prepared.sweep, summary
        from sweeps.workflows.context import open_run_context

        with open_run_context(study.file.name, workspace, prepared.state, services) as context:
            simulate_study(prepared, context)
        marker.save(prepared.compute_request_key("simulate"), context)
        return prepared.sweep, context.store.summary


def create_source_simulator(
    workspace: Workspace, services: Services, *, retry_failed: bool = False
) -> Callable[[Path], Path]:
    """Return a function that simulates a study file and returns that study's directory.

    A data study calls the function for each source that names another study.
    """

    def simulate_source(path: Path) -> Path:
        study = load_study(path)
        run_simulation(study, workspace, services, retry_failed=retry_failed)
        return workspace.get_study_directory(study.file.name)

    return simulate_source
