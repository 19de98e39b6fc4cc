"""`serve`: run MLflow's REST server for a model."""

from pathlib import Path

from sweeps.errors import translate_errors
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.webapp.scoring import create_model_application
from sweeps.webapp.server import find_free_port, serve_forever
from tracking.server import LOOPBACK_HOST


@translate_errors()
def serve(
    model: str | Path,
    *,
    port: int | None = None,
    workspace: str | Path = DEFAULT_WORKSPACE,
    tracking_uri: str | None = None,
) -> None:
    """Serve POST /invocations on the loopback interface until interrupted.

    Args:
        model: A model directory, "models:/NAME@champion", "models:/NAME/VERSION" or
            "runs:/ID/model".
        port: The port to listen on. Default: the first free port from 5001.
        workspace: The directory that holds results, runs and models.
        tracking_uri: An MLflow store. Default: MLFLOW_TRACKING_URI, or else the workspace.

    Raises:
        InputError: The port is unavailable, or `model` is not an MLflow model.
    """
    port = find_free_port(LOOPBACK_HOST, port, 5001)
    application = create_model_application(model, Workspace(workspace), tracking_uri)
    serve_forever(application, "The model", LOOPBACK_HOST, port, browser=False)
