"""Measure the agreement of simulated or predicted values with measured values."""

import math
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from simulation.spec import Design
from surrogate.model import Model
from surrogate.training.metrics import compute_regression_metrics
from sweeps.analysis.calibration.observations import Observations
from sweeps.analysis.emulator import create_champion_predictor
from sweeps.study.loader import Study

# ASHRAE Guideline 14, for monthly values, in percent.
NMBE_LIMIT = 5
CV_RMSE_LIMIT = 15
_MIN_BILLING_DAYS = 25


def compute_agreement(measurements: pd.DataFrame, sources: list[str]) -> pd.DataFrame:
    """Compare each column in `sources` with the column `measured`.

    Returns:
        A row for each output and source. `difference`, `nmbe` and `cv_rmse` are in percent.
    """
    records = []
    for output, rows in measurements.groupby("output", sort=False):
        for source in sources:
            complete_rows = rows.dropna(subset=source)
            if not complete_rows.empty:
                metrics = _compute_metrics(complete_rows, source)
                records.append({"output": output, "source": source} | metrics)
    return pd.DataFrame(records)


def _compute_metrics(rows: pd.DataFrame, source: str) -> dict[str, Any]:
    measured = rows["measured"].to_numpy()
    count = len(rows)
    metrics = {
        name: math.nan if value is None else value
        for name, value in compute_regression_metrics(measured, rows[source].to_numpy()).items()
    }
    correction = count / (count - 1) if count > 1 else math.nan  # Guideline 14 divides by n - 1
    nmbe = metrics["nmbe"] * correction
    cv_rmse = metrics["cv_rmse"] * math.sqrt(correction)
    compliance = ""
    if _has_billing_periods(rows) and math.isfinite(nmbe):
        compliance = "met" if abs(nmbe) <= NMBE_LIMIT and cv_rmse <= CV_RMSE_LIMIT else "not met"
    return {
        "values": count,
        "mae": metrics["mae"],
        "rmse": metrics["rmse"],
        "difference": -metrics["nmbe"] * np.sign(measured.mean()),
        "nmbe": nmbe,
        "cv_rmse": cv_rmse,
        "guideline_14": compliance,
    }


def _has_billing_periods(rows: pd.DataFrame) -> bool:
    if "first_day" not in rows:
        return False
    periods = rows[["first_day", "last_day"]].to_numpy()
    return bool(
        np.median([(last - first).days + 1 for first, last in periods]) >= _MIN_BILLING_DAYS
    )


def add_champion_predictions(
    observations: Observations,
    study: Study,
    model: Model,
    case_designs: list[Design],
    simulated_days: int | None,
) -> pd.DataFrame:
    """Return the measurements with a column `surrogate`, which is NaN where no output matches.

    The champion predicts only whole run periods and calendar months. Bills that together cover the
    run period therefore get an additional row with their total.

    Args:
        study: The study with its outputs as declared, which `model` was trained on.
    """
    names = [column.name for column in model.card.outputs]
    predictions = pd.DataFrame(create_champion_predictor(model, names)(case_designs), columns=names)
    total_rows = _build_total_rows(observations, study, simulated_days)
    measurements = pd.concat([observations.measurements, *total_rows], ignore_index=True)
    values = []
    for row in measurements.to_dict("records"):
        column = _find_model_column(row, study) if observations.has_periods else row["column"]
        values.append(predictions.at[row["case"], column] if column in names else np.nan)
    return measurements.assign(surrogate=values)


def _find_model_column(row: dict[Any, Any], study: Study) -> str | None:
    """Return the champion's column for a dated measurement, if it is a total or a whole month."""
    is_total = row["output"] != row["column"].rpartition(".")[0]
    if is_total:
        return str(row["column"])
    start = row["first_day"]
    end = row["last_day"] + timedelta(1)
    is_calendar_month = start.day == end.day == 1 and (end - start).days < 32
    if is_calendar_month and study.file.outputs[row["output"]].by == "month":
        return f"{row['output']}.{start.month:02}"
    return None


def _build_total_rows(
    observations: Observations, study: Study, simulated_days: int | None
) -> Iterator[pd.DataFrame]:
    if not observations.has_periods:
        return
    for (name, _), rows in observations.measurements.groupby(["output", "case"], sort=False):
        periods = rows[["first_day", "last_day"]].to_numpy()
        days = pd.concat([pd.Series(pd.date_range(first, last)) for first, last in periods])
        covers_run_period = (
            days.dt.strftime("%m%d").is_unique and abs(len(days) - (simulated_days or 0)) <= 1
        )
        if covers_run_period and study.file.outputs[name].is_additive:
            sums = rows.drop(columns=["row", "case"]).select_dtypes("number").sum().to_dict()
            span = {"first_day": rows["first_day"].min(), "last_day": rows["last_day"].max()}
            yield rows.head(1).assign(**sums, **span, output=f"{name}, in all", column=name)
