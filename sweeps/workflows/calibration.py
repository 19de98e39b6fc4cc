"""The `calibrate` workflow: fit parameters or only simulate, then compare with measurements."""

import logging
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from simulation.spec import Design
from surrogate.data.dataset import Array
from sweeps.analysis.batch_store import build_calibration_request
from sweeps.analysis.calibration.agreement import add_champion_predictions, compute_agreement
from sweeps.analysis.calibration.calibrator import Calibrator
from sweeps.analysis.calibration.observations import (
    Observations,
    read_observations,
    require_whole_run_values,
)
from sweeps.analysis.model_export import write_model_files
from sweeps.analysis.sequential_sweep import SequentialSweep
from sweeps.datasets.records import to_records
from sweeps.recording.analysis_tables import publish_analysis_tables
from sweeps.recording.services import Services
from sweeps.storage.study_store import StudyStore
from sweeps.storage.workspace import Workspace
from sweeps.study.loader import Study
from sweeps.workflows.champion_analysis import load_current_champion
from sweeps.workflows.context import RunContext
from sweeps.workflows.sequential_analysis import (
    open_sequential_sweep,
    report_engine_messages,
    warn_about_results,
)

logger = logging.getLogger(__name__)

_MAX_DIFFERENCE_PERCENT = 25  # for values that Guideline 14 does not cover
_MAX_INFORMATIVE_WIDTH_PERCENT = 75  # of the prior's interval


@dataclass(frozen=True, kw_only=True)
class _Comparison:
    design: Design
    """The calibrated design, or without fitting the initial design."""
    measurements: pd.DataFrame
    """The measurements, with a column for each of `sources`."""
    sources: list[str]
    description: str
    intervals: pd.DataFrame = field(default_factory=pd.DataFrame)
    model_directory: Path | None = None


def run_calibration(
    study: Study,
    source: Path | pd.DataFrame,
    workspace: Workspace,
    services: Services,
    *,
    fit: bool,
    retry_failed: bool,
) -> pd.DataFrame:
    """Calibrate to the table `source`; return the frame that `sweeps.calibrate` documents."""
    with study.add_source_location():
        observations = read_observations(study, source)
    records = observations.measurements[["case", "column", "measured"]].to_numpy().tolist()
    with open_sequential_sweep(
        observations.study,
        workspace,
        services,
        request=build_calibration_request(study.file, records, fit=fit),
        cases=observations.cases,
        budget=study.file.calibrate.budget if fit else len(observations.cases),
        retry_failed=retry_failed,
    ) as (sweep, context):
        if fit:
            comparison = _fit_parameters(sweep, observations, context.store)
        else:
            comparison = _compare_initial_design(sweep, observations, context.store, study)
        return _publish_comparison(context, sweep, study, comparison, is_fitted=fit)


def _fit_parameters(
    sweep: SequentialSweep, observations: Observations, store: StudyStore
) -> _Comparison:
    calibrator = Calibrator(sweep, observations)
    design, intervals = calibrator.fit()
    initial_values = _get_simulated_values(calibrator, sweep, calibrator.initial_design)
    require_whole_run_values(observations, initial_values)
    measurements = observations.measurements.assign(
        start=initial_values, calibrated=_get_simulated_values(calibrator, sweep, design)
    )
    model_directory = write_model_files(
        sweep, store.directory / "calibrated", {"calibrated": design}
    )
    return _Comparison(
        design=design,
        measurements=measurements,
        sources=["start", "calibrated"],
        description=f"From {sweep.spent_budget} simulations.",
        intervals=intervals,
        model_directory=model_directory,
    )


def _compare_initial_design(
    sweep: SequentialSweep, observations: Observations, store: StudyStore, study: Study
) -> _Comparison:
    """Compare the engine, and the champion of `study` if it is current, without fitting."""
    calibrator = Calibrator(sweep, observations)
    calibrator.simulate_initial_design()
    design = calibrator.initial_design
    values = _get_simulated_values(calibrator, sweep, design)
    require_whole_run_values(observations, values)
    measurements = observations.measurements.assign(engine=values)
    sources = ["engine"]
    if model := load_current_champion(store, study):
        days = sweep.list_successful()[0].results[0].days
        simulated = replace(observations, measurements=measurements)
        case_designs = sweep.expand_cases(design)
        measurements = add_champion_predictions(simulated, study, model, case_designs, days)
        sources.append("surrogate")
    assignments = [
        f"{name} = {value:g}" if isinstance(value, float) else f"{name} = {value}"
        for name, value in design.items()
        if name not in observations.cases[0]
    ]
    description = f"Nothing is fitted. Parameters: {', '.join(assignments) or 'as in the table'}."
    return _Comparison(
        design=design, measurements=measurements, sources=sources, description=description
    )


