import pandas as pd
import pytest

import sweeps
from tests.support import call_cli, write_function_study

pytestmark = [pytest.mark.usefixtures("ray_running"), pytest.mark.slow]

LICENSED_MODEL = """
import os

def model(p):
    if not os.path.exists({license_file!r}):
        raise ValueError("no license")
    return {{"y": p["a"]}}
"""


@pytest.mark.parametrize(
    "arguments",
    [
        ["check"],
        ["optimize", "--minimize", "y", "--budget", "4"],
        ["calibrate", "--observed", "measured.csv", "--no-fit"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_cached_failures_are_retried_on_request(tmp_path, workspace, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    license_file = tmp_path / "license"
    study = write_function_study(
        tmp_path / "study",
        LICENSED_MODEL.format(license_file=str(license_file)),
        parameters={"a": {"uniform": [0, 2]}},
        outputs={"y": {}},
        design={"samples": 4, "max_failures": 1},
    )
    pd.DataFrame({"y": [1.5]}).to_csv("measured.csv", index=False)
    with pytest.raises(sweeps.InputError, match="no license"):
        call_cli(*arguments, study)
    license_file.touch()
    with pytest.raises(sweeps.InputError, match=r"no license\s+--retry-failed"):
        call_cli(*arguments, study)
    call_cli(*arguments, study, "--retry-failed")
    call_cli(*arguments, study)
