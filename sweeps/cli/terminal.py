"""Show log messages on a terminal, with coloured warnings and live progress bars."""

import logging
from functools import partial

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from sweeps.progress import Progress, StandardErrorHandler

_BAR_WIDTH = 24


class TerminalHandler(StandardErrorHandler):
    """Replace the periodic lines of each `Progress` by a bar."""

    def __init__(self) -> None:
        super().__init__()
        self._console = Console(
            stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True
        )
        self._displays: dict[Progress, Live] = {}

    def emit(self, record: logging.LogRecord) -> None:
        progress: Progress | None = getattr(record, "progress", None)
        if progress and not progress.is_finished:
            self._start_bar(progress)
            return
        if progress and (display := self._displays.pop(progress, None)):
            display.stop()
        style = "yellow" if record.levelno >= logging.WARNING else None
        self._console.print(self.format(record), style=style)

    def _start_bar(self, progress: Progress) -> None:
        if progress not in self._displays:
            self._displays[progress] = Live(
                console=self._console,
                transient=True,
                get_renderable=partial(_render_bar, progress),
            )
            self._displays[progress].start(refresh=True)


def _render_bar(progress: Progress) -> Table:
    bar = ProgressBar(total=progress.total, completed=progress.done_count, width=_BAR_WIDTH)
    row = Table.grid(padding=(0, 1))
    row.add_row(bar, Text(progress.format_status()))
    return row
