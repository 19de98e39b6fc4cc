import asyncio
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pandas as pd
import pytest
from fastapi import Request

from surrogate.errors import DataError
from sweeps.readers.table import load_table
from sweeps.recording.services import Services
from sweeps.storage.workspace import Workspace
from sweeps.webapp.routes import Routes
from sweeps.webapp.training import TrainingRequest


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["CO₂ (ppm)", "€", "Δp", "°C"])
def test_unicode_header_is_decoded(tmp_path, encoding, name):
    (tmp_path / "t.csv").write_text(f"time,{name}\n" + "1,438\n" * 200, encoding=encoding)
    assert list(load_table(tmp_path / "t.csv").cells) == ["time", name]


@pytest.mark.parametrize(
    "text",
    [
        "20.0,0.0,0.0,100.0\n20.5,1.0,1.0,103.1\n21.0,2.0,0.0,106.2",
        "20;0,5;100\n21;1,5;103\n22;2,5;106",
        "My runs\nbrick,0.1,100\ntimber,0.2,103\nbrick,0.3,106",
        "2024-03-04 00:00,21.0\n2024-03-04 01:00,21.5",
        "1.5,100\n2.5,103\n3.5,failed\n4.5,106\n5.5,109",
    ],
)
def test_missing_header_is_reported(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    for expected_columns in ([], ["100.0", "100"], ["energy"]):
        with pytest.raises(DataError, match="has no header row"):
            load_table(tmp_path / "t.csv", expected_columns)


@pytest.mark.parametrize("header", ["0,1,2", "depth,0.5,0.9", "2030,2050,2080"])
def test_header_may_contain_numbers(tmp_path, header):
    (tmp_path / "t.csv").write_text(f"{header}\n0.1,5,6\n0.2,7,8")
    assert list(load_table(tmp_path / "t.csv").cells) == header.split(",")


def test_requested_names_identify_a_header_with_a_number(tmp_path):
    (tmp_path / "t.csv").write_text("wall,2030\nbrick,5\ntimber,7")
    assert load_table(tmp_path / "t.csv", ["wall", "2030"]).get_numbers("2030").tolist() == [5, 7]


@pytest.fixture
def workbook(tmp_path):
    with pd.ExcelWriter(tmp_path / "runs.xlsx") as writer:
        for name, row_count in (("Pilot", 12), ("Final", 30)):
            frame = pd.DataFrame({"a": range(row_count), "y": range(row_count, 0, -1)})
            frame.to_excel(writer, sheet_name=name, index=False)
    return tmp_path / "runs.xlsx"


def test_sheets_with_same_columns_require_sheet_name(workbook):
    with pytest.raises(DataError, match=r"several sheets: Pilot, Final.*--sheet"):
        load_table(workbook, ["a", "y"])
    assert len(load_table(workbook, ["a", "y"], sheet="pilot")) == 12
    with pytest.raises(DataError, match='Did you mean "Final"'):
        load_table(workbook, sheet="Finl")


def test_app_trains_on_the_previewed_sheet(workbook, tmp_path, monkeypatch):
    content = workbook.read_bytes()

    async def receive_body():
        return {"type": "http.request", "body": content}

    headers = [(b"content-length", str(len(content)).encode())]
    request = Request({"type": "http", "headers": headers}, receive_body)
    routes = Routes(Workspace(tmp_path / "workspace"), Services(None, None), tmp_path)
    with ThreadPoolExecutor(1) as pool:  # Playwright may hold this thread's event loop
        preview = pool.submit(asyncio.run, routes.upload_table("runs.xlsx", request)).result()
    start_process = Mock(return_value=Mock(stderr=[]))
    monkeypatch.setattr("sweeps.webapp.training.subprocess.Popen", start_process)
    routes.start_training(
        TrainingRequest(table=preview["id"], name="runs", inputs=["a"], outputs=["y"])
    )
    assert (preview["sheet"], preview["rows"]) == ("Final", 30)
    assert "--sheet=Final" in start_process.call_args.args[0]
