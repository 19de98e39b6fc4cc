import shutil

import numpy as np
import optuna
import pytest

from sweeps.execution.cluster import NO_CLUSTER_ADDRESS
from tests.support import list_mlflow_runs, remove_completion_marker
from tests.training import FRAME, train_table

pytestmark = pytest.mark.usefixtures("ray_running")


@pytest.mark.slow
def test_trial_budget_spans_runs_and_poor_trials_are_pruned(workspace):
    train_table(workspace, families="svr", trials=10)
    summary = train_table(workspace, families="svr", trials=40).attrs["summary"]
    assert summary["trials"]["total"] == len(list_mlflow_runs(workspace, "table", "trial")) == 40
    assert summary["trials"]["pruned"] > 0
    optuna_study = optuna.load_study(
        study_name=summary["optuna_study"], storage=f"sqlite:///{workspace}/optuna.db"
    )
    assert len(optuna_study.trials) == 40
    assert {"svr.C", "svr.gamma", "svr.epsilon"} <= optuna_study.best_params.keys()


def test_time_budget_spans_runs(workspace):
    first = train_table(workspace, trials=None, minutes=0.02).attrs["summary"]["trials"]
    remove_completion_marker(workspace / "table")
    assert train_table(workspace, trials=None, minutes=0.02).attrs["summary"]["trials"] == first
    assert first["total"] > 0


def test_diverged_trial_does_not_fail_the_search(workspace):
    # Held out, this row overflows the polynomial model, but not the linear one.
    frame = FRAME.assign(
        north=-FRAME.north.mask(FRAME.index == 3, -1e60), y=-FRAME.y * FRAME.north**2
    )
    metrics = train_table(
        workspace, frame, families="polynomial,linear", outputs="y", trials=2, test=frame[:2]
    )
    assert metrics.attrs["summary"]["trials"] == {"total": 2, "complete": 1, "failed": 1}
    runs = list_mlflow_runs(workspace, "table", "trial")
    (failed,) = (run for run in runs if run.info.status == "FAILED")
    assert "diverged" in failed.data.tags["error"]


@pytest.mark.slow
def test_sample_size_search_returns_a_pareto_front(workspace):
    front = train_table(workspace, families="gp", trials=14, sample_size=True).attrs["summary"][
        "front"
    ]
    sizes, errors = np.array([(point["samples"], point["error"]) for point in front]).T
    assert len(front) >= 3
    assert (np.diff(sizes) > 0).all()
    assert errors[-1] < 0.5 * errors[0]


def test_stored_trials_are_copied_to_a_new_mlflow_store(tmp_path, workspace, empty_mlflow_database):
    train_table(workspace, trials=2)
    shutil.copy(empty_mlflow_database, tmp_path)
    train_table(
        workspace,
        trials=2,
        tracking_uri=f"sqlite:///{tmp_path}/mlflow.db",
        address=NO_CLUSTER_ADDRESS,
    )
    assert len(list_mlflow_runs(tmp_path, "table", "trial")) == 2
