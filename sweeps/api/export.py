"""`export`: write a model in a format that does not need bemsweep."""

from pathlib import Path

import pandas as pd

from simulation.errors import format_suggestion
from sweeps.errors import InputError, translate_errors
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.workflows.export import FORMATS, export_model


@translate_errors()
def export(
    model: str | Path,
    to: str | Path,
    *,
    format: str = "onnx",
    overwrite: bool = False,
    workspace: str | Path = DEFAULT_WORKSPACE,
    tracking_uri: str | None = None,
) -> pd.DataFrame:
    """Write a model as an ONNX graph, a web page, a Python script or a workbook.

    If the model is too large for the format, the best trial that fits is written instead, with a
    warning.

    Args:
        model: A model directory, "models:/NAME@champion", "models:/NAME/VERSION" or
            "runs:/ID/model".
        to: The output directory, which is created if necessary.
        format: "onnx", "html", "python" or "xlsx".
        overwrite: Replace existing files whose content differs.
        workspace: The directory that holds results, runs and models.
        tracking_uri: An MLflow store. Default: MLFLOW_TRACKING_URI, or else the workspace.

    Returns:
        The check rows: sample inputs with the exported model's predictions. `attrs["summary"]`
        holds the `files`, a description of the accuracy under `about`, whether a trial replaced the
        model under `stand_in`, and any staleness `warning`.

    Raises:
        InputError: The model is not found, neither it nor a trial fits the format, or a file
            differs and `overwrite` is false.
    """
    if format.lower() not in FORMATS:
        raise InputError(f'Unknown format "{format}".{format_suggestion(format, FORMATS)}')
    output_directory = Path(to)
    if output_directory.is_file():
        raise InputError(f"{output_directory} is a file; --to takes a directory.")
    check_rows, summary = export_model(
        model,
        output_directory,
        Workspace(workspace),
        tracking_uri,
        format_name=format.lower(),
        overwrite=overwrite,
    )
    check_rows.attrs["summary"] = summary
    return check_rows
