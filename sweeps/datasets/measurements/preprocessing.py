"""Preprocess measurements: valid ranges, repairs, derived columns, resampling and joins."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simulation import expressions
from simulation.errors import ConfigurationError, prefix_error_path
from surrogate.timeseries import indoor, series
from sweeps.datasets.formulas import evaluate_on_columns
from sweeps.datasets.measurements.loading import GROUP, TIME, Measurements
from sweeps.study.data_schema import DataSettings, Derive, Join, parse_duration
from sweeps.study.derived_columns import get_operand_columns

logger = logging.getLogger(__name__)

REPAIRED = "~repaired"
"""The internal column that flags rows with a repaired output."""
CLOCK_PERIODS = {"hour": 24.0, "day_of_year": 365.25}


@dataclass(frozen=True)
class Preprocessor:
    """Applies the preprocessing steps of a `data` block."""

    settings: DataSettings
    verbose: bool = True
    """Whether to log how many rows each step affects."""

    def build_table(self, measurements: Measurements) -> pd.DataFrame:
        """Return one table sorted by group and time, with the column REPAIRED.

        Raises:
            ConfigurationError: A step cannot be applied to the columns of `measurements`.
        """
        settings = self.settings
        table = self._process_groups(self._mask_invalid_values(measurements.main), [GROUP])
        for index, (join, other) in enumerate(zip(settings.join, measurements.joins, strict=True)):
            with prefix_error_path("data", "join", index, "by"):
                table = self._join_table(table, self._mask_invalid_values(other), join)
        # The derived columns that remain read the clock, or columns of several files.
        if any(name not in table for name in settings.derive):
            indexed_table = table.set_index(TIME) if TIME in table else table
            groups = indexed_table.groupby(GROUP, sort=False)
            frames = [self._derive_columns(frame) for _, frame in groups]
            if frames:
                table = _reset_time_index(pd.concat(frames))
        if settings.only and len(table):
            with prefix_error_path("data", "only"):
                is_selected = _evaluate_formula(settings.only, table) > 0
            self._log_message(
                f'{is_selected.sum():,} of {len(table):,} rows meet "{settings.only}".'
            )
            table = table[is_selected]
        return table.assign(**{REPAIRED: table.get(REPAIRED, 0) > 0}).reset_index(drop=True)

    @property
    def _angle_columns(self) -> list[str]:
        return [name for name, unit in self.settings.units.items() if unit == "deg"]

    def _log_message(self, message: str) -> None:
        if self.verbose:
            logger.info(message)

    def _mask_invalid_values(self, frame: pd.DataFrame) -> pd.DataFrame:
        for name in frame.columns.intersection(list(self.settings.valid)):
            low, high = self.settings.valid[name]
            values = _get_numeric_column(frame, name)
            is_invalid = (values < low) | (values > high)
            if is_invalid.any():
                self._log_message(
                    f"{is_invalid.sum():,} values of {name} are outside the valid range "
                    f"{low:g} to {high:g}, and are treated as missing."
                )
                frame = frame.assign(**{name: values.mask(is_invalid)})
        return frame

    def _process_groups(self, frame: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        """Process the time series of each distinct value of the columns `keys` separately."""
        if TIME not in frame or frame.empty:
            return frame.sort_values(keys, kind="stable") if keys else frame
        if duplicate_count := int(frame.duplicated([*keys, TIME]).sum()):
            message = f"{duplicate_count:,} rows have a duplicate timestamp, and are averaged."
            if not self.settings.group:
                message += " If the files are of several rooms, set `group`."
            self._log_message(message)
        groups = [group for _, group in frame.groupby(keys)] if keys else [frame]
        return _reset_time_index(pd.concat(map(self._process_time_series, groups)))

    def _process_time_series(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Average duplicates, repair, derive and resample. The result is indexed by time."""
        frame = frame.set_index(TIME).sort_index(kind="stable")
        if frame.index.has_duplicates:
            frame = series.aggregate_rows(frame, frame.index, self._angle_columns)
        repaired_outputs = {}
        for name, repair in self.settings.sunlit.items():
            if name not in frame or repair.light not in frame:
                continue
            frame[name], is_repaired = indoor.repair_sunlit_measurements(
                _get_numeric_column(frame, name),
                _get_numeric_column(frame, repair.light),
                repair.above,
                parse_timedelta(repair.before),
                parse_timedelta(repair.after),
            )
            if name in self.settings.outputs:
                frame[REPAIRED] = frame.get(REPAIRED, 0.0) + is_repaired
                # A repair uses later measurements, which must not leak into a lag of the output.
                repaired_outputs[name] = frame[name]
                frame[name] = frame[name].mask(is_repaired)
        frame = self._derive_columns(frame, include_clock=False).assign(**repaired_outputs)
        if self.settings.resample:
            interval_starts = frame.index.floor(parse_timedelta(self.settings.resample))
            frame = series.aggregate_rows(frame, interval_starts, self._angle_columns)
            for name, step in self.settings.derive.items():
                if step.occupancy and name in frame:
                    frame[name] = np.floor(frame[name] + 0.5)  # the majority of each interval
        return frame

    def _derive_columns(self, frame: pd.DataFrame, *, include_clock: bool = True) -> pd.DataFrame:
        """Add the derived columns whose operands are in `frame`.

        Each file is passed here before the joins, so that columns derived from the weather use the
        weather file's own uninterrupted series.
        """
        for name, step in self.settings.derive.items():
            if name in frame or (step.clock and not include_clock):
                continue
            if get_operand_columns(self.settings, name) <= set(frame):
                with prefix_error_path("data", "derive", name):
                    frame = frame.assign(**{name: _compute_derived_column(step, frame)})
        return frame

    def _join_table(self, table: pd.DataFrame, other: pd.DataFrame, join: Join) -> pd.DataFrame:
        """Add to `table` the columns that only `other` has, matched on `join.by`."""
        keys = [key for key in join.by if key != "time"]
        source = ", ".join(join.files or [str(join.study)])
        for key in keys:
            if key not in table or key not in other:
                raise ConfigurationError(
                    f'Both tables need a column "{key}". `rename` can map a column to this name.'
                )
        other = self._process_groups(other, keys).drop_duplicates()
        new_columns = list(other.columns.difference(table.columns))
        if "time" in join.by:
            matches = self._match_by_time(table, other, keys, new_columns)
        else:
            is_duplicate = other.duplicated(keys)
            if is_duplicate.any():
                key_values = other.loc[is_duplicate.idxmax(), keys].tolist()
                raise ConfigurationError(f"{source} has conflicting rows for {key_values}.")
            matches = table[keys].merge(other[[*keys, *new_columns]], how="left")
            matches = matches[new_columns].set_axis(table.index)
        unmatched = table[matches.isna().all(axis=1)]
        if new_columns and unmatched.size:
            examples = [str(value) for key in keys for value in unmatched[key].unique()[:8]]
            if "time" in join.by:
                examples.append(f"from {unmatched[TIME].min()} to {unmatched[TIME].max()}")
            self._log_message(
                f"{len(unmatched):,} of {len(table):,} rows have no match in {source}: "
                f"{', '.join(examples)}."
            )
        return table.join(matches)

    def _match_by_time(
        self, table: pd.DataFrame, other: pd.DataFrame, keys: list[str], columns: list[str]
    ) -> pd.DataFrame:
        """Interpolate the `columns` of `other` at the times of `table`, where `keys` are equal."""
        matches = pd.DataFrame(index=table.index, columns=columns).astype(other[columns].dtypes)
        groups = table.groupby(keys) if keys else [((), table)]
        for key_values, rows in groups:
            other_rows = other[(other[keys] == list(key_values)).all(axis=1)].set_index(TIME)
            for column in columns:
                values = series.interpolate_at_times(
                    other_rows[column], pd.Index(rows[TIME]), is_angle=column in self._angle_columns
                )
                matches.loc[rows.index, column] = values.to_numpy()
        return matches


