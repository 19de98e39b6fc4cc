"""A list of designs for one simulator, with the results that exist so far."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from simulation.protocols import NUMBER_PATTERN, SimulationResult, Simulator
from simulation.spec import Design
from sweeps.execution.memory import PeakMemoryMonitor
from sweeps.storage.result_cache import ResultCache

ResultRow = tuple[int, Design, SimulationResult]
"""A design's id, which counts from 1, with the design and its result."""

_FAILURE_SIGNIFICANCE_LEVEL = 0.01
_MAX_LISTED_CAUSES = 5


class Sweep:
    """Designs and their results. Designs with the same simulation key share one result."""

    def __init__(self, simulator: Simulator, designs: Sequence[Design]) -> None:
        self.simulator = simulator
        self.designs: list[Design] = []
        self.keys: list[str] = []
        """The simulation key of each design."""
        self.id_by_key: dict[str, int] = {}
        """The id of the first design with each key."""
        self.results: dict[str, SimulationResult] = {}
        self.simulated_count = 0
        """Number of results that this process simulated instead of loading from the cache."""
        self.failed_count = 0
        self.peak_memory = 0
        """The highest memory use measured for one simulation, in bytes."""
        self._has_cached_failures = False
        self.add_designs(designs)

    def add_designs(self, designs: Sequence[Design]) -> list[str]:
        """Append `designs`, and return their simulation keys."""
        keys = [self.simulator.compute_key(design) for design in designs]
        for design_id, key in enumerate(keys, start=len(self.keys) + 1):
            self.id_by_key.setdefault(key, design_id)
        self.designs += designs
        self.keys += keys
        return keys

    def get_design(self, key: str) -> Design:
        return self.designs[self.id_by_key[key] - 1]

    def load_cached_results(
        self, cache: ResultCache, keys: Iterable[str], *, retry_failed: bool = False
    ) -> None:
        """Load the results of `keys` from `cache`. With `retry_failed`, failures stay pending."""
        for key in keys:
            result = None if key in self.results else cache.get_result(key)
            if result is None or (retry_failed and not result.ok):
                continue
            self.results[key] = result
            if not result.ok:
                self._has_cached_failures = True
                self.failed_count += 1

    def verify_designs(self, designs: Sequence[Design]) -> None:
        """Let the simulator verify `designs` on the driver.

        This also gives a first `peak_memory`, before a cluster is filled with simulations.
        """
        with PeakMemoryMonitor(on_driver=True) as monitor:
            self.simulator.verify_designs(designs)
        self.peak_memory = max(self.peak_memory, monitor.peak_bytes)

    def add_result(self, key: str, result: SimulationResult) -> None:
        """Add a result that was just simulated."""
        # Series would fill the memory, so they are read from the cache when needed.
        self.results[key] = replace(result, series={}) if result.series else result
        self.simulated_count += 1
        if not result.ok:
            self.failed_count += 1

    def exceeds_failure_limit(self, max_failures: float, running_count: int = 0) -> bool:
        """Return whether a binomial test shows a failure rate above the fraction `max_failures`.

        Failures finish first, so the `running_count` unfinished simulations count as successes.
        """
        if not self.failed_count:
            return False
        from scipy.special import bdtrc  # 0.2 s, which a finished rerun does not need

        p_value = bdtrc(self.failed_count - 1, len(self.results) + running_count, max_failures)
        return bool(p_value < _FAILURE_SIGNIFICANCE_LEVEL)

    def format_failures(self, results: Iterable[SimulationResult] | None = None) -> str:
        """Return an indented line for each frequent failure cause in `results`, by default all."""
        causes = count_failure_causes(self.results.values() if results is None else results)
        lines = [f"{count} × {error}" for count, error in causes[:_MAX_LISTED_CAUSES]]
        if self._has_cached_failures:
            lines.append("--retry-failed simulates cached failures again.")
        return "".join(f"\n  {line}" for line in lines)

    def get_pending_designs(self) -> dict[str, Design]:
        """Return the designs that have no result, by simulation key."""
        pairs = zip(self.keys, self.designs, strict=True)
        return {key: design for key, design in pairs if key not in self.results}

    def list_rows(self) -> list[ResultRow]:
        """Return a row for each design that has a result, in the order of ids."""
        pairs = zip(self.keys, self.designs, strict=True)
        return [
            (design_id, design, self.results[key])
            for design_id, (key, design) in enumerate(pairs, start=1)
            if key in self.results
        ]


def count_failure_causes(results: Iterable[SimulationResult]) -> list[tuple[int, str]]:
    """Return the count and an example message of each failure cause, most frequent first.

    Error messages that differ only in their numbers have the same cause.
    """
    examples: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for result in results:
        if not result.ok:
            cause = re.sub(NUMBER_PATTERN, "#", result.error)
            examples.setdefault(cause, result.error)
            counts[cause] += 1
    return [(count, examples[cause]) for cause, count in counts.most_common()]


def format_short_run_warning(days: int | None) -> str | None:
    """Return a warning if the run period of `days` is shorter than a year, and otherwise None."""
    if days is None or days >= 365:
        return None
    return (
        f"Only {days} day{'s are' if days > 1 else ' is'} simulated, so the outputs are not annual "
        "figures. `period: year` under `simulator` runs a whole year."
    )
