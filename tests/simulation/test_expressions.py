import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulation.errors import ConfigurationError
from simulation.expressions import Expression
from sweeps.design.plan import plan_designs
from sweeps.study.loader import load_study
from tests.support import write_function_study


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a / 1000", 0.004),
        ("-a ** 2 + b", -14),
        ("max(a, b) - abs(-1) + sqrt(a)", 5),
        ("1 < b < a", True),
        ("1 < a < b", False),
        ("wall == 'brick' and not a > 5", True),
        ("wall in ['timber', 'steel'] or b >= 3", False),
        ("a if wall != 'brick' else round(b / 3, 1)", 0.7),
    ],
)
def test_expression_evaluates_to_expected_value(text, expected):
    assert Expression(text)({"a": 4, "b": 2, "wall": "brick"}) == expected


@pytest.mark.parametrize(
    "text",
    ["__import__('os')", "a.real", "a[0]", "lambda: 1", "[x for x in a]", "a +", "1j", "a" * 600],
)
def test_unsupported_syntax_is_rejected(text):
    with pytest.raises(ConfigurationError):
        Expression(text)


@pytest.mark.parametrize("text", ["9 ** 9 ** 9", "'x' * 9999999999", "1 / (a - 4)", "log(-a)"])
def test_undefined_or_huge_result_raises_without_hanging(text):
    with pytest.raises(ConfigurationError, match="Cannot compute"):
        Expression(text)({"a": 4})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a == 0 or 1 / a > 2", True),
        ("a != 0 and 1 / a > 2", False),
        ("1 / a if a else 5", 5),
        ("5 if a == 0 else 1 / a", 5),
        ("1 < a < 'x'", False),
    ],
)
def test_scalar_evaluation_short_circuits(text, expected):
    assert Expression(text)({"a": 0}) == expected


_ARITHMETIC_EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "b", "2.0", "0.5"]),
    lambda inner: st.tuples(inner, st.sampled_from("+-*"), inner).map(
        lambda tokens: f"({' '.join(tokens)})"
    ),
    max_leaves=12,
)


@given(_ARITHMETIC_EXPRESSIONS, st.floats(-100, 100), st.floats(-100, 100))
def test_arithmetic_agrees_with_python(text, a, b):
    assert Expression(text)({"a": a, "b": b}) == eval(text, {"a": a, "b": b})


_TOKENS = (
    "a b wall 0 2 1e308 'x' + - * / // % ** < == in not and or if else ( ) [ ] , . = max round log"
)


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(_TOKENS.split()), max_size=9).map(" ".join) | st.text())
def test_any_text_evaluates_or_raises_configuration_error(text):
    try:
        expression = Expression(text)
        expression.validate_names(["a", "b", "wall"])
        value = expression({"a": 4, "b": -2.5, "wall": "brick"})
    except ConfigurationError as error:
        value = str(error)
    assert isinstance(value, int | float | str | list)


OPTIONS = {"thickness": (), "wall": ("brick", "timber"), "roof": ("tile", "steel")}


@pytest.mark.parametrize(
    "text",
    [
        "thickness >= (0.1 if wall == 'brick' else 0.2)",
        "0.1 + 0.1 * (wall in ['brick']) < thickness",
        "roof == ('tile' if wall == 'brick' else 'steel')",
    ],
)
def test_string_is_validated_only_against_its_own_operand(text):
    expression = Expression(text)
    expression.validate_options(OPTIONS)
    assert expression({"thickness": 0.15, "wall": "timber", "roof": "steel"}) == eval(
        text, {"thickness": 0.15, "wall": "timber", "roof": "steel"}
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("thickness >= (0.1 if wall == 'brik' else 0.2)", 'wall is never "brik"'),
        ("roof == ('tile' if wall == 'brick' else 'brick')", 'roof is never "brick"'),
        ("'brik' == wall", 'wall is never "brik"'),
        ("wall in ('brick', 'tile')", 'wall is never "tile"'),
    ],
)
def test_unknown_option_is_rejected_at_any_depth(text, message):
    with pytest.raises(ConfigurationError, match=message):
        Expression(text).validate_options(OPTIONS)


def test_conditional_is_accepted_in_constraints_formulas_and_limits(tmp_path):
    condition = "a >= (0.1 if wall == 'brick' else 1.5)"
    path = write_function_study(
        tmp_path,
        constraints=[condition],
        outputs={"y": {}, "passes": {"formula": "y > (10 if wall == 'brick' else 12)"}},
        optimize={"minimize": ["y"], "subject_to": [condition]},
    )
    designs = plan_designs(load_study(path))
    assert min(design["a"] for design in designs if design["wall"] == "timber") >= 1.5
    assert 0.1 <= min(design["a"] for design in designs if design["wall"] == "brick") < 1.5


@pytest.mark.parametrize("text", ["wall == 'brick' and 0.1 or 0.2", "wall == 'brick' or 'timber'"])
def test_boolean_operator_with_constant_operand_is_rejected(text):
    with pytest.raises(ConfigurationError, match="a if condition else b"):
        Expression(text)
