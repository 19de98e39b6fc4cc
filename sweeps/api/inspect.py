"""`inspect`: list what a model can edit and report."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from simulation.errors import format_suggestion
from sweeps.errors import InputError, translate_errors

if TYPE_CHECKING:
    import pandas as pd

_KINDS = ("field", "meter", "variable")


@translate_errors()
def inspect(source: str | Path, *, find: str = "", kind: str | None = None) -> pd.DataFrame:
    """List the fields, meters and variables of an EnergyPlus model.

    Args:
        source: A model, or a study, whose includes and nominal parameter values then apply.
        find: Keep only the rows that contain all of these words, in any letter case.
        kind: Keep only the rows of "field", "meter" or "variable". Unless it is "field", the model
            is simulated for one day.

    Returns:
        A row for each field of each object, and for each meter and variable, with the columns
        kind, class, name, field, value and unit.

    Raises:
        InputError: `kind` is unknown, or `source` is neither a model nor a valid study of one.
    """
    if kind not in (None, *_KINDS):
        raise InputError(f'"{kind}" is not a kind.{format_suggestion(kind, _KINDS)}')
    from sweeps.workflows.inspection import inspect_model

    return inspect_model(Path(source), kind, find.casefold().split())
