"""A building's ground floor: its windows, and the rays that leave through them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import get_args

import numpy as np
import shapely
from numpy.typing import NDArray

from simulation.layout.rays import sample_points, sample_sky_directions
from simulation.layout.settings import Side, Windows
from simulation.layout.site import Array, Tower

WORK_PLANE_HEIGHT = 0.75  # m
WINDOW_POINT_HEIGHT = 0.8  # m
INDOOR_RAY_COUNT = 1024
_WALL_OFFSET = 0.005  # m, so that a ray does not hit the wall that it starts from
_POINT_BATCH_SIZE = 256


@dataclass(frozen=True)
class WindowRays:
    """Rays from indoor points through windows, in local coordinates and so for any design."""

    points: Array
    point_indices: NDArray[np.intp]
    """For each ray, the index in `points` of its indoor point."""
    origins: Array
    """For each ray, the point at which it leaves the building."""
    directions: Array


def compute_window_points(tower: Tower, windows: Windows) -> Array:
    """Return a point just outside each window on `windows.sides`, in site coordinates."""
    points = []
    for start, tangent, normal, length, bay_count in zip(
        tower.local_corners, *_compute_facades(tower.local_corners, windows), strict=True
    ):
        bearing = np.degrees(np.arctan2(*normal))
        side = get_args(Side)[int((bearing + 45) % 360 // 90)]
        if side in windows.sides:
            bay_centers = length / 2 + (np.arange(bay_count) - (bay_count - 1) / 2) * windows.bay
            points += [
                [*start + distance * tangent + _WALL_OFFSET * normal, WINDOW_POINT_HEIGHT]
                for distance in bay_centers
            ]
    return tower.to_site_coordinates(np.array(points).reshape(-1, 3))


def compute_window_rays(tower: Tower, windows: Windows, point_count: int) -> WindowRays:
    """Sample `point_count` points on the work plane, and keep their rays that pass a window."""
    return _compute_window_rays(
        tower.local_corners.tobytes(), windows.model_dump_json(), point_count
    )


@lru_cache(maxsize=200)  # the arguments are serialized to make them hashable
def _compute_window_rays(corner_bytes: bytes, windows_json: str, point_count: int) -> WindowRays:
    windows = Windows.model_validate_json(windows_json)
    corners = np.frombuffer(corner_bytes).reshape(-1, 2)
    floor = shapely.polygons(corners)
    points = sample_points(floor, point_count, floor, WORK_PLANE_HEIGHT)
    directions = sample_sky_directions(point_count, INDOOR_RAY_COUNT, cosine_weighted=True)
    ray_batches = []
    for start in range(0, point_count, _POINT_BATCH_SIZE):
        batch = slice(start, start + _POINT_BATCH_SIZE)
        is_exit, origins = _intersect_windows(corners, windows, points[batch], directions[batch])
        point_indices = start + np.nonzero(is_exit)[0]
        ray_batches.append((point_indices, origins[is_exit], directions[batch][is_exit]))
    return WindowRays(points, *map(np.concatenate, zip(*ray_batches, strict=True)))


def _compute_facades(corners: Array, windows: Windows) -> tuple[Array, Array, Array, Array]:
    """Return the unit tangent, outward normal, length and number of bays of each facade."""
    edges = np.roll(corners, -1, axis=0) - corners
    lengths = np.linalg.norm(edges, axis=1)
    tangents = edges / lengths[:, None]
    normals = tangents[:, ::-1] * [1, -1]
    return tangents, normals, lengths, np.floor(lengths / windows.bay + 1e-9)


def _intersect_windows(
    corners: Array, windows: Windows, points: Array, directions: Array
) -> tuple[NDArray[np.bool], Array]:
    """Return whether each ray's first intersection with a wall is in a window, and that point."""
    min_distance = np.full(directions.shape[:2], np.inf)
    is_glazed = np.zeros(directions.shape[:2], bool)
    for start, tangent, normal, length, bay_count in zip(
        corners, *_compute_facades(corners, windows), strict=True
    ):
        offset = points[:, None, :2] - start
        outward = directions[..., :2] @ normal
        distance = (_WALL_OFFSET - offset @ normal) / np.maximum(outward, 1e-12)
        # Along the facade, from its center.
        facade_x = offset @ tangent + distance * (directions[..., :2] @ tangent) - length / 2
        is_hit = (outward > 0) & (distance > 0) & (distance < min_distance)
        is_hit &= abs(facade_x) <= length / 2 + _WALL_OFFSET
        half_span = bay_count * windows.bay / 2
        bay_x = (facade_x + half_span) % windows.bay - windows.bay / 2
        has_glass = (abs(facade_x) < half_span) & (abs(bay_x) <= windows.width / 2)
        min_distance[is_hit] = distance[is_hit]
        is_glazed[is_hit] = has_glass[is_hit]
    origins = points[:, None] + np.where(is_glazed, min_distance, 0)[..., None] * directions
    above_sill = origins[..., 2] - windows.sill
    return is_glazed & (above_sill >= 0) & (above_sill <= windows.height), origins
