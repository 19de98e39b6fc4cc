"""Register, resolve and list models."""

from functools import partialmethod

import pytest
from mlflow import MlflowClient

from tracking.errors import TrackingError
from tracking.experiment_logger import ChildRun
from tracking.local_store import find_local_model_directory
from tracking.registry import (
    ModelRegistry,
    download_model,
    list_registered_models,
    list_trial_models,
)


def log_trial(experiment, trial_number, search="current"):
    child = ChildRun(
        kind="trial",
        key=str(trial_number),
        name=f"trial-{trial_number}",
        metrics={"validation.error": trial_number},
        tags={"state": "complete", "search": search},
        files={"model/number": str(trial_number).encode()},
    )
    return experiment.log_child(child)


def test_run_is_registered_once_and_resolved_by_alias(experiment, tracking_uri, tmp_path):
    run_id = log_trial(experiment, 1)
    registry = ModelRegistry(experiment.client, "my model")
    assert (registry.register_run(run_id), registry.register_run(run_id)) == (1, 1)
    assert registry.get_champion_version() is None
    registry.set_champion(1)
    registry_uris = ["models:/my model@champion", "models:/my model/1"]
    for index, model_uri in enumerate([*registry_uris, f"runs:/{run_id}/model"]):
        model_directory = download_model(tracking_uri, model_uri, tmp_path / str(index))
        assert (model_directory / "number").read_text() == "1"
    for model_uri in registry_uris:
        assert (find_local_model_directory(tracking_uri, model_uri) / "number").read_text() == "1"
    assert find_local_model_directory(tracking_uri, "models:/my model@other") is None
    with pytest.raises(TrackingError) as error_info:
        download_model(tracking_uri, "models:/my modle@champion", tmp_path)
    assert error_info.value.unknown_name == "models:/my modle@champion"
    assert error_info.value.valid_names == ["models:/my model@champion"]


def test_copied_model_version_loads(experiment, tmp_path):
    uri = experiment.client.tracking_uri
    ModelRegistry(experiment.client, "study").register_run(log_trial(experiment, 7))
    experiment.client.copy_model_version("models:/study/1", "staging")
    experiment.client.copy_model_version("models:/staging/1", "production")
    ModelRegistry(experiment.client, "production").set_champion(1)
    model_directory = download_model(uri, "models:/production@champion", tmp_path / "download")
    assert (model_directory / "number").read_text() == "7"
    assert (find_local_model_directory(uri, "models:/staging/1") / "number").read_text() == "7"


def test_searches_read_every_page(experiment, monkeypatch):
    for trial_number in range(5):
        run_id = log_trial(experiment, trial_number, "current" if trial_number > 1 else "earlier")
        registry = ModelRegistry(experiment.client, f"model-{trial_number}")
        registry.set_champion(registry.register_run(run_id))
    for name in ("search_runs", "search_registered_models", "search_model_versions"):
        monkeypatch.setattr(
            MlflowClient, name, partialmethod(getattr(MlflowClient, name), max_results=2)
        )
    uri = experiment.client.tracking_uri
    names = [name for name, _ in list_trial_models(uri, "study", "current")]
    assert names == ["trial-2", "trial-3", "trial-4"]
    assert sorted(list_registered_models(uri)) == [
        (f"model-{trial_number}", 1, True) for trial_number in range(5)
    ]
