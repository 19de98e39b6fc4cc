import numpy as np

from surrogate.data.card import Column
from surrogate.data.forecast_windows import WindowSpec, classify_trends, find_window_starts


def test_column_names_include_the_time_offset():
    spec = WindowSpec([Column(name="t"), Column(name="set")], ["set"], 12, 2, 600)
    data = spec.build_dataset(np.zeros((3, 12, 2)))
    input_names = [column.name for column in data.inputs]
    assert input_names[8:11] == ["t-10min", "t", "set-90min"]
    assert input_names[-1] == "set+20min"
    assert [column.name for column in data.outputs] == ["t+10min", "t+20min"]


def test_trend_ignores_the_last_quarter_of_a_window():
    line = np.arange(24.0)
    windows = np.array([np.minimum(line, 36 - line), -line, abs(line - 9), 0 * line])[..., None]
    assert classify_trends(windows).tolist() == [0, 1, 2, 2]


def test_windows_do_not_span_gaps():
    assert find_window_starts(np.array([0, 1, 2, 4, 5, 6, 7]), 3).tolist() == [0, 3, 4]
