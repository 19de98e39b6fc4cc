import pytest

import sweeps
from sweeps import InputError
from sweeps.study.loader import load_study
from tests.support import write_function_study

STUDY = """\
name: école
simulator:
  kind: python
  function: "model.py:model"
parameters:
  heating:
    uniform: [1e-4, 23]
  wall:
    choice: [yes, no]
constraints: ["heating <= 22"]
outputs:
  energy: {unit: kWh}
design: {method: lhs, samples: 10}
"""


def load_study_text(directory, text, encoding="utf-8"):
    (directory / "study.yaml").write_bytes(text.encode(encoding))
    return load_study(directory)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_values_are_read_as_written(tmp_path, encoding):
    file = load_study_text(tmp_path, STUDY.replace("\n", "\r\n"), encoding).file
    assert file.name == "école"
    assert file.parameters["heating"].uniform == (0.0001, 23)
    assert file.parameters["wall"].options == ["yes", "no"]


@pytest.mark.parametrize(
    ("old", "new", "location", "message"),
    [
        ("uniform", "unifrom", "7  parameters.heating.unifrom", 'Did you mean "uniform"?'),
        ("outputs", "output", "11  output", 'Did you mean "outputs"?'),
        ("kind: python", "kind: pyton", "3  simulator.kind", 'Did you mean "python"?'),
        ("  function", "  #", "2  simulator", "`function` is missing"),
        ("lhs", "lsh", "13  design.method", 'Did you mean "lhs"?'),
        ("lhs", "factorial", "13  design", "`samples` does not apply to a factorial design"),
        ("samples: 10", "samples: ten", "13  design.samples", "valid integer"),
        ("samples: 10", "samples: 9999999999", "13  design.samples", "less than or equal"),
        ("[1e-4, 23]", "[23, 2]", "6  parameters.heating", "lower bound must be below"),
        ("[1e-4, 23]", "[23]", "7  parameters.heating.uniform", "too short"),
        ("[1e-4, 23]", "[1, .inf]", "7  parameters.heating.uniform[1]", "finite"),
        ("[yes, no]", "[a, b]\n    weights: [1]", "8  parameters.wall", "one weight for each"),
        ("heating <= 22", "heatnig <= 22", "10  constraints[0]", 'Did you mean "heating"?'),
        ("heating <= 22", "wall == 'yse'", "10  constraints[0]", 'Did you mean "yes"?'),
        ("  wall:", "  heating:", "8", 'duplicate key "heating"'),
        ("  wall:", "  energy_low:", "8  parameters.energy_low", "already has a column"),
        ("  wall:", "\twall:", "8", "not valid YAML"),
        ("école", "../up", "1  name", "A name has"),
        ("{unit: kWh}", "{reduce: hours}", "12  outputs.energy", "needs one of `above`"),
        ("design:", "search: {families: [svm]}\ndesign:", "13  search.families[0]", '"svr"?'),
    ],
)
def test_error_is_reported_with_its_line(tmp_path, old, new, location, message):
    with pytest.raises(InputError) as raised:
        load_study_text(tmp_path, STUDY.replace(old, new))
    assert str(raised.value).splitlines()[0] == f"study.yaml:{location}"
    assert message in str(raised.value)


def test_letter_case_and_no_break_spaces_are_ignored(tmp_path):
    text = STUDY.replace("kind: python", "Kind:\xa0Python").replace("  wall", "\xa0\xa0wall")
    text = text.replace("design: {method: lhs", "DESIGN: {Method: LHS").replace("unif", "Unif")
    assert load_study_text(tmp_path, text).file == load_study_text(tmp_path, STUDY).file


EXPONENTIAL_ALIASES = "a0: &a0 [x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EXPONENTIAL_ALIASES, "200,000 values"),
        ("a: &a [*a]", "200,000 values"),
        ("a: " + "[" * 500_000, "20 levels"),
        ("#" * 1_000_001, "over 1,000,000 bytes"),
    ],
    ids=["aliases", "cycle", "nesting", "size"],
)
def test_file_over_a_size_limit_is_rejected(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_study_text(tmp_path, text)


def test_aliases_and_merge_keys_are_expanded(tmp_path):
    aliased_parameters = "  a: &range {uniform: [1, 2]}\n  b: {<<: *range, unit: m}\n  wall:"
    assert load_study_text(tmp_path, STUDY.replace("  wall:", aliased_parameters)).file.parameters[
        "b"
    ].uniform == (1, 2)


def test_invalid_override_is_reported_under_its_option(tmp_path):
    with pytest.raises(InputError, match=r"^--budget: .* 15; got 4"):
        sweeps.calibrate(write_function_study(tmp_path), budget=4)
