"""`predict`: run a model on a table."""

from pathlib import Path

import pandas as pd

from sweeps.errors import translate_errors
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.workflows.prediction import predict_table


@translate_errors()
def predict(
    model: str | Path,
    table: str | Path | pd.DataFrame,
    *,
    workspace: str | Path = DEFAULT_WORKSPACE,
    tracking_uri: str | None = None,
) -> pd.DataFrame:
    """Predict each row of a table, with 90% intervals.

    A model of measurements also accepts raw measurements, and preprocesses them in the same way as
    its training data. A forecasting model then forecasts from the last measurement of each group.

    Args:
        model: A model directory, "models:/NAME@champion", "models:/NAME/VERSION" or
            "runs:/ID/model".
        table: A CSV, Excel or Parquet file, or a frame.
        workspace: The directory that holds results, runs and models.
        tracking_uri: An MLflow store. Default: MLFLOW_TRACKING_URI, or else the workspace.

    Returns:
        The inputs; then `y`, `y_low` and `y_high` for each output y; then `extrapolated`, which is
        true where a row lies outside the trained ranges. A frame of inputs keeps its index.

    Raises:
        InputError: The model is not found, or the table lacks an input or has an invalid value.
    """
    return predict_table(model, table, Workspace(workspace), tracking_uri)
