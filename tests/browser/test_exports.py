import subprocess

import openpyxl
import pytest
from playwright.sync_api import expect

from surrogate.export.portable import create_portable_model
from surrogate.export.workbook import render_workbook
from sweeps.workflows.export import FORMATS
from tests.models import MODEL_KINDS, build_model, sample_designs_and_predictions

DESIGN_COUNT = 4


def open_what_if_page(page, directory, kind):
    (content,) = FORMATS["html"](build_model(kind), "toy", "About it.").values()
    (directory / "page.html").write_bytes(content)
    page.goto((directory / "page.html").as_uri())


@pytest.mark.parametrize("kind", MODEL_KINDS)
def test_page_predictions_match_the_graph(page, tmp_path, kind):
    open_what_if_page(page, tmp_path, kind)
    expect(page.get_by_text("5 check rows agree")).to_be_visible()
    designs, expected = sample_designs_and_predictions(build_model(kind), 40)
    actual = page.evaluate("rows => rows.map(row => runSteps(readJsonData('model'), row))", designs)
    assert actual == [pytest.approx(row, rel=1e-7) for row in expected]
    assert (page.errors, page.external_requests) == ([], [])


def test_what_if_page_updates_warns_and_compares_designs(page, tmp_path):
    open_what_if_page(page, tmp_path, "gp")
    keep_button = page.get_by_role("button", name="Keep for comparison")
    keep_button.click()
    page.locator("input[type=range]").first.fill("1.5")
    page.get_by_label("wall").select_option("steel")
    page.get_by_label("north (deg)").fill("90")
    page.get_by_label("b", exact=True).fill("4")
    expect(page.locator("#predictions strong").last).to_have_text("17.5")
    expect(page.locator("#warning")).to_be_empty()
    page.get_by_label("b", exact=True).fill("9")
    expect(page.locator("#warning")).to_contain_text("b was trained from 1 to 5")
    keep_button.click()
    ranges = page.locator("#comparison tr", has_text="Trained ranges").locator("td")
    expect(ranges).to_have_text(["Trained ranges", "inside", "outside"])
    page.get_by_label("b", exact=True).fill("")
    expect(page.locator("#warning")).to_have_text("b needs a number.")
    expect(keep_button).to_be_disabled()


def read_workbook_predictions(path):
    sheet = openpyxl.load_workbook(path, data_only=True)["Predict"]
    cells = sheet.iter_rows(6, min_col=7, values_only=True)
    *rows, (warning, *_) = [row for row in cells if row[0] is not None]
    column_by_suffix = {"": 1, "_low": 2, "_high": 3, "_probability": 5}
    predictions = {
        row[0] + suffix: row[index]
        for row in rows
        for suffix, index in column_by_suffix.items()
        if index < len(row) and row[index] is not None
    }
    return predictions | {"extrapolated": float("Outside" in warning)}


def test_workbook_recalculated_by_libreoffice_matches_the_graph(tmp_path, libreoffice):
    expected = {}
    path = tmp_path / "exported.xlsx"
    for kind in MODEL_KINDS:
        portable_model = create_portable_model(build_model(kind), "=1+1", "About it.")
        path.write_bytes(render_workbook(portable_model))
        cached_values = read_workbook_predictions(path)
        check_row = portable_model["checks"][0]
        assert cached_values == pytest.approx(
            {name: float(check_row[name]) for name in cached_values}
        )
        workbook = openpyxl.load_workbook(path)  # saves no cached values, forcing a recalculation
        assert workbook["Predict"]["A1"].data_type == "s"
        designs, predictions = sample_designs_and_predictions(build_model(kind), DESIGN_COUNT)
        for index, (design, prediction) in enumerate(zip(designs, predictions, strict=True)):
            for row_number, value in enumerate(design.values(), start=6):
                workbook["Predict"].cell(row_number, 2, value)
            workbook.save(tmp_path / f"{kind}-{index}.xlsx")
            expected[f"{kind}-{index}.xlsx"] = prediction
    workbook["Predict"]["B6"] = None
    workbook.save(tmp_path / "empty.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [libreoffice, profile, "--headless", "--convert-to", "xlsx", "--outdir", "out"]
    subprocess.run([*command, *expected, "empty.xlsx"], cwd=tmp_path, check=True)
    for name, prediction in expected.items():
        actual = read_workbook_predictions(tmp_path / "out" / name)
        assert actual == pytest.approx(prediction, rel=1e-6), name
    empty_sheet = openpyxl.load_workbook(tmp_path / "out/empty.xlsx", data_only=True)["Predict"]
    assert empty_sheet["H6"].value == "#N/A"
