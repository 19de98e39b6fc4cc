"""Predict from new measurements, preprocessed in the same way as the model's training data."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from simulation.errors import ConfigurationError
from surrogate.data.card import Card
from surrogate.data.table import Table
from surrogate.data.task_type import TaskType
from surrogate.model import Model
from surrogate.timeseries.timestamps import convert_time_zone
from sweeps.datasets.measurements.loading import GROUP, TIME, combine_tables, get_required_columns
from sweeps.datasets.measurements.preprocessing import Preprocessor
from sweeps.errors import InputError
from sweeps.study.data_schema import DataSettings

logger = logging.getLogger(__name__)

_SPEC_KEYS = {
    *("time", "dates", "year", "timezone", "rename", "group", "missing", "valid", "resample"),
    *("derive", "categories", "units"),
}


def build_preprocessing_spec(settings: DataSettings) -> dict[str, Any]:
    """Return the part of `settings` that a model's card stores, to preprocess new measurements."""
    spec = settings.model_dump(mode="json", include=_SPEC_KEYS, exclude_defaults=True)
    if settings.has_time and not settings.time:
        spec["time"] = ["time"]
    return spec


def list_source_columns(card: Card) -> list[str]:
    """Return the columns, other than the inputs, that a table of raw measurements may have."""
    spec = _get_preprocessing_spec(card)
    return [
        *(column.series or "" for column in card.inputs),
        *spec.get("time", []),
        *spec.get("rename", {}),
        *(step.get("of", "") for step in spec.get("derive", {}).values()),
    ]


def needs_preprocessing(card: Card, table: Table) -> bool:
    """Return False if `table` already has the inputs of `card`, or no times to derive them."""
    spec = _get_preprocessing_spec(card)
    has_time = table.has_column("time") or all(map(table.has_column, spec.get("time", ["time"])))
    has_all_inputs = all(table.has_column(column.name) for column in card.inputs)
    has_derived_column = any(map(table.has_column, spec.get("derive", {})))
    return has_time and not has_all_inputs and not has_derived_column


def warn_of_absent_inputs(names: list[str]) -> None:
    """Warn that a classifier predicts without the inputs `names`, if there are any."""
    if names:
        logger.warning(f"These inputs are absent, and treated as unknown: {', '.join(names)}.")


def predict_from_measurements(model: Model, table: Table) -> pd.DataFrame:
    """Derive the inputs of `model` from `table`, and predict the rows that have all of them.

    Returns:
        Any group and the time of each row, followed by the predictions.

    Raises:
        InputError: `table` lacks a required column, or no row has every input.
    """
    input_names = [column.name for column in model.card.inputs]
    rows, row_keys = _preprocess_measurements(model.card, table, input_names)
    warn_of_absent_inputs([name for name in input_names if name not in rows])
    task_type = TaskType.from_outputs(model.card.outputs)
    is_usable = rows.notna().all(axis=1) | task_type.accepts_missing_inputs
    if not is_usable.any():
        raise InputError(
            f"No row of {table.source} has enough earlier measurements to derive every input."
        )
    if skipped_count := int((~is_usable).sum()):
        logger.info(
            f"Skipped {skipped_count} of {len(rows)} rows: an input or its history is missing."
        )
    predictions = model.predict(Table(rows[is_usable], table.source))
    return pd.concat([row_keys[is_usable].reset_index(drop=True), predictions], axis=1)


def forecast_from_measurements(model: Model, table: Table) -> pd.DataFrame:
    """Forecast each group of `table` from its last measurement of the output.

    Later rows of `table` supply the inputs that are known ahead.

    Returns:
        A row for each group and step of the horizon, with its time and its interval.

    Raises:
        InputError: A measurement that the forecast needs is missing.
    """
    channels = list(dict.fromkeys(str(column.series) for column in model.card.inputs))
    rows, row_keys = _preprocess_measurements(model.card, table, channels)
    group_columns = [name for name in row_keys if name != "time"]
    groups = row_keys.groupby(group_columns) if group_columns else [((), row_keys)]
    forecasts = []
    for group, group_keys in groups:
        history = rows.loc[group_keys.index].set_axis(group_keys["time"])
        source = ", ".join([table.source, *map(str, group)])
        group_values = dict(zip(group_columns, group, strict=True))
        forecast = _forecast_group(model, history, channels[0], source)
        forecasts.append(pd.DataFrame(group_values | forecast))
    return pd.concat(forecasts, ignore_index=True)


