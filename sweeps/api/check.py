"""`check`: validate a study and screen its parameters before a sweep."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from sweeps.errors import translate_errors
from sweeps.recording.services import Services
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.study.data_study import DataStudy
from sweeps.study.loader import read_study

if TYPE_CHECKING:
    import pandas as pd


@translate_errors()
def check(
    study: str | Path,
    *,
    workspace: str | Path = DEFAULT_WORKSPACE,
    address: str | None = None,
    retry_failed: bool = False,
) -> pd.DataFrame:
    """Validate a study, and simulate each parameter at both ends of its range or with each option.

    A parameter that has no effect in the base design is also varied in other designs. For a study
    with a `data` block, prepare the table instead.

    Args:
        study: Path of the study file.
        workspace: Directory that holds the results of all studies.
        address: Address of a Ray cluster. By default `RAY_ADDRESS`, or else a local Ray.
        retry_failed: Simulate cached failures again.

    Returns:
        One row for each parameter: the objects that it `edits`, the values `tried`, the outputs
        that it `moves`, each output's range in percent of its largest value, any `error`, and as
        `context` the values of other parameters that its effect requires. `attrs["summary"]` holds
        the estimates of time and disk space, the `severe_errors` and the `location_warnings`.

        For a study with a `data` block, statistics of the prepared table, one row for each column.

    Raises:
        InputError: The study is invalid, or every simulation failed.
    """
    loaded_study = read_study(study)
    if isinstance(loaded_study, DataStudy):
        from sweeps.workflows.data_check import check_data_study

        services = Services(address, None)
        return check_data_study(
            loaded_study, Workspace(workspace), services, retry_failed=retry_failed
        )
    from sweeps.workflows.check import check_study

    return check_study(loaded_study, Workspace(workspace), address, retry_failed=retry_failed)
