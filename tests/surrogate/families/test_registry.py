from surrogate.data.task_type import TaskType
from surrogate.families.registry import DEFAULT_FAMILIES, list_specialized_families


def test_default_families_keep_their_hashed_order():
    expected = ("linear", "gp", "ann", "svr", "polynomial", "boosting", "mlr_svr", "ann_svr")
    assert expected == DEFAULT_FAMILIES


def test_specialized_families_are_listed_by_task_type():
    assert {task_type: list_specialized_families(task_type) for task_type in TaskType} == {
        TaskType.REGRESSION: (),
        TaskType.CLASSIFICATION: ("c45",),
        TaskType.FORECASTING: ("persistence", "autoregression", "lstm"),
    }
