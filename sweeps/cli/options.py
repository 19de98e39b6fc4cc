"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DEFAULT_WORKSPACE_DIRECTORY = Path("workspace")

StudyArgument = Annotated[Path, Argument(help="A study file, or a directory with a study.yaml.")]
StudyFilterArgument = Annotated[
    str | None, Argument(help="A study's name or file. Default: all studies.")
]
TableArgument = Annotated[Path, Argument(help="A CSV, Excel or Parquet file.")]
ModelArgument = Annotated[str, Argument(help="A model directory, or models:/NAME@champion.")]

WorkspaceOption = Annotated[Path, Option(help="The directory for results, runs and models.")]
AddressOption = Annotated[
    str | None, Option(help="A Ray cluster. Default: RAY_ADDRESS, or an embedded Ray.")
]
TrackingUriOption = Annotated[
    str | None, Option(help="An MLflow store. Default: MLFLOW_TRACKING_URI, or the workspace.")
]
OptunaStorageOption = Annotated[
    str | None, Option(help="A database for Optuna. Default: OPTUNA_STORAGE, or the workspace.")
]
OutputOption = Annotated[
    Path | None, Option("--output", "-o", help="A .csv or .parquet file. Default: print CSV.")
]
JsonOption = Annotated[bool, Option("--json", help="Print the result as JSON.")]
SamplesOption = Annotated[int | None, Option(min=1, help="Overrides design.samples.")]
BudgetOption = Annotated[int | None, Option(help="Overrides design.budget.")]
TrialsOption = Annotated[int | None, Option(min=1, help="The search's budget in trials.")]
MinutesOption = Annotated[float | None, Option(help="The search's budget in minutes.")]
RetryFailedOption = Annotated[bool, Option("--retry-failed", help="Simulate failed designs again.")]
NameOption = Annotated[
    str | None, Option(help="The study's name. Default: the name of the table's file.")
]
SeedOption = Annotated[
    int, Option(help="The seed of the initial weights, and of the split of new rows.")
]
PortOption = Annotated[
    int | None, Option(help="The port to listen on. Default: the first free one.")
]
BrowserOption = Annotated[bool, Option(help="Open the page in a browser.")]
