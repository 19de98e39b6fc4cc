"""The `ui` command."""

import logging
import webbrowser
from pathlib import Path

from sweeps.errors import BemsweepError, InputError, translate_errors
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.webapp.server import find_free_port
from tracking.server import LOOPBACK_HOST, run_mlflow_server

logger = logging.getLogger(__name__)

_DEFAULT_PORT = 5000


@translate_errors()
def ui(
    *,
    workspace: str | Path = DEFAULT_WORKSPACE,
    tracking_uri: str | None = None,
    port: int | None = None,
    browser: bool = True,
) -> None:
    """Serve MLflow's web interface on the loopback address until interrupted.

    Args:
        workspace: Directory that holds the results of all studies.
        tracking_uri: Database URI of the MLflow store. Default: MLFLOW_TRACKING_URI, then the
            workspace's database.
        port: Port to listen on. Default: the first free port from 5000.
        browser: Open the interface in the default web browser.

    Raises:
        InputError: There is no store, the store is already an HTTP server, or `port` is in use.
        BemsweepError: MLflow's server failed.
    """
    uri = Workspace(workspace).get_existing_tracking_uri(tracking_uri)
    if uri.startswith("http"):
        raise InputError("The runs are on an MLflow server: open its address in a browser.")
    port = find_free_port(LOOPBACK_HOST, port, _DEFAULT_PORT)
    with run_mlflow_server(uri, port) as server:
        url = f"http://{LOOPBACK_HOST}:{port}"
        logger.info(f"MLflow is at {url} (Ctrl-C stops it)")
        if browser:
            webbrowser.open(url)
        if server.wait():
            raise BemsweepError(f"MLflow's server stopped with status {server.returncode}.")
