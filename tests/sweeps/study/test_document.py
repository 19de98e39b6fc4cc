import pytest

import sweeps
from sweeps.study.document import StudyDocument


def read_yaml(directory, text):
    (directory / "study.yaml").write_text(f"name: a\n{text}\n", encoding="utf-8")
    return StudyDocument.from_file(directory / "study.yaml").data


@pytest.mark.parametrize("label", ["Low CO₂", "€", "Δp"])
def test_utf8_label_is_decoded(tmp_path, label):
    assert read_yaml(tmp_path, f"choice: [Standard, {label}]")["choice"] == ["Standard", label]


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("choice: [0,5, 1,25]", "0,5"),
        ("choice: [0,5,1,25]", "0,5"),
        ("choice: [1, 2,5]", "2,5"),
        ("choice: [R2,5, R3,5]", "R2,5"),
        ("choice: [0,5; 1,25]", "0,5"),
        ("uniform: [0,05]", "0,05"),
        ("choice: [1,000]", "1,000"),
        ("valid: {t: [-0,5, 40]}", "-0,5"),
        ("normal: {mean: 0,5, sd: 1}", "0,5"),
        ("choice: {thin: 0,5, thick: 1,25}", "0,5"),
        ("constraints: [depth <= 1,5]", "depth <= 1,5"),
        ("fixed: 0,5", "0,5"),
    ],
)
def test_decimal_comma_is_reported(tmp_path, text, number):
    with pytest.raises(sweeps.InputError, match=f'study.yaml:2\n"{number}.* a decimal comma'):
        read_yaml(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[0,5]", [0, 5]),
        ("[0,5,10,25]", [0, 5, 10, 25]),
        ("[0,180,90,270]", [0, 180, 90, 270]),
        ("[1,2,3, 10,20,30]", [1, 2, 3, 10, 20, 30]),
        ("[0.5,1, 2,2.5]", [0.5, 1, 2, 2.5]),
        ("[[1,2], [3,4]]", [[1, 2], [3, 4]]),
        ('["0,5", "1,25"]', ["0,5", "1,25"]),
        ("{1: 10,2: 20}", {1: 10, 2: 20}),
        ("\n  missing: -999,0", {"missing": "-999,0"}),
    ],
)
def test_commas_that_separate_values_are_accepted(tmp_path, text, expected):
    assert read_yaml(tmp_path, f"key: {text}")["key"] == expected
