import numpy as np
import pandas as pd
import pytest

import sweeps
from tests.processes import run_cli

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("ray_running")]


def test_fill_keeps_measured_values_and_flags_imputed_cells(tmp_path, workspace):
    ramp = np.arange(200.0)
    log = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=200, freq="h"), "note": "=x"})
    log = log.assign(a=np.where(ramp % 9 == 4, np.nan, ramp), b=np.cos(ramp))
    log = log.sample(frac=1, random_state=0)
    log.to_csv(tmp_path / "log.csv", index=False)
    result = sweeps.fill(tmp_path / "log.csv", time="at", workspace=workspace)
    assert result.attrs["summary"]["method"] == "interpolation"
    assert result["a"].tolist() == pytest.approx(log.index.tolist())
    assert result["a_filled"].tolist() == log["a"].isna().tolist()
    assert result["b"].tolist() == log["b"].tolist()
    result.loc[result["a"] == 101, "a"] = np.nan
    refilled = sweeps.fill(result, columns="a", time="at", workspace=workspace)
    assert refilled.attrs["summary"]["filled"] == 1
    assert refilled["a_filled"].sum() == log["a"].isna().sum() + 1
    assert (
        "input table" in run_cli("fill", "log.csv", "-o", "log.csv", cwd=tmp_path, status=2).stderr
    )
