"""Load the files that a study's `data` block names."""

import logging
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import tzinfo
from glob import glob
from pathlib import Path

import numpy as np
import pandas as pd

from simulation import expressions
from simulation.errors import ConfigurationError, format_suggestion, prefix_error_path
from simulation.hashing import compute_hash
from surrogate.data.labels import find_matches
from surrogate.data.table import Table
from surrogate.data.table_files import normalize_name
from surrogate.timeseries.timestamps import get_standard_time_zone
from sweeps.datasets.measurements.timestamps import parse_file_timestamps
from sweeps.readers.table import load_table
from sweeps.study.data_schema import DataSettings, Files
from sweeps.study.derived_columns import get_source_columns

logger = logging.getLogger(__name__)

# Internal column names. The tilde keeps them distinct from the user's columns.
TIME = "~time"
GROUP = "~group"

_MAX_CONFLICT_FRACTION = 0.1
_EXCEL_LOCK_PREFIX = "~$"

SimulateStudy = Callable[[Path], Path]
"""Simulates a study file, and returns the directory with its results."""
NamedTables = list[tuple[str, Table]]
"""Tables, each with the group name that applies if it has no group column."""


@dataclass(frozen=True)
class Measurements:
    """The loaded columns under the study's names, with GROUP and any TIME in standard time."""

    main: pd.DataFrame
    joins: list[pd.DataFrame]
    """A frame for each entry of `data.join`."""
    standard_timezone: tzinfo | None = None

    def compute_content_hash(self) -> str:
        frames = [
            (list(frame.columns), pd.util.hash_pandas_object(frame).to_numpy().tobytes())
            for frame in (self.main, *self.joins)
        ]
        return compute_hash(frames, str(self.standard_timezone))


def get_required_columns(settings: DataSettings, names: Collection[str]) -> set[str]:
    """Return the measured columns that are needed to derive, repair and join `names`."""
    columns = {source for name in names for source in get_source_columns(settings, name)}
    columns |= {settings.sunlit[name].light for name in columns & settings.sunlit.keys()}
    return columns | {key for join in settings.join for key in join.by if key != "time"}


def replace_source(settings: DataSettings, source: Files) -> DataSettings:
    """Return `settings` for the files of `source`, which have every column and need no joins."""
    file_settings: Mapping[str, object] = {key: getattr(source, key) for key in Files.model_fields}
    return settings.model_copy(update={**file_settings, "join": []})


def load_measurements(
    settings: DataSettings,
    directory: Path,
    simulate: SimulateStudy,
    extra_columns: Collection[str] = (),
) -> Measurements:
    """Load the columns that `settings` needs, and `extra_columns`.

    Args:
        directory: The base of relative paths in `settings`.
        simulate: Called for each source that is a simulated study.

    Raises:
        ConfigurationError: A file or a column is missing, or the files are inconsistent.
    """
    filter_columns = expressions.parse(settings.only or "1").names
    names = {*settings.inputs, *settings.outputs, *filter_columns, *extra_columns}
    required_columns = get_required_columns(settings, names)
    with prefix_error_path("data"):
        main_tables = list(_load_tables(settings, required_columns, directory, simulate))
        join_tables = []
        for index, join in enumerate(settings.join):
            with prefix_error_path("join", index):
                source = _inherit_settings(join, settings)
                tables = _load_tables(source, required_columns, directory, simulate)
                join_tables.append(list(tables))
    return combine_tables(settings, required_columns, main_tables, join_tables)


def combine_tables(
    settings: DataSettings,
    required_columns: set[str],
    main_tables: NamedTables,
    join_tables: list[NamedTables],
) -> Measurements:
    """Parse `required_columns`, and concatenate the main tables and those of each join.

    Raises:
        ConfigurationError: A column is missing, or the tables are inconsistent.
    """
    group = settings.group or ("id" if settings.is_simulated_series else None)
    frames = _parse_tables(
        main_tables,
        settings,
        settings,
        required_columns,
        group=group,
        has_time=settings.has_time,
        needs_year=any(step.clock == "weekday" for step in settings.derive.values()),
    )
    timezone = get_standard_time_zone(frames[0][TIME]) if settings.has_time else None
    for (default_group, _), frame in zip(main_tables, frames, strict=True):
        frame[GROUP] = frame.get(group, default_group if group else "")
        if group in required_columns:
            frame[group] = frame[GROUP]
    main = _concatenate_frames(frames, main_tables, timezone)
    if settings.has_time and not group:
        _validate_single_group(frames, settings.outputs)
    joins = []
    for join, tables in zip(settings.join, join_tables, strict=True):
        frames = _parse_tables(
            tables,
            _inherit_settings(join, settings),
            settings,
            required_columns,
            group=group,
            has_time=settings.has_time and "time" in join.by,
            needs_year=False,
        )
        joins.append(_concatenate_frames(frames, tables, timezone))
    headers = [
        str(header)
        for tables in (main_tables, *join_tables)
        for _, table in tables
        for header in table.cells.columns
    ]
    loaded_columns = {name for frame in (main, *joins) for name in frame.columns}
    _validate_columns(settings, required_columns, loaded_columns, headers)
    return Measurements(main, joins, timezone)


