"""Package a model as the artifacts of an MLflow run."""

import threading

from surrogate.data.card import Column
from surrogate.model import Model
from tracking.model_files import build_mlflow_model_files

# The driver and its background writer both package models, and MLflow saves one by importing its
# code through process-wide state.
_save_lock = threading.Lock()


def build_model_artifacts(model: Model) -> dict[str, bytes]:
    """Return the files of a run's `model` directory, which `mlflow.pyfunc` loads, by path."""
    inputs = tuple((column.name, _get_signature_type(column)) for column in model.card.inputs)
    outputs = tuple(model.card.prediction_columns)
    with _save_lock:
        files = build_mlflow_model_files(model.to_files(), inputs, outputs)
    return {f"model/{name}": content for name, content in files.items()}


def _get_signature_type(column: Column) -> str:
    if column.levels:
        return "string"
    # MLflow rejects integers for a double, and pandas reads whole numbers as integers.
    return "any" if column.is_integer else "double"
