"""Write the time series of all designs to one Parquet file."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from simulation.hashing import compute_hash
from sweeps.execution.sweep import Sweep
from sweeps.storage.result_cache import ResultCache
from sweeps.storage.workspace import write_atomically
from sweeps.study.loader import Study

SERIES_FILE = "series.parquet"
_SCHEMA = pa.schema(
    {
        "id": pa.int32(),
        "output": pa.string(),
        "key": pa.string(),
        "time": pa.timestamp("ms"),
        "value": pa.float64(),
        "unit": pa.string(),
    }
)


def update_series_file(study: Study, sweep: Sweep, cache: ResultCache, directory: Path) -> None:
    """Write the series of the successful designs of `sweep` to `SERIES_FILE` in `directory`.

    The file is deleted if `study` has no series output.
    """
    path = directory / SERIES_FILE
    names = [name for name, output in study.file.outputs.items() if output.is_series]
    if not names:
        path.unlink(missing_ok=True)
        return
    key_by_id = {
        design_id: sweep.keys[design_id - 1]
        for design_id, _, result in sweep.list_rows()
        if result.ok
    }
    output_keys = sweep.simulator.compute_output_keys()
    content_hash = compute_hash(key_by_id, {name: output_keys[name] for name in names})
    series = (
        (design_id, name, cache.get_series(key, name))
        for design_id, key in key_by_id.items()
        for name in names
    )
    write_series_file(series, path, content_hash)


def write_series_file(
    series: Iterable[tuple[int, str, bytes]], path: Path, content_hash: str = ""
) -> None:
    """Write one Parquet row group for each item of `series`.

    Args:
        series: Tuples of a design id, an output name and the series as Parquet bytes.
        content_hash: Identifies `series`. A file that has this hash is not written again.
    """
    schema = _SCHEMA.with_metadata({"content": content_hash})
    if content_hash and path.exists() and pq.read_schema(path).metadata == schema.metadata:
        return
    with (
        write_atomically(path) as temporary_path,
        pq.ParquetWriter(temporary_path, schema, compression="zstd") as writer,
    ):
        for design_id, name, parquet in series:
            table = pq.read_table(pa.BufferReader(parquet))
            table = table.add_column(0, "output", pa.repeat(name, len(table)))
            table = table.add_column(0, "id", pa.repeat(design_id, len(table)))
            writer.write_table(table.cast(schema))
