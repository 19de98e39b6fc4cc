import pytest

import sweeps
from sweeps.execution.cluster import NO_CLUSTER_ADDRESS
from tests.support import create_toy_dataset, list_mlflow_runs, write_function_study
from tests.training import INPUTS

pytestmark = pytest.mark.usefixtures("ray_running")


@pytest.mark.slow
def test_architecture_ranks_factors_of_a_table(workspace):
    frame = (
        create_toy_dataset(260)
        .to_frame()
        .assign(**{"<b>w</b>": lambda rows: rows.z * 1e6 + rows.b})
    )
    levels = sweeps.architecture(
        frame,
        inputs=INPUTS,
        outputs=["y", "z", "<b>w</b>"],
        samples=[15, 40, 150],
        neurons=[2, 12],
        repeats=4,
        workspace=workspace,
    )
    summary = levels.attrs["summary"]
    by_level = levels.set_index(["factor", "level"])
    assert levels["factor"].value_counts().to_dict() == {
        "outputs": 3, "samples": 3, "neurons": 2, "normalisation": 4
    }  # fmt: skip
    assert summary["groups"] == [["y"], ["z", "<b>w</b>"]]
    small_sample = by_level.loc["samples", "15"]
    large_sample = by_level.loc["samples", "150"]
    assert small_sample["r_all_rows"] > small_sample["r_held_out"]
    assert small_sample["r_held_out"] < 0.95 < large_sample["r_held_out"]
    assert {entry["factor"]: entry["best"] for entry in summary["ranking"]}["samples"] == "150"
    assert summary["outlook"][0]["more_simulations"] == 260
    assert (
        0 < summary["outlook"][0]["error_cut_percent"] < summary["outlook"][1]["error_cut_percent"]
    )
    assert len(list_mlflow_runs(workspace, "table", "repeat")) == 9 * 4  # the base is in every test
    page = (workspace / "table" / "architecture" / "report.html").read_text()
    assert "&lt;b&gt;w" in page
    assert "<b>w</b>" not in page


@pytest.mark.slow
def test_architecture_of_a_study_reuses_stored_results(tmp_path, workspace):
    study = write_function_study(tmp_path)
    levels = sweeps.architecture(
        study, samples="10,20", neurons="3", repeats=2, workspace=workspace
    )
    assert levels.attrs["summary"]["held_out_rows"] == 34 - 20
    rerun = sweeps.architecture(
        study,
        samples="10,20",
        neurons="3",
        repeats=2,
        workspace=workspace,
        address=NO_CLUSTER_ADDRESS,
    )
    assert rerun.equals(levels)
