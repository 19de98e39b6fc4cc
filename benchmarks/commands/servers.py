"""Measure the server commands, the app's actions, and a job on a cluster."""

import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import pandas as pd
import requests

from benchmarks.commands.meter import record_usage
from tests.cluster.hosts import HEAD_IP, Network
from tests.processes import BEMSWEEP, find_free_port, start_cli, wait_until

_SESSION = requests.Session()
_SESSION.trust_env = False  # loopback requests must bypass any proxy


def _send_request(url, method="GET", **options):
    response = _SESSION.request(method, url, **options)
    assert response.ok, response.text
    return response


@contextmanager
def _start_server(results, directory, probe_path, *command):
    """Start `command`, record the time until `probe_path` responds, and yield the server's URL."""
    port = find_free_port()
    url = f"http://127.0.0.1:{port}"

    def is_ready():
        with suppress(requests.ConnectionError):
            return _send_request(url + probe_path).ok
        return False

    with ExitStack() as stack:
        with record_usage(results, f"`{command[0]}`: its first answer"):
            stack.enter_context(
                start_cli(*command, "--port", port, cwd=directory, program=BEMSWEEP)
            )
            wait_until(is_ready)
        yield url


def measure_servers(results, directory):
    """Add the seconds and megabytes of `ui`, `serve` and `app` to `results`."""
    designs = pd.read_csv(directory / "designs.csv")
    with _start_server(results, directory, "/health", "ui", "--no-browser"):
        pass
    with _start_server(results, directory, "/ping", "serve", "models:/building@champion") as url:
        body = {"dataframe_split": designs.to_dict("split", index=False)}
        with record_usage(results, "`serve`: a request"):
            _send_request(f"{url}/invocations", "POST", json=body)
    with _start_server(results, directory, "/", "app", "--no-browser") as url:
        _measure_app(results, f"{url}/api", directory, designs.iloc[0].to_dict())


def _measure_app(results, api_url, directory, design):
    model_query = {"uri": "models:/building/1"}
    with record_usage(results, "`app`: list the models"):
        _send_request(f"{api_url}/models")
    with record_usage(results, "`app`: open one"):
        _send_request(f"{api_url}/model", params=model_query)
    with record_usage(results, "`app`: 100 moves of a slider"):
        for _ in range(100):
            _send_request(f"{api_url}/predict", "POST", params=model_query, json=design)
    with record_usage(results, "`app`: save a page"):
        _send_request(f"{api_url}/export", "POST", params=model_query | {"format": "html"})
    with record_usage(results, "`app`: read a table"):
        content = (directory / "rows.csv").read_bytes()
        upload = _send_request(
            f"{api_url}/table", "POST", params={"name": "rows.csv"}, data=content
        )
        table_id = upload.json()["id"]
    training_spec = {"table": table_id, "name": "from the app", "trials": 10}
    training_spec |= {"inputs": ["Humidity", "Light", "CO2"], "outputs": ["Temperature"]}

    def get_training_state():
        return _send_request(f"{api_url}/training").json()["state"]

    with record_usage(results, "`app`: train"):
        _send_request(f"{api_url}/train", "POST", json=training_spec)
        while get_training_state() == "running":
            time.sleep(0.3)
    assert get_training_state() == "finished"


def measure_job(results, directory):
    """Add `submit` and `attach` to `results`. The hosts are network namespaces, which need root."""
    with Network(hidden_directory=directory, has_dashboard=True) as network:
        network.start_head(shares_disk=False)
        network.start_worker("worker", "--num-cpus=2")
        client = network.add_host("client", shares_disk=True)
        run_command = partial(client.run_command, cwd=directory, program=BEMSWEEP)
        options = "--workspace=submitted", f"--address=http://{HEAD_IP}:8265"
        with record_usage(results, "`submit --simulate-only --detach`"):
            run_command("submit", "building", "--simulate-only", "--detach", *options)
        with record_usage(results, "`attach`"):
            run_command("attach", "building", *options)
