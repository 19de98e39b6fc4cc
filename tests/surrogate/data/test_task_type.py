import pytest

from surrogate.data.card import Column
from surrogate.data.task_type import TaskType


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (Column(name="y"), TaskType.REGRESSION),
        (Column(name="y", bin_edges=[0.0, 1.0, 2.0]), TaskType.CLASSIFICATION),
        (Column(name="y+10min", series="y", step=1), TaskType.FORECASTING),
    ],
)
def test_task_type_follows_from_output_columns(output, expected):
    assert TaskType.from_outputs([output]) is expected
