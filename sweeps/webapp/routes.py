"""The HTTP API of `app`, which sweeps/web/app.js calls."""

import io
import re
import tempfile
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote
from uuid import uuid4

import numpy as np
import pandas as pd
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, JSONResponse

from surrogate.data.table import Table
from surrogate.errors import DataError
from surrogate.export.portable import describe_model, format_accuracy
from surrogate.model import Model
from sweeps import web
from sweeps.datasets.table_columns import suggest_column_roles
from sweeps.errors import BemsweepError, InputError, translate_errors
from sweeps.provenance.staleness import check_model_staleness
from sweeps.readers.table import MAX_BYTES, load_table
from sweeps.recording.services import Services
from sweeps.storage.workspace import Workspace
from sweeps.study.arguments import resolve_study_name
from sweeps.webapp.training import TrainingProcess, TrainingRequest, UploadedTable
from sweeps.workflows.export import Files, build_export, get_model_name, log_export
from sweeps.workflows.model_loading import load_model
from tracking.local_store import MODEL_URI_PATTERN

_MODEL_CACHE_SIZE = 8
_MAX_PREVIEW_LEVELS = 4


class Routes:
    """The request handlers, and the uploads and the training process that they share."""

    def __init__(self, workspace: Workspace, services: Services, upload_directory: Path) -> None:
        self._workspace = workspace
        self._services = services
        self._upload_directory = upload_directory
        self._uploads: dict[str, UploadedTable] = {}
        self._training: TrainingProcess | None = None
        self._start_lock = threading.Lock()
        self._get_model = lru_cache(_MODEL_CACHE_SIZE)(self._load_model)

    def get_page(self) -> HTMLResponse:
        body = web.read_asset("app.html") + web.render_scripts("what_if.js", "app.js")
        return HTMLResponse(web.render_document("bemsweep", body))

    @translate_errors()
    def list_models(self) -> list[dict[str, str]]:
        if not self._services.has_writable_tracking_store(self._workspace):
            return []
        from tracking.registry import list_registered_models

        store_uri = self._workspace.get_existing_tracking_uri(self._services.tracking_uri)
        return [
            {
                "name": name,
                "uri": f"models:/{name}/{version}",
                "label": f"{name}, version {version}{' (champion)' if is_champion else ''}",
            }
            for name, version, is_champion in list_registered_models(store_uri)
        ]

    @translate_errors()
    def describe_model(self, uri: str) -> dict[str, Any]:
        model = self._get_model(uri)
        description = describe_model(model, get_model_name(model), format_accuracy(model))
        warning = check_model_staleness(model, self._workspace).message
        return {**description, "uri": uri, "warning": warning}

    @translate_errors()
    def predict_design(self, uri: str, design: dict[str, float | str | None]) -> dict[str, Any]:
        """Return the predictions for `design`, in which None is an unknown input."""
        model = self._get_model(uri)
        columns = {name: [value] for name, value in design.items() if value is not None}
        row = model.predict(Table(pd.DataFrame(columns, index=[1]), "The design")).iloc[0]
        return {
            name: float(row[name]) if np.isfinite(row[name]) else None
            for name in model.card.prediction_columns
        }

    @translate_errors()
    def export_model(self, uri: str, format: Literal["onnx", "html", "python", "xlsx"]) -> Response:
        """Return the exported file, or a ZIP archive if the format has several files."""
        model = self._get_model(uri)
        model_name = get_model_name(model)
        export = build_export(model, format, self._workspace, self._services.tracking_uri)
        log_export(model_name, format, export, self._workspace, self._services.tracking_uri)
        files = export.files
        if len(files) > 1:
            files = {f"{model_name}.zip": _create_zip_archive(files)}
        ((file_name, content),) = files.items()
        return Response(content, 200, {"x-file-name": quote(file_name)}, "application/octet-stream")

    async def upload_table(self, name: str, request: Request) -> dict[str, Any]:
        """Store the request's body as the file `name`, and return its id and a preview."""
        if int(request.headers.get("content-length", MAX_BYTES + 1)) > MAX_BYTES:
            raise InputError(f"{name} exceeds the limit of {MAX_BYTES // 10**9} GB.")
        upload_id = uuid4().hex
        safe_name = re.sub(r"[^\w .()-]", "_", name)[-100:].strip(". ") or "table"
        path = self._upload_directory / upload_id / safe_name
        path.parent.mkdir()
        with path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        preview = await run_in_threadpool(_describe_table, path)
        self._uploads[upload_id] = UploadedTable(path, preview["sheet"])
        return {"id": upload_id} | preview

    def start_training(self, request: TrainingRequest) -> None:
        if request.table not in self._uploads:
            raise InputError("Choose the file again: the app has been restarted.")
        if not request.inputs or not request.outputs:
            raise InputError("Choose at least one input and one output.")
        resolve_study_name(request.name, None)  # raises if the name is invalid
        with self._start_lock:
            if self._training and self._training.is_running:
                raise InputError("A model is being trained; wait for it, or stop it.")
            self._workspace.require_study_kind(request.name, "a table")
            table = self._uploads[request.table]
            self._training = TrainingProcess(request, table, self._workspace, self._services)

    def get_training_status(self) -> dict[str, Any]:
        return self._training.get_status() if self._training else {"state": "idle"}

    def stop_training(self) -> None:
        if self._training:
            self._training.stop()

    def _load_model(self, uri: str) -> Model:
        # Only numbered versions are accepted: they are immutable, so they can be cached.
        match = MODEL_URI_PATTERN.fullmatch(uri)
        if not match or not match["version"]:
            raise InputError("Choose a registered model from the list.")
        return load_model(uri, self._workspace, self._services.tracking_uri)


