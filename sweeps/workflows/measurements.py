"""Run a study of measurements: prepare, impute, search and analyze."""

import logging

import numpy as np
import pandas as pd

from simulation.hashing import compute_hash
from surrogate.data.dataset import Dataset
from surrogate.data.task_type import TaskType
from surrogate.families.registry import DEFAULT_FAMILIES, list_specialized_families
from surrogate.model import Model
from sweeps.analysis.classification import analyze_classification
from sweeps.analysis.imputation import (
    build_imputed_augmentation,
    rank_imputation_methods,
    resolve_imputation_method,
)
from sweeps.analysis.method_comparison import (
    build_sensors,
    compare_regression_methods,
    evaluate_transfer,
    measure_imputation_effect,
)
from sweeps.datasets.measurements.inference import build_preprocessing_spec
from sweeps.datasets.measurements.loading import Measurements
from sweeps.datasets.measurements.prepared import PreparedMeasurements
from sweeps.recording.analysis_tables import publish_analysis_tables
from sweeps.search.evaluation import HoldoutSet
from sweeps.search.model_artifacts import build_model_artifacts
from sweeps.search.trial import TrainingProblem
from sweeps.search.trial_store import TrialStore
from sweeps.storage.study_state import MetadataKey
from sweeps.study.data_study import DataStudy
from sweeps.workflows.context import RunContext
from sweeps.workflows.training import train_champion
from tracking.experiment_logger import ChildRun

logger = logging.getLogger(__name__)

# Measurements are numerous and noisy, which suits the fast families, so those are tried first.
# A default family that is not listed here comes last.
_FAMILY_ORDER = ("linear", "boosting", "mlr_svr", "svr", "polynomial", "ann", "ann_svr", "gp")

Tables = dict[str, pd.DataFrame]


def train_on_measurements(
    study: DataStudy, measurements: dict[str, Measurements], context: RunContext
) -> None:
    """Train the champion of a regression or classification study, and publish its analyses.

    Args:
        measurements: The result of `load_study_measurements` for `study`.
    """
    store = context.store
    settings = study.file.data
    seed = study.file.search.seed
    with store.track_stage("prepare"), study.document.add_source_location():
        previous_test_groups = store.state.get_metadata(MetadataKey.TEST_GROUPS)
        prepared = PreparedMeasurements.from_measurements(
            settings, measurements["data"], seed, previous_test_groups
        )
        transfer_sets = {}
        if settings.transfer:
            transfer_sets = prepared.build_transfer_datasets(measurements["transfer"])
        store.state.set_metadata(MetadataKey.TEST_GROUPS, prepared.test_groups_json)
        store.update_summary(data=prepared.build_summary())
        method, tables = _select_imputation_method(context, prepared, seed)
        problem = _build_problem(context, prepared, method, seed)
    trial_store = _search_champion(context, study, problem, prepared.test_dataset)
    with store.track_stage("analyse"):
        champion = Model.load(store.directory / "model")
        if settings.classes:
            tables |= _analyze_classifier(context, prepared, problem, champion, transfer_sets)
        else:
            tables |= _analyze_regressor(context, prepared, problem, champion, trial_store, seed)
            if transfer_sets:
                tables["transfer"] = evaluate_transfer(problem.data, champion, transfer_sets)
        publish_analysis_tables(store, context.run_logger, "measured", tables)


def _select_imputation_method(
    context: RunContext, prepared: PreparedMeasurements, seed: int
) -> tuple[str | None, Tables]:
    """Return the method and the table that ranks all methods, or None if nothing is imputed."""
    settings = prepared.settings
    matrix = prepared.train.to_incomplete_matrix()
    if settings.impute == "none" or settings.classes or not np.isnan(matrix.values).any():
        return None, {}
    ranking = rank_imputation_methods(context.task_runner, context.run_logger, matrix, seed)
    method = resolve_imputation_method(settings.impute, ranking)
    logger.info(f"Gaps in the training rows are filled by {method}.")
    context.store.update_summary(data={**prepared.build_summary(), "filled_by": method})
    return method, {"imputation": ranking}


def _build_problem(
    context: RunContext, prepared: PreparedMeasurements, imputation_method: str | None, seed: int
) -> TrainingProblem:
    """Impute the training rows, write table.csv, and return the problem for the search."""
    augmentation, imputed_dataset = build_imputed_augmentation(
        context.task_runner, prepared.train, prepared.folds, imputation_method, seed
    )
    context.store.write_table("table.csv", prepared.build_output_table(imputed_dataset))
    return TrainingProblem(
        prepared.training_dataset,
        prepared.build_search_folds(seed),
        augmentation=augmentation if len(augmentation.datasets[-1]) else None,
        provenance={"data": build_preprocessing_spec(prepared.settings)},
    )


def _search_champion(
    context: RunContext, study: DataStudy, problem: TrainingProblem, test: Dataset
) -> TrialStore:
    search = study.file.search
    if "families" not in search.model_fields_set:
        families = [name for name in _FAMILY_ORDER if name in DEFAULT_FAMILIES]
        families += [name for name in DEFAULT_FAMILIES if name not in _FAMILY_ORDER]
        if study.file.data.classes:
            families = [*list_specialized_families(TaskType.CLASSIFICATION), *families]
        search = search.model_copy(update={"families": families})
    files = {
        "study.yaml": study.document.text.encode(),
        "table.csv": (context.store.directory / "table.csv").read_bytes(),
    }
    return train_champion(context, problem, HoldoutSet(test), search, files, brief=True)


def _analyze_regressor(
    context: RunContext,
    prepared: PreparedMeasurements,
    problem: TrainingProblem,
    champion: Model,
    trial_store: TrialStore,
    seed: int,
) -> Tables:
    test = prepared.test_dataset
    sensors = build_sensors(prepared.settings)
    tables = compare_regression_methods(
        context.task_runner, context.run_logger, problem, test, champion, sensors=sensors, seed=seed
    )
    if problem.augmentation:
        tables["filling_effect"] = measure_imputation_effect(
            context.task_runner, problem, test, trial_store, seed
        )
    return tables


def _analyze_classifier(
    context: RunContext,
    prepared: PreparedMeasurements,
    problem: TrainingProblem,
    champion: Model,
    transfer_sets: dict[str, Dataset],
) -> Tables:
    """Also save the C4.5 tree, and add its F1 under each split to the summary."""
    store = context.store
    evaluation_sets = {"test": prepared.test_dataset} | transfer_sets
    analysis = analyze_classification(
        context.task_runner, problem, prepared.pool_all_rows(), champion, evaluation_sets
    )
    files = build_model_artifacts(analysis.tree) | {"rules.txt": analysis.rules}
    for name, content in files.items():
        path = store.directory / "tree" / name.removeprefix("model/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    context.run_logger.log_child_run(
        ChildRun(kind="tree", key=compute_hash(analysis.tree.graph), name="c45-tree", files=files)
    )
    c45_rows = analysis.tables["class_splits"].query("method == 'C4.5'")
    f1_by_split = dict(zip(c45_rows["split"], c45_rows["f1"], strict=True))
    store.update_summary(data={**store.summary["data"], "c45_f1": f1_by_split})
    return analysis.tables
