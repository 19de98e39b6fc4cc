import os
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import sweeps
from sweeps.study.loader import load_study
from tests.support import (
    ENVELOPE_PARAMETERS,
    FUNCTION_SOURCE,
    list_mlflow_runs,
    remove_completion_marker,
    write_annual_room_study,
    write_function_study,
    write_room_study,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("ray_running")]

ONE_TRIAL = {"families": ["gp"], "trials": 1}


def run_study(study, workspace, **options):
    return sweeps.run(study, workspace=workspace, **options).attrs["summary"]


def read_csv_file(workspace, name, study="toy"):
    return pd.read_csv(workspace / study / f"{name}.csv")


@pytest.mark.parametrize(
    ("design", "kind"),
    [
        ({}, "adaptive"),
        ({"seed": 3}, "adaptive"),
        ({"target_error": 5}, "adaptive"),
        ({"samples": 9}, "lhs"),
        ({"method": "lhs"}, "lhs"),
    ],
)
def test_design_method_defaults_to_adaptive(tmp_path, design, kind):
    assert load_study(write_function_study(tmp_path, design=design)).file.design.kind == kind


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"method": "lhs", "budget": 50}, "`budget` does not apply to an lhs design"),
        ({"method": "adaptive", "samples": 50}, "`samples` does not apply to an adaptive design"),
        ({"budget": 3}, "greater than or equal to 15"),
    ],
)
def test_keys_of_another_design_method_are_rejected(tmp_path, design, message):
    with pytest.raises(sweeps.InputError, match=message):
        load_study(write_function_study(tmp_path, design=design))


@pytest.mark.timed
def test_fidelities_are_fused_for_training_and_stored_separately(tmp_path, workspace):
    study = write_annual_room_study(tmp_path, budget=26)
    summary = run_study(study, workspace)
    adaptive_summary = summary["adaptive"]
    metrics = summary["metrics"]["energy"]
    results, low_fidelity = (
        read_csv_file(workspace, name, "room") for name in ("results", "cheap_runs")
    )
    assert adaptive_summary["cheap_version"] and len(adaptive_summary["pilot"]) == 3
    assert 22 < adaptive_summary["spent"] < 29
    assert len(low_fidelity) > len(results) == adaptive_summary["full_runs"] == summary["designs"]
    assert len(list_mlflow_runs(workspace, "room", "simulation")) == len(results)
    assert "energy" not in low_fidelity
    pairs = results.merge(low_fidelity, on="id")
    assert len(pairs) == len(results) and (pairs["leaks_x"] == pairs["leaks_y"]).all()
    assert (pairs["energy"] != pairs["energy (cheap)"]).all()
    last = sweeps.simulate(study, workspace=workspace, design=len(results))
    assert last["energy"][0] == results["energy"].iloc[-1]

    # The reported error comes from held-out high-fidelity results.
    test_rows = results[read_csv_file(workspace, "split", "room")["role"] == "test"]
    predictions = sweeps.predict(
        workspace / "room" / "model", test_rows[[*ENVELOPE_PARAMETERS, "cooling"]]
    )
    rmse = np.sqrt(np.mean((predictions["energy"].to_numpy() - test_rows["energy"]) ** 2))
    assert metrics["rmse_unaided"] == pytest.approx(rmse)
    assert metrics["error_low"] < metrics["error"] < metrics["error_high"] < 15
    assert summary["rows"]["fitted"] <= len(low_fidelity) - len(test_rows)
    (champion,) = list_mlflow_runs(workspace, "room", "champion")
    assert "cheap_validation.energy.rmse" in champion.data.metrics
    assert "validation.energy.rmse" not in champion.data.metrics

    remove_completion_marker(workspace / "room")
    rerun = run_study(study, workspace)
    assert (rerun["simulated_now"], rerun["adaptive"]["cheap_simulated_now"]) == (0, 0)
    assert rerun["metrics"] == summary["metrics"]

    # Changing the results of the test designs must not change the training data.
    with closing(sqlite3.connect(workspace / "cache" / "results.db")) as cache, cache:
        exact = pd.read_parquet(workspace / "room" / "results.parquet")
        for value in exact["energy"][test_rows.index]:
            cache.execute("UPDATE results SET value = ? WHERE value = ?", [2 * value, repr(value)])
    altered = run_study(study, workspace)
    assert altered["metrics"]["energy"]["rmse_unaided"] > 10 * rmse
    assert altered["optuna_study"] == summary["optuna_study"]


def test_short_run_period_falls_back_to_high_fidelity(tmp_path, workspace, capsys):
    study = write_room_study(tmp_path, parameters=ENVELOPE_PARAMETERS, design={"budget": 20})
    table = sweeps.simulate(study, workspace=workspace)
    assert len(table) == 20
    assert (
        "Using high-fidelity simulations only: the run period is only 7 days long"
        in capsys.readouterr().err
    )
    assert not (workspace / "room" / "cheap_runs.csv").exists()


