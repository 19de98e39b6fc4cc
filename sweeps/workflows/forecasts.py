"""Run a forecast study. The fraction of synthetic training series is a hyperparameter."""

from surrogate.data.task_type import TaskType
from surrogate.families.registry import list_specialized_families
from surrogate.model import Model
from surrogate.training.splits import create_predefined_folds
from sweeps.analysis.forecast_baselines import compare_forecast_baselines
from sweeps.analysis.synthesis import build_synthetic_augmentation
from sweeps.datasets.forecast_series import ForecastSeries
from sweeps.datasets.measurements.inference import build_preprocessing_spec
from sweeps.datasets.measurements.loading import Measurements
from sweeps.recording.analysis_tables import publish_analysis_tables
from sweeps.search.evaluation import HoldoutSet
from sweeps.search.trial import TrainingProblem
from sweeps.storage.study_state import MetadataKey, StudyState
from sweeps.study.data_study import DataStudy
from sweeps.workflows.context import RunContext
from sweeps.workflows.training import train_champion

_BASELINE_FAMILIES = ("persistence", "autoregression")  # searched even if the study omits them


def prepare_series(
    study: DataStudy, measurements: Measurements, state: StudyState
) -> ForecastSeries:
    """Split `measurements`, and store the test groups in `state` so that they stay held out."""
    previous_test_groups = state.get_metadata(MetadataKey.TEST_GROUPS)
    with study.document.add_source_location():
        series = ForecastSeries.from_measurements(
            study.file.data, measurements, study.file.search.seed, previous_test_groups
        )
    state.set_metadata(MetadataKey.TEST_GROUPS, series.test_groups_json)
    return series


def train_forecaster(study: DataStudy, measurements: Measurements, context: RunContext) -> None:
    """Train the champion of a forecast study, and publish its comparison with the baselines."""
    store = context.store
    search = study.file.search
    with store.track_stage("prepare"), study.document.add_source_location():
        series = prepare_series(study, measurements, store.state)
        training_windows = series.extract_windows("train", sliding=True)
        test_windows = series.extract_windows("test", sliding=True)
        store.update_summary(data=series.build_summary(training_windows, test_windows))
    with store.track_stage("synthesize"):
        augmentation, tables = build_synthetic_augmentation(
            context.task_runner, context.run_logger, series, training_windows, search.seed
        )
    requested_families = list_specialized_families(TaskType.FORECASTING)
    if "families" in search.model_fields_set:
        requested_families = tuple(search.families)
    families = list(dict.fromkeys([*_BASELINE_FAMILIES, *requested_families]))
    search = search.model_copy(update={"families": families})
    problem = TrainingProblem(
        series.to_dataset(training_windows),
        create_predefined_folds(training_windows.folds, search.seed),
        augmentation=augmentation,
        provenance={
            "data": build_preprocessing_spec(study.file.data),
            "step_seconds": series.window_spec.step_seconds,
        },
    )
    test = series.to_dataset(test_windows)
    files = {"study.yaml": study.document.text.encode()}
    train_champion(context, problem, HoldoutSet(test), search, files)
    with store.track_stage("analyse"):
        champion = Model.load(store.directory / "model")
        tables["forecasts"] = compare_forecast_baselines(
            context.task_runner, problem.data, test, champion, search.seed
        )
        publish_analysis_tables(store, context.run_logger, "forecast", tables)
        store.update_summary(forecasts=tables["forecasts"].to_dict("records"))
