"""Open a study's champion for an analysis, and derive the distribution of its inputs."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from simulation.errors import format_suggestion
from surrogate.data.card import Column
from surrogate.data.dataset import Dataset
from surrogate.data.table import Table
from surrogate.data.task_type import TaskType
from surrogate.model import Model
from sweeps.analysis.factors import Factor, build_study_factors, build_table_factors
from sweeps.datasets.table_columns import select_complete_rows
from sweeps.design.columns import build_input_columns
from sweeps.design.design_file import read_parameter_column
from sweeps.design.space import ParameterSpace
from sweeps.errors import InputError
from sweeps.provenance.staleness import check_model_staleness
from sweeps.readers.table import load_table
from sweeps.recording.services import Services
from sweeps.storage.study_state import MetadataKey, StudyState
from sweeps.storage.study_store import StudyStore
from sweeps.storage.workspace import Workspace
from sweeps.study.data_study import DataStudy
from sweeps.study.document import StudyDocument
from sweeps.study.loader import Study, is_study_path, parse_study, read_study
from sweeps.workflows.context import RunContext, open_run_context
from tracking.local_store import CHAMPION_ALIAS, MODEL_URI_PATTERN

logger = logging.getLogger(__name__)

_MAX_EXTRAPOLATED_FRACTION = 0.2


@dataclass(frozen=True)
class ChampionAnalysis:
    """A regression champion whose study is locked."""

    context: RunContext
    model: Model
    study: Study | None
    """None for a model of a table, whose rows then represent the distribution of the inputs."""
    staleness_warning: str

    def describe_source(self) -> str:
        """Return the remark that names the model and the distribution of its inputs."""
        version = self.context.store.summary["champion"]["version"]
        model = f"version {version} of the model" if version else "the unregistered champion"
        source = "the study's distributions" if self.study else "the table's rows"
        return f"From {model}, with inputs drawn from {source}. {self.staleness_warning}".strip()

    def build_factors(self, seed: int, fixed_values: Mapping[str, object] = {}) -> list[Factor]:
        """Return the model's inputs as independent factors, with `fixed_values` held constant.

        Raises:
            InputError: `fixed_values` has a name that is not an input.
        """
        names = [column.name for column in self.model.card.inputs]
        for name in fixed_values:
            if name not in names:
                raise InputError(
                    f'"{name}" is not an input of the model.{format_suggestion(name, names)}'
                )
        fixed_table = Table(pd.DataFrame([fixed_values], index=[1]), "--fix")
        if self.study is None:
            return self._build_table_factors(fixed_table, list(fixed_values), seed)
        space = ParameterSpace.from_study_file(self.study.file)
        with self.study.add_source_location():
            values = {
                name: read_parameter_column(fixed_table, name, space)[0] for name in fixed_values
            }
            inputs = self.model.card.inputs
            factors = build_study_factors(space.fix_parameters(values), inputs, seed)
        _warn_about_extrapolation(self.model, factors)
        return factors

    def _build_table_factors(
        self, fixed_table: Table, fixed_names: list[str], seed: int
    ) -> list[Factor]:
        inputs = self.model.card.inputs
        names = [column.name for column in inputs]
        table = load_table(self.context.store.directory / "table.csv", names)
        rows = select_complete_rows(table, names, [])
        fixed = _to_frame(fixed_table, [column for column in inputs if column.name in fixed_names])
        free = _to_frame(rows, [column for column in inputs if column.name not in fixed_names])
        return build_table_factors(free, seed) + [Factor(fixed[[name]]) for name in fixed_names]


@contextmanager
def open_champion_analysis(
    source: str | Path, workspace: Workspace, services: Services
) -> Iterator[ChampionAnalysis]:
    """Lock a study and load its champion.

    Args:
        source: A study file, a study's name, or the directory or URI of its champion.

    Raises:
        InputError: There is no regression champion, or it does not match the study file.
    """
    name, requested_study = _resolve_source(str(source), workspace)
    if "champion" not in workspace.read_summary(name):
        raise InputError(
            f'{workspace.root} has no model "{name}": `bemsweep run` or `train` creates one.'
            + format_suggestion(name, set(workspace.list_studies()) - {name})
        )
    with workspace.open_study_state(name) as state:
        model = Model.load(workspace.get_study_directory(name) / "model")
        study = requested_study if isinstance(requested_study, Study) else _load_last_study(state)
        if TaskType.from_outputs(model.card.outputs) is not TaskType.REGRESSION:
            raise InputError("This command does not apply to classes or forecasts.")
        if study and not _has_matching_inputs(model, study):
            raise InputError(
                "The study's parameters are no longer the model's inputs: `bemsweep run` it again."
            )
        staleness = check_model_staleness(model, workspace, requested_study)
        if requested_study and staleness.outputs_changed:
            raise InputError(
                "The study's model, weather, edits, outputs or data "
                "have changed since its champion was fitted: `bemsweep run` it again. To analyze "
                f"the existing champion, pass the study's name instead of its file: {name}."
            )
        if requested_study and staleness.state == "unknown" and staleness.message:
            raise InputError(staleness.message)
        if staleness.message:
            logger.warning(staleness.message)
        with open_run_context(name, workspace, state, services, preserve_status=True) as context:
            yield ChampionAnalysis(context, model, study, staleness.message)


def load_current_champion(store: StudyStore, study: Study) -> Model | None:
    """Return the champion of `study`, or None if there is none or it is stale."""
    if "champion" not in store.summary:
        return None
    model = Model.load(store.directory / "model")
    staleness = check_model_staleness(model, store.workspace, study)
    if staleness.message:
        logger.warning(f"{staleness.message} It is not used here.")
        return None
    return model if _has_matching_inputs(model, study) else None


def _to_frame(table: Table, inputs: list[Column]) -> pd.DataFrame:
    return Dataset.from_columns(table, inputs, []).to_frame()


def _warn_about_extrapolation(model: Model, factors: list[Factor]) -> None:
    values_by_name = {name: values for factor in factors for name, values in factor.pool.items()}
    for column in model.card.inputs:
        if column.levels:
            continue
        values = values_by_name[column.name]
        low, high = model.card.get_range(column)
        if np.mean((values < low) | (values > high)) > _MAX_EXTRAPOLATED_FRACTION:
            trained_range = f"{column.minimum:.4g} to {column.maximum:.4g}"
            logger.warning(f"{column.name} often lies outside its trained range, {trained_range}.")


def _has_matching_inputs(model: Model, study: Study) -> bool:
    model_levels, study_levels = (
        {column.name: set(column.levels or ()) for column in columns}
        for columns in (model.card.inputs, build_input_columns(study.file))
    )
    return model_levels == study_levels


def _resolve_source(source: str, workspace: Workspace) -> tuple[str, Study | DataStudy | None]:
    """Return the study's name, and the study itself if `source` is its file."""
    match = MODEL_URI_PATTERN.fullmatch(source)
    if match and not match["version"] and match["alias"] in (None, CHAMPION_ALIAS):
        return match["name"], None
    path = Path(source)
    for name in workspace.list_studies():
        if source == name or path.resolve() == workspace.get_study_directory(name) / "model":
            return name, None
    if source.startswith(("models:/", "runs:/")) or (path / "MLmodel").exists():
        raise InputError("Name a study of this workspace, or its champion: models:/NAME@champion.")
    if not is_study_path(path):
        return source, None
    study = read_study(path)
    return study.file.name, study


def _load_last_study(state: StudyState) -> Study | None:
    """Return the study file as it was when it was last simulated."""
    record = state.get_metadata(MetadataKey.STUDY_FILE)
    if record is None:
        return None
    path, text = json.loads(record)
    study = parse_study(StudyDocument.from_text(Path(path), text))
    return study if isinstance(study, Study) else None