def test_larger_budget_keeps_designs_and_splits(tmp_path, workspace):
    study = write_function_study(tmp_path, design={"budget": 45}, search=ONE_TRIAL)
    small = run_study(study, workspace)
    before = [read_csv_file(workspace, name) for name in ("results", "split")]
    large = run_study(study, workspace, budget=90)
    assert "no low-fidelity model" in small["adaptive"]["full_only"]
    assert (small["designs"], large["designs"], large["simulated_now"]) == (45, 90, 45)
    for table, name in zip(before, ("results", "split"), strict=True):
        pd.testing.assert_frame_equal(read_csv_file(workspace, name)[:45], table)
    assert large["rows"]["test"] > small["rows"]["test"] >= 12
    assert large["metrics"]["y"]["error"] < small["metrics"]["y"]["error"]


def test_high_fidelity_design_is_deterministic(tmp_path, workspace):
    study = write_function_study(tmp_path, design={"budget": 70}, constraints="a < b")
    first, second = (
        sweeps.simulate(study, workspace=path) for path in (workspace, tmp_path / "other")
    )
    pd.testing.assert_frame_equal(first.drop(columns="seconds"), second.drop(columns="seconds"))
    assert (first["a"] < first["b"]).all()


def test_target_error_stops_early_or_is_reported_as_missed(tmp_path, workspace, capsys):
    met = run_study(
        write_function_study(tmp_path, design={"target_error": 5}, search=ONE_TRIAL), workspace
    )
    assert met["adaptive"]["target_met"] and met["designs"] < 150
    noisy_code = FUNCTION_SOURCE.replace('"z": b**2 + a', '"z": math.sin(1e4 * a)')
    design = {"target_error": 5, "budget": 60}
    missed = run_study(
        write_function_study(tmp_path, noisy_code, design=design, search=ONE_TRIAL), workspace
    )
    assert missed["designs"] == 60
    assert missed["adaptive"]["target_met"] is False
    assert "z" in missed["adaptive"]["target_missed_by"]
    assert "The target error of 5% is missed" in capsys.readouterr().err


@pytest.mark.timed
def test_time_limit_persists_across_runs(tmp_path, workspace):
    slow_code = FUNCTION_SOURCE.replace("    offset =", "    time.sleep(0.1)\n    offset =")
    study = write_function_study(tmp_path, slow_code, design={"minutes": 0.1})
    assert 15 <= len(sweeps.simulate(study, workspace=workspace)) <= 60 * os.cpu_count()
    remove_completion_marker(workspace / "toy")
    assert sweeps.simulate(study, workspace=workspace).attrs["summary"]["simulated_now"] == 0


@pytest.mark.parametrize("levels", [2, 4])
def test_small_space_is_simulated_without_duplicates(tmp_path, workspace, levels):
    parameters = {
        "a": {"integer": [1, levels]},
        "b": {"integer": [1, 5]},
        "wall": {"fixed": "brick"},
    }
    summary = run_study(
        write_function_study(tmp_path, parameters=parameters, design={}, search=ONE_TRIAL),
        workspace,
    )
    assert summary["designs"] == 5 * levels
    assert not read_csv_file(workspace, "results").duplicated(["a", "b"]).any()
    assert summary["rows"]["test"] == 5 * levels // 4


def test_infill_does_not_concentrate_in_failing_region(tmp_path, workspace):
    code = FUNCTION_SOURCE.replace("    offset =", "    assert p['a'] < 1.6\n    offset =")
    summary = run_study(
        write_function_study(tmp_path, code, design={"budget": 100}, search=ONE_TRIAL), workspace
    )
    assert 5 < summary["failed"] < 35


def test_always_failing_simulator_stops_early(tmp_path, workspace):
    study = write_function_study(tmp_path, "def model(p): raise ValueError('no')", design={})
    with pytest.raises(sweeps.InputError, match="ValueError: no"):
        sweeps.simulate(study, workspace=workspace)
    assert len(read_csv_file(workspace, "results")) < 30


def test_lower_budget_drops_pending_designs_and_retries_failures(tmp_path, workspace):
    failure_flag = tmp_path / "fail"
    code = FUNCTION_SOURCE.replace(
        "    offset =", f"    assert not os.path.exists({str(failure_flag)!r})\n    offset ="
    )
    study = write_function_study(tmp_path, code, design={"budget": 2000})
    failure_flag.touch()
    with pytest.raises(sweeps.InputError, match="stopped early"):
        sweeps.simulate(study, workspace=workspace)
    failure_flag.unlink()
    table = sweeps.simulate(study, workspace=workspace, budget=40, retry_failed=True)
    assert table["status"].tolist() == ["ok"] * 40


def test_plan_finishes_when_designs_share_simulation_keys(tmp_path, workspace):
    lights = {"class": "Lights", "field": "Watts per Floor Area", "value": "round(x)"}
    study = write_room_study(
        tmp_path, parameters={"x": {"uniform": [5, 7], "set": lights}}, design={}
    )
    assert sweeps.simulate(study, workspace=workspace).attrs["summary"]["simulated_now"] == 3


def test_check_and_single_design_work_but_architecture_is_rejected(tmp_path, workspace):
    study = write_function_study(tmp_path, design={"budget": 40})
    assert sweeps.check(study, workspace=workspace).attrs["summary"]["designs"] == 40
    first = sweeps.simulate(study, workspace=workspace, design=1)
    assert first["a"][0] == sweeps.simulate(study, workspace=workspace)["a"][0]
    with pytest.raises(sweeps.InputError, match="method: lhs"):
        sweeps.architecture(study, workspace=workspace)
