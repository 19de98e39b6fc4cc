"""Wrap an ONNX graph and its card as an MLflow model that needs neither pickle nor torch."""

import tempfile
import warnings
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

from tracking.mlflow_compat import reissue_model_metadata

InputSchema = tuple[tuple[str, str], ...]
"""The name and type of each input. The type is "string", "double" or "any"."""

_REQUIRED_PACKAGES = ("mlflow", "onnxruntime", "pandas")
_wrapper_cache: dict[tuple[InputSchema, tuple[str, ...]], dict[str, bytes]] = {}


def build_mlflow_model_files(
    artifacts: Mapping[str, bytes], inputs: InputSchema, outputs: tuple[str, ...]
) -> dict[str, bytes]:
    """Return the content of each file of an MLflow model, by relative path.

    Args:
        artifacts: The content of `model.onnx` and `card.json`, by file name.
        inputs: The input columns of the model's signature.
        outputs: The output column names. The last column is Boolean; the others are numeric.
    """
    # Saving a wrapper takes longer than fitting a trial, so the trials of a search share one.
    if (inputs, outputs) not in _wrapper_cache:
        _wrapper_cache[inputs, outputs] = _save_wrapper(artifacts, inputs, outputs)
    artifact_files = {f"artifacts/{name}": content for name, content in artifacts.items()}
    files = _wrapper_cache[inputs, outputs] | artifact_files
    files["MLmodel"] = reissue_model_metadata(files["MLmodel"], sum(map(len, files.values())))
    return files


def _save_wrapper(
    artifacts: Mapping[str, bytes], inputs: InputSchema, outputs: tuple[str, ...]
) -> dict[str, bytes]:
    input_columns = [
        ColSpec(AnyType() if type_name == "any" else type_name, name) for name, type_name in inputs
    ]
    numeric_columns = [ColSpec("double", name) for name in outputs[:-1]]
    output_schema = Schema([*numeric_columns, ColSpec("boolean", outputs[-1])])
    signature = ModelSignature(Schema([*input_columns]), output_schema)
    with (
        tempfile.TemporaryDirectory(prefix="bemsweep-") as scratch_directory,
        warnings.catch_warnings(action="ignore"),  # MLflow recommends an input example
    ):
        for name, content in artifacts.items():
            Path(scratch_directory, name).write_bytes(content)
        model_directory = Path(scratch_directory, "model")
        mlflow.pyfunc.save_model(
            str(model_directory),
            python_model=str(Path(__file__).with_name("onnx_pyfunc.py")),
            artifacts={name: str(Path(scratch_directory, name)) for name in artifacts},
            signature=signature,
            # MLflow would take seconds to infer the requirements.
            pip_requirements=[f"{name}=={version(name)}" for name in _REQUIRED_PACKAGES],
        )
        return {
            path.relative_to(model_directory).as_posix(): path.read_bytes()
            for path in model_directory.rglob("*")
            if path.is_file() and "__pycache__" not in path.parts
        }
