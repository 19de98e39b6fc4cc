"""Encode an output's series as Parquet."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from simulation.energyplus.arrays import FloatArray
from simulation.energyplus.outputs.report import Report

_SECONDS_PER_DAY = 86_400
_ENCODING_OPTIONS = {
    "use_dictionary": ["key", "unit"],
    "column_encoding": {"time": "DELTA_BINARY_PACKED"},
}


def encode_parquet(values_by_key: Mapping[str, FloatArray], unit: str, report: Report) -> bytes:
    """Return a Parquet file with the columns key, time, value and unit.

    Each time is the start of its interval, in the weather file's standard time.
    """
    intervals_per_day = len(next(iter(values_by_key.values()))) // len(report.calendar)
    interval = np.timedelta64(_SECONDS_PER_DAY // intervals_per_day, "s")
    days = np.array(report.list_dates(), "datetime64[s]")
    times = (days[:, None] + np.arange(intervals_per_day) * interval).ravel()
    columns = {
        "key": np.repeat(list(values_by_key), len(times)),
        "time": np.tile(times, len(values_by_key)),
        "value": np.concatenate(list(values_by_key.values())),
        "unit": pa.repeat(unit, len(times) * len(values_by_key)),
    }
    stream = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), stream, compression="zstd", **_ENCODING_OPTIONS)
    return bytes(stream.getvalue())
