"""The `run` workflow, from a study to its champion.

A finished rerun must not load MLflow, Ray or Optuna, so the stages are imported only once the
completion marker shows that work is left.
"""

from simulation.hashing import compute_hash
from sweeps.recording.services import Services
from sweeps.storage.summary_schema import StudySummary
from sweeps.storage.workspace import Workspace
from sweeps.study.data_study import DataStudy
from sweeps.study.loader import Study, compute_study_key
from sweeps.workflows.completion_marker import CompletionMarker
from sweeps.workflows.simulation import create_source_simulator, open_study, simulate_study


def run_study(
    study: Study, workspace: Workspace, services: Services, *, retry_failed: bool
) -> StudySummary:
    """Design, simulate, search, register and report. Each stage reuses its stored work.

    Args:
        retry_failed: Simulate the designs whose failure is cached again.
    """
    name = study.file.name
    marker = CompletionMarker(name, workspace, services)
    with open_study(study, workspace, retry_failed) as prepared:  # plans the designs
        if summary := marker.check_finished(prepared.compute_request_key("run")):
            return summary

        from sweeps.workflows.context import open_run_context
        from sweeps.workflows.registration import register_champion
        from sweeps.workflows.study_training import (
            build_study_problem,
            read_study_artifacts,
            report_champion,
        )
        from sweeps.workflows.training import search_models

        is_adaptive = prepared.adaptive_runner is not None
        with open_run_context(name, workspace, prepared.state, services) as context:
            results = simulate_study(prepared, context)
            problem, holdout = build_study_problem(prepared, results, context.store)
            artifacts = read_study_artifacts(study, context.store)
            trial_store = search_models(context, problem, study.file.search, brief=is_adaptive)
            champion = register_champion(context, problem, holdout, trial_store, artifacts)
            report_champion(context, champion, problem, holdout, trial_store)
        marker.save(prepared.compute_request_key("run"), context)
        return context.store.summary


def run_data_study(
    study: DataStudy, workspace: Workspace, services: Services, *, retry_failed: bool
) -> StudySummary:
    """Load the measurements of `study`, and train a champion on them unless that is finished.

    Args:
        retry_failed: Passed to each simulation study that `study` takes data from.
    """
    from sweeps.datasets.measurements.prepared import load_study_measurements
    from sweeps.provenance.fingerprint import Fingerprint, save_champion_fingerprint

    name = study.file.name
    workspace.require_study_kind(name, "measurements")
    simulate_source = create_source_simulator(workspace, services, retry_failed=retry_failed)
    measurements = load_study_measurements(study, simulate_source)
    fingerprint = Fingerprint.from_data(study)
    content_hashes = [source.compute_content_hash() for source in measurements.values()]
    request_key = compute_hash(compute_study_key(study), content_hashes, fingerprint.content)
    marker = CompletionMarker(name, workspace, services)
    with workspace.open_study_state(name) as state:
        if summary := marker.check_finished(request_key):
            return summary

        from sweeps.workflows.context import open_run_context
        from sweeps.workflows.forecasts import train_forecaster
        from sweeps.workflows.measurements import train_on_measurements

        with open_run_context(name, workspace, state, services) as context:
            context.run_logger.log_study_file(study.document.text)
            if study.file.data.forecast:
                train_forecaster(study, measurements["data"], context)
            else:
                train_on_measurements(study, measurements, context)
            save_champion_fingerprint(context.store, fingerprint)
        marker.save(request_key, context)
        return context.store.summary
