"""`submit` and `attach` with an in-process job client. tests/cluster uses the real Ray Jobs."""

import shutil
from contextlib import chdir

import pytest

import sweeps
from sweeps.cli import job_entrypoint
from sweeps.execution.job_client import JobInfo
from sweeps.execution.ray_compat import JOB_CONFIG_VARIABLE
from sweeps.jobs import head_node, retrieval, submission
from tests.support import list_mlflow_runs, write_function_study


class InProcessJobClient:
    """Performs each entrypoint's action at once, and serves files from `log_directory`."""

    def __init__(self, log_directory):
        self.log_directory = log_directory

    def submit_job(self, job_id, entrypoint, working_directory):
        with chdir(working_directory):
            self.start_command(entrypoint)

    def start_command(self, entrypoint):
        *_, module_name, action, job_id = entrypoint.split()
        assert module_name == job_entrypoint.__name__
        job_entrypoint.run_action(action, job_id)
        return job_id

    def wait_for_job(self, job_id, *, show_log):
        return JobInfo("SUCCEEDED", is_finished=True, message=None, exit_code=0, node_id="head")

    def download_log_file(self, job, file_name, output_path):
        shutil.copyfile(self.log_directory / file_name, output_path)


@pytest.mark.slow
@pytest.mark.usefixtures("ray_running")
def test_attach_records_results_of_submitted_job_locally(tmp_path, workspace, monkeypatch):
    head_directory = tmp_path / "head"
    monkeypatch.setenv("BEMSWEEP_JOBS", str(head_directory))
    monkeypatch.setenv(JOB_CONFIG_VARIABLE, "{}")
    monkeypatch.setattr(head_node.Cluster, "get_log_directory", lambda _: head_directory)
    for module in (submission, retrieval):
        monkeypatch.setattr(module, "JobClient", lambda _: InProcessJobClient(head_directory))

    study = write_function_study(tmp_path)
    sweeps.submit(study, workspace=workspace, samples=6, simulate_only=True, detach=True)
    assert sweeps.status(workspace=workspace)["state"].tolist() == ["submitted"]
    table = sweeps.attach("toy", workspace=workspace)
    assert table["status"].tolist() == ["ok"] * 6
    assert table.attrs["summary"]["state"] == "finished"
    assert len(list_mlflow_runs(workspace, "toy", "simulation")) == 6
    assert not (workspace / "toy" / "job.json").exists()
    assert not list(head_directory.iterdir())
