"""The commands that impute measurements and synthesize time series."""

from typing import Annotated

import typer
from typer import Option

import sweeps
from sweeps.cli.options import (
    DEFAULT_WORKSPACE_DIRECTORY,
    AddressOption,
    JsonOption,
    NameOption,
    OutputOption,
    RetryFailedOption,
    SeedOption,
    StudyArgument,
    TableArgument,
    TrackingUriOption,
    WorkspaceOption,
)
from sweeps.cli.output import analysis_results, table_output

app = typer.Typer()

TrainingBudgetOption = Annotated[
    str | None, Option(help="The synthesizer's training budget: short or paper.")
]
SynthesizerOption = Annotated[str, Option(help="timevqvae, doppelganger or timegan.")]
SeriesCountOption = Annotated[int, Option(help="The number of synthetic series.")]
RunCountOption = Annotated[int, Option(help="The number of LSTMs to train for each condition.")]


@app.command("fill")
def fill_gaps(
    table: TableArgument,
    output: OutputOption = None,
    columns: Annotated[
        str, Option(help="Comma-separated columns to fill. Default: all numeric columns.")
    ] = "",
    time: Annotated[str, Option(help="The timestamp column, or the date and time columns.")] = "",
    dates: Annotated[str | None, Option(help="day-first, month-first or year-first.")] = None,
    group: Annotated[str | None, Option(help="The column that identifies each logger.")] = None,
    method: Annotated[str, Option(help="gan, knn, iterative, interpolation or mean.")] = "best",
    name: NameOption = None,
    seed: SeedOption = 0,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    address: AddressOption = None,
    tracking_uri: TrackingUriOption = None,
) -> None:
    """Fill the gaps in measurements, by the method with the lowest error on masked values."""
    table_output.validate_output_path(output, table)
    imputed_table = sweeps.fill(
        table,
        columns=columns,
        time=time,
        dates=dates,
        group=group,
        method=method,
        name=name,
        seed=seed,
        workspace=workspace,
        address=address,
        tracking_uri=tracking_uri,
    )
    table_output.write_imputed_table(imputed_table, output)


@app.command("synthesize")
def synthesize_series(
    study: StudyArgument,
    output: OutputOption = None,
    method: SynthesizerOption = "timevqvae",
    count: SeriesCountOption = 256,
    trend: Annotated[str | None, Option(help="rising, falling or non-monotonic.")] = None,
    budget: TrainingBudgetOption = None,
    retry_failed: RetryFailedOption = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    address: AddressOption = None,
    tracking_uri: TrackingUriOption = None,
) -> None:
    """Generate synthetic series that resemble the training series of a forecast study."""
    table_output.validate_output_path(output, study)
    table = sweeps.synthesize(
        study,
        method=method,
        count=count,
        trend=trend,
        budget=budget,
        retry_failed=retry_failed,
        workspace=workspace,
        address=address,
        tracking_uri=tracking_uri,
    )
    table_output.write_output_table(table, output)


@app.command("augment")
def run_augmentation(
    study: StudyArgument,
    methods: Annotated[
        str, Option(help="Comma-separated synthesizers.")
    ] = "timevqvae,doppelganger,timegan",
    count: SeriesCountOption = 256,
    runs: RunCountOption = 100,
    budget: TrainingBudgetOption = None,
    retry_failed: RetryFailedOption = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    address: AddressOption = None,
    tracking_uri: TrackingUriOption = None,
    json: JsonOption = False,
) -> None:
    """Test whether synthetic series improve an LSTM's forecasts."""
    table = sweeps.augment(
        study,
        methods=methods,
        count=count,
        runs=runs,
        budget=budget,
        retry_failed=retry_failed,
        workspace=workspace,
        address=address,
        tracking_uri=tracking_uri,
    )
    analysis_results.print_forecast_experiment(table, workspace, json=json)


@app.command("ablate")
def run_ablation(
    study: StudyArgument,
    trends: Annotated[
        str, Option(help="Comma-separated trends to ablate.")
    ] = "rising,falling,non-monotonic",
    method: SynthesizerOption = "timevqvae",
    runs: RunCountOption = 100,
    budget: TrainingBudgetOption = None,
    retry_failed: RetryFailedOption = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    address: AddressOption = None,
    tracking_uri: TrackingUriOption = None,
    json: JsonOption = False,
) -> None:
    """Test whether synthetic series compensate for too few series of one trend."""
    table = sweeps.ablate(
        study,
        trends=trends,
        method=method,
        runs=runs,
        budget=budget,
        retry_failed=retry_failed,
        workspace=workspace,
        address=address,
        tracking_uri=tracking_uri,
    )
    analysis_results.print_forecast_experiment(table, workspace, json=json)
