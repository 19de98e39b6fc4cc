"""Choose a workbook's sheet, and read its table."""

import logging
from pathlib import Path

import pandas as pd

from simulation.errors import format_suggestion
from surrogate.data.labels import find_matches
from surrogate.data.table import Table
from surrogate.errors import DataError
from sweeps.readers.header import apply_header, find_header, get_first_rows, require_header

logger = logging.getLogger(__name__)


def read_workbook(path: Path, expected_names: set[str], sheet_name: str | None) -> Table:
    """Read the sheet `sheet_name`, or by default the best match for `expected_names`."""
    from python_calamine import SheetVisibleEnum

    with pd.ExcelFile(path, engine="calamine") as workbook:
        sheets = pd.read_excel(workbook, None, header=None, dtype=object, na_filter=False)
        metadata = workbook.book.sheets_metadata
    if sheet_name is None:
        visible = {sheet.name for sheet in metadata if sheet.visible == SheetVisibleEnum.Visible}
        sheet_name = _choose_sheet(sheets, visible, expected_names, path.name)
    elif matches := find_matches(sheet_name, sheets):
        sheet_name = matches[0]
    else:
        raise DataError(
            f'{path.name} has no sheet "{sheet_name}".{format_suggestion(sheet_name, sheets)}'
        )
    sheet = sheets[sheet_name]
    if sheet.empty:
        return Table(sheet, path.name)
    rows = get_first_rows(sheet)
    header = find_header(rows, expected_names)
    require_header(rows, header, path.name)
    body = sheet.iloc[header.row_index + 1 :]
    cells = apply_header(rows[header.row_index], body, header.row_index + 2, path.name)
    return Table(cells, path.name, sheet=sheet_name)


def _choose_sheet(
    sheets: dict[str, pd.DataFrame], visible: set[str], expected_names: set[str], file_name: str
) -> str:
    """Return the sheet with most `expected_names`, or else the longest. Prefer `visible` ones."""
    scores = {
        name: (find_header(get_first_rows(sheet), expected_names).match_count, name in visible)
        for name, sheet in sheets.items()
    }
    best_score = max(scores.values())
    candidates = [name for name, score in scores.items() if score == best_score]
    candidates = [name for name in candidates if len(sheets[name]) > 1] or candidates
    longest = max(candidates, key=lambda name: len(sheets[name]))
    if all(sheets[name].equals(sheets[longest]) for name in candidates):
        return longest
    if best_score[0]:
        raise DataError(
            f"{file_name} has the requested columns on several sheets: {', '.join(candidates)}. "
            "Save one of them as a separate file or, for `train`, name it with --sheet."
        )
    logger.info(f'Reading "{longest}", the longest sheet of {file_name}.')
    return longest
