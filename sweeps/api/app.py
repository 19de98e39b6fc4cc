"""`app`: train and use models in a browser."""

from pathlib import Path

from sweeps.errors import translate_errors
from sweeps.recording.services import Services
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.webapp.server import find_free_port, serve_forever
from tracking.server import LOOPBACK_HOST


@translate_errors()
def app(
    *,
    workspace: str | Path = DEFAULT_WORKSPACE,
    address: str | None = None,
    tracking_uri: str | None = None,
    host: str = LOOPBACK_HOST,
    port: int | None = None,
    browser: bool = True,
) -> None:
    """Serve the web app, which trains models on tables and predicts with them, until interrupted.

    Args:
        workspace: The directory that holds results, runs and models.
        address: A Ray cluster. Default: RAY_ADDRESS, or else an embedded Ray.
        tracking_uri: An MLflow store. Default: MLFLOW_TRACKING_URI, or else the workspace.
        host: The address to listen on. If it is not a loopback address, requests need the access
            key in the printed link.
        port: The port to listen on. Default: the first free port from 8500.
        browser: Open the link in a web browser.

    Raises:
        InputError: The port is unavailable.
    """
    port = find_free_port(host, port, 8500)
    from sweeps.webapp.routes import open_application

    with open_application(Workspace(workspace), Services(address, tracking_uri)) as application:
        serve_forever(application, "The app", host, port, browser=browser)
