import re

import pandas as pd
from playwright.sync_api import expect

import sweeps
from tests.support import create_toy_dataset

MARKUP = "<img src=x onerror=boom()>"


def test_app_trains_on_a_workbook_predicts_and_exports(page, server_factory, tmp_path):
    rows = create_toy_dataset(80).to_frame().rename(columns={"a": MARKUP, "y": "heat, total"})
    rows["wall"] = rows["wall"].replace("steel", "</script><b>steel")
    rows.to_excel(tmp_path / "my runs.xlsx", index=False)
    with server_factory("app") as address:
        page.goto(address)
        expect(page.get_by_role("button", name="Load")).to_be_disabled()
        page.get_by_label("Excel or CSV file").set_input_files(tmp_path / "my runs.xlsx")
        page.get_by_label("Role of heat, total").select_option("output")
        page.get_by_label("Role of north").select_option("unused")
        page.get_by_label("Search").select_option("10")
        page.get_by_role("button", name="Train").click()
        expect(page.locator("#stage")).to_contain_text(re.compile(r"\d+/\d+ done"), timeout=120_000)
        expect(page.locator("#title")).to_have_text("my runs", timeout=300_000)

        page.reload()
        page.get_by_label("Registered models").select_option(label="my runs, version 1 (champion)")
        page.get_by_role("button", name="Load").click()
        page.get_by_role("button", name="Keep for comparison").click()
        design = {MARKUP: 1.25, "b": 2, "wall": "</script><b>steel"}
        page.get_by_label("wall").select_option(design["wall"])
        for name in (MARKUP, "b"):
            page.get_by_label(name, exact=True).fill(str(design[name]))
        expected = sweeps.predict(
            tmp_path / "workspace/my runs/model", pd.DataFrame([design])
        ).iloc[0]
        prediction_card = page.locator(".prediction", has_text="heat, total")
        expect(prediction_card.locator("strong")).to_have_text(f"{expected['heat, total']:.4g}")
        expect(prediction_card).to_contain_text(
            f"90% interval: {expected['heat, total_low']:.4g} to"
        )
        page.get_by_role("button", name="Keep for comparison").click()
        expect(page.locator("#comparison tr", has_text=MARKUP)).to_contain_text("1.25")
        page.get_by_label("b", exact=True).fill("12")
        expect(page.locator("#warning")).to_contain_text("Outside the trained ranges")
        with page.expect_download() as download:
            page.get_by_role("button", name="Web page").click()
        exported_page = tmp_path / download.value.suggested_filename
        download.value.save_as(exported_page)
    assert page.locator("img").count() == 0
    page.goto(exported_page.as_uri())
    expect(page.get_by_label(MARKUP)).to_be_visible()
    assert (page.errors, page.external_requests) == ([], [])


def test_app_shows_errors_and_stops_training(page, server_factory, tmp_path):
    (tmp_path / "broken.xlsx").write_text("no workbook")
    create_toy_dataset(5).to_frame().to_csv(tmp_path / "few.csv", index=False)
    create_toy_dataset(300).to_frame().to_csv(tmp_path / "many.csv", index=False)
    with server_factory("app") as address:
        page.goto(address)
        file_input = page.get_by_label("Excel or CSV file")
        train_button = page.get_by_role("button", name="Train")
        file_input.set_input_files(tmp_path / "broken.xlsx")
        expect(page.locator("#error")).to_contain_text("Cannot read broken.xlsx as a table")
        file_input.set_input_files(tmp_path / "few.csv")
        train_button.click()
        expect(page.locator("#error")).to_contain_text("at least 10", timeout=120_000)
        file_input.set_input_files(tmp_path / "many.csv")
        expect(page.get_by_label("Save as")).to_have_value("many")
        train_button.click()
        expect(page.locator("#stage")).to_contain_text("Searching", timeout=120_000)
        page.get_by_role("button", name="Stop").click()
        expect(page.locator("#error")).to_contain_text("Interrupted")


def test_non_loopback_host_requires_the_access_key(page, server_factory):
    with server_factory("app", "--host", "0.0.0.0") as link:
        port, _, key = link.rpartition(":")[2].partition("/")
        assert page.goto(f"http://127.0.0.1:{port}").status == 403
        page.goto(f"http://127.0.0.1:{port}/{key}")
        expect(page.get_by_label("Registered models")).to_have_text("None yet")
