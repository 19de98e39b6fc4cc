import numpy as np
import pytest

import sweeps
from sweeps.datasets.forecast_series import ForecastSeries
from sweeps.datasets.measurements.prepared import load_study_measurements
from sweeps.study.loader import read_study
from tests.measurement_files import FORECAST_TIMES, write_forecast_study

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("ray_running")]


def test_windows_exclude_gaps_and_filtered_rows_and_do_not_span_splits(tmp_path):
    row_numbers = np.arange(len(FORECAST_TIMES), dtype=float)
    study = read_study(write_forecast_study(tmp_path, air=row_numbers))
    measurements = load_study_measurements(study, None)["data"]
    series = ForecastSeries.from_measurements(study.file.data, measurements, 0, None)
    train = series.extract_windows("train", sliding=True)
    test = series.extract_windows("test", sliding=True)
    fold_windows = [train.series[train.folds == fold] for fold in range(3)]
    row_sets = [set(windows.ravel()) for windows in (test.series, *fold_windows)]
    assert sum(map(len, row_sets)) == len(set().union(*row_sets)) == len(FORECAST_TIMES) - 2
    assert (np.diff(train.series, axis=1) == 1).all()
    starts = series.extract_windows("train", sliding=False).series[:, 0, 0]
    assert starts[:8].tolist() == [0, 12, 36, 48, 60, 72, 84, 108]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"horizon": "25min"}, "25min is not a whole number of steps of 10 min"),
        ({"length": "3d"}, "only .* gap-free series"),
        (
            {"data": {"derive": {"top": {"of": "set", "daily": "max"}}, "inputs": "top"}},
            "not known when",
        ),
        ({"known_ahead": "set"}, "must be among the `inputs`"),
    ],
)
def test_invalid_forecast_settings_are_rejected(tmp_path, settings, message):
    with pytest.raises(sweeps.InputError, match=message):
        sweeps.check(write_forecast_study(tmp_path, **settings))
