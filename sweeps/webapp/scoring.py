"""The REST application of `serve`."""

from pathlib import Path
from typing import TYPE_CHECKING

from surrogate.model import Model
from sweeps.errors import InputError
from sweeps.storage.workspace import Workspace
from sweeps.workflows.model_loading import open_model_directory, warn_if_stale

if TYPE_CHECKING:
    from fastapi import FastAPI


def create_model_application(
    reference: str | Path, workspace: Workspace, tracking_uri: str | None
) -> FastAPI:
    """Return MLflow's scoring application for the model `reference`.

    Raises:
        InputError: The model's directory has no MLmodel file.
    """
    with open_model_directory(reference, workspace, tracking_uri) as directory:
        warn_if_stale(Model.load(directory), reference, workspace)
        for candidate in (directory, directory / "model"):
            if (candidate / "MLmodel").is_file():
                from tracking.mlflow_compat import create_scoring_application

                application: FastAPI = create_scoring_application(candidate)
                return application
        raise InputError(f"{directory} is not an MLflow model, such as workspace/NAME/model.")
