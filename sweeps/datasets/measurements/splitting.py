"""Hold out whole groups or the last time block for testing, and build folds in the same way."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simulation.errors import ConfigurationError, format_suggestion
from simulation.hashing import compute_hash
from surrogate.data.dataset import IndexArray
from surrogate.training.splits import FOLD_COUNT
from sweeps.datasets.measurements.loading import GROUP, TIME, Measurements
from sweeps.datasets.measurements.preprocessing import Preprocessor, parse_timedelta
from sweeps.study.data_schema import DataSettings

_TEST_FRACTION = 0.2
_MIN_GROUP_COUNT = 4
_MAX_GROUP_FOLDS = 6


@dataclass(frozen=True)
class MeasurementSplit:
    """Preprocessed rows. No test measurement affects the preprocessing of `train`."""

    train: pd.DataFrame
    test: pd.DataFrame
    folds: IndexArray
    """The validation fold of each row of `train`."""
    test_groups: list[str]
    description: str
    """Which rows `test` holds, for messages and the summary."""


def split_measurements(
    settings: DataSettings,
    measurements: Measurements,
    seed: int,
    previous_test_groups: str | None,
    max_fold_count: int = _MAX_GROUP_FOLDS,
) -> MeasurementSplit:
    """Preprocess `measurements`, and split them by group, or else by time, or else at random.

    Args:
        previous_test_groups: A JSON list of the test groups of earlier runs, which stay held out.

    Raises:
        ConfigurationError: `settings.test` names a group or a time that the data lacks.
    """
    all_rows = Preprocessor(settings).build_table(measurements)
    main = measurements.main
    groups = sorted(main[GROUP].dropna().unique())
    previous_groups = json.loads(previous_test_groups or "[]")
    test_groups = _select_test_groups(settings, groups, seed, previous_groups)
    if test_groups:
        training_measurements = replace(measurements, main=main[~main[GROUP].isin(test_groups)])
        test = all_rows[all_rows[GROUP].isin(test_groups)]
        description = f"{settings.group or 'id'} {', '.join(test_groups)}"
    elif settings.has_time:
        test_start = _get_test_start(settings, measurements)
        training_measurements = _select_before(measurements, test_start)
        test = all_rows[all_rows[TIME] >= test_start]
        description = f"from {test_start:%Y-%m-%d %H:%M}"
    else:
        return _split_randomly(all_rows, settings.inputs, seed)
    train = Preprocessor(settings, verbose=False).build_table(training_measurements)
    if test_groups and train[GROUP].nunique() >= _MIN_GROUP_COUNT - 1:
        folds = _assign_group_folds(train[GROUP], seed, max_fold_count)
    elif settings.has_time:
        folds = _assign_time_folds(train[TIME], min(FOLD_COUNT, max_fold_count))
    else:
        folds = np.arange(len(train)) % FOLD_COUNT
    return MeasurementSplit(train, test, folds, test_groups, description)


def _split_randomly(rows: pd.DataFrame, inputs: list[str], seed: int) -> MeasurementSplit:
    """Split by a hash of `inputs`, so that equal rows stay together whatever their order."""
    keys = pd.util.hash_pandas_object(rows[inputs], index=False).astype(str)
    is_test = keys.map(lambda key: int(compute_hash(seed, key)[:8], 16) < _TEST_FRACTION * 16**8)
    folds = _assign_group_folds(keys[~is_test], seed, FOLD_COUNT)
    return MeasurementSplit(rows[~is_test], rows[is_test], folds, [], "a random fifth of the rows")


def _select_test_groups(
    settings: DataSettings, groups: list[str], seed: int, previous_groups: list[str]
) -> list[str]:
    if settings.test:
        for index, name in enumerate(settings.test.group):
            if name not in groups:
                raise ConfigurationError(
                    f'There is no group "{name}".{format_suggestion(name, groups)}',
                    ("data", "test", "group", index),
                )
        return settings.test.group
    # A model with the group as an input cannot be tested on an unseen group.
    if len(groups) < _MIN_GROUP_COUNT or settings.group in settings.inputs:
        return []
    retained_groups = [name for name in previous_groups if name in groups]
    candidates = sorted(
        set(groups) - set(retained_groups), key=lambda name: compute_hash(seed, name)
    )
    additional_count = max(0, round(_TEST_FRACTION * len(groups)) - len(retained_groups))
    return sorted(retained_groups + candidates[:additional_count])


def _get_test_start(settings: DataSettings, measurements: Measurements) -> pd.Timestamp:
    """Return the time of the first test row, in standard time."""
    times = measurements.main[TIME]
    if settings.test and settings.test.after:
        start = pd.Timestamp(settings.test.after)
        if start.tz is None and settings.timezone:
            start = start.tz_localize(
                settings.timezone, ambiguous=False, nonexistent="shift_forward"
            )
        if start.tz and measurements.standard_timezone:
            start = start.tz_convert(measurements.standard_timezone)
        start = start.tz_localize(None)
        if not times.min() < start <= times.max():
            raise ConfigurationError(
                f"{settings.test.after} is outside the measurements, which run from "
                f"{times.min()} to {times.max()}.",
                ("data", "test", "after"),
            )
    else:
        start = times.quantile(1 - _TEST_FRACTION, interpolation="higher")
        if times.max() - times.min() > pd.Timedelta("10D"):
            start = start.round("D")
    return start.floor(parse_timedelta(settings.resample)) if settings.resample else start


def _select_before(measurements: Measurements, end: pd.Timestamp) -> Measurements:
    main, *joins = (
        frame[frame[TIME] < end] if TIME in frame else frame
        for frame in (measurements.main, *measurements.joins)
    )
    return replace(measurements, main=main, joins=joins)


def _assign_group_folds(groups: pd.Series, seed: int, max_fold_count: int) -> IndexArray:
    """Assign the shuffled distinct values of `groups` to folds in round-robin order."""
    shuffled_groups = sorted(groups.unique(), key=lambda name: compute_hash(seed, name))
    fold_by_group = {name: index % max_fold_count for index, name in enumerate(shuffled_groups)}
    return np.asarray(groups.map(fold_by_group), np.intp)


def _assign_time_folds(times: pd.Series, fold_count: int) -> IndexArray:
    """Assign contiguous time blocks, of whole days if possible: a day's rows are correlated."""
    days = times.dt.normalize()
    units = days if days.nunique() >= 2 * fold_count else times
    ranks = units.rank(method="dense").to_numpy() - 1
    return np.asarray(ranks * fold_count // (ranks.max(initial=0) + 1), np.intp)
