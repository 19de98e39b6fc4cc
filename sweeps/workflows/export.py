"""Export a model in each format, with a trial as the fallback for a model that is too large."""

import io
import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from simulation.hashing import compute_hash
from surrogate.data.card import flatten_metrics
from surrogate.data.table_files import write_table
from surrogate.errors import ModelTooLargeError
from surrogate.export.portable import (
    create_check_rows,
    create_portable_model,
    format_accuracy,
    render_python_script,
)
from surrogate.model import Model
from sweeps import web
from sweeps.errors import InputError
from sweeps.recording.services import Services
from sweeps.storage.workspace import Workspace, write_atomically
from sweeps.workflows.model_loading import load_model, warn_if_stale
from tracking.errors import ServiceUnavailableError

logger = logging.getLogger(__name__)

Files = dict[str, bytes]
"""Contents by file name."""


@dataclass(frozen=True)
class ExportedModel:
    model: Model
    files: Files
    description: str
    """The model's accuracy and, for a fallback, the reason for it."""
    is_fallback: bool
    """True if `model` is a trial that replaces a champion that is too large for the format."""


def _render_onnx(model: Model, name: str, description: str) -> Files:
    buffer = io.StringIO()
    write_table(create_check_rows(model), buffer)
    return model.to_files() | {"check.csv": buffer.getvalue().encode()}


def _render_python(model: Model, name: str, description: str) -> Files:
    script = render_python_script(create_portable_model(model, name, description))
    return {f"{_get_file_stem(name)}.py": script.encode()}


def _render_html(model: Model, name: str, description: str) -> Files:
    body = (
        '<div id="what-if"></div>'
        + web.render_json_data("model", create_portable_model(model, name, description))
        + web.render_scripts("runtime.js", "what_if.js")
        + '<script>renderExportedModel(document.getElementById("what-if"), readJsonData("model"))'
        + "</script>"
    )
    document = web.render_document(f"{name}: what if?", body)
    return {f"{_get_file_stem(name)}.html": document.encode()}


def _render_xlsx(model: Model, name: str, description: str) -> Files:
    from surrogate.export.workbook import render_workbook

    workbook = render_workbook(create_portable_model(model, name, description))
    return {f"{_get_file_stem(name)}.xlsx": workbook}


FORMATS: dict[str, Callable[[Model, str, str], Files]] = {
    "onnx": _render_onnx,
    "html": _render_html,
    "python": _render_python,
    "xlsx": _render_xlsx,
}
"""The renderer of each export format. It takes a model, its name and a description."""


def export_model(
    reference: str | Path,
    output_directory: Path,
    workspace: Workspace,
    tracking_uri: str | None,
    *,
    format_name: str,
    overwrite: bool,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Write the model `reference` to `output_directory`, and log the export.

    Returns:
        The check rows of the exported model, and a summary.

    Raises:
        InputError: A file exists with different content, and `overwrite` is false.
    """
    model = load_model(reference, workspace, tracking_uri)
    staleness_warning = warn_if_stale(model, reference, workspace)
    export = build_export(model, format_name, workspace, tracking_uri)
    contents = {output_directory / name: content for name, content in export.files.items()}
    for path, content in contents.items():
        if not overwrite and path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} exists and differs. --overwrite replaces it.")
    output_directory.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(content)
    if export.is_fallback:
        logger.warning(export.description)
    log_export(get_model_name(model), format_name, export, workspace, tracking_uri)
    summary = {
        "files": list(map(str, contents)),
        "about": export.description,
        "stand_in": export.is_fallback,
        "warning": staleness_warning,
    }
    return create_check_rows(export.model), summary


def get_model_name(model: Model) -> str:
    """Return the name of the study that trained `model`."""
    return str(model.card.provenance.get("study", "model"))


def build_export(
    model: Model, format_name: str, workspace: Workspace, tracking_uri: str | None
) -> ExportedModel:
    """Render `model` or, if it is too large for the format, the best trial that is not.

    Raises:
        InputError: MLflow has no trial that is small enough.
    """
    name = get_model_name(model)
    render = FORMATS[format_name]
    accuracy = format_accuracy(model)
    try:
        return ExportedModel(model, render(model, name, accuracy), accuracy, is_fallback=False)
    except ModelTooLargeError as error:
        reason = f"The model does not fit the format {format_name}: {error}."
    from tracking.registry import list_trial_models

    search_key = model.card.provenance.get("search", "")
    store_uri = workspace.get_existing_tracking_uri(tracking_uri)
    formula_outputs = [column.name for column in model.card.outputs if column.formula]
    for label, model_uri in list_trial_models(store_uri, name, search_key):
        trial_model = load_model(model_uri, workspace, tracking_uri)
        description = (
            f"{reason} This is {label}, the best trial that does. {format_accuracy(trial_model)} "
            f"The original model: {format_accuracy(model, validation=True)}"
        )
        if formula_outputs:
            description += f" A trial lacks the formula outputs {', '.join(formula_outputs)}."
        try:
            files = render(trial_model, name, description)
        except ModelTooLargeError:
            continue
        return ExportedModel(trial_model, files, description, is_fallback=True)
    raise InputError(
        f"{reason} No trial in this workspace's MLflow fits either. The format onnx has no limit."
    )


def log_export(
    name: str,
    format_name: str,
    export: ExportedModel,
    workspace: Workspace,
    tracking_uri: str | None,
) -> None:
    """Log `export` in MLflow under the study `name`, or warn if MLflow is unavailable.

    Nothing is logged without an existing tracking store, so that the export of a model directory
    does not create a workspace.
    """
    services = Services(tracking_uri=tracking_uri)
    if not services.has_writable_tracking_store(workspace):
        return
    from tracking.client import disable_retries, translate_service_errors
    from tracking.experiment_logger import ChildRun

    run = ChildRun(
        kind="export",
        key=compute_hash(export.files),
        name=f"export-{format_name}",
        params={"format": format_name, "stand_in": export.is_fallback},
        metrics=flatten_metrics(export.model.card.errors),
        files=export.files,
    )
    try:
        with disable_retries():
            experiment_logger = services.open_experiment_logger(name, workspace, append_only=True)
            with translate_service_errors("MLflow", experiment_logger.client.tracking_uri):
                experiment_logger.log_child(run)
    except ServiceUnavailableError as error:
        logger.warning(f"{error} The files are written, but not recorded.")


def _get_file_stem(name: str) -> str:
    # The suffix avoids a collision with the user's table or script, which may be called `name`.
    return re.sub(r"\W", "_", name) + "_surrogate"
