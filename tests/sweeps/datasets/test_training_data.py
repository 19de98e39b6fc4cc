import numpy as np
import pandas as pd

from surrogate.data.table import Table
from sweeps.datasets.training_data import build_table_dataset, hash_dataset


def test_duplicated_table_gives_the_dataset_of_the_original(capsys):
    frame = pd.DataFrame({"run": range(30), "a": np.linspace(0, 1, 30), "y": np.arange(30.0) ** 2})
    original, _ = build_table_dataset(Table(frame), [], ["y"])
    repeated, _ = build_table_dataset(Table(pd.concat([frame] * 5, ignore_index=True)), [], ["y"])
    assert hash_dataset(repeated) == hash_dataset(original)
    assert "Left out 120 of 150 rows" in capsys.readouterr().err


def test_equal_replicates_of_a_noisy_output_are_kept():
    votes = pd.DataFrame({"a": [1, 1, 1, 2, 2, 2], "vote": [3, 3, 4, 5, 5, 5]})
    assert len(build_table_dataset(Table(votes), ["a"], ["vote"])[0]) == 6
