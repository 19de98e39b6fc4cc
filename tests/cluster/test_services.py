"""A shared MLflow server and PostgreSQL: outages, passwords and a second driver."""

import json
import signal
from collections import Counter

import optuna
import pandas as pd
import pytest

from tests.cluster.services import PASSWORD, run_mlflow_server
from tests.processes import find_free_port, read_database_rows, run_cli, start_cli, wait_until
from tests.support import FUNCTION_SOURCE, write_function_study
from tracking.client import create_client

GATED_FUNCTION = FUNCTION_SOURCE.replace(
    "    offset =",
    '    while p["a"] > 1.7 and not os.path.exists(os.environ["GATE"]):\n'
    "        time.sleep(0.05)\n    offset =",
)
"""The designs with the largest `a` block until the file $GATE exists."""


def count_runs_by_kind(uri, name="toy"):
    client = create_client(uri)
    runs = client.search_runs([client.get_experiment_by_name(name).experiment_id])
    assert {run.info.status for run in runs} == {"FINISHED"}
    return Counter(run.data.tags["kind"] for run in runs)


def count_cached_simulations(directory):
    return len(read_database_rows(directory / "workspace" / "cache" / "results.db", "simulations"))


def test_queued_records_are_sent_when_mlflow_recovers(postgres, tmp_path):
    study = write_function_study(tmp_path, GATED_FUNCTION)
    gate_file = tmp_path / "gate"
    database = postgres.create_database()
    port = find_free_port()
    environment = {"MLFLOW_TRACKING_URI": f"http://lab:{PASSWORD}@127.0.0.1:{port}"}
    with start_cli("run", study, cwd=tmp_path, GATE=str(gate_file), **environment) as driver:
        wait_until(lambda: count_cached_simulations(tmp_path) >= 1)
        with run_mlflow_server(database, tmp_path / "served", port):
            wait_until(lambda: "MLflow is restored" in (tmp_path / "messages").read_text())
            gate_file.touch()
            assert driver.wait(120) == 0
    messages = (tmp_path / "messages").read_text()
    assert f"MLflow at http://***@127.0.0.1:{port} is unavailable (Connection refused)" in messages
    assert PASSWORD not in messages
    assert count_runs_by_kind(database) == {"study": 1, "simulation": 40, "trial": 4, "champion": 1}


def test_work_continues_while_mlflow_hangs_and_next_run_records_it(postgres, tmp_path):
    study = write_function_study(tmp_path, GATED_FUNCTION)
    gate_file = tmp_path / "gate"
    database = postgres.create_database()
    port = find_free_port()
    environment = {"MLFLOW_TRACKING_URI": f"http://lab:{PASSWORD}@127.0.0.1:{port}"}
    environment |= {"GATE": str(gate_file), "MLFLOW_HTTP_REQUEST_TIMEOUT": "5"}
    with (
        run_mlflow_server(database, tmp_path / "served", port) as server,
        start_cli("run", study, cwd=tmp_path, **environment) as driver,
    ):
        wait_until(lambda: count_cached_simulations(tmp_path) >= 1)
        for process in server.children(recursive=True):
            process.send_signal(signal.SIGSTOP)
        gate_file.touch()
        assert driver.wait(180) == 1
    messages = (tmp_path / "messages").read_text()
    assert "The simulations and trials are kept" in messages
    assert PASSWORD not in messages
    assert len(pd.read_csv(tmp_path / "workspace" / "toy" / "results.csv")) == 40
    with run_mlflow_server(database, tmp_path / "served", port):
        result = run_cli("run", study, "--json", cwd=tmp_path, **environment)
    assert json.loads(result.stdout)["champion"]["version"] == 1
    assert "Simulating" not in result.stderr and "Searching" not in result.stderr
    assert count_runs_by_kind(database) == {"study": 1, "simulation": 40, "trial": 4, "champion": 1}


def test_next_run_sends_trials_after_outage_of_optuna_storage(postgres, tmp_path):
    study = write_function_study(tmp_path)
    mlflow_url = postgres.create_database()
    optuna_url = postgres.create_database()
    unreachable_url = optuna_url.replace(str(postgres.port), str(find_free_port()))
    result = run_cli(
        "run",
        study,
        "--tracking-uri",
        mlflow_url,
        "--optuna-storage",
        unreachable_url,
        cwd=tmp_path,
    )
    assert "sends the missing trials later" in result.stderr
    assert PASSWORD not in result.stderr + result.stdout
    for _ in range(2):
        run_cli("run", study, "--tracking-uri", mlflow_url, cwd=tmp_path, OPTUNA_STORAGE=optuna_url)
    assert len(optuna.load_study(study_name=None, storage=optuna_url).trials) == 4
    assert count_runs_by_kind(mlflow_url) == {
        "study": 1,
        "simulation": 40,
        "trial": 4,
        "champion": 1,
    }
    assert not list((tmp_path / "workspace").glob("*.db"))


def test_second_driver_from_another_workspace_is_rejected(postgres, tmp_path):
    study = write_function_study(tmp_path, GATED_FUNCTION)
    gate_file = tmp_path / "gate"
    mlflow_url = postgres.create_database()
    environment = {"MLFLOW_TRACKING_URI": mlflow_url, "GATE": str(gate_file)}
    second_command = ("simulate", study, "--workspace", "other")
    with start_cli("simulate", study, cwd=tmp_path, **environment) as first_driver:
        wait_until(lambda: count_cached_simulations(tmp_path) >= 1)
        result = run_cli(*second_command, cwd=tmp_path, status=2, **environment)
        assert "already running from" in result.stderr and "/workspace" in result.stderr
        gate_file.touch()
        assert first_driver.wait(120) == 0
    run_cli(*second_command, cwd=tmp_path, **environment)
    assert count_runs_by_kind(mlflow_url) == {"study": 1, "simulation": 40}


@pytest.mark.parametrize(
    ("option", "password", "database", "message"),
    [
        ("--tracking-uri", "wr0ng-one", "postgres", "password authentication failed"),
        ("--optuna-storage", "wr0ng-one", "postgres", "password authentication failed"),
        ("--tracking-uri", PASSWORD, "absent", '"absent" does not exist'),
        ("--tracking-uri", "wr0ng/one", "postgres", "percent-encoded"),
        ("--optuna-storage", "wr0ng@one", "postgres", "percent-encoded"),
    ],
)
def test_invalid_url_is_rejected_early_without_showing_password(
    postgres, tmp_path, option, password, database, message
):
    url = postgres.get_url(database).replace(PASSWORD, password)
    result = run_cli("run", write_function_study(tmp_path), option, url, cwd=tmp_path, status=2)
    assert message in result.stderr
    assert password[:4] not in result.stderr
    assert not count_cached_simulations(tmp_path)
