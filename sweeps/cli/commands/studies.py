"""The commands that create, run and monitor a study."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import sweeps
from sweeps.cli.options import (
    DEFAULT_WORKSPACE_DIRECTORY,
    AddressOption,
    BrowserOption,
    BudgetOption,
    JsonOption,
    MinutesOption,
    NameOption,
    OptunaStorageOption,
    PortOption,
    RetryFailedOption,
    SamplesOption,
    SeedOption,
    StudyArgument,
    StudyFilterArgument,
    TableArgument,
    TrackingUriOption,
    TrialsOption,
    WorkspaceOption,
)
from sweeps.cli.output import analysis_results, listings, summaries
from sweeps.datasets.records import to_records

app = typer.Typer()


@app.command("init")
def initialize_study(
    directory: Annotated[Path, Argument(help="The directory in which to create the study.")],
    example: Annotated[
        str | None, Option(help="classroom, layout, rooms, dwellings or forecast.")
    ] = None,
    from_: Annotated[
        Path | None, Option("--from", help="Your model (IDF, epJSON, imf) or jEPlus project.")
    ] = None,
    weather: Annotated[Path | None, Option(help="The EPW file for your model.")] = None,
) -> None:
    """Create a study from an example, or from your own model."""
    listings.print_next_steps(sweeps.init(directory, example=example, from_=from_, weather=weather))


@app.command("inspect")
def inspect_model(
    source: Annotated[Path, Argument(help="An EnergyPlus model, or a study of one.")],
    find: Annotated[
        str, Option(help="List rows with all these words, such as 'lights watts'.")
    ] = "",
    kind: Annotated[str | None, Option(help="List only: field, meter or variable.")] = None,
    json: JsonOption = False,
) -> None:
    """List the objects and fields that a model can edit, and its meters and variables."""
    table = sweeps.inspect(source, find=find, kind=kind)
    listings.print_inspection(table, with_fields=bool(find or kind), json=json)


@app.command("check")
def check_study(
    study: StudyArgument,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    address: AddressOption = None,
    retry_failed: RetryFailedOption = False,
    json: JsonOption = False,
) -> None:
    """Validate a study, test each parameter, and estimate time and disk."""
    table = sweeps.check(study, workspace=workspace, address=address, retry_failed=retry_failed)
    listings.print_check_result(table, json=json)


@app.command("simulate")
def simulate_study(
    study: StudyArgument,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    address: AddressOption = None,
    tracking_uri: TrackingUriOption = None,
    samples: SamplesOption = None,
    budget: BudgetOption = None,
    retry_failed: RetryFailedOption = False,
    design: Annotated[int | None, Option(help="Simulate only the design with this id.")] = None,
    keep: Annotated[Path | None, Option(help="A new directory for that design's files.")] = None,
    json: JsonOption = False,
) -> None:
    """Simulate a study's designs, and stop after the table."""
    table = sweeps.simulate(
        study,
        workspace=workspace,
        address=address,
        tracking_uri=tracking_uri,
        samples=samples,
        budget=budget,
        retry_failed=retry_failed,
        design=design,
        keep=keep,
    )
    if design is None:
        summaries.print_summary(table.attrs["summary"], workspace, tracking_uri, json=json)
        return
    (record,) = to_records(table.set_index("id"))
    listings.print_design(record, table.attrs["summary"], json=json)
    if record["error"]:
        raise sweeps.InputError(f"Design {design} failed: {record['error']}")


@app.command("run")
def run_study(
    study: StudyArgument,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    address: AddressOption = None,
    tracking_uri: TrackingUriOption = None,
    optuna_storage: OptunaStorageOption = None,
    samples: SamplesOption = None,
    budget: BudgetOption = None,
    trials: TrialsOption = None,
    minutes: MinutesOption = None,
    retry_failed: RetryFailedOption = False,
    json: JsonOption = False,
) -> None:
    """Design, simulate, search and register. Run it again to resume."""
    table = sweeps.run(
        study,
        workspace=workspace,
        address=address,
        tracking_uri=tracking_uri,
        optuna_storage=optuna_storage,
        samples=samples,
        budget=budget,
        trials=trials,
        minutes=minutes,
        retry_failed=retry_failed,
    )
    summaries.print_summary(table.attrs["summary"], workspace, tracking_uri, json=json)


@app.command("submit")
def submit_study(
    study: StudyArgument,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    address: Annotated[
        str | None, Option(help="Ray Jobs. Default: RAY_ADDRESS, or http://127.0.0.1:8265.")
    ] = None,
    tracking_uri: Annotated[
        str | None, Option(help="An MLflow store. A server is updated while the job runs.")
    ] = None,
    optuna_storage: OptunaStorageOption = None,
    samples: SamplesOption = None,
    budget: BudgetOption = None,
    trials: TrialsOption = None,
    minutes: MinutesOption = None,
    retry_failed: RetryFailedOption = False,
    simulate_only: Annotated[bool, Option("--simulate-only", help="Stop after the table.")] = False,
    detach: Annotated[bool, Option("--detach", help="Return once the job is submitted.")] = False,
    json: JsonOption = False,
) -> None:
    """Run a study as a cluster job, which continues if this machine disconnects."""
    table = sweeps.submit(
        study,
        workspace=workspace,
        address=address,
        tracking_uri=tracking_uri,
        optuna_storage=optuna_storage,
        samples=samples,
        budget=budget,
        trials=trials,
        minutes=minutes,
        retry_failed=retry_failed,
        simulate_only=simulate_only,
        detach=detach,
    )
    if table is not None:
        summaries.print_summary(table.attrs["summary"], workspace, tracking_uri, json=json)


