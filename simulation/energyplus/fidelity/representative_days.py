"""Select a few days, and a weight for each, whose weighted total estimates that of a full run.

The method is kernel quadrature (Huszár and Duvenaud, 2012). The kernel compares days by weather,
building use and simulated results. The selection minimizes the posterior variance of the total.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.spatial.distance import cdist

from simulation.energyplus.arrays import FloatArray, IndexArray, standardize_columns

DAYS_PER_WEEK = 7
_NOISE_FRACTION = 0.02  # the variance of a day's low-fidelity error, relative to the day's variance
_TRANSITION_COST = 0.05  # the penalty for a day that does not follow its real predecessor
_MAX_ITERATIONS = 6


@dataclass(frozen=True, kw_only=True)
class CandidateDays:
    """The days of a full run, in order."""

    kernel: FloatArray
    """The similarity of each pair of days."""
    states: FloatArray
    """The features of a building's thermal state at the end of each day."""
    weekdays: IndexArray
    """From 0 to 6, or -1 for a day that must not be selected."""


def compute_kernel(
    weather_features: FloatArray, use_features: FloatArray, results: Sequence[FloatArray]
) -> FloatArray:
    """Return the similarity of each pair of days.

    Args:
        results: For each output, its values with a row per pilot design and a column per day.
    """
    varying_results = [daily for daily in results if np.ptp(daily, axis=0).any()]
    if not varying_results:
        return 1 + 2 * _compute_matern(np.column_stack([weather_features, use_features]))
    kernel = np.zeros((len(weather_features), len(weather_features)))
    for daily in varying_results:
        # Only the differences between designs matter: one high-fidelity run determines the mean.
        differences = (daily - daily.mean(axis=0)).T
        differences /= np.sqrt(np.sum(differences**2, axis=1).mean())
        amplitudes = np.sqrt(0.2 + 0.8 * np.sum(differences**2, axis=1))
        means = standardize_columns(daily.mean(axis=0))
        features = [differences, 0.7 * means, 0.2 * weather_features, 0.1 * use_features]
        matern = _compute_matern(np.column_stack(features)) * np.outer(amplitudes, amplitudes)
        kernel += (differences @ differences.T + matern) / len(varying_results)
    return 1 + kernel


def _compute_matern(features: FloatArray) -> FloatArray:
    """Return the Matérn 3/2 kernel, with the median distance as its length scale."""
    distances = cdist(features, features)
    scaled = np.sqrt(3) * distances / (np.median(distances) or 1)
    return np.asarray((1 + scaled) * np.exp(-scaled))


def select_days(
    candidates: CandidateDays, day_count: int, required: Sequence[int] = ()
) -> tuple[list[int], FloatArray]:
    """Select days with consecutive weekdays, because the engine counts weekdays from the first.

    Args:
        day_count: The number of days to select; a multiple of 7.
        required: The indices of days to include, as far as slots of their weekdays are free.

    Returns:
        The day indices in simulation order, and weights that sum to the number of candidates.
    """
    kernel = candidates.kernel
    weekdays = candidates.weekdays
    covariance = kernel + _NOISE_FRACTION * np.diag(kernel.diagonal() - 1)
    kernel_means = kernel.mean(axis=1)
    predecessor_states = np.roll(candidates.states, 1, axis=0)
    transition_costs = cdist(candidates.states, predecessor_states, "sqeuclidean")
    transition_costs *= _TRANSITION_COST / day_count**2

    def compute_loss(days: list[int]) -> float:
        weights = np.linalg.solve(covariance[np.ix_(days, days)], kernel_means[days])
        explained_variance = kernel_means[days] @ weights
        return float(transition_costs[days[:-1], days[1:]].sum() - explained_variance)

    def find_best_day(days: list[int], slot: int) -> int:
        others = days[:slot] + days[slot + 1 :]
        options = np.setdiff1d(np.flatnonzero(weekdays == weekdays[days[slot]]), others)
        cross_covariance = covariance[others][:, options]
        coefficients = np.linalg.solve(covariance[np.ix_(others, others)], cross_covariance)
        residuals = np.maximum(kernel_means[options] - kernel_means[others] @ coefficients, 0)
        variances = covariance[options, options] - np.sum(cross_covariance * coefficients, axis=0)
        gains = residuals**2 / (variances + 1e-12)
        if slot > 0:
            gains -= transition_costs[days[slot - 1], options]
        if slot < day_count - 1:
            gains -= transition_costs[options, days[slot + 1]]
        return int(options[gains.argmax()])

    def optimize_days(days: list[int]) -> list[int]:
        for _ in range(_MAX_ITERATIONS):
            previous_days = list(days)
            for slot in range(day_count):
                if days[slot] not in required:
                    days[slot] = find_best_day(days, slot)
            if days == previous_days:
                break
        return days

    initial_selections = (
        _create_initial_selection(weekdays, day_count, first_weekday, required)
        for first_weekday in range(DAYS_PER_WEEK)
    )
    days = min(map(optimize_days, initial_selections), key=compute_loss)
    upper = np.linalg.cholesky(covariance[np.ix_(days, days)] + 1e-9 * np.eye(day_count)).T
    weights = nnls(upper, np.linalg.solve(upper.T, kernel_means[days]))[0]
    return days, weights * len(kernel_means) / weights.sum()


def _create_initial_selection(
    weekdays: IndexArray, day_count: int, first_weekday: int, required: Sequence[int]
) -> list[int]:
    """Space the days evenly, with each required day in the nearest free slot of its weekday."""
    slot_positions = (np.arange(day_count) + 0.5) * len(weekdays) / day_count
    slot_weekdays = (first_weekday + np.arange(day_count)) % DAYS_PER_WEEK
    day_by_slot: dict[int, int] = {}
    for day in required:
        free_slots = [
            slot
            for slot in range(day_count)
            if slot_weekdays[slot] == weekdays[day] and slot not in day_by_slot
        ]
        if free_slots:
            day_by_slot[min(free_slots, key=lambda slot: abs(slot_positions[slot] - day))] = day
    for slot in sorted(set(range(day_count)) - day_by_slot.keys()):
        same_weekday = np.flatnonzero(weekdays == slot_weekdays[slot])
        options = np.setdiff1d(same_weekday, [*day_by_slot.values()])
        day_by_slot[slot] = int(options[np.abs(options - slot_positions[slot]).argmin()])
    return [day_by_slot[slot] for slot in range(day_count)]
