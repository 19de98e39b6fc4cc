import pytest

from sweeps.scaffolding.jeplus_values import parse_distribution


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[0:5:359]", {"uniform": [0, 355], "step": 5}),
        ("[ 1.0:0.05 :1.81 ]", {"uniform": [1, 1.8], "step": 0.05}),
        ('{007, "Two words"; 3}', {"choice": ["007", "Two words", 3], "weights": None}),
        ("{4}", {"fixed": 4}),
        ("@file(values.txt)", {"choice": [1, 2], "weights": [2, 1]}),
        ("@sample(n, 0.008, 0.003, 5)", {"normal": {"mean": 0.008, "sd": 0.003}}),
        ("@sample(d, A, 0.3, B, 0.7, 20)", {"choice": ["A", "B"], "weights": [0.3, 0.7]}),
    ],
)
def test_values_are_translated_to_study_keys(tmp_path, text, expected):
    (tmp_path / "values.txt").write_text("! drawn elsewhere\n1 2\n1\n")
    assert parse_distribution(text, tmp_path, 0, is_integer=False) == expected
