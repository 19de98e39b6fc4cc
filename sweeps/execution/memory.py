"""Measure the peak memory use of a block of code."""

import threading
from contextlib import suppress
from typing import Self

import psutil

_INITIAL_INTERVAL_SECONDS = 0.1
_MAX_INTERVAL_SECONDS = 3


class PeakMemoryMonitor:
    """Samples the resident memory of this process and of the subprocesses that the block starts.

    Attributes:
        peak_bytes: The largest sampled increase since the `with` block was entered.
    """

    def __init__(self, *, on_driver: bool = False) -> None:
        """With `on_driver`, exclude existing children, such as Ray. That is too slow for a task."""
        self._on_driver = on_driver
        self.peak_bytes = 0

    def __enter__(self) -> Self:
        self._process = psutil.Process()
        self._initial_bytes = self._process.memory_info().rss
        existing_children = self._process.children() if self._on_driver else []
        self._existing_child_pids = {child.pid for child in existing_children}
        self._stop_event = threading.Event()
        threading.Thread(target=self._sample_memory, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_event.set()

    def _sample_memory(self) -> None:
        interval = _INITIAL_INTERVAL_SECONDS
        while not self._stop_event.wait(interval):
            with suppress(psutil.Error):
                processes = [self._process]
                for child in self._process.children():
                    if child.pid not in self._existing_child_pids:
                        processes += [child, *child.children(recursive=True)]
                total_bytes = sum(process.memory_info().rss for process in processes)
                self.peak_bytes = max(self.peak_bytes, total_bytes - self._initial_bytes)
            # A sample takes milliseconds, and an engine allocates most of its memory early.
            interval = min(2 * interval, _MAX_INTERVAL_SECONDS)