def _forecast_group(
    model: Model, history: pd.DataFrame, output: str, source: str
) -> dict[str, Any]:
    """Return the columns of a forecast. `history` is indexed by time, and `source` names it."""
    card = model.card
    step = pd.Timedelta(seconds=card.provenance["step_seconds"])
    origin = history[output].last_valid_index()
    if origin is None:
        raise InputError(f"{source} has no measurement of {output}.")
    inputs = {}
    for column in card.inputs:
        time = origin + (column.step or 0) * step
        values = history[column.series].dropna()
        value = values.reindex([time], method="nearest", tolerance=step * 0.499)
        if value.isna().any():
            offsets = [other.step or 0 for other in card.inputs if other.series == column.series]
            raise InputError(
                f"{source} has no {column.series} at {time}. The forecast needs a value every "
                f"{step.total_seconds() / 60:g} min from {origin + min(offsets) * step} to "
                f"{origin + max(offsets) * step}."
            )
        inputs[column.name] = value.to_numpy(float)
    prediction = model.run(inputs).iloc[0]
    times = [origin + (column.step or 0) * step for column in card.outputs]
    forecast = {
        output + suffix: np.array([prediction[column.name + suffix] for column in card.outputs])
        for suffix in ("", "_low", "_high")
    }
    return {"time": times, **forecast, "extrapolated": prediction["extrapolated"]}


def _get_preprocessing_spec(card: Card) -> dict[str, Any]:
    return dict(card.provenance.get("data", {}))


def _preprocess_measurements(
    card: Card, table: Table, names: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the columns `names`, and a frame with the time and any group of each row."""
    spec = _get_preprocessing_spec(card)
    settings = DataSettings(files=["-"], inputs=names, outputs=["-"], **spec)
    # `valid` and `units` may name columns that `table` does not need.
    load_settings = settings.model_copy(update={"valid": {}, "units": {}})
    if TaskType.from_outputs(card.outputs).accepts_missing_inputs:
        names = _select_derivable_inputs(card, table, settings, names) or names
    if table.has_column("time") and not all(map(table.has_column, settings.time)):
        load_settings = load_settings.model_copy(update={"time": ["time"]})
    try:
        required_columns = get_required_columns(load_settings, names)
        measurements = combine_tables(load_settings, required_columns, [("", table)], [])
        rows = Preprocessor(settings).build_table(measurements)
    except ConfigurationError as error:
        raise InputError(str(error).replace("No file has a", f"{table.source} has no")) from None
    key_headers = {}
    if rows[GROUP].any() and settings.group not in names:
        key_headers[GROUP] = settings.group
    if TIME in rows:
        key_headers[TIME] = "time"
    if measurements.standard_timezone:
        standard_times = rows[TIME].dt.tz_localize(measurements.standard_timezone)
        rows[TIME] = convert_time_zone(standard_times, settings.timezone)
    return rows[names], rows[list(key_headers)].rename(columns=key_headers)


def _select_derivable_inputs(
    card: Card, table: Table, settings: DataSettings, names: list[str]
) -> list[str]:
    """Return those of `names` whose source columns are in `table`."""
    required_columns = get_required_columns(settings, names)
    renamed_columns = {new for old, new in settings.rename.items() if table.has_column(old)}
    valid_names = [*required_columns, *list_source_columns(card), card.outputs[0].name]
    absent_columns = {
        name
        for name in required_columns - renamed_columns
        if table.is_column_absent(name, valid_names)
    }
    return [name for name in names if not get_required_columns(settings, [name]) & absent_columns]
