"""The `sensitivity` workflow: compute Sobol indices or Morris effects of a champion."""

from pathlib import Path
from typing import Literal

import pandas as pd

from sweeps.analysis.sensitivity import compute_morris_effects, compute_sobol_indices
from sweeps.errors import InputError
from sweeps.recording.analysis_tables import publish_analysis_tables
from sweeps.recording.services import Services
from sweeps.storage.workspace import Workspace
from sweeps.workflows.champion_analysis import open_champion_analysis

_METHODS = {
    "sobol": (compute_sobol_indices, 4096, "total"),
    "morris": (compute_morris_effects, 200, "mu_star"),
}
"""For each method: its function, its default sample count, and the measure that MLflow gets."""


def run_sensitivity_analysis(
    source: str | Path,
    workspace: Workspace,
    services: Services,
    *,
    method: Literal["sobol", "morris"],
    sample_count: int | None,
    seed: int,
) -> pd.DataFrame:
    """Analyze the champion of `source`; return the frame that `sweeps.sensitivity` documents."""
    compute_measures, default_sample_count, measure = _METHODS[method]
    sample_count = sample_count or default_sample_count
    with open_champion_analysis(source, workspace, services) as analysis:
        factors = analysis.build_factors(seed)
        joint_names = [factor.name for factor in factors if factor.pool.shape[1] > 1]
        if joint_names and len(factors) == 1:
            raise InputError(
                "All inputs depend on one another, through constraints or in the table's rows, "
                "so their effects cannot be separated."
            )
        table = compute_measures(analysis.model, factors, sample_count, seed)
        remarks = [analysis.describe_source()]
        remarks += [f"{name} depend on one another, and count as one." for name in joint_names]
        remarks += [
            f"{column.name} is left out: it is constant, or not always defined."
            for column in analysis.model.card.outputs
            if column.name not in set(table["output"])
        ]
        metrics = {
            f"{output}.{parameter}.{measure}": value
            for output, parameter, value in table[["output", "parameter", measure]].to_numpy()
        }
        params = {"method": method, "samples": sample_count, "seed": seed}
        store = analysis.context.store
        run_logger = analysis.context.run_logger
        publish_analysis_tables(
            store, run_logger, method, {method: table}, metrics, params, remarks=remarks
        )
    table.attrs["summary"] = {"name": store.name, "remarks": remarks, **params}
    return table
