"""MLflow's pyfunc wrapper for a bemsweep model. Every stored model has a copy of this file."""

import json
import os
from pathlib import Path
from typing import Any

import mlflow
import numpy as np
import pandas as pd
from mlflow.pyfunc.model import PythonModel, PythonModelContext

BATCH_ROW_COUNT = 256


class Surrogate(PythonModel):
    """Validates the input columns against the model card, and runs the ONNX graph."""

    def load_context(self, context: PythonModelContext) -> None:
        # ONNX Runtime reads this when it is imported, and otherwise sends telemetry to Microsoft.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        self.card = json.loads(Path(context.artifacts["card.json"]).read_bytes())
        graph = Path(context.artifacts["model.onnx"]).read_bytes()
        self.session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        is_classifier = bool(self.card["outputs"][0].get("edges"))
        inputs = {
            column["name"]: _validate_column(column, model_input, allow_missing=is_classifier)
            for column in self.card["inputs"]
        }
        batch_outputs = []
        for start in range(0, len(model_input), BATCH_ROW_COUNT):
            rows = slice(start, start + BATCH_ROW_COUNT)
            batch = {name: values[rows] for name, values in inputs.items()}
            batch_outputs.append(self.session.run(None, batch))
        names = [output.name for output in self.session.get_outputs()]
        output_values = map(np.concatenate, zip(*batch_outputs, strict=True))
        columns = dict(zip(names, output_values, strict=False))
        return pd.DataFrame(columns, index=model_input.index, columns=names)


def _validate_column(column: dict[str, Any], frame: pd.DataFrame, allow_missing: bool) -> Any:
    """Return the values in `frame` of the card's `column`, or raise ValueError for a bad cell."""
    levels = column["levels"]
    values = frame[column["name"]].to_numpy(dtype=float if levels is None else object)
    is_valid = np.isfinite(values) if levels is None else pd.Series(values).isin(levels).to_numpy()
    if allow_missing:
        is_valid = is_valid | pd.isna(values) | (values == "")
        values = np.where(pd.isna(values), "", values) if levels else values
    if not is_valid.all():
        row_index = int(is_valid.argmin())
        expected = "a number" if levels is None else f"one of {levels}"
        raise ValueError(
            f'Row {frame.index[row_index]}, column "{column["name"]}": expected {expected}; '
            f"got {values[row_index]}."
        )
    return values


mlflow.models.set_model(Surrogate())