def _inherit_settings(source: Files, settings: DataSettings) -> Files:
    """Return `source`, with the time settings and renames of `settings` as its defaults."""
    time_settings = {
        key: getattr(source, key) or getattr(settings, key)
        for key in ("time", "dates", "year", "timezone")
    }
    return source.model_copy(update=time_settings | {"rename": settings.rename | source.rename})


def _load_tables(
    source: Files, required_columns: set[str], directory: Path, simulate: SimulateStudy
) -> Iterator[tuple[str, Table]]:
    if source.study:
        yield "", _load_simulated_series(simulate(directory / source.study) / "series.parquet")
    expected_headers = [*required_columns, *source.time, *source.rename]
    for index, pattern in enumerate(source.files):
        with prefix_error_path("files", index):
            matches = _match_files(pattern.replace("\\", "/"), directory)
        for default_group, name in matches:
            if name.endswith("series.parquet"):
                yield default_group, _load_simulated_series(directory / name)
            else:
                table = load_table(directory / name, expected_headers, has_results=True)
                yield default_group, table


def _match_files(pattern: str, directory: Path) -> list[tuple[str, str]]:
    """Return the default group name and the path of each file that matches `pattern`."""
    path = directory / pattern
    if path.is_file():
        names = [pattern]
        suffix = path.suffix
    else:
        names = sorted(glob(pattern, root_dir=directory, recursive=True))  # noqa: PTH207
        suffix = re.split(r"[]*?]", pattern)[-1]
    names = [name for name in names if not Path(name).name.startswith(_EXCEL_LOCK_PREFIX)]
    if not names:
        existing_names = [sibling.name for sibling in path.parent.glob("*.*")]
        suggestion = format_suggestion(Path(pattern).name, existing_names)
        raise ConfigurationError(
            f'No file in {path.parent} matches "{Path(pattern).name}".{suggestion}'
        )
    # The group name is the file name up to the end of the last wildcard's match.
    return [(Path(name.replace("\\", "/").removesuffix(suffix)).name, name) for name in names]


def _load_simulated_series(path: Path) -> Table:
    """Pivot series.parquet to a column for each output and key, and add each design's results."""
    if not path.exists():
        raise ConfigurationError(
            "This study stores no series. Set `reduce: none` on one of its outputs.", ("study",)
        )
    long_table = pd.read_parquet(path, read_dictionary=["output", "key", "unit"])
    columns = {}
    for output, output_rows in long_table.groupby("output", observed=True):
        rows_by_key = output_rows.groupby("key", observed=True)
        for key, rows in rows_by_key:
            name = f"{output}.{key}" if rows_by_key.ngroups > 1 else output
            columns[name] = rows.groupby(["id", "time"])["value"].mean()
    wide_table = pd.DataFrame(columns).reset_index()
    results_path = path.with_name("results.parquet")
    if results_path.exists():
        results = pd.read_parquet(results_path)
        new_columns = results.columns.difference(wide_table.columns)
        wide_table = wide_table.merge(results[["id", *new_columns]], on="id")
    return Table(wide_table, path.name)


def _parse_tables(
    named_tables: NamedTables,
    source: Files,
    settings: DataSettings,
    required_columns: set[str],
    *,
    group: str | None,
    has_time: bool,
    needs_year: bool,
) -> list[pd.DataFrame]:
    """Return a frame of typed columns for each table of `source`, without rows that lack a time."""
    tables = [_clean_table(table, source.rename, settings.missing) for _, table in named_tables]
    frames = [_parse_columns(table, settings, required_columns, group) for table in tables]
    if not has_time:
        return frames
    # Simulated series have a column "time".
    time_columns = [_get_new_name(name, source.rename) for name in source.time or ["time"]]
    timestamps = parse_file_timestamps(tables, time_columns, source, needs_year=needs_year)
    return [
        frame.assign(**{TIME: times}).dropna(subset=TIME)
        for frame, times in zip(frames, timestamps, strict=True)
    ]


def _get_new_name(name: str, renames: Mapping[str, str]) -> str:
    matches = find_matches(name, renames)
    return renames[matches[0]] if matches else name


def _clean_table(table: Table, renames: Mapping[str, str], missing_markers: list[str]) -> Table:
    """Apply `renames` to the headers, and clear the cells that hold one of `missing_markers`."""
    headers = table.cells.columns
    # Matching starts from the old names, so that an exact match renames no other header.
    new_names = {
        header: new for old, new in renames.items() for header in find_matches(old, headers)
    }
    new_names |= {old: new for old, new in renames.items() if old in headers}
    cells = table.cells.rename(columns=new_names)
    if missing_markers:
        markers = set(map(normalize_name, missing_markers))
        masks = [
            column.isin([cell for cell in column.unique() if normalize_name(cell) in markers])
            for _, column in cells.items()
        ]
        cells = cells.mask(np.column_stack(masks))
    return replace(table, cells=cells)


