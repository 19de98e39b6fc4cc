"""The commands for sensitivity, uncertainty, optimization and calibration."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import sweeps
from sweeps.cli.options import (
    DEFAULT_WORKSPACE_DIRECTORY,
    AddressOption,
    JsonOption,
    RetryFailedOption,
    StudyArgument,
    TrackingUriOption,
    WorkspaceOption,
)
from sweeps.cli.output import analysis_results

app = typer.Typer()

ChampionArgument = Annotated[str, Argument(help="A study's file or name, or its champion.")]
SamplingSeedOption = Annotated[int, Option("--seed", help="The seed of the random samples.")]
SimulationBudgetOption = Annotated[
    int | None, Option(help="The total number of simulations. Default: the study's.")
]


@app.command("sensitivity")
def analyze_sensitivity(
    study: ChampionArgument,
    method: Annotated[str, Option(help="sobol or morris.")] = "sobol",
    samples: Annotated[
        int | None, Option(help="The sample size. Default: 4096, or 200 paths for Morris.")
    ] = None,
    seed: SamplingSeedOption = 0,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    tracking_uri: TrackingUriOption = None,
    json: JsonOption = False,
) -> None:
    """Rank the parameters by their effect on each output."""
    table = sweeps.sensitivity(
        study,
        method=method,
        samples=samples,
        seed=seed,
        workspace=workspace,
        tracking_uri=tracking_uri,
    )
    analysis_results.print_analysis(table, workspace, json=json)


@app.command("uncertainty")
def analyze_uncertainty(
    study: ChampionArgument,
    limit: Annotated[
        list[str] | None, Option(help="A condition, such as 'energy <= 5000'. May be repeated.")
    ] = None,
    fix: Annotated[
        list[str] | None, Option(help="Fix an input, as in wall=Brick. May be repeated.")
    ] = None,
    samples: Annotated[int, Option(help="The number of Monte Carlo samples.")] = 20_000,
    seed: SamplingSeedOption = 0,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    tracking_uri: TrackingUriOption = None,
    json: JsonOption = False,
) -> None:
    """Estimate output distributions, and the probability that a limit holds."""
    assignments = (text.partition("=") for text in fix or ())
    table = sweeps.uncertainty(
        study,
        limits=limit or (),
        fix={name.strip(): value for name, _, value in assignments},
        samples=samples,
        seed=seed,
        workspace=workspace,
        tracking_uri=tracking_uri,
    )
    analysis_results.print_analysis(table, workspace, json=json)


@app.command("optimize")
def optimize_design(
    study: StudyArgument,
    minimize: Annotated[
        list[str] | None, Option(help="An output or expression. May be repeated.")
    ] = None,
    maximize: Annotated[
        list[str] | None, Option(help="An output or expression. May be repeated.")
    ] = None,
    subject_to: Annotated[
        list[str] | None, Option(help="A constraint, such as 'peak <= 40'. May be repeated.")
    ] = None,
    budget: SimulationBudgetOption = None,
    retry_failed: RetryFailedOption = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    address: AddressOption = None,
    tracking_uri: TrackingUriOption = None,
    json: JsonOption = False,
) -> None:
    """Find the best designs, and confirm each by simulation."""
    pareto_front = sweeps.optimize(
        study,
        minimize=_split_objectives(minimize),
        maximize=_split_objectives(maximize),
        subject_to=subject_to,
        budget=budget,
        retry_failed=retry_failed,
        workspace=workspace,
        address=address,
        tracking_uri=tracking_uri,
    )
    analysis_results.print_analysis(pareto_front, workspace, json=json)


@app.command("calibrate")
def calibrate_model(
    study: StudyArgument,
    observed: Annotated[Path | None, Option(help="The bills, or other measured values.")] = None,
    fit: Annotated[
        bool, Option(help="With --no-fit, only compare the model with the measured values.")
    ] = True,
    budget: SimulationBudgetOption = None,
    retry_failed: RetryFailedOption = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE_DIRECTORY,
    address: AddressOption = None,
    tracking_uri: TrackingUriOption = None,
    json: JsonOption = False,
) -> None:
    """Fit parameters to bills, and report how well the calibrated model agrees."""
    table = sweeps.calibrate(
        study,
        observed=observed,
        fit=fit,
        budget=budget,
        retry_failed=retry_failed,
        workspace=workspace,
        address=address,
        tracking_uri=tracking_uri,
    )
    analysis_results.print_analysis(table, workspace, json=json)


def _split_objectives(values: list[str] | None) -> list[str] | None:
    """Split `values` at commas, except those with parentheses: "max(a, b)" is one objective."""
    if values is None:
        return None
    return [part for text in values for part in ([text] if "(" in text else text.split(","))]
