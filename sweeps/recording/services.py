"""The addresses of Ray, MLflow and Optuna's storage for one command."""

import os
import socket
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sweeps.errors import InputError
from sweeps.storage.workspace import Workspace, to_sqlite_uri
from tracking.errors import ServiceUnavailableError

if TYPE_CHECKING:
    from tracking.experiment_logger import ExperimentLogger


@dataclass(frozen=True, repr=False)  # the URLs may hold passwords
class Services:
    """The service addresses that the user passed.

    Attributes:
        address: Ray's address. Default: RAY_ADDRESS, then an embedded Ray.
        tracking_uri: MLflow's URI. Default: MLFLOW_TRACKING_URI, then the workspace's database.
        optuna_storage: Optuna's URL. Default: OPTUNA_STORAGE, then the workspace's database.
    """

    address: str | None = None
    tracking_uri: str | None = None
    optuna_storage: str | None = None

    @property
    def _effective_tracking_uri(self) -> str | None:
        return self.tracking_uri or os.environ.get("MLFLOW_TRACKING_URI")

    @property
    def effective_optuna_uri(self) -> str | None:
        """The URL of Optuna's storage, or None for the workspace's database."""
        return self.optuna_storage or os.environ.get("OPTUNA_STORAGE")

    @property
    def uses_workspace_stores(self) -> bool:
        """Whether both MLflow and Optuna use the workspace's databases."""
        return not (self._effective_tracking_uri or self.effective_optuna_uri)

    def has_writable_tracking_store(self, workspace: Workspace) -> bool:
        """Return whether an MLflow store exists that a run can be logged to."""
        return bool(self._effective_tracking_uri) or workspace.has_writable_mlflow_store()

    def open_experiment_logger(
        self, name: str, workspace: Workspace, *, append_only: bool = False
    ) -> ExperimentLogger:
        """Open the experiment of the study `name`. See `ExperimentLogger` for `append_only`."""
        from tracking.client import create_client
        from tracking.experiment_logger import ExperimentLogger

        workspace.relocate_artifact_paths()
        uri = self._effective_tracking_uri
        driver_id = ""  # the study lock already protects the workspace's database
        if not uri or uri == to_sqlite_uri(workspace.mlflow_file):
            uri = workspace.ensure_database(workspace.mlflow_file, create_client)
        elif not append_only:
            driver_id = f"{socket.gethostname()}:{workspace.root}"
        return ExperimentLogger(
            uri, name, workspace.artifact_directory, driver_id, append_only=append_only
        )

    def check_optuna_storage(self) -> None:
        """Validate Optuna's URL before hours of simulation. An outage is tolerated.

        Raises:
            InputError: MLflow and Optuna have the same URL.
            TrackingError: The URL is malformed, or access is denied.
        """
        from tracking.client import probe_database, translate_service_errors

        uri = self.effective_optuna_uri
        if not uri:
            return
        if uri == self._effective_tracking_uri:
            raise InputError("MLflow and Optuna need separate databases.")
        with suppress(ServiceUnavailableError), translate_service_errors("Optuna's storage", uri):
            probe_database(uri)
