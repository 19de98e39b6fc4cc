"""A run that starts inside one of the model's run periods.

The engine counts weekdays and reads the weather file sequentially from a period's first day. A
later start must give each date the weekday and the weather that it has in the whole period.
"""

from calendar import isleap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

from simulation.energyplus.model.run_periods import RunPeriod
from simulation.energyplus.weather.epw import allows_leap_day, is_multi_year, parse_weather_file


@dataclass(frozen=True)
class PartialRun:
    whole: RunPeriod
    """The model's run period."""
    part: RunPeriod
    """The simulated period, which starts inside `whole`."""

    @classmethod
    def from_periods(cls, periods: Sequence[RunPeriod], parts: Sequence[RunPeriod]) -> Self | None:
        """Return None unless `parts` is one period that starts inside one of `periods`."""
        if len(parts) != 1:
            return None
        (part,) = parts
        whole = periods[part.index]
        # With actual weather, the engine finds rows and weekdays by their date.
        if whole.is_actual_weather or not whole.start < part.start <= whole.end:
            return None
        return cls(whole, part)

    def align_weekdays(self, weather: bytes) -> RunPeriod:
        """Return `part`, without its year if the engine skips a leap day before its start."""
        if not self.whole.has_year or self.part.day_count > 366 or allows_leap_day(weather):
            return self.part
        leap_years = filter(isleap, range(self.whole.start.year, self.part.start.year + 1))
        skipped_count = sum(
            self.whole.start <= date(year, 2, 29) < self.part.start for year in leap_years
        )
        if not skipped_count:
            return self.part
        # The engine ignores the weekday of a period that names a year.
        weekday = (self.part.start_weekday - skipped_count) % 7
        return replace(self.part, has_year=False, start_weekday=weekday)

    def align_weather(self, weather: bytes) -> bytes:
        """Rotate a multi-year `weather` file to the year that `whole` reads when `part` starts."""
        if not is_multi_year(weather):
            return weather
        return parse_weather_file(weather).rotate_to_year(self.whole, self.part.start) or weather

    def needs_alignment(self, weather: bytes) -> bool:
        return self.align_weekdays(weather) != self.part or self.align_weather(weather) != weather
