"""The workflows of `synthesize`, `augment` and `ablate`.

Each takes the path of a forecast study, and returns a table and its summary. Heavy libraries are
imported only after the request and the study have been validated.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from simulation.settings import Settings
from sweeps.errors import InputError
from sweeps.recording.services import Services
from sweeps.storage.workspace import Workspace
from sweeps.study.data_schema import SynthesisMethod, TrainingBudget
from sweeps.study.data_study import DataStudy
from sweeps.study.loader import read_study
from sweeps.workflows.simulation import create_source_simulator

if TYPE_CHECKING:
    import pandas as pd

    from sweeps.analysis.forecast_experiments import ForecastExperiment
    from sweeps.storage.study_store import StudyStore

Trend = Literal["rising", "falling", "non-monotonic"]


class ExperimentRequest(Settings):
    """The options of the three commands. Validation errors quote these field names."""

    methods: Annotated[list[SynthesisMethod], Field(min_length=1)]
    trends: list[Trend] = []
    count: int = Field(default=256, ge=1, le=100_000)
    runs: int = Field(default=100, ge=2, le=1000)
    budget: TrainingBudget | None = None


def validate_trend_support(method: str) -> None:
    """Raise InputError unless the synthesizer `method` can be conditioned on a trend."""
    if method == "timegan":
        raise InputError("timegan cannot be conditioned on a trend; use timevqvae or doppelganger.")


def run_synthesis(
    path: str | Path,
    request: ExperimentRequest,
    workspace: Workspace,
    services: Services,
    *,
    retry_failed: bool,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Generate synthetic series. The summary includes their fidelity metrics."""
    trend = request.trends[0] if request.trends else None
    with _open_experiment(path, request, workspace, services, retry_failed) as (experiment, store):
        series_table, tables = experiment.generate_synthetic_table(
            request.methods[0], request.count, trend
        )
        summary = _publish_tables(experiment, store, "synthesis", tables)
    return series_table, summary | tables["fidelity"].iloc[0].to_dict()


def run_augmentation(
    path: str | Path,
    request: ExperimentRequest,
    workspace: Workspace,
    services: Services,
    *,
    retry_failed: bool,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Compare LSTMs trained on real series, on synthetic series, and on both."""
    with _open_experiment(path, request, workspace, services, retry_failed) as (experiment, store):
        tables = experiment.run_augmentation(request.methods, request.count)
        return tables["augmentation"], _publish_tables(experiment, store, "augmentation", tables)


def run_ablation(
    path: str | Path,
    request: ExperimentRequest,
    workspace: Workspace,
    services: Services,
    *,
    retry_failed: bool,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Compare LSTMs trained with and without synthetic replacements for removed series."""
    with _open_experiment(path, request, workspace, services, retry_failed) as (experiment, store):
        table = experiment.run_ablation(request.methods[0], request.trends)
        if table.empty:
            raise InputError("None of the requested `trends` has enough training series.")
        return table, _publish_tables(experiment, store, "ablation", {"ablation": table})


@contextmanager
def _open_experiment(
    path: str | Path,
    request: ExperimentRequest,
    workspace: Workspace,
    services: Services,
    retry_failed: bool,
) -> Iterator[tuple[ForecastExperiment, StudyStore]]:
    study = read_study(path)
    if not isinstance(study, DataStudy) or not study.file.data.forecast:
        raise InputError("This command needs a study with `data.forecast`.")
    from sweeps.datasets.measurements.prepared import load_study_measurements

    name = study.file.name
    workspace.require_study_kind(name, "measurements")
    simulate_source = create_source_simulator(workspace, services, retry_failed=retry_failed)
    measurements = load_study_measurements(study, simulate_source)["data"]

    from sweeps.analysis.forecast_experiments import ForecastExperiment
    from sweeps.workflows.context import lock_and_open_context
    from sweeps.workflows.forecasts import prepare_series

    with lock_and_open_context(name, workspace, services, study.document.text) as context:
        series = prepare_series(study, measurements, context.store.state)
        with study.document.add_source_location():
            experiment = ForecastExperiment(
                context.task_runner,
                context.run_logger,
                series.window_spec,
                train=series.extract_windows("train", sliding=False).series,
                test=series.extract_windows("test", sliding=False).series,
                run_count=request.runs,
                budget=request.budget or series.settings.budget,
                seed=study.file.search.seed,
            )
        with context.store.track_stage("synthesize"):
            yield experiment, context.store


def _publish_tables(
    experiment: ForecastExperiment,
    store: StudyStore,
    analysis: str,
    tables: dict[str, pd.DataFrame],
) -> dict[str, Any]:
    """Write and log `tables`, and return the summary of the experiment."""
    from sweeps.recording.analysis_tables import publish_analysis_tables

    params = {
        "training_series": len(experiment.train),
        "test_series": len(experiment.test),
        "runs": experiment.run_count,
        "budget": experiment.budget,
    }
    publish_analysis_tables(store, experiment.run_logger, analysis, tables, params=params)
    return params | {"name": store.name}
