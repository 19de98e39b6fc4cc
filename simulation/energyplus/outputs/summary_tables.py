"""Parse the engine's summary reports, and find a cell by its report, table, row and column."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from simulation import units
from simulation.energyplus.model.values import matches_any
from simulation.errors import NotReportedError, format_suggestion

UTILITY_SUMMARY = "AnnualBuildingUtilityPerformanceSummary"
_UNIT_SUFFIX = re.compile(r"\s*[\[{]([^\]}]*)[\]}]\s*$")
_PATH_LEVELS = ("report", "table", "row", "column")


class ReportCell(NamedTuple):
    report: str
    table: str
    row: str
    column: str
    key: str
    """The object that the report describes, such as Entire Facility."""
    text: str

    @property
    def unit(self) -> str:
        return parse_unit(self.column) or parse_unit(self.row)

    def find_named_unit(self, path: Sequence[str]) -> str:
        """Return the unit in brackets in the column, row or table name of the study's `path`."""
        for index in (3, 2, 1):
            is_whole_name = _normalize_title(path[index]) == _strip_unit(self[index])
            unit = "" if is_whole_name else parse_unit(path[index])
            if unit and parse_unit(self[index]) in ("", self.unit):
                return units.match_case(unit, self.unit)
        return ""


def parse_unit(name: str) -> str:
    """Return the text in the brackets at the end of `name`."""
    match = _UNIT_SUFFIX.search(name)
    return match[1].strip() if match else ""


def parse_variable(column: str) -> str:
    """Return the output variable that a column of a monthly report is named after."""
    return re.sub(r"\s*[\[{].*", "", column)


def parse_cells(text: str) -> list[ReportCell]:
    """Parse the contents of `eplustbl.csv`."""
    cells = []
    report = key = table = ""
    columns: list[str] = []
    for line in text.splitlines():
        first, *rest = (part.strip() for part in line.split(","))
        if first == "REPORT:":
            report = rest[0]
        elif first == "FOR:":
            key = rest[0]
            table = ""
        elif first:
            table = line.strip()
        elif not rest:
            columns = []
        elif not columns:
            columns = rest[1:]
        else:
            row, *values = rest
            for column, value in zip(columns, values, strict=False):
                cells.append(ReportCell(report, table, row, column, key, value))
    return cells


def find_cells(
    cells: Sequence[ReportCell], path: Sequence[str], keys: Sequence[str]
) -> list[ReportCell]:
    """Return the cell at `path` for each report key that matches `keys`.

    Args:
        path: The report, table, row and column. Spaces, case and a unit in brackets are ignored.

    Raises:
        NotReportedError: No cell matches, or several cells of one key do.
    """
    for index, name in enumerate(path):
        titles = dict.fromkeys(cell[index] for cell in cells)
        matching_titles = (
            {title for title in titles if title.casefold() == name.casefold()}
            # In "Electricity:Facility {Maximum}", the braces do not contain a unit.
            or {title for title in titles if _strip_unit(title) == _normalize_title(name)}
            or {title for title in titles if _strip_unit(title) == _strip_unit(name)}
        )
        if not matching_titles:
            subject = f'"{path[index - 1]}" has' if index else "The engine writes"
            raise NotReportedError(
                f'{subject} no {_PATH_LEVELS[index]} "{name}".{format_suggestion(name, titles)}',
                ("table", index),
            )
        cells = [cell for cell in cells if cell[index] in matching_titles]
    selected = [cell for cell in cells if matches_any(cell.key, keys)]
    if not selected:
        valid_keys = dict.fromkeys(cell.key for cell in cells)
        raise NotReportedError(
            f'This report has no key "{keys[0]}".{format_suggestion(keys[0], valid_keys)}', ("key",)
        )
    if len({cell.key for cell in selected}) < len(selected):
        examples = ", ".join(f'"{cell.row}" under "{cell.column}"' for cell in selected[:3])
        raise NotReportedError(f"Several cells have these names: {examples}.", ("table", 2))
    return selected


def _strip_unit(title: str) -> str:
    return _normalize_title(_UNIT_SUFFIX.sub("", title))


def _normalize_title(title: str) -> str:
    return re.sub(r"[\s_]", "", title).casefold()
