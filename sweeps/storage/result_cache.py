"""The cache of simulation results by content key, which the studies of a workspace share."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypedDict, cast

from simulation.failures import is_host_failure
from simulation.hashing import compute_hash
from simulation.protocols import EngineMessage, SimulationResult
from simulation.spec import split_column
from sweeps.storage.database import open_database

_SCHEMA = """
CREATE TABLE IF NOT EXISTS simulations (
    key TEXT PRIMARY KEY, severe INTEGER, seconds REAL, days INTEGER, scratch_bytes INTEGER
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS results (
    key TEXT, output TEXT, value TEXT, unit TEXT, PRIMARY KEY (key, output)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS series (key TEXT, output TEXT, parquet BLOB, PRIMARY KEY (key, output));
CREATE TABLE IF NOT EXISTS failures (
    key TEXT, outputs TEXT, error TEXT, log TEXT, PRIMARY KEY (key, outputs)
)
"""
_SIMULATION_VALUES = "VALUES (:key, :severe, :seconds, :days, :scratch_bytes)"
# Reserved values of the column `results.output`. They cannot collide with the hash of an output.
_ENGINE_MESSAGES_KEY = "engine messages"
_FAILURE_PREFIX = "failure "


class _Metadata(TypedDict):
    """The columns of the table `simulations`, which are also the keys of a failure's JSON."""

    severe: int
    seconds: float
    days: int | None
    scratch_bytes: int


class _StoredValue(NamedTuple):
    column_suffix: str
    """Empty, or a dot followed by a key or a month."""
    value: Any
    unit: str


class ResultCache:
    """Reads and writes the results for one study's set of outputs."""

    def __init__(self, path: Path, output_keys: Mapping[str, str]) -> None:
        """Open the cache at `path`. `output_keys` maps each output's name to its content hash."""
        self._database = open_database(path, _SCHEMA)
        self._output_keys = output_keys
        # An output can cause a simulation to fail, so a failure is stored per set of outputs.
        self._output_set_key = compute_hash(sorted(output_keys.values()))
        self._auxiliary_outputs_key = compute_hash("details", self._output_set_key)
        self._failure_metadata_key = _FAILURE_PREFIX + self._output_set_key

    def close(self) -> None:
        self._database.close()

    def get_result(self, key: str) -> SimulationResult | None:
        """Return the result of the simulation `key` without its series, or None on a cache miss.

        A successful result is a miss if it lacks one of the study's outputs.
        """
        metadata = self._read_metadata(key)
        if metadata is None:
            return None
        stored_values = self._read_values(key)
        if stored_values.keys() >= set(self._output_keys.values()):
            return self._load_success(key, metadata, stored_values)
        return self._load_failure(key, metadata, stored_values)

    def get_series(self, key: str, name: str) -> bytes:
        """Return the Parquet content of the series output `name` of the simulation `key`."""
        query = "SELECT parquet FROM series WHERE key = ? AND output = ?"
        return bytes(self._database.execute(query, [key, self._output_keys[name]]).fetchone()[0])

    def store_results(self, results: Iterable[tuple[str, SimulationResult]]) -> None:
        """Store pairs of a key and a result in one transaction, skipping transient failures."""
        with self._database:
            for key, result in results:
                if result.ok:
                    self._store_success(key, result)
                elif not result.transient:
                    self._store_failure(key, result)

    def _read_metadata(self, key: str) -> _Metadata | None:
        cursor = self._database.cursor()
        cursor.row_factory = sqlite3.Row
        query = "SELECT severe, seconds, days, scratch_bytes FROM simulations WHERE key = ?"
        row = cursor.execute(query, [key]).fetchone()
        return None if row is None else cast(_Metadata, dict(row))

    def _read_values(self, key: str) -> dict[str, list[_StoredValue]]:
        """Return the rows of the table `results` for the simulation `key`, by output key."""
        query = "SELECT output, value, unit FROM results WHERE key = ? ORDER BY output"
        stored_values: dict[str, list[_StoredValue]] = {}
        for column_key, value_json, unit in self._database.execute(query, [key]):
            output_key, dot, part = column_key.partition(".")
            stored_value = _StoredValue(dot + part, json.loads(value_json), unit)
            stored_values.setdefault(output_key, []).append(stored_value)
        return stored_values

    def _load_success(
        self, key: str, metadata: _Metadata, stored_values: Mapping[str, list[_StoredValue]]
    ) -> SimulationResult | None:
        if metadata["days"] is None and self._has_energyplus_failure(key):
            # In 0.1.0, a failure for other outputs overwrote `severe` and erased `days`.
            return None
        values = {}
        units = {}
        for name, output_key in self._output_keys.items():
            for column_suffix, value, unit in stored_values[output_key]:
                if value is not None:  # None marks a series output
                    values[name + column_suffix] = value
                    units[name + column_suffix] = unit
        messages = _get_single_value(stored_values, _ENGINE_MESSAGES_KEY, default=[])
        return replace(
            _from_metadata(metadata),
            values=values,
            units=units,
            auxiliary_outputs=_get_single_value(
                stored_values, self._auxiliary_outputs_key, default={}
            ),
            engine_messages=tuple(map(EngineMessage._make, messages)),
        )

    def _load_failure(
        self, key: str, metadata: _Metadata, stored_values: Mapping[str, list[_StoredValue]]
    ) -> SimulationResult | None:
        query = "SELECT error, log FROM failures WHERE key = ? AND outputs = ?"
        row = self._database.execute(query, [key, self._output_set_key]).fetchone()
        # Version 0.1.0 also cached failures of the host, such as a full disk.
        if row is None or is_host_failure(*row):
            return None
        error, log = row
        metadata = _get_single_value(stored_values, self._failure_metadata_key, default=metadata)
        return replace(_from_metadata(metadata), error=error, log=log)

    def _store_success(self, key: str, result: SimulationResult) -> None:
        execute = self._database.execute
        row = {"key": key, **_to_metadata(result)}
        execute(f"REPLACE INTO simulations {_SIMULATION_VALUES}", row)
        for column, value in (dict.fromkeys(result.series) | {**result.values}).items():
            column_key = get_column_key(column, self._output_keys)
            self._store_value(key, column_key, value, result.units.get(column, ""))
        for name, parquet in result.series.items():
            execute("REPLACE INTO series VALUES (?, ?, ?)", [key, self._output_keys[name], parquet])
        if result.auxiliary_outputs:
            self._store_value(key, self._auxiliary_outputs_key, result.auxiliary_outputs)
        if result.engine_messages:
            self._store_value(key, _ENGINE_MESSAGES_KEY, result.engine_messages)
        else:
            execute("DELETE FROM results WHERE key = ? AND output = ?", [key, _ENGINE_MESSAGES_KEY])

    def _store_failure(self, key: str, result: SimulationResult) -> None:
        execute = self._database.execute
        metadata = _to_metadata(result)
        # An existing row may describe a success with other outputs, so the failure keeps a copy.
        execute(f"INSERT OR IGNORE INTO simulations {_SIMULATION_VALUES}", {"key": key, **metadata})
        self._store_value(key, self._failure_metadata_key, metadata)
        execute(
            "REPLACE INTO failures VALUES (?, ?, ?, ?)",
            [key, self._output_set_key, result.error, result.log],
        )

    def _store_value(self, key: str, column_key: str, value: object, unit: str = "") -> None:
        row = [key, column_key, json.dumps(value), unit]
        self._database.execute("REPLACE INTO results VALUES (?, ?, ?, ?)", row)

    def _has_energyplus_failure(self, key: str) -> bool:
        query = "SELECT 1 FROM failures WHERE key = ? AND log LIKE 'Program Version,EnergyPlus%'"
        return self._database.execute(query, [key]).fetchone() is not None


def get_column_key(column: str, output_keys: Mapping[str, str]) -> str:
    """Return the stored key of a result `column`, which does not depend on its output's name."""
    name, suffix = split_column(column, output_keys)
    return output_keys[name] + suffix


def merge_cache(source: Path, target: Path) -> None:
    """Copy all results from the cache file `source` into the cache file `target`."""
    with closing(open_database(target, _SCHEMA)) as database:
        database.execute("ATTACH ? AS source", [str(source)])
        with database:
            # As in `ResultCache.store_results`, only a success replaces an existing row.
            database.execute(
                "REPLACE INTO main.simulations SELECT * FROM source.simulations "
                "WHERE key NOT IN (SELECT key FROM main.simulations) "
                "OR key IN (SELECT key FROM source.results WHERE output NOT LIKE ?)",
                [f"{_FAILURE_PREFIX}%"],
            )
            for table in ("results", "series", "failures"):
                database.execute(f"REPLACE INTO main.{table} SELECT * FROM source.{table}")


def _to_metadata(result: SimulationResult) -> _Metadata:
    return {
        "severe": result.severe,
        "seconds": result.seconds,
        "days": result.days,
        "scratch_bytes": result.scratch_bytes,
    }


def _from_metadata(metadata: _Metadata) -> SimulationResult:
    return SimulationResult(
        severe=metadata["severe"],
        seconds=metadata["seconds"],
        days=metadata["days"],
        scratch_bytes=metadata["scratch_bytes"],
    )


def _get_single_value(
    stored_values: Mapping[str, list[_StoredValue]], output_key: str, default: Any
) -> Any:
    return stored_values[output_key][0].value if output_key in stored_values else default
