"""The workflow of `predict`."""

from pathlib import Path

import pandas as pd

from surrogate.data.task_type import TaskType
from sweeps.readers.table import load_table
from sweeps.storage.workspace import Workspace
from sweeps.workflows.model_loading import load_model, warn_if_stale


def predict_table(
    reference: str | Path,
    source: str | Path | pd.DataFrame,
    workspace: Workspace,
    tracking_uri: str | None,
) -> pd.DataFrame:
    """Load the model `reference`, and predict the table `source`.

    If `source` holds the model's inputs, the result has a row for each of its rows, and the index
    of a frame is kept. Raw measurements are first preprocessed as the training data was.
    """
    model = load_model(reference, workspace, tracking_uri)
    warn_if_stale(model, reference, workspace)
    input_names = [column.name for column in model.card.inputs]
    if "data" in model.card.provenance:
        from sweeps.datasets.measurements import inference

        table = load_table(source, [*input_names, *inference.list_source_columns(model.card)])
        task_type = TaskType.from_outputs(model.card.outputs)
        if task_type is TaskType.FORECASTING and not all(map(table.has_column, input_names)):
            return inference.forecast_from_measurements(model, table)
        if inference.needs_preprocessing(model.card, table):
            return inference.predict_from_measurements(model, table)
        if task_type.accepts_missing_inputs:
            absent_names = [name for name in input_names if not table.has_column(name)]
            inference.warn_of_absent_inputs(absent_names)
    else:
        table = load_table(source, input_names)
    predictions = model.predict(table)
    return predictions.set_axis(source.index) if isinstance(source, pd.DataFrame) else predictions
