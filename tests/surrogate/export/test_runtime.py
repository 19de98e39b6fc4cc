import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from surrogate.data.table import Table
from surrogate.export import runtime
from surrogate.export.portable import create_portable_model, render_python_script
from tests.models import MODEL_KINDS, build_model, sample_designs_and_predictions

PREDICT_FROM_STDIN = """
import json, sys, exported
print(json.dumps(list(map(exported.predict, json.load(sys.stdin)))))
"""


@pytest.mark.parametrize("kind", MODEL_KINDS)
def test_script_matches_graph_without_site_packages(kind, tmp_path):
    model = build_model(kind)
    script = render_python_script(create_portable_model(model, '"""\\', "é \\"))
    (tmp_path / "exported.py").write_text(script)
    designs, expected = sample_designs_and_predictions(model, 40)
    process = subprocess.run(
        [sys.executable, "-S", "-c", PREDICT_FROM_STDIN],
        input=json.dumps(designs),
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    actual = pd.DataFrame(json.loads(process.stdout)).astype(float)
    pd.testing.assert_frame_equal(actual, pd.DataFrame(expected), rtol=1e-7)
    assert actual["extrapolated"].nunique() == 2


def test_decision_tree_accepts_missing_inputs():
    model = build_model("c45")
    expected = model.predict(Table(pd.DataFrame({"b": [4.0]}))).iloc[0]
    actual = runtime.predict({"b": 4}, create_portable_model(model, "", ""))
    assert actual == pytest.approx({name: expected[name] for name in actual})


@pytest.mark.parametrize(
    ("name", "value"), [("wall", "glass"), ("a", None), ("a", "x"), ("a", np.inf)]
)
def test_invalid_input_error_names_input(name, value):
    portable = create_portable_model(build_model("linear"), "", "")
    with pytest.raises(ValueError, match=f"'{name}' must be"):
        runtime.predict(portable["checks"][0] | {name: value}, portable)


def test_check_rows_detect_modified_weight():
    portable = create_portable_model(build_model("linear"), "", "")
    weights = next(data for operation, _, data in portable["steps"] if operation == "MatMul")
    weights[0][0] += 0.01
    with pytest.raises(ArithmeticError, match="should be"):
        runtime.check(portable)
