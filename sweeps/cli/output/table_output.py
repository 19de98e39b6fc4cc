"""Write a command's table to a file, or as CSV to standard output."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from sweeps.cli.output.formatting import print_json
from sweeps.datasets.records import to_records
from sweeps.errors import InputError, translate_errors
from sweeps.storage.summary_schema import FillSummary

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)


def validate_output_path(output_path: Path | None, input_path: Path) -> None:
    """Raise InputError, before any work is done, if a table cannot be written to `output_path`."""
    if output_path is None:
        return
    if output_path.exists() and input_path.exists() and output_path.samefile(input_path):
        raise InputError(f"{output_path} is the input table; name another file for the output.")
    if not output_path.absolute().parent.is_dir() or output_path.is_dir():
        raise InputError(f"Cannot write {output_path}: name a file in an existing directory.")
    if output_path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError("Tables are written as .csv, which spreadsheets open, or .parquet.")


@translate_errors()
def write_output_table(table: pd.DataFrame, output_path: Path | None) -> None:
    """Write `table` to `output_path`, or to standard output if that is None."""
    from surrogate.data.table_files import write_table

    write_table(table, output_path or sys.stdout)


def write_imputed_table(table: pd.DataFrame, output_path: Path | None) -> None:
    """Write the result of `fill`, and log the errors of the imputation methods."""
    write_output_table(table, output_path)
    summary: FillSummary = table.attrs["summary"]
    errors = ", ".join(f"{row['method']} {row['these gaps']:.0f}%" for row in summary["errors"])
    logger.info(f"Expected error on these gaps, relative to the standard deviation: {errors}.")
    logger.info(f"Filled {summary['filled']} cells by {summary['method']}.")


def write_predictions(table: pd.DataFrame, output_path: Path | None, *, json: bool) -> None:
    """Write the result of `predict`, and warn of extrapolated rows."""
    if output_path is None and json:
        print_json(to_records(table))
    else:
        write_output_table(table, output_path)
    if extrapolated_count := int(table["extrapolated"].sum()):
        logger.warning(f"{extrapolated_count} of {len(table)} rows lie outside the trained ranges.")
