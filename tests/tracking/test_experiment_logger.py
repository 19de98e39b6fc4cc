"""Child runs are logged exactly once, under any column name."""

from tracking.experiment_logger import ChildRun, ExperimentLogger


def create_child(key, **fields):
    return ChildRun(kind="simulation", key=key, name=key, **fields)


def test_child_is_logged_once_and_partly_written_run_is_completed(
    experiment, tracking_uri, workspace
):
    client = experiment.client
    finished_run_id = experiment.log_child(create_child("a"))
    partial_run = client.create_run(
        experiment.experiment_id, tags={"kind": "simulation", "key": "b"}
    )
    orphaned_run = client.create_run(experiment.experiment_id, tags={"kind": "x"})
    user_run = client.create_run(experiment.experiment_id)
    experiment.close("FINISHED")

    reopened = ExperimentLogger(tracking_uri, "study", workspace / "artifacts")
    assert reopened.run_id == experiment.run_id
    assert reopened.log_child(create_child("a")) == finished_run_id
    assert reopened.log_child(create_child("b", metrics={"y": 1})) == partial_run.info.run_id
    reopened.close("FINISHED")
    runs = (partial_run, orphaned_run, user_run)
    statuses = [client.get_run(run.info.run_id).info.status for run in runs]
    assert statuses == ["FINISHED", "KILLED", "RUNNING"]


def test_child_accepts_any_column_names_in_any_number(experiment):
    names = ["Heating [J](RunPeriod)", "Heating {J}(RunPeriod)", "../up", "@@tag@@", "°C"]
    values = dict.fromkeys([*names, *(f"p{index}" for index in range(150))], 1.0)
    run_id = experiment.log_child(create_child("a", params=values, metrics=values))
    run = experiment.client.get_run(run_id)
    assert len(run.data.params) == len(run.data.metrics) == 155