def _get_simulated_values(
    calibrator: Calibrator, sweep: SequentialSweep, design: Design
) -> Array | float:
    """Return the value of `design` for each measurement, or NaN if its simulation failed."""
    designs, y = calibrator.collect_simulated_values()
    case_designs = sweep.expand_cases(design)
    rows = (row for row, other in enumerate(designs) if sweep.expand_cases(other) == case_designs)
    row = next(rows, None)
    return np.nan if row is None else np.asarray(y[row])


def _publish_comparison(
    context: RunContext,
    sweep: SequentialSweep,
    study: Study,
    comparison: _Comparison,
    *,
    is_fitted: bool,
) -> pd.DataFrame:
    warn_about_results(sweep.sweep)
    results = sweep.build_table()
    get_output_name = study.outputs.get_output_name
    units = {get_output_name(column): unit for column, unit in results.units.items()}
    measurements = comparison.measurements.assign(
        unit=[units.get(get_output_name(name), "") for name in comparison.measurements["column"]]
    )
    agreement = compute_agreement(measurements, comparison.sources)
    unit_by_output = dict(measurements[["output", "unit"]].to_numpy())
    agreement.insert(1, "unit", agreement["output"].map(unit_by_output))

    intervals = comparison.intervals
    remarks = [comparison.description, *_collect_warnings(agreement, intervals)]
    case_designs = sweep.expand_cases(comparison.design)
    design_ids = [
        entry.design_id
        for entry in sweep.list_successful()
        if sweep.expand_cases(entry.design) == case_designs
    ]
    label = "the calibrated design" if is_fitted else "the compared design"
    messages, message_remarks = report_engine_messages(sweep, design_ids[:1], label)
    remarks += message_remarks

    name = "calibration" if is_fitted else "comparison"
    tables = {name: agreement, f"{name}_values": measurements.drop(columns=["case", "column"])}
    if is_fitted:
        tables |= {"calibrated_parameters": intervals, "calibration_runs": results.frame}
    statistics = sweep.get_statistics()
    metrics = statistics | {
        f"{row['source']}.{row['output']}.{key}": row[key]
        for row in agreement.to_dict("records")
        for key in ("mae", "rmse", "difference", "nmbe", "cv_rmse")
    }
    publish_analysis_tables(
        context.store, context.run_logger, name, tables, metrics, comparison.design, remarks=remarks
    )
    agreement.attrs["summary"] = {
        **statistics,
        "name": context.store.name,
        "remarks": remarks,
        "models": str(comparison.model_directory) if comparison.model_directory else None,
        **messages,
        "parameters": to_records(intervals),
    }
    return agreement


def _collect_warnings(agreement: pd.DataFrame, intervals: pd.DataFrame) -> list[str]:
    """Return remarks on a poor fit, too few values and unidentified parameters."""
    remarks = []
    calibrated = agreement[agreement["source"] == "calibrated"]
    violates_guideline = calibrated["guideline_14"] == "not met"
    is_poor_fit = violates_guideline | (calibrated["difference"].abs() > _MAX_DIFFERENCE_PERCENT)
    if is_poor_fit.any():
        remarks.append(
            f"No design fits {', '.join(calibrated.loc[is_poor_fit, 'output'])}, so do not rely on "
            "the ranges. Check the units and the weather year, widen the ranges, or add parameters."
        )
        logger.warning(remarks[-1])
    if ((agreement["guideline_14"] != "") & (agreement["values"] < 12)).any():
        remarks.append("Guideline 14 requires twelve months; some outputs have fewer values.")
    if not intervals.empty:
        names = intervals.loc[intervals["width"] > _MAX_INFORMATIVE_WIDTH_PERCENT, "parameter"]
        if not names.empty:
            remarks.append(f"The measured values barely constrain {', '.join(names)}.")
    return remarks
