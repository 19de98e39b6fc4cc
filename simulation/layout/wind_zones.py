"""Röckle's initial wind field: stagnant upwind of each building, and reversed in its lee."""

from collections.abc import Sequence

import numpy as np

from simulation.layout.site import Array, Tower

# The UTCI uses the same value to relate the wind at a person to the wind at 10 m.
_ROUGHNESS_LENGTH = 0.01  # m, of open ground


def compute_wind_profile(height: Array | float) -> Array:
    """Return the undisturbed speed at `height`, relative to the speed at 10 m."""
    return np.asarray(np.log(height / _ROUGHNESS_LENGTH) / np.log(10 / _ROUGHNESS_LENGTH))


def compute_initial_speeds(
    towers: Sequence[Tower], points: Array, heights: Array, downwind: Array
) -> Array:
    """Return the speed along the unit vector `downwind`, by point and height.

    Where the zones of several towers overlap, the lowest speed applies.
    """
    # In these coordinates x runs with the wind, and y across it.
    axes = np.array([downwind, [-downwind[1], downwind[0]]]).T
    x, y = (points @ axes).T
    free_speeds = compute_wind_profile(heights)
    speeds = np.tile(free_speeds, (len(points), 1))
    outlines = [tower.corners @ axes for tower in towers]
    for tower, outline in zip(towers, outlines, strict=True):
        height = tower.height
        roof_speed = compute_wind_profile(height)
        left = outline[:, 1].min()
        right = outline[:, 1].max()
        width = right - left
        depth = tower.shape.area / width
        aspect_ratio = width / height
        indices = np.flatnonzero((y > left) & (y < right))
        front, back = _intersect_outline(outline, y[indices])
        behind = (x[indices] - back)[:, None]
        ahead = (front - x[indices])[:, None]
        lateral_factor = (1 - ((2 * y[indices] - left - right) / width) ** 2)[:, None]

        upwind_length = 2 * width / (1 + 0.8 * aspect_ratio)
        upwind_extent = upwind_length * _compute_ellipsoid_extent(
            lateral_factor, heights / (0.6 * height)
        )
        cavity_length = 1.8 * width / ((depth / height) ** 0.3 * (1 + 0.24 * aspect_ratio))
        cavity_extent = cavity_length * _compute_ellipsoid_extent(lateral_factor, heights / height)
        lee_distance = behind / np.maximum(cavity_extent, 1e-9)  # in cavity lengths
        wake_speeds = free_speeds * (1 - np.maximum(lee_distance, 1) ** -1.5)
        zone_speeds = np.where(lee_distance < 1, -roof_speed * (1 - lee_distance) ** 2, wake_speeds)
        zone_speeds = np.where((behind >= 0) & (lee_distance < 3), zone_speeds, free_speeds)
        zone_speeds = np.where((ahead >= 0) & (ahead < upwind_extent), 0, zone_speeds)

        for other_tower, other_outline in zip(towers, outlines, strict=True):
            if other_outline[:, 1].max() > left and other_outline[:, 1].min() < right:
                # A building within the cavity turns it into a street canyon, with one vortex.
                gap = (_intersect_outline(other_outline, y[indices])[0] - back)[:, None]
                is_in_gap = (behind >= 0) & (behind < gap)
                is_canyon = is_in_gap & (gap < cavity_extent) & (heights < other_tower.height)
                gap_fraction = behind / np.where(is_canyon, gap, np.inf)
                vortex_speeds = -4 * roof_speed * gap_fraction * (1 - gap_fraction)
                zone_speeds = np.where(is_canyon, vortex_speeds, zone_speeds)
        speeds[indices] = np.minimum(speeds[indices], zone_speeds)
    return speeds


def _compute_ellipsoid_extent(lateral_factor: Array, relative_heights: Array) -> Array:
    """Return a zone's extent along the wind, relative to its maximum."""
    return np.asarray(np.sqrt(lateral_factor * np.maximum(1 - relative_heights**2, 0)))


def _intersect_outline(outline: Array, y: Array) -> tuple[Array, Array]:
    """Return the x at which each line `y` enters and leaves `outline`; infinite if it misses."""
    x0, y0 = outline.T
    x1, y1 = np.roll(outline, -1, axis=0).T
    is_crossed = (y0 <= y[:, None]) != (y1 <= y[:, None])
    x = x0 + (y[:, None] - y0) * (x1 - x0) / np.where(y1 == y0, 1, y1 - y0)
    return np.where(is_crossed, x, np.inf).min(axis=1), np.where(is_crossed, x, -np.inf).max(axis=1)