def parse_timedelta(duration: str) -> pd.Timedelta:
    """Parse a duration of the study file, such as "30min"."""
    return pd.Timedelta(seconds=parse_duration(duration))


def _reset_time_index(table: pd.DataFrame) -> pd.DataFrame:
    return table.reset_index(drop=table.index.name != TIME)


def _get_numeric_column(frame: pd.DataFrame, name: str) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(frame[name].dtype):
        raise ConfigurationError(
            f'"{name}" contains text, but must be numeric. '
            "List any markers of missing values under `missing`."
        )
    return frame[name]


def _evaluate_formula(formula: str, frame: pd.DataFrame) -> pd.Series:
    """Return NaN where an operand is missing, or the result is not finite."""
    expression = expressions.parse(formula)
    operands = frame[sorted(expression.names)]
    values = pd.Series(evaluate_on_columns(expression, operands), frame.index)
    return values.where(np.isfinite(values) & operands.notna().all(axis=1))


def _compute_derived_column(step: Derive, frame: pd.DataFrame) -> pd.Series:
    if step.formula:
        return _evaluate_formula(step.formula, frame)
    if step.clock:
        clock_values = {
            "hour": (frame.index - frame.index.normalize()) / series.HOUR,
            "weekday": frame.index.day_of_week + 1,
            "day_of_year": frame.index.day_of_year,
        }
        return pd.Series(clock_values[step.clock], frame.index, dtype=float)
    if step.lag:
        return series.compute_lagged_values(frame[step.of], parse_timedelta(step.lag))
    values = _get_numeric_column(frame, step.of or "")
    if step.daily:
        return series.compute_daily_statistic(values, step.daily)
    if step.mean:
        return series.compute_trailing_mean(values, parse_timedelta(step.mean))
    if step.running_mean:
        return series.compute_running_mean(values, step.running_mean.alpha, step.running_mean.hours)
    assert step.occupancy
    window = _get_numeric_column(frame, step.occupancy.window) if step.occupancy.window else None
    return indoor.infer_occupancy(values, step.occupancy.outdoor, window)
