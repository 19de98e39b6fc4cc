"""Run `bemsweep train` in a subprocess that the app can monitor and stop."""

import csv
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, PositiveInt

from sweeps.progress import PROGRESS_INTERVAL_VARIABLE
from sweeps.recording.services import Services
from sweeps.storage.workspace import Workspace

_PROGRESS_PATTERN = re.compile(r"[\w ]+: (?P<done>\d+)(?:/(?P<total>\d+))? done, .*")


class TrainingRequest(BaseModel):
    """The body of POST /api/train."""

    table: str
    """The id of an upload."""
    name: str
    inputs: list[str]
    outputs: list[str]
    categories: list[str] = []
    trials: PositiveInt | None = None


class UploadedTable(NamedTuple):
    path: Path
    sheet: str | None
    """The workbook's sheet that the page previews."""


class TrainingProcess:
    """A running or finished `bemsweep train`. The constructor starts it."""

    def __init__(
        self,
        request: TrainingRequest,
        table: UploadedTable,
        workspace: Workspace,
        services: Services,
    ) -> None:
        options = {
            "inputs": _format_csv_row(request.inputs),
            "outputs": _format_csv_row(request.outputs),
            "categories": _format_csv_row(request.categories),
            "name": request.name,
            "workspace": str(workspace.root),
        }
        if request.trials:
            options["trials"] = str(request.trials)
        if table.sheet:
            options["sheet"] = table.sheet
        # Addresses may contain a password, and every user can read a command line.
        variables = {
            "RAY_ADDRESS": services.address,
            "MLFLOW_TRACKING_URI": services.tracking_uri,
            PROGRESS_INTERVAL_VARIABLE: "0.3",
            "PYTHONIOENCODING": "utf-8",
        }
        self._stderr_lines: list[str] = []
        self._stdout = tempfile.TemporaryFile()  # noqa: SIM115  (lives as long as this object)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "sweeps", "train", str(table.path), "--json"]
            + [f"--{name}={value}" for name, value in options.items()],
            env=os.environ | {name: value for name, value in variables.items() if value},
            stdout=self._stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        self._stderr_reader = threading.Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()

    def get_status(self) -> dict[str, Any]:
        """Return the body of GET /api/training: the state, the messages, and progress or a URI."""
        if self.is_running:
            progress, fraction = self._get_progress()
            messages = self._list_messages()
            return {
                "state": "running",
                "progress": progress,
                "share": fraction,
                "remarks": messages,
            }
        self._stderr_reader.join(timeout=1)  # the last lines may still be in the pipe
        messages = self._list_messages()
        # A champion that could not be registered also gives a nonzero exit status.
        if self._process.returncode:
            return {"state": "failed", "remarks": messages or ["The training was stopped."]}
        self._stdout.seek(0)
        summary = json.load(self._stdout)
        uri = f"models:/{summary['name']}/{summary['champion']['version']}"
        return {"state": "finished", "uri": uri, "remarks": messages}

    def _read_stderr(self) -> None:
        for line in self._process.stderr or ():
            self._stderr_lines.append(line.rstrip())

    def _list_messages(self) -> list[str]:
        return [line for line in self._stderr_lines if not _PROGRESS_PATTERN.fullmatch(line)]

    def _get_progress(self) -> tuple[str, float | None]:
        """Return the latest progress line, and the completed fraction if it is known."""
        matches = filter(None, map(_PROGRESS_PATTERN.fullmatch, reversed(self._stderr_lines)))
        match = next(matches, None)
        if not match:
            return "", None
        if "took" in match[0]:
            return "Testing and saving the best model…", None
        return match[0], int(match["done"]) / int(match["total"]) if match["total"] else None


def _format_csv_row(names: list[str]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="").writerow(names)
    return buffer.getvalue()
