"""Identify the report cells that the engine computes incorrectly, which need a separate run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.run_periods import (
    has_repeated_days,
    read_run_periods,
    select_reporting_year,
)
from simulation.energyplus.model.values import normalize_name
from simulation.energyplus.outputs.requests import CALENDAR_VARIABLE
from simulation.energyplus.outputs.summary_tables import UTILITY_SUMMARY

# In a run period of at least this length, the engine resets some tables for the last 365 days.
_TABLE_RESET_DAY_COUNT = 730


@dataclass(frozen=True, kw_only=True)
class CellValidity:
    has_repeated_days: bool
    """If True, tariffs, meters and most other tables sum over all simulated years."""
    resets_utility_summary: bool
    repeats_site_variable: bool
    """A site variable that is requested twice is zero in the engine's monthly tables."""

    @classmethod
    def from_model(cls, model: Model) -> Self:
        periods = read_run_periods(model)
        is_long_run = len(periods) == 1 and periods[0].day_count >= _TABLE_RESET_DAY_COUNT
        counts = Counter(
            str(item.Variable_Name).casefold() for item in model.get_objects("Output:Variable")
        )
        del counts[CALENDAR_VARIABLE.casefold()]
        return cls(
            has_repeated_days=has_repeated_days(periods),
            resets_utility_summary=is_long_run
            and select_reporting_year(periods)[0].day_count == 365,
            repeats_site_variable=any(
                name.startswith("site ") and count > 1 for name, count in counts.items()
            ),
        )

    def is_valid(self, path: Sequence[str]) -> bool:
        """Return whether the cell at `path`, which starts with its report and table, is correct."""
        report, table = map(normalize_name, path[:2])
        if report == normalize_name(UTILITY_SUMMARY):
            is_reset = self.resets_utility_summary and not table.startswith("endusesbyspacetype")
            return not self.has_repeated_days or is_reset or table.startswith("buildingarea")
        is_zeroed = self.repeats_site_variable and table.startswith("custommonthlyreport")
        return not self.has_repeated_days and not is_zeroed
