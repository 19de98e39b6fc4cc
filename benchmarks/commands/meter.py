"""Measure the wall-clock time and the peak memory of a block of code."""

import threading
import time
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def record_usage(results, label, *, include_current_process=False):
    """Store the block's seconds and peak megabytes in `results[label]`, and print them.

    The memory is the sampled sum over all descendant processes, including Ray and the engines,
    without their shared pages.
    """
    peak_bytes = 0
    finished = threading.Event()
    current_process = psutil.Process()

    def sample_memory():
        nonlocal peak_bytes
        processes = current_process.children(recursive=True)
        if include_current_process:
            processes.append(current_process)
        total_bytes = 0
        for process in processes:
            with suppress(psutil.Error):
                memory = process.memory_info()
                total_bytes += memory.rss - memory.shared
        peak_bytes = max(peak_bytes, total_bytes)

    def poll_memory():
        start = time.monotonic()
        while not finished.wait(0.05 if time.monotonic() - start < 1 else 0.25):
            sample_memory()

    threading.Thread(target=poll_memory, daemon=True).start()
    start = time.perf_counter()
    try:
        yield
    finally:
        finished.set()
    seconds = time.perf_counter() - start
    sample_memory()
    megabytes = peak_bytes / 1e6
    results[label] = seconds, megabytes
    print(f"{label}: {seconds:.2f} s, {megabytes:.0f} MB", flush=True)
