"""The commands that use, export and serve a trained model."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import sweeps
from sweeps.cli.options import (
    DEFAULT_WORKSPACE_DIRECTORY,
    AddressOption,
    BrowserOption,
    JsonOption,
    ModelArgument,
    OutputOption,
    PortOption,
    StudyFilterArgument,
    TableArgument,
    TrackingUriOption,
    WorkspaceOption,
)
from sweeps.cli.output import formatting, table_output

app = typer.Typer()


@app.command("predict")
def predict_table(
    model: ModelArgument,
    table: TableArgument,
    output: OutputOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    tracking_uri: TrackingUriOption = None,
    json: JsonOption = False,
) -> None:
    """Predict each row of a table, with 90% intervals."""
    table_output.validate_output_path(output, table)
    predictions = sweeps.predict(model, table, workspace=workspace, tracking_uri=tracking_uri)
    table_output.write_predictions(predictions, output, json=json)


@app.command("report")
def write_report(
    study: StudyFilterArgument = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
) -> None:
    """Write report.html from a study's results so far."""
    print(*sweeps.report(study, workspace=workspace), sep="\n")


@app.command("app")
def open_web_app(
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    address: AddressOption = None,
    tracking_uri: TrackingUriOption = None,
    host: Annotated[
        str,
        Option(help="The address to bind. Other than loopback, requests need the printed key."),
    ] = "127.0.0.1",
    port: PortOption = None,
    browser: BrowserOption = True,
) -> None:
    """Train models and predict designs with them, in a browser."""
    sweeps.app(
        workspace=workspace,
        address=address,
        tracking_uri=tracking_uri,
        host=host,
        port=port,
        browser=browser,
    )


@app.command("export")
def export_model(
    model: ModelArgument,
    to: Annotated[Path, Option(help="The output directory.")],
    format: Annotated[str, Option(help="onnx, html, python or xlsx.")] = "onnx",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace files that differ.")] = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    tracking_uri: TrackingUriOption = None,
    json: JsonOption = False,
) -> None:
    """Write a model as a web page, a workbook, a script or an ONNX graph."""
    check_rows = sweeps.export(
        model,
        to,
        format=format,
        overwrite=overwrite,
        workspace=workspace,
        tracking_uri=tracking_uri,
    )
    summary = check_rows.attrs["summary"]
    if json:
        formatting.print_json(summary)
        return
    message = f"Wrote {', '.join(summary['files'])}."
    if not summary["stand_in"]:  # a fallback's description has been logged as a warning
        message += f" {summary['about']}"
    print(message)


@app.command("serve")
def serve_model(
    model: ModelArgument,
    port: PortOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    tracking_uri: TrackingUriOption = None,
) -> None:
    """Serve a model over REST, on this machine only."""
    sweeps.serve(model, port=port, workspace=workspace, tracking_uri=tracking_uri)
