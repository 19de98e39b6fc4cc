"""Everything that depends on MLflow's internals: private modules, system tags and SQL tables.

Importing this module does not import MLflow. tests/tracking/test_mlflow_compat.py checks each
dependency against the installed release.
"""

import json
import re
import sqlite3
import uuid
from pathlib import Path
from typing import Any

EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
"""Makes MLflow's web interface open an experiment on its runs instead of its traces."""

_MODEL_LOCATION_QUERY = """
SELECT coalesce(storage_location, source) FROM model_versions
WHERE name = :name AND current_stage != 'Deleted_Internal' AND version = coalesce(
    :version, (SELECT version FROM registered_model_aliases WHERE name = :name AND alias = :alias)
)
"""
_SNAPSHOT_QUERIES = (
    """SELECT e.lifecycle_stage, r.lifecycle_stage, r.status, count(*), max(r.end_time)
    FROM experiments e JOIN runs r USING (experiment_id) WHERE e.name = ? GROUP BY 1, 2, 3""",
    "SELECT version, current_stage FROM model_versions WHERE name = ? ORDER BY version",
    "SELECT alias, version FROM registered_model_aliases WHERE name = ? ORDER BY alias",
)
_ARTIFACT_URI_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def clear_artifact_repository_cache() -> None:
    """Clear MLflow's cache of artifact locations by run id, as copied workspaces share run ids."""
    from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

    _artifact_repos_cache.clear()


def create_scoring_application(model_directory: Path) -> Any:
    """Return the FastAPI application that `mlflow models serve` runs for `model_directory`.

    Serving it directly avoids the shell and the subprocesses that the command starts.
    """
    import mlflow.pyfunc
    from mlflow.pyfunc import scoring_server

    model = mlflow.pyfunc.load_model(str(model_directory), suppress_warnings=True)
    return scoring_server.init(model)


def get_table_tags(artifact_path: str) -> dict[str, str]:
    """Return the run tags by which the web interface and `load_table` recognize a JSON table."""
    return {"mlflow.loggedArtifacts": json.dumps([{"path": artifact_path, "type": "table"}])}


def reissue_model_metadata(mlmodel_content: bytes, size_bytes: int) -> bytes:
    """Return the content of an `MLmodel` file with a new model UUID and with `size_bytes`."""
    fields = {"model_uuid": f"'{uuid.uuid4().hex}'", "model_size_bytes": size_bytes}
    for key, value in fields.items():
        line = f"{key}: {value}".encode()
        mlmodel_content = re.sub(f"(?m)^{key}: .*".encode(), line, mlmodel_content)
    return mlmodel_content


def query_model_location(
    database: sqlite3.Connection, name: str, version: str | None, alias: str
) -> str | None:
    """Return the artifact URI of the model's `version`, or of `alias` if `version` is None."""
    parameters = {"name": name, "version": version, "alias": alias}
    rows = database.execute(_MODEL_LOCATION_QUERY, parameters).fetchall()
    return str(rows[0][0]) if len(rows) == 1 else None


def query_experiment_snapshot(database: sqlite3.Connection, name: str) -> list[object]:
    """Return the run counts of the experiment `name`, and its model's versions and aliases."""
    return [database.execute(query, [name]).fetchall() for query in _SNAPSHOT_QUERIES]


def query_artifact_locations(database: sqlite3.Connection) -> list[str]:
    """Return the artifact URI of every experiment."""
    return [uri for (uri,) in database.execute("SELECT artifact_location FROM experiments")]


def replace_artifact_prefix(database: sqlite3.Connection, old_uri: str, new_uri: str) -> None:
    """Rewrite every stored artifact URI that equals `old_uri` or is below it."""
    for table, column in _ARTIFACT_URI_COLUMNS:
        database.execute(
            f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
            f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
            {"old": old_uri, "new": new_uri},
        )
