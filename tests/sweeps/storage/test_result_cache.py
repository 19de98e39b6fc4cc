"""Successes and failures in the result cache, including rows of version 0.1.0."""

import sqlite3
from contextlib import closing

import pytest

from simulation.protocols import EngineMessage, SimulationResult
from sweeps.execution.engine_messages import summarize_engine_messages
from sweeps.storage.result_cache import ResultCache, merge_cache

SUCCESS = SimulationResult(
    values={"heating": 5.0},
    units={"heating": "kWh"},
    severe=2,
    engine_messages=(EngineMessage("severe", "warmup", "Did not converge."),),
    seconds=3.0,
    days=7,
)
FAILURE = SimulationResult(error="No such cell.", log="Program Version,EnergyPlus, 25.2", severe=9)


def open_cache(path, output):
    return closing(ResultCache(path, {output: f"hash-of-{output}"}))


def store_result(path, output, result):
    with open_cache(path, output) as cache:
        cache.store_results([("key", result)])


def load_result(path, output):
    with open_cache(path, output) as cache:
        return cache.get_result("key")


def write_rows_of_version_0_1_0(path, severe, days, failure_log=None):
    with open_cache(path, "heating"), closing(sqlite3.connect(path)) as database, database:
        database.execute("INSERT INTO simulations VALUES ('key', ?, 3.0, ?, 0)", [severe, days])
        database.execute("INSERT INTO results VALUES ('key', 'hash-of-heating', '5.0', 'kWh')")
        if failure_log:
            database.execute(
                "INSERT INTO failures VALUES ('key', 'other', 'No.', ?)", [failure_log]
            )


@pytest.mark.parametrize("order", [1, -1], ids=["success first", "failure first"])
@pytest.mark.parametrize("is_merged", [False, True])
def test_failure_and_success_with_other_outputs_keep_their_metadata(tmp_path, order, is_merged):
    target = tmp_path / "target.db"
    source = tmp_path / "source.db" if is_merged else target
    first, second = [("heating", SUCCESS), ("cell", FAILURE)][::order]
    store_result(target, *first)
    store_result(source, *second)
    if is_merged:
        merge_cache(source, target)
    assert load_result(target, "heating") == SUCCESS
    assert load_result(target, "cell") == FAILURE


def test_result_with_only_a_severe_count_is_reused_and_reported(tmp_path):
    write_rows_of_version_0_1_0(tmp_path / "cache.db", severe=2, days=7)
    result = load_result(tmp_path / "cache.db", "heating")
    assert result.values == {"heating": 5.0}
    (group,) = summarize_engine_messages([(1, result)])["severe_errors"]
    assert "--design ID" in group["message"]


def test_result_with_overwritten_metadata_is_recomputed_once(tmp_path):
    path = tmp_path / "cache.db"
    write_rows_of_version_0_1_0(path, severe=9, days=None, failure_log=FAILURE.log)
    assert load_result(path, "heating") is None
    store_result(path, "heating", SUCCESS)
    assert load_result(path, "heating") == SUCCESS


def test_python_result_without_days_is_reused_despite_stored_failure(tmp_path):
    write_rows_of_version_0_1_0(tmp_path / "cache.db", severe=0, days=None, failure_log="Traceback")
    assert load_result(tmp_path / "cache.db", "heating").values == {"heating": 5.0}


@pytest.mark.parametrize(("exit_status", "is_reused"), [(137, False), (1, True)])
def test_stored_host_failure_is_not_reused(tmp_path, exit_status, is_reused):
    failure = SimulationResult(error=f"solver ended with exit status {exit_status}.")
    store_result(tmp_path / "cache.db", "heating", failure)
    assert load_result(tmp_path / "cache.db", "heating") == (failure if is_reused else None)
