import pandas as pd
import pytest
from playwright.sync_api import expect

import sweeps
from tests.support import list_mlflow_runs, write_function_study

MARKUP = "<b>x</b><img src=x onerror=boom()>"
CODE = f"""
def model(p):
    if p["a"] > 1.9:
        raise ValueError("{MARKUP} is too thick")
    return {{"y": 10 * p["a"] + p["b"] + len(p["wall"]), "{MARKUP}": p["b"] ** 2 + p["a"]}}
"""


@pytest.fixture(scope="module")
def finished_workspace(tmp_path_factory, ray_running):
    directory = tmp_path_factory.mktemp("report")
    parameters = {"a": {"uniform": [0, 2], "unit": "m"}, "b": {"integer": [1, 5]}}
    parameters["wall"] = {"choice": ["brick", "<i>timber</i>"]}
    outputs = {"y": {"unit": "kWh"}, MARKUP: {"unit": "<u>h"}}
    study = write_function_study(
        directory, CODE, parameters=parameters, outputs=outputs, design={"samples": 60}
    )
    options = {"workspace": directory / "workspace"}
    sweeps.run(study, **options)
    sweeps.sensitivity(study, **options)
    sweeps.uncertainty(study, limits="y < 20", **options)
    sweeps.optimize(study, minimize="y", maximize=MARKUP, budget=4, **options)
    sweeps.calibrate(study, observed=pd.DataFrame({"y": [20], MARKUP: [10]}), budget=16, **options)
    return directory / "workspace"


def test_report_opens_offline_shows_units_and_escapes_markup(page, finished_workspace):
    page.goto((finished_workspace / "toy" / "report.html").as_uri())
    assert page.locator("h2").all_inner_texts() == [
        *("Simulations", "Champion", "Output distributions", "Parallel coordinates"),
        *("Predicted against true values", "Input importance", "Sensitivity, by Sobol"),
        *("Uncertainty", "Optimisation", "Calibration", "Learning curve", "Search history"),
    ]
    expect(page.get_by_role("cell", name=f"{MARKUP} is too thick")).to_be_visible()
    expect(page.locator(".plotly-graph-div:not(.js-plotly-plot)")).to_have_count(0)
    plot_labels = page.locator("svg text").all_text_contents()
    assert {"predicted y (kWh)", f"{MARKUP} (<u>h)", "<i>timber</i>", "a(m)"} <= set(plot_labels)
    assert page.locator("img, b, i, u").count() == 0
    assert (page.errors, page.external_requests) == ([], [])


def test_brushing_an_axis_selects_the_designs_within_it(page, finished_workspace):
    page.goto((finished_workspace / "toy" / "report.html").as_uri())
    expect(page.locator("#selected")).to_contain_text("57 of 57")
    axis = page.locator(".axis-brush .background").first
    axis.scroll_into_view_if_needed()
    box = axis.bounding_box()
    x = box["x"] + box["width"] / 2
    page.mouse.move(x, box["y"] + 0.3 * box["height"])
    page.mouse.down()
    page.mouse.move(x, box["y"] + 0.6 * box["height"], steps=5)
    page.mouse.up()
    expect(page.locator("#selected")).not_to_contain_text("57 of")
    low, high = page.evaluate("parallel.data[0].dimensions[0].constraintrange")
    with page.expect_download() as download:
        page.get_by_text("Save as CSV").click()
    results = pd.read_csv(finished_workspace / "toy" / "results.csv")
    expected = results.loc[results["y"].between(low, high), "id"].tolist()
    assert pd.read_csv(download.value.path())["id"].tolist() == expected
    assert 5 < len(expected) < 40


def test_mlflow_shows_the_trials_the_champion_and_the_plots(
    page, server_factory, finished_workspace
):
    (study_run,) = list_mlflow_runs(finished_workspace, "toy", "study")
    with server_factory("ui", "--workspace", finished_workspace) as address:
        page.goto(f"{address}/#/models/toy")
        expect(page.get_by_text("champion").first).to_be_visible()
        runs_url = f"{address}/#/experiments/{study_run.info.experiment_id}/runs"
        page.goto(f"{runs_url}/{study_run.info.run_id}/artifacts/report.html")
        plots = page.frame_locator("iframe").locator("svg text", has_text="predicted y (kWh)")
        expect(plots).to_have_count(1)
        page.goto(f"{runs_url}?searchFilter=tags.kind+%3D+%27trial%27")
        page.get_by_role("row").filter(has_text="toy").get_by_role("button").first.click()
        expect(page.get_by_role("link", name="trial-")).to_have_count(4)