def _parse_columns(
    table: Table, settings: DataSettings, required_columns: set[str], group: str | None
) -> pd.DataFrame:
    names = required_columns | {group} if group else required_columns
    text_columns = {
        group,
        *settings.categories,
        *(key for join in settings.join for key in join.by),
    }
    columns = {}
    for name in filter(table.has_column, sorted(names)):
        if name not in text_columns and _is_numeric_or_empty(table, name):
            columns[name] = table.get_numbers(name, allow_missing=True)
        else:
            codes, texts = table.factorize_texts(name)
            values = pd.array(texts, dtype="str").take(codes)
            values[table.get_missing_mask(name)] = None
            columns[name] = values
    return pd.DataFrame(columns, index=range(len(table)))


def _is_numeric_or_empty(table: Table, name: str) -> bool:
    return table.is_numeric(name) or bool(table.get_missing_mask(name).all())


def _concatenate_frames(
    frames: list[pd.DataFrame], tables: NamedTables, timezone: tzinfo | None
) -> pd.DataFrame:
    """Concatenate the `frames` parsed from `tables`, converting their times in place."""
    files = [table.source for _, table in tables]
    file_by_type: dict[str, dict[bool, str]] = {}  # by column, then by whether it is numeric
    for frame, file in zip(frames, files, strict=True):
        if TIME in frame:
            frame[TIME] = _convert_to_standard_time(frame[TIME], timezone, file)
        for name, column in frame.dropna(axis=1, how="all").items():
            file_by_type.setdefault(name, {})[pd.api.types.is_numeric_dtype(column.dtype)] = file
    for name, examples in file_by_type.items():
        if len(examples) > 1:
            raise ConfigurationError(
                f'"{name}" is numeric in {examples[True]}, but contains text in {examples[False]}. '
                "List the text values under `missing`, or the column under `categories`.",
                ("data",),
            )
        incomplete_files = [
            file for frame, file in zip(frames, files, strict=True) if name not in frame
        ]
        if incomplete_files:
            logger.warning(
                f'{", ".join(incomplete_files[:3])}: no column "{name}". '
                "`rename` can map another column to this name."
            )
    dtypes = {
        name: float if True in examples else "str"
        for name, examples in file_by_type.items()
        if name != TIME
    }
    return pd.concat(frames, ignore_index=True).astype(dtypes)


def _convert_to_standard_time(times: pd.Series, timezone: tzinfo | None, file: str) -> pd.Series:
    """Return `times` as naive timestamps in `timezone`."""
    if (times.dt.tz is None) != (timezone is None):
        raise ConfigurationError(
            f"Some timestamps have a time zone and others do not, as in {file}. Set `timezone`.",
            ("data",),
        )
    if timezone:
        times = times.dt.tz_convert(timezone).dt.tz_localize(None)
    return times.dt.as_unit("us")


def _validate_single_group(frames: list[pd.DataFrame], outputs: list[str]) -> None:
    """Reject files that disagree at the same times. Overlapping downloads repeat their values."""
    for name in outputs:
        columns = [
            frame[[TIME, name]].dropna().drop_duplicates(TIME) for frame in frames if name in frame
        ]
        if len(columns) < 2:
            continue
        times = pd.concat(columns).drop_duplicates()[TIME]
        conflict_fraction = times.duplicated(keep=False).mean()
        if conflict_fraction > _MAX_CONFLICT_FRACTION:
            raise ConfigurationError(
                f"The files give different values of {name} for the same times, in "
                f"{conflict_fraction:.0%} of the measurements. If each file is a separate room or "
                "building, add `group: room`.",
                ("data", "files"),
            )


def _validate_columns(
    settings: DataSettings, required_columns: set[str], loaded_columns: set[str], headers: list[str]
) -> None:
    """Check that `required_columns` were loaded, and that `settings` names no unknown column."""
    valid_names = [*headers, *settings.rename.values(), *settings.derive]
    if missing_columns := required_columns - loaded_columns:
        raise _create_column_error(min(missing_columns), valid_names, ("data",))
    valid_names += loaded_columns
    blocks: dict[str, Collection[str]] = {
        "valid": settings.valid,
        "sunlit": settings.sunlit,
        "units": settings.units,
    }
    for key, block in blocks.items():
        if unknown_names := set(block).difference(valid_names):
            name = min(unknown_names)
            raise _create_column_error(name, valid_names, ("data", key, name))


def _create_column_error(
    name: str, valid_names: list[str], key_path: tuple[str, ...]
) -> ConfigurationError:
    suggestion = format_suggestion(name, valid_names)
    return ConfigurationError(f'No file has a column "{name}".{suggestion}', key_path)
