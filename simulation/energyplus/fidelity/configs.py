"""Derive a model's low-fidelity configurations from its weather files and pilot simulations."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from simulation.energyplus.arrays import FloatArray, IndexArray, standardize_columns
from simulation.energyplus.dates import LEAP_DAY, MonthDay
from simulation.energyplus.edits import run_control
from simulation.energyplus.fidelity.day_features import compute_day_features
from simulation.energyplus.fidelity.modes import DaySelection
from simulation.energyplus.fidelity.representative_days import (
    DAYS_PER_WEEK,
    CandidateDays,
    compute_kernel,
    select_days,
)
from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.run_periods import read_run_periods
from simulation.energyplus.sources import SourceFile
from simulation.energyplus.weather.epw import WeatherFile, parse_weather_file
from simulation.protocols import FidelityConfig, LowFidelityUnavailableError, SimulationResult
from simulation.spec import FLOOR_AREA, Output

AuxiliaryOutputs = Mapping[str, Sequence[float]]

_MIN_RUN_DAY_COUNT = 84
# For each level: the simulated weeks per year, and the maximum number of timesteps per hour.
_FIDELITY_LEVELS = ((4, 2), (6, 3), (8, 4))
_TEMPERATURE_BIN_COUNT = 4
_PEAK_DAYS_PER_OUTPUT = 4
# The engine moves holidays at the turn of the year, and skips a leap day.
_EXCLUDED_DATES = {(12, 31), (1, 1), LEAP_DAY}


def derive_fidelity_configs(
    model: Model,
    outputs: Mapping[str, Output],
    output_keys: Mapping[str, str],
    weather_files: Collection[SourceFile],
    pilot: Sequence[tuple[SourceFile, SimulationResult]],
) -> list[FidelityConfig]:
    """Return the low-fidelity configurations of `model`, in order of increasing cost.

    Args:
        pilot: The weather file and the result of each simulation in `PilotMode`.

    Returns:
        Records with the stored keys "label", "coarseness", "steps" (timesteps per hour) and
        "days" (a `DaySelection` for each weather file's key).

    Raises:
        LowFidelityUnavailableError: Representative days cannot replace this run period.
    """
    for name, output in outputs.items():
        if output.by or (output.table and name != FLOOR_AREA):
            raise LowFidelityUnavailableError(
                f"the output {name} needs every day of the run period"
            )
    calendar = pilot[0][1].auxiliary_outputs
    month_days = zip(calendar["month"], calendar["day"], strict=True)
    dates = [(int(month), int(day)) for month, day in month_days]
    if any(result.auxiliary_outputs["day"] != calendar["day"] for _, result in pilot):
        raise LowFidelityUnavailableError("the designs differ in the days that they simulate")
    if len(dates) < _MIN_RUN_DAY_COUNT:
        raise LowFidelityUnavailableError(f"the run period is only {len(dates)} days long")
    outputs = {output_keys[name]: output for name, output in outputs.items() if not output.table}
    excluded_dates = _EXCLUDED_DATES | run_control.find_sizing_start_dates(model)
    levels = _list_levels(model, len(dates))
    selections: dict[int, dict[str, DaySelection]] = {day_count: {} for day_count, _ in levels}
    for weather in weather_files:
        runs = [result.auxiliary_outputs for source, result in pilot if source.key == weather.key]
        weather_file = parse_weather_file(weather.content).select_year(read_run_periods(model))
        selection_by_count = _select_weather_days(
            weather_file, dates, excluded_dates, calendar, runs, outputs, selections.keys()
        )
        for day_count, selection in selection_by_count.items():
            selections[day_count][weather.key] = selection
    return [
        {
            "label": f"{day_count} days at {steps} step{'s' if steps > 1 else ''} an hour",
            "coarseness": day_count**-0.5,
            "steps": steps,
            "days": selections[day_count],
        }
        for day_count, steps in levels
    ]


def _list_levels(model: Model, run_day_count: int) -> list[tuple[int, int]]:
    """Return the distinct pairs of a day count and a number of timesteps per hour."""
    model_timesteps = run_control.get_timesteps_per_hour(model)
    # The engine accepts imported shading only at the timestep of its file.
    has_fixed_timestep = bool(model.get_objects("Schedule:File:Shading"))
    levels = []
    for weeks_per_year, max_timesteps in _FIDELITY_LEVELS:
        week_count = max(2, round(weeks_per_year * run_day_count / 365))
        timesteps = model_timesteps if has_fixed_timestep else min(model_timesteps, max_timesteps)
        levels.append((DAYS_PER_WEEK * week_count, timesteps))
    return list(dict.fromkeys(levels))


def _select_weather_days(
    weather: WeatherFile,
    dates: list[MonthDay],
    excluded_dates: set[MonthDay],
    calendar: AuxiliaryOutputs,
    runs: list[AuxiliaryOutputs],
    outputs: Mapping[str, Output],
    day_counts: Collection[int],
) -> dict[int, DaySelection]:
    """Return a selection for each of `day_counts`. `outputs` is indexed by output key."""
    if not weather.days.keys() >= set(dates):
        raise LowFidelityUnavailableError("a weather file lacks days of the run period")
    load_features, states = compute_day_features(weather, dates)
    temperatures = load_features[:, 0]
    weekdays = np.array(calendar["weekday"], dtype=np.intp)
    occupancy = standardize_columns(np.array(calendar["people"]))
    is_saturday = weekdays == 5
    is_sunday_or_holiday = (weekdays == 6) | (weekdays < 0)
    use_features = np.column_stack([occupancy, is_saturday, is_sunday_or_holiday])
    excluded_dates = excluded_dates | weather.find_sizing_start_dates()
    weekdays[[date in excluded_dates for date in dates]] = -1
    eligible_days = np.flatnonzero(weekdays >= 0)
    weekday_counts = np.bincount(weekdays[eligible_days], minlength=DAYS_PER_WEEK)
    if weekday_counts.min() < max(day_counts) // DAYS_PER_WEEK:
        raise LowFidelityUnavailableError("the run period has too few ordinary days")
    results = {key: np.array([run[key] for run in runs]) for key in outputs} if runs else {}
    peak_keys = [key for key, output in outputs.items() if output.reduce in ("min", "max")]
    totals = [daily for key, daily in results.items() if key not in peak_keys]
    kernel = compute_kernel(load_features, use_features, totals)
    candidates = CandidateDays(kernel=kernel, states=states, weekdays=weekdays)
    rankings = [
        _rank_peak_days(outputs[key], results.get(key), temperatures, eligible_days)
        for key in peak_keys
    ]
    peak_days = list(dict.fromkeys(day for rank in zip(*rankings, strict=True) for day in rank))
    selections: dict[int, DaySelection] = {}
    for day_count in day_counts:
        days, weights = select_days(candidates, day_count, peak_days[: day_count // 3])
        temperature_ranks = temperatures[days].argsort().argsort()
        selections[day_count] = {
            "dates": [list(dates[day]) for day in days],
            "first_weekday": int(weekdays[days[0]]),
            "weights": weights.round(4).tolist(),
            "periods": (temperature_ranks * _TEMPERATURE_BIN_COUNT // day_count).tolist(),
        }
    return selections


def _rank_peak_days(
    output: Output, daily: FloatArray | None, temperatures: FloatArray, eligible_days: IndexArray
) -> list[int]:
    """Return the days on which the pilot designs peak, then the hottest and the coldest days."""
    scores: Counter[int] = Counter()
    if daily is not None:
        for values in daily[:, eligible_days]:
            # A day without occupied hours has the value zero, and is not a peak.
            sort_keys = np.where(values == 0, np.inf, values if output.reduce == "min" else -values)
            ranked_days = eligible_days[sort_keys.argsort(kind="stable")].tolist()
            scores.update(dict(zip(ranked_days, (3, 1), strict=False)))
    by_temperature = eligible_days[temperatures[eligible_days].argsort()].tolist()
    extreme_days = [by_temperature[index] for index in (-1, 0, -2, 1)]
    return [*(day for day, _ in scores.most_common()), *extreme_days][:_PEAK_DAYS_PER_OUTPUT]
