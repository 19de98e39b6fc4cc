"""Each MLflow internal that `mlflow_compat` uses. A failure names the one that changed."""

import sqlite3
from contextlib import closing
from importlib import import_module

import pytest
from mlflow.models import Model
from mlflow.utils import mlflow_tags

from tracking import mlflow_compat
from tracking.experiment_logger import ChildRun
from tracking.registry import ModelRegistry


@pytest.fixture
def database(experiment, workspace):
    """A store whose study has one registered model, which is its champion."""
    child = ChildRun(kind="trial", key="1", name="trial-1", files={"model/file": b""})
    registry = ModelRegistry(experiment.client, "study")
    registry.set_champion(registry.register_run(experiment.log_child(child)))
    with closing(sqlite3.connect(workspace / "mlflow.db")) as connection:
        yield connection


def test_artifact_repository_cache_is_filled_and_cleared(experiment):
    from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

    experiment.log_provenance("name: study", versions={})
    assert experiment.run_id in _artifact_repos_cache
    mlflow_compat.clear_artifact_repository_cache()
    assert not _artifact_repos_cache


def test_scoring_server_init_returns_application_with_invocations_route(monkeypatch, tmp_path):
    class StubModel:
        metadata = Model()

        def predict(self, model_input, params=None):
            return model_input

    monkeypatch.setattr(import_module("mlflow.pyfunc"), "load_model", lambda *_, **__: StubModel())
    application = mlflow_compat.create_scoring_application(tmp_path)
    assert "/invocations" in [route.path for route in application.routes]


def test_experiment_kind_tag_has_same_name():
    assert list(mlflow_compat.EXPERIMENT_TAGS) == [mlflow_tags.MLFLOW_EXPERIMENT_KIND]


def test_logged_artifacts_tag_makes_load_table_find_batch(experiment):
    experiment.log_batch(["key"], {"columns": ["y"], "data": [[1.5]]}, metrics={}, files={})
    table = experiment.client.load_table(experiment.experiment_id, "rows.json")
    assert table["y"].tolist() == [1.5]


def test_mlmodel_file_has_uuid_and_size_fields(tmp_path):
    original = Model(model_size_bytes=1)
    path = tmp_path / "MLmodel"
    original.save(path)
    path.write_bytes(mlflow_compat.reissue_model_metadata(path.read_bytes(), 2))
    reissued = Model.load(path)
    assert reissued.model_uuid not in (None, original.model_uuid)
    assert reissued.model_size_bytes == 2


def test_model_version_and_alias_tables_give_model_location(database, experiment):
    expected = experiment.client.get_model_version_download_uri("study", "1")
    assert mlflow_compat.query_model_location(database, "study", None, "champion") == expected
    assert mlflow_compat.query_model_location(database, "study", "1", "other") == expected


def test_run_and_model_tables_give_snapshot_that_tracks_changes(database, experiment):
    snapshot = mlflow_compat.query_experiment_snapshot(database, "study")
    assert all(snapshot)
    experiment.close("FINISHED")
    assert mlflow_compat.query_experiment_snapshot(database, "study") != snapshot


def test_known_columns_hold_every_artifact_path(database, workspace):
    old_uri = (workspace / "artifacts" / "study").as_uri()
    assert old_uri in mlflow_compat.query_artifact_locations(database)
    mlflow_compat.replace_artifact_prefix(database, old_uri, "file:///moved")
    assert [statement for statement in database.iterdump() if old_uri in statement] == []