@app.command("attach")
def attach_to_job(
    study: Annotated[str, Argument(help="A submitted study's name or file.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    address: Annotated[
        str | None, Option(help="Ray Jobs. Default: the address used by submit.")
    ] = None,
    tracking_uri: TrackingUriOption = None,
    optuna_storage: OptunaStorageOption = None,
    stop: Annotated[bool, Option("--stop", help="Stop the job first.")] = False,
    json: JsonOption = False,
) -> None:
    """Wait for a submitted study, and download its results and champion."""
    table = sweeps.attach(
        study,
        workspace=workspace,
        address=address,
        tracking_uri=tracking_uri,
        optuna_storage=optuna_storage,
        stop=stop,
    )
    summaries.print_summary(table.attrs["summary"], workspace, tracking_uri, json=json)


@app.command("train")
def train_model(
    table: TableArgument,
    inputs: Annotated[
        str, Option(help="Comma-separated columns. Default: all but the outputs.")
    ] = "",
    outputs: Annotated[
        str,
        Option(help="Columns to predict. Default: as marked by jEPlus or Design Explorer."),
    ] = "",
    sheet: Annotated[
        str | None, Option(help="The sheet of a workbook. Default: the one with the columns.")
    ] = None,
    name: NameOption = None,
    test: Annotated[Path | None, Option(help="Test on this table, not on 15% of the rows.")] = None,
    categories: Annotated[str, Option(help="Numeric inputs to treat as categories.")] = "",
    angles: Annotated[str, Option(help="Inputs in degrees, for which 360 equals 0.")] = "",
    families: Annotated[
        str | None, Option(help="Model families, such as ann,svr. Default: all.")
    ] = None,
    trials: TrialsOption = None,
    minutes: MinutesOption = None,
    sample_size: Annotated[
        bool, Option("--sample-size", help="Also search the number of training rows.")
    ] = False,
    seed: SeedOption = 0,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    address: AddressOption = None,
    tracking_uri: TrackingUriOption = None,
    optuna_storage: OptunaStorageOption = None,
    json: JsonOption = False,
) -> None:
    """Search and register a model of a table."""
    metrics = sweeps.train(
        table,
        inputs=inputs,
        outputs=outputs,
        sheet=sheet,
        name=name,
        test=test,
        categories=categories,
        angles=angles,
        families=families,
        trials=trials,
        minutes=minutes,
        sample_size=sample_size,
        seed=seed,
        workspace=workspace,
        address=address,
        tracking_uri=tracking_uri,
        optuna_storage=optuna_storage,
    )
    summaries.print_summary(metrics.attrs["summary"], workspace, tracking_uri, json=json)


@app.command("architecture")
def run_architecture_study(
    source: Annotated[Path, Argument(help="A study, or a table with --inputs and --outputs.")],
    inputs: Annotated[str, Option(help="A table's input columns, comma-separated.")] = "",
    outputs: Annotated[str, Option(help="A table's columns to predict.")] = "",
    name: NameOption = None,
    group: Annotated[
        list[str] | None, Option(help="Outputs that share a network, such as a,b. May be repeated.")
    ] = None,
    samples: Annotated[str, Option(help="Sample sizes. Default: six, up to the table's.")] = "",
    neurons: Annotated[str, Option(help="Neuron counts. Default: 1 to 4 for each input.")] = "",
    base_samples: Annotated[
        int | None, Option(help="The sample size while other factors vary. Default: the largest.")
    ] = None,
    repeats: Annotated[int, Option(help="The number of trainings for each level.")] = 30,
    seed: SeedOption = 0,
    retry_failed: RetryFailedOption = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    address: AddressOption = None,
    tracking_uri: TrackingUriOption = None,
    json: JsonOption = False,
) -> None:
    """Test how output grouping, samples, neurons and normalisation affect a network."""
    levels = sweeps.architecture(
        source,
        inputs=inputs,
        outputs=outputs,
        name=name,
        groups=group or (),
        samples=samples,
        neurons=neurons,
        base_samples=base_samples,
        repeats=repeats,
        seed=seed,
        retry_failed=retry_failed,
        workspace=workspace,
        address=address,
        tracking_uri=tracking_uri,
    )
    analysis_results.print_architecture_study(levels, workspace, json=json)


@app.command("status")
def show_status(
    study: StudyFilterArgument = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    json: JsonOption = False,
) -> None:
    """Show the state of the studies in a workspace."""
    table = sweeps.status(study, workspace=workspace)
    summaries.print_statuses(table, workspace, json=json)


@app.command("ui")
def open_mlflow_ui(
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    tracking_uri: TrackingUriOption = None,
    port: PortOption = None,
    browser: BrowserOption = True,
) -> None:
    """Serve MLflow's UI for the workspace, on this machine only."""
    sweeps.ui(workspace=workspace, tracking_uri=tracking_uri, port=port, browser=browser)
