"""Parse the engine's result files: the ESO file, the data dictionaries and the summary tables."""

import io
import re
from pathlib import Path

import numpy as np

from simulation.energyplus.dates import WEEKDAYS
from simulation.energyplus.outputs.report import Report, Series
from simulation.energyplus.outputs.summary_tables import parse_cells

_RECORD_DEFINITION = re.compile(
    r"(?P<id>\d+),\d+,(?:(?P<key>[^,]*),)?(?P<name>.*?) \[(?P<unit>[^\]]*)\] "
    r"!(?P<frequency>\w+)(?: \[[^\]]*\])?\s*"
)
_LAST_TIMESTAMP_ID = 6  # records 1 to 6 are timestamps
_RUN_PERIOD_TIMESTAMP_ID = 5


def read_report(directory: Path) -> Report:
    """Read the result files of a completed engine run in `directory`."""
    header, _, body = _read_text(directory / "eplusout.eso").partition("End of Data Dictionary\n")
    body = body[: body.rfind("End of Data")]
    # Record 1 names an environment, in text. All other records start with two numbers.
    numeric_body = re.sub(r"^1,.*\n", "", body, flags=re.MULTILINE)
    ids, values = np.loadtxt(io.StringIO(numeric_body), delimiter=",", usecols=(0, 1), ndmin=2).T
    series = [
        Series(
            key=definition["key"],
            name=definition["name"].casefold(),
            unit=definition["unit"],
            frequency=definition["frequency"].lower(),
            values=values[ids == int(definition["id"])],
        )
        for definition in map(_RECORD_DEFINITION.fullmatch, header.splitlines())
        if definition and int(definition["id"]) > _LAST_TIMESTAMP_ID
    ]
    calendar = [
        (int(month), int(day), _parse_weekday(day_type))
        for month, day, day_type in re.findall(r"\n3,\d+, *(\d+), *(\d+), *\d,(\w+)", body)
    ]
    variables = _read_dictionary(directory / "eplusout.rdd")
    tables_path = directory / "eplustbl.csv"
    return Report(
        calendar=np.array(calendar, dtype=np.intp).reshape(-1, 3),
        cells=parse_cells(_read_text(tables_path)) if tables_path.exists() else (),
        series=series,
        period_lengths=values[ids == _RUN_PERIOD_TIMESTAMP_ID],
        variables={name: unit for _, name, unit in variables},
        is_amount={name.casefold(): kind == "Sum" for kind, name, _ in variables},
        meters={name: unit for _, name, unit in _read_dictionary(directory / "eplusout.mdd")},
    )


def _parse_weekday(day_type: str) -> int:
    return WEEKDAYS.index(day_type.lower()) if day_type.lower() in WEEKDAYS else -1


def _read_dictionary(path: Path) -> list[tuple[str, str, str]]:
    """Return the kind, name and unit of each entry in an RDD or MDD file."""
    pattern = r"^\w+,(Sum|Average|Meter),(.*) \[(.*)\]"
    return re.findall(pattern, _read_text(path), flags=re.MULTILINE)


def _read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="surrogateescape")
