"""The `check` workflow for a study with a `data` block: prepare the table and describe it."""

import pandas as pd

from sweeps.datasets.forecast_series import ForecastSeries
from sweeps.datasets.measurements.prepared import PreparedMeasurements, load_study_measurements
from sweeps.recording.services import Services
from sweeps.storage.workspace import Workspace
from sweeps.study.data_study import DataStudy
from sweeps.workflows.simulation import create_source_simulator


def check_data_study(
    study: DataStudy, workspace: Workspace, services: Services, *, retry_failed: bool
) -> pd.DataFrame:
    """Return statistics of each input and output column, as `sweeps.check` documents."""
    settings = study.file.data
    seed = study.file.search.seed
    simulate_source = create_source_simulator(workspace, services, retry_failed=retry_failed)
    measurements = load_study_measurements(study, simulate_source)["data"]
    with study.document.add_source_location():
        if settings.forecast:
            series = ForecastSeries.from_measurements(settings, measurements, seed, None)
            training_windows = series.extract_windows("train", sliding=True)
            test_windows = series.extract_windows("test", sliding=True)
            summary = series.build_summary(training_windows, test_windows)
            rows = pd.concat([series.split.train, series.split.test])
        else:
            prepared = PreparedMeasurements.from_measurements(settings, measurements, seed, None)
            summary = prepared.build_summary()
            rows = prepared.build_output_table()
    rows = rows[[*settings.inputs, *settings.outputs]]
    table = rows.select_dtypes("number").agg(["min", "mean", "max"]).T.reindex(rows.columns)
    table = table.assign(missing=rows.isna().sum(), distinct=rows.nunique()).rename_axis("column")
    table.attrs["summary"] = {"data": summary}
    return table
