"""Find the outputs that each parameter changes: in the base design, or else in other contexts."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO

import pandas as pd

from simulation.protocols import SimulationResult
from simulation.spec import Design
from sweeps.datasets.results_table import build_results_table
from sweeps.design.contexts import select_contexts
from sweeps.design.distributions import list_grid_values
from sweeps.design.one_at_a_time import build_base_design, build_one_at_a_time_designs
from sweeps.design.plan import select_covering_designs
from sweeps.design.space import ParameterSpace
from sweeps.errors import InputError
from sweeps.execution.cluster import Cluster
from sweeps.execution.dispatcher import simulate_pending
from sweeps.execution.sweep import Sweep, format_short_run_warning
from sweeps.storage.result_cache import ResultCache
from sweeps.study.loader import Study

logger = logging.getLogger(__name__)

_CHANGE_THRESHOLD_PERCENT = 1e-7


@dataclass(frozen=True)
class Variation:
    """Simulations that differ from `context` in one parameter only."""

    context: Design
    results: list[tuple[Design, SimulationResult]]
    output_ranges: dict[str, float]
    """Each output's range in percent of its largest value."""

    @property
    def changed_outputs(self) -> list[str]:
        return [
            name
            for name, percent in self.output_ranges.items()
            if percent > _CHANGE_THRESHOLD_PERCENT
        ]

    @property
    def successful_designs(self) -> list[Design]:
        return [design for design, result in self.results if result.ok]

    @property
    def failures(self) -> list[tuple[Design, SimulationResult]]:
        return [(design, result) for design, result in self.results if not result.ok]


@dataclass(frozen=True)
class Screening:
    """One-at-a-time screening. `sweep` starts empty, and receives all simulated designs."""

    study: Study
    space: ParameterSpace
    sweep: Sweep
    cache: ResultCache
    cluster: Cluster
    retry_failed: bool

    def screen_parameters(self, designs: Sequence[Design]) -> dict[str, list[Variation]]:
        """Vary each parameter in the base design, and in other contexts if it has no effect there.

        Args:
            designs: The study's planned designs, which supply feasible values.

        Returns:
            For each parameter, its variation in the base design, and at most one other.

        Raises:
            InputError: Every simulation of the base design's variations failed.
        """
        space = self.space
        base = build_base_design(space, designs[0])
        varied = {name: build_one_at_a_time_designs(space, base, name) for name in space.parameters}
        varied_designs = [design for group in varied.values() for design in group]
        self.sweep.verify_designs(select_covering_designs([*designs, *varied_designs], space))
        self._simulate_designs(varied_designs)
        success = next((result for result in self.sweep.results.values() if result.ok), None)
        if success is None:
            raise InputError(f"Every simulation failed:{self.sweep.format_failures()}")
        if warning := format_short_run_warning(success.days):
            logger.warning(warning)
        variations = {name: [self._measure_variation(base, varied[name])] for name in varied}
        unresolved_names = [
            name
            for name, parameter in space.parameters.items()
            if len(list_grid_values(parameter, 101)) > 1 and not variations[name][0].changed_outputs
        ]
        if unresolved_names:
            names = ", ".join(unresolved_names)
            logger.info(f"No effect in the base design; trying other designs: {names}.")
            contexts = [base, *select_contexts(space, varied_designs, designs)]
            for name, variation in self._search_contexts(unresolved_names, contexts).items():
                variations[name].append(variation)
        return variations

    def _simulate_designs(self, designs: Sequence[Design]) -> None:
        keys = self.sweep.add_designs(designs)
        self.sweep.load_cached_results(self.cache, keys, retry_failed=self.retry_failed)
        simulate_pending(self.sweep, self.cluster, self.cache)

    def _measure_variation(self, context: Design, designs: Sequence[Design]) -> Variation:
        """Compute the output ranges over `designs`, which must have been simulated."""
        keys = [self.sweep.simulator.compute_key(design) for design in designs]
        results = list(zip(designs, map(self.sweep.results.__getitem__, keys), strict=True))
        successful_keys = [key for key in keys if self.sweep.results[key].ok]
        ranges = self._compute_scalar_ranges(results) | self._compute_series_ranges(successful_keys)
        return Variation(context, results, ranges)

    def _search_contexts(
        self, names: Sequence[str], contexts: Sequence[Design]
    ) -> Mapping[str, Variation]:
        """For each of `names`, find the first context in which it changes an output.

        If there is none, a context in which only some of its values fail is returned instead.
        """
        effects: dict[str, Variation] = {}
        partial_failures: dict[str, Variation] = {}
        start = 0
        while start < len(contexts) and len(effects) < len(names):
            # Batches double, as most effects show early and an inert parameter needs every context.
            stop = 2 * start + 2
            batch = [
                (name, context, self._vary_parameter(name, context))
                for name in names
                if name not in effects
                for context in contexts[start:stop]
            ]
            self._simulate_designs([design for *_, designs in batch for design in designs])
            for name, context, designs in batch:
                variation = self._measure_variation(context, designs)
                if variation.changed_outputs:
                    effects.setdefault(name, variation)
                elif variation.failures and variation.successful_designs:
                    partial_failures.setdefault(name, variation)
            start = stop
        return partial_failures | effects

    def _vary_parameter(self, name: str, context: Design) -> list[Design]:
        designs: list[Design] = [*build_one_at_a_time_designs(self.space, dict(context), name)]
        if context not in designs:
            # An output can be equal at both ends of a range and differ in between.
            designs.insert(1, context)
        return designs

    def _compute_scalar_ranges(
        self, results: list[tuple[Design, SimulationResult]]
    ) -> dict[str, float]:
        """Return the range of each output; with several columns, the widest one."""
        table = build_results_table(self.study, [(0, design, result) for design, result in results])
        values = table.frame[table.output_columns]
        ranges = 100 * (values.max() - values.min()) / values.abs().max().replace(0, 1)
        by_output = ranges.groupby(self.study.outputs.get_output_name, sort=False).max()
        declared = self.study.file.outputs
        return {name: float(percent) for name, percent in by_output.items() if name in declared}

    def _compute_series_ranges(self, keys: Sequence[str]) -> dict[str, float]:
        """Return the range of each series output at the time step where it is widest."""
        ranges = {}
        for name, output in self.study.file.outputs.items():
            if output.is_series and keys:
                values = pd.concat([self._read_series(key, name) for key in keys], axis=1)
                widest_range = (values.max(axis=1) - values.min(axis=1)).max()
                ranges[name] = float(100 * widest_range / (values.abs().max(axis=None) or 1))
        return ranges

    def _read_series(self, key: str, name: str) -> pd.Series:
        table = pd.read_parquet(BytesIO(self.cache.get_series(key, name)), columns=["key", "value"])
        return table.set_index(["key", table.groupby("key").cumcount()])["value"]