@contextmanager
def open_application(workspace: Workspace, services: Services) -> Iterator[FastAPI]:
    """Yield the application. On exit, stop any training, whose finished trials are kept."""
    application = FastAPI(
        openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False}
    )
    application.exception_handler(BemsweepError)(
        lambda _, error: JSONResponse({"detail": str(error)}, 400)
    )
    with tempfile.TemporaryDirectory(prefix="bemsweep-app-") as upload_directory:
        routes = Routes(workspace, services, Path(upload_directory))
        application.get("/")(routes.get_page)
        application.get("/api/models")(routes.list_models)
        application.get("/api/model")(routes.describe_model)
        application.get("/api/training")(routes.get_training_status)
        application.post("/api/table")(routes.upload_table)
        application.post("/api/train")(routes.start_training)
        application.post("/api/stop")(routes.stop_training)
        application.post("/api/predict")(routes.predict_design)
        application.post("/api/export")(routes.export_model)
        try:
            yield application
        finally:
            routes.stop_training()


def _create_zip_archive(files: Files) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@translate_errors()
def _describe_table(path: Path) -> dict[str, Any]:
    table = load_table(path, has_results=True)
    columns = [
        {
            "name": name,
            "role": role,
            "numeric": table.is_numeric(name),
            "holds": _describe_values(table, name),
        }
        for name, role in suggest_column_roles(table).items()
    ]
    study_name = resolve_study_name(None, path)
    return {"name": study_name, "sheet": table.sheet, "rows": len(table), "columns": columns}


def _describe_values(table: Table, name: str) -> str:
    """Return the range or the first levels of the column `name`, or the error in it."""
    if table.is_numeric(name):
        try:
            numbers = table.get_numbers(name, allow_missing=True)
        except DataError as error:
            return str(error)
        return f"{np.nanmin(numbers):g} to {np.nanmax(numbers):g}"
    levels = table.list_levels(name)
    text = ", ".join(levels[:_MAX_PREVIEW_LEVELS])[:80]
    omitted_count = len(levels) - _MAX_PREVIEW_LEVELS
    return f"{text} and {omitted_count} more" if omitted_count > 0 else text
