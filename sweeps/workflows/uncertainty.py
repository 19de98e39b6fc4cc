"""The `uncertainty` workflow: propagate input distributions through a champion."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from surrogate.model import Model
from sweeps.analysis.uncertainty import compute_percentiles, compute_probabilities, sample_outputs
from sweeps.recording.analysis_tables import publish_analysis_tables
from sweeps.recording.services import Services
from sweeps.reporting.sweep_plots import compute_histograms
from sweeps.storage.workspace import Workspace
from sweeps.study.objectives import ColumnExpression
from sweeps.workflows.champion_analysis import open_champion_analysis


def run_uncertainty_analysis(
    source: str | Path,
    workspace: Workspace,
    services: Services,
    *,
    limits: list[str],
    fixed_values: Mapping[str, object],
    sample_count: int,
    seed: int,
) -> pd.DataFrame:
    """Analyze the champion of `source`; return the frame that `sweeps.uncertainty` documents."""
    with open_champion_analysis(source, workspace, services) as analysis:
        model = analysis.model
        conditions = _parse_conditions(limits, model)
        factors = analysis.build_factors(seed, fixed_values)
        sample = sample_outputs(model, factors, sample_count, seed)
        percentiles = compute_percentiles(model, sample)
        probabilities = compute_probabilities(sample.draws, conditions)
        extrapolated_percent = 100 * sample.draws["extrapolated"].mean()
        remarks = [
            analysis.describe_source(),
            *(f"{name} is held at {value}." for name, value in fixed_values.items()),
            f"{extrapolated_percent:.0f}% of the {sample_count:,} draws are extrapolated.",
        ]
        histograms = compute_histograms(sample.draws[percentiles["output"]])
        tables = {"uncertainty": percentiles, "spread": histograms}
        if conditions:
            tables["chances"] = probabilities
        metrics = {
            f"{row['output']}.{key}": row[key]
            for row in percentiles.to_dict("records")
            for key in ("mean", "sd", "p5", "p50", "p95")
        }
        metrics |= {f"chance.{text}": percent for text, percent, *_ in probabilities.to_numpy()}
        params: dict[str, object] = {"limits": limits, "samples": sample_count, "seed": seed}
        params |= {f"fix.{name}": str(value) for name, value in fixed_values.items()}
        store = analysis.context.store
        run_logger = analysis.context.run_logger
        publish_analysis_tables(
            store, run_logger, "uncertainty", tables, metrics, params, remarks=remarks
        )
    table = percentiles.set_index("output")
    table.attrs["summary"] = {
        "name": store.name,
        "remarks": remarks,
        "chances": probabilities.to_dict("records"),
    }
    return table


def _parse_conditions(limits: list[str], model: Model) -> list[ColumnExpression]:
    levels = {column.name: column.levels or () for column in model.card.inputs + model.card.outputs}
    conditions = [ColumnExpression.from_condition(text, levels) for text in limits]
    for condition in conditions:
        options = {alias: levels[name] for alias, name in condition.columns_by_alias.items()}
        condition.expression.validate_options(options)
    return conditions
