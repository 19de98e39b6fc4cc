"""The entry point of `bemsweep`, which collects the commands in `sweeps.cli.commands`."""

from importlib.metadata import version
from typing import Annotated

import typer
from typer import Option

from sweeps.cli.commands import analyses, measurements, models, studies
from sweeps.cli.program import run_as_program

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"bemsweep {version('bemsweep')}")
        raise typer.Exit


@app.callback()
def _handle_global_options(
    _: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Sweep a building model, tune a surrogate of it, and record it all in MLflow."""


app.add_typer(studies.app)
app.add_typer(models.app)
app.add_typer(analyses.app)
app.add_typer(measurements.app)


def main() -> None:
    run_as_program(app)
