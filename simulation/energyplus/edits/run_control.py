"""Set the days and the timestep that the engine simulates."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

from simulation.energyplus.dates import DEFAULT_YEAR, MonthDay
from simulation.energyplus.model.fields import get_field
from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.run_periods import (
    read_run_periods,
    select_periods,
    select_reporting_year,
    write_run_periods,
)
from simulation.energyplus.model.values import matches_any, parse_number
from simulation.energyplus.weather.partial_run import PartialRun

_DEFAULT_TIMESTEPS_PER_HOUR = 4  # the engine's default
_COARSE_MAX_WARM_UP_DAYS = 3
_COARSE_MIN_SYSTEM_TIMESTEP_MINUTES = 10


def enable_weather_run(model: Model) -> None:
    """Simulate the weather file's run periods. Sizing still runs, but its days are not reported."""
    control = model.get_or_add_object("SimulationControl")
    control.Run_Simulation_for_Sizing_Periods = "No"
    control.Run_Simulation_for_Weather_File_Run_Periods = "Yes"
    for diagnostics in model.get_objects("Output:Diagnostics"):
        keys = [key for key in diagnostics.obj[1:] if not matches_any(key, ["ReportDuring*"])]
        diagnostics.obj[1:] = keys or [""]
    if not model.get_objects("RunPeriod"):
        model.add_object("RunPeriod", "Year", 1, 1, "", 12, 31)


def set_run_periods(
    model: Model, date_range: Sequence[str] | None, weather: bytes, *, reporting_year_only: bool
) -> PartialRun | None:
    """Restrict the run periods to `date_range` and remove overlaps. Dates keep their weekdays.

    Args:
        date_range: The value of `simulator.period`.
        weather: The EPW file.
        reporting_year_only: Whether to omit the days outside the reporting year.

    Returns:
        The partial run, if the simulation starts inside one of the model's run periods.
    """
    periods = read_run_periods(model)
    parts = select_periods(periods, date_range)
    if reporting_year_only:
        parts = select_reporting_year(parts)
    partial_run = PartialRun.from_periods(periods, parts)
    if parts != periods:
        write_run_periods(model, [partial_run.align_weekdays(weather)] if partial_run else parts)
    return partial_run


def limit_to_first_day(model: Model) -> None:
    if periods := read_run_periods(model):
        start = periods[0].start
        write_run_periods(model, [periods[0].replace_dates(start, start)])


def set_consecutive_days(
    model: Model, first_date: MonthDay, first_weekday: int, day_count: int
) -> None:
    """Simulate `day_count` days in weather file order from `first_date`, whatever their dates."""
    start = date(DEFAULT_YEAR, *first_date)
    period = read_run_periods(model)[0].replace_dates(start, start + timedelta(day_count - 1))
    write_run_periods(model, [replace(period, has_year=False, start_weekday=first_weekday)])
    model.get_objects("RunPeriod")[0].Treat_Weather_as_Actual = ""
    # Consecutive days may be in different seasons, so shadows cannot be reused.
    model.get_or_add_object("ShadowCalculation").Shading_Calculation_Update_Frequency = 1


def get_timesteps_per_hour(model: Model) -> int:
    values = [parse_number(get_field(item, 1)) for item in model.get_objects("Timestep")]
    return int(next(filter(None, values), _DEFAULT_TIMESTEPS_PER_HOUR))


def get_weather_rows_per_hour(model: Model) -> int:
    """Return the resolution that sub-hourly weather must have. Adaptive comfort needs 1."""
    values = (value for people in model.get_objects("People") for value in people.obj[2:])
    is_adaptive = any(matches_any(value, ["AdaptiveASH55", "AdaptiveCEN15251"]) for value in values)
    return 1 if is_adaptive else get_timesteps_per_hour(model)


def coarsen_model(model: Model, timesteps_per_hour: int) -> None:
    """Lengthen the timestep and shorten the warm-up.

    The sizing periods and the duration of their averaging window stay unchanged.
    """
    model_timesteps = get_timesteps_per_hour(model)
    if timesteps_per_hour < model_timesteps:
        model.get_or_add_object("Timestep").obj[1] = timesteps_per_hour
        for sizing in model.get_objects("Sizing:Parameters"):
            if window := parse_number(sizing.Timesteps_in_Averaging_Window):
                scaled_window = round(window * timesteps_per_hour / model_timesteps)
                sizing.Timesteps_in_Averaging_Window = max(1, scaled_window)
        limits = model.get_or_add_object("ConvergenceLimits")
        minutes = parse_number(get_field(limits, 1))
        if minutes != 0:  # zero means the zone timestep
            minutes = max(minutes or 1, _COARSE_MIN_SYSTEM_TIMESTEP_MINUTES)
            limits.Minimum_System_Timestep = int(minutes)
    for building in model.get_objects("Building"):
        building.Minimum_Number_of_Warmup_Days = 1
        building.Maximum_Number_of_Warmup_Days = _COARSE_MAX_WARM_UP_DAYS


def find_sizing_start_dates(model: Model) -> set[MonthDay]:
    """Return the dates that the engine looks up in the weather file for sizing."""
    return {
        (
            int(parse_number(period.Begin_Month) or 0),
            int(parse_number(period.Begin_Day_of_Month) or 0),
        )
        for period in model.get_objects("SizingPeriod:WeatherFileDays")
    }


def covers_full_year(model: Model) -> bool:
    """Return whether the run periods cover a year. A model without any is run for a year."""
    periods = select_reporting_year(read_run_periods(model))
    return not periods or sum(period.day_count for period in periods) >= 365
