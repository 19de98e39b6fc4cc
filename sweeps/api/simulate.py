"""`simulate`: simulate the designs of a study."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from sweeps.errors import InputError, translate_errors
from sweeps.recording.services import Services
from sweeps.storage.workspace import DEFAULT_WORKSPACE, Workspace
from sweeps.study.loader import load_study
from sweeps.workflows.simulation import run_simulation

if TYPE_CHECKING:
    import pandas as pd


@translate_errors()
def simulate(
    study: str | Path,
    *,
    workspace: str | Path = DEFAULT_WORKSPACE,
    address: str | None = None,
    tracking_uri: str | None = None,
    samples: int | None = None,
    budget: int | None = None,
    retry_failed: bool = False,
    design: int | None = None,
    keep: str | Path | None = None,
) -> pd.DataFrame:
    """Simulate the designs of a study that have no cached result.

    Args:
        study: Path of the study file.
        workspace: Directory that holds the results of all studies.
        address: Address of a Ray cluster. By default `RAY_ADDRESS`, or else a local Ray.
        tracking_uri: MLflow tracking URI. By default `MLFLOW_TRACKING_URI`, or else SQLite in
            the workspace.
        samples: Overrides `design.samples`.
        budget: Overrides `design.budget`.
        retry_failed: Simulate cached failures again.
        design: Simulate only the design with this id, on this machine and bypassing the cache.
        keep: A new or empty directory that receives all simulation files of `design`.

    Returns:
        The content of results.csv, one row for each design. `attrs["summary"]` holds the content
        of summary.json, or with `design` only the engine's messages.

    Raises:
        InputError: The study or an argument is invalid, or too many simulations failed.
    """
    loaded_study = load_study(study, design={"samples": samples, "budget": budget})
    output_directory = None if keep is None else _validate_output_directory(keep, design)
    from sweeps.datasets.results_table import build_results_table

    summary: Mapping[str, object]
    if design is None:
        services = Services(address, tracking_uri)
        sweep, summary = run_simulation(
            loaded_study, Workspace(workspace), services, retry_failed=retry_failed
        )
        results = build_results_table(loaded_study, sweep.list_rows())
    else:
        from sweeps.workflows.single_design import simulate_single_design

        results, summary = simulate_single_design(
            loaded_study, Workspace(workspace), design, output_directory
        )
    frame = results.to_frame()
    frame.attrs["summary"] = summary
    return frame


def _validate_output_directory(keep: str | Path, design_id: int | None) -> Path:
    if design_id is None:
        raise InputError("--keep needs --design: name the one design whose files to keep.")
    path = Path(keep).absolute()
    if path.exists() and (path.is_file() or any(path.iterdir())):
        raise InputError(f"{path} is not empty; give --keep a new directory.")
    return path
