from collections import Counter

import numpy as np
import pytest

from surrogate.errors import DataError
from surrogate.training.splits import assign_splits, create_folds


def create_keys(count):
    return [f"row{index}" for index in range(count)]


def test_split_is_70_15_15_and_keeps_previous_assignments():
    initial = assign_splits(create_keys(200), {}, seed=0)
    extended = assign_splits(create_keys(2000), initial, seed=5)
    assert Counter(initial.values()) == {"train": 140, "validation": 30, "test": 30}
    assert Counter(extended.values()) == {"train": 1400, "validation": 300, "test": 300}
    assert extended.items() >= initial.items()


@pytest.mark.parametrize(("design_count", "fold_count"), [(60, 5), (1500, 1)])
def test_replicates_are_on_same_side_of_each_fold(design_count, fold_count):
    keys = create_keys(design_count) * 2
    folds = create_folds(keys, assign_splits(keys, {}, 0), 0)
    assert len(folds) == fold_count
    for fold in folds:
        assert not set(np.take(keys, fold.train)) & set(np.take(keys, fold.validation))
        assert len(fold.train) + len(fold.validation) == len(keys)


def test_too_few_designs_are_rejected():
    with pytest.raises(DataError, match="at least 10 different designs; there are 3"):
        assign_splits(create_keys(3) * 9, {}, 0)
