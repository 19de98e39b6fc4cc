"""Register, list and download models in MLflow's model registry."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts
from mlflow.exceptions import MlflowException

from tracking.client import create_client, disable_retries, iterate_pages, translate_service_errors
from tracking.errors import TrackingError
from tracking.local_store import CHAMPION_ALIAS, MODEL_URI_PATTERN


@dataclass(frozen=True)
class ModelRegistry:
    """The versions and aliases of the registered model `name`."""

    client: MlflowClient
    name: str

    def register_run(self, run_id: str) -> int:
        """Return the version that holds the run's `model` artifact, creating it if necessary."""
        if _get_or_none(lambda: self.client.get_registered_model(self.name)) is None:
            self.client.create_registered_model(self.name)
        for version in iterate_pages(self.client.search_model_versions, f"run_id = '{run_id}'"):
            if version.name == self.name:
                return int(version.version)
        source = f"{self.client.get_run(run_id).info.artifact_uri}/model"
        return int(self.client.create_model_version(self.name, source, run_id).version)

    def get_champion_version(self, alias: str = CHAMPION_ALIAS) -> int | None:
        """Return the version that has `alias`, or None if the model or the alias does not exist."""
        version = _get_or_none(lambda: self.client.get_model_version_by_alias(self.name, alias))
        return int(version.version) if version else None

    def set_champion(self, version: int) -> None:
        """Move the champion alias to `version`."""
        self.client.set_registered_model_alias(self.name, CHAMPION_ALIAS, str(version))

    def download_version(self, version: int, output_directory: Path) -> Path:
        """Download `version` below `output_directory`, and return the model's directory.

        Raises:
            TrackingError: The version does not exist, or its artifacts cannot be read.
        """
        if _get_or_none(lambda: self.client.get_model_version(self.name, str(version))) is None:
            raise TrackingError(f'The model "{self.name}" has no version {version}.')
        # The source of a copied version is a `models:/` URI, which MLflow would look up in its
        # global registry regardless of `registry_uri`.
        location = self.client.get_model_version_download_uri(self.name, str(version))
        return _download_artifacts(self.client, location, output_directory)


def download_model(tracking_uri: str, model_uri: str, output_directory: Path) -> Path:
    """Download a model below `output_directory`, and return the model's directory.

    Args:
        model_uri: `models:/NAME@ALIAS`, `models:/NAME/VERSION` or `runs:/ID/model`.

    Raises:
        ServiceUnavailableError: The store is unreachable.
        TrackingError: A URI is malformed, or the model does not exist.
    """
    with disable_retries(), translate_service_errors("MLflow", tracking_uri):
        client = create_client(tracking_uri)
        if model_uri.startswith("runs:/"):
            return _download_artifacts(client, model_uri, output_directory)
        name, version = _resolve_model_uri(client, model_uri)
        return ModelRegistry(client, name).download_version(version, output_directory)


def list_registered_models(tracking_uri: str) -> list[tuple[str, int, bool]]:
    """Return the name, version and champion flag of every model version, newest first."""
    with disable_retries(), translate_service_errors("MLflow", tracking_uri):
        client = create_client(tracking_uri)
        models = iterate_pages(client.search_registered_models)
        champions = {model.name: str(model.aliases.get(CHAMPION_ALIAS)) for model in models}
        versions = list(iterate_pages(client.search_model_versions))
    versions.sort(key=lambda version: -version.creation_timestamp)
    return [
        (version.name, int(version.version), str(version.version) == champions.get(version.name))
        for version in versions
    ]


def list_trial_models(tracking_uri: str, study: str, search: str) -> list[tuple[str, str]]:
    """Return the run name and model URI of each complete trial, lowest validation error first.

    Args:
        study: The name of the study.
        search: The name of the Optuna study, which is the trials' `search` tag.
    """
    with disable_retries(), translate_service_errors("MLflow", tracking_uri):
        client = create_client(tracking_uri)
        if (experiment := client.get_experiment_by_name(study)) is None:
            return []
        runs = iterate_pages(
            client.search_runs,
            [experiment.experiment_id],
            "tags.kind = 'trial' AND tags.state = 'complete'",
            order_by=["metrics.`validation.error`"],
        )
        return [
            (run.info.run_name, f"runs:/{run.info.run_id}/model")
            for run in runs
            if run.data.tags.get("search") == search
        ]


def _resolve_model_uri(client: MlflowClient, model_uri: str) -> tuple[str, int]:
    """Return the model name and version that a `models:/` URI refers to."""
    match = MODEL_URI_PATTERN.fullmatch(model_uri)
    if match is None:
        raise TrackingError(
            f'Expected models:/NAME@champion or models:/NAME/VERSION; got "{model_uri}".'
        )
    name = match["name"]
    if match["version"]:
        return name, int(match["version"])
    alias = match["alias"] or CHAMPION_ALIAS
    if (version := ModelRegistry(client, name).get_champion_version(alias)) is not None:
        return name, version
    valid_uris = [
        f"models:/{model.name}@{model_alias}"
        for model in iterate_pages(client.search_registered_models)
        for model_alias in model.aliases
    ]
    message = f'No model "{name}" has the alias "{alias}".'
    raise TrackingError(message, unknown_name=model_uri, valid_names=valid_uris)


def _download_artifacts(client: MlflowClient, source: str, output_directory: Path) -> Path:
    output_directory.mkdir(parents=True, exist_ok=True)
    try:
        path = download_artifacts(
            source, dst_path=str(output_directory), tracking_uri=client.tracking_uri
        )
    except (MlflowException, OSError) as error:
        raise TrackingError(f"Cannot download the model at {source}: {error}") from None
    return Path(path)


def _get_or_none[T](request: Callable[[], T]) -> T | None:
    """Return the result of `request`, or None if MLflow reports that the entity does not exist."""
    try:
        return request()
    except MlflowException as error:
        if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            return None
        raise
