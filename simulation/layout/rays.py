"""Low-discrepancy samples of points and sky directions, and ray tracing with Radiance."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyradiance
import shapely
from numpy.typing import NDArray

from simulation.errors import ConfigurationError
from simulation.layout.site import Array, Tower

_GOLDEN_RATIO_CONJUGATE = (np.sqrt(5) - 1) / 2
_PLASTIC_RATIO = 1.324717957244746  # the two-dimensional counterpart of the golden ratio
_RAY_BATCH_SIZE = 1_000_000
_MISS_LENGTH = 1e9  # Radiance gives a ray that hits nothing a length of 1e10


class Scene:
    """The surfaces of `towers` as a Radiance octree, which is written to `directory`."""

    def __init__(self, towers: Sequence[Tower], directory: Path) -> None:
        faces = [face for tower in towers for face in _generate_faces(tower)]
        lines = [
            " ".join([f"wall polygon face{index} 0 0 {face.size}", *map(str, face.ravel())])
            for index, face in enumerate(faces)
        ]
        scene_path = directory / "scene.rad"
        scene_path.write_text("\n".join(["void plastic wall 0 0 5 0 0 0 0 0", *lines, ""]))
        self._octree_path = directory / "scene.oct"
        self._octree_path.write_bytes(pyradiance.oconv(scene_path, frozen=True))

    def trace_sky_visibility(self, points: Array, directions: Array) -> NDArray[np.bool]:
        """Return whether each ray reaches the sky, by point and direction.

        `directions` has the shape (points, rays, 3), or (rays, 3) if all points share them.
        """
        points, directions = np.broadcast_arrays(points[:, None], directions)
        is_upward = directions[..., 2] > 0
        rays = np.concatenate([points[is_upward], directions[is_upward]], axis=1, dtype=np.float32)
        lengths = b"".join(
            pyradiance.rtrace(
                rays[start : start + _RAY_BATCH_SIZE].tobytes(),
                self._octree_path,
                header=False,
                inform="f",
                outform="f",
                outspec="L",
            )
            for start in range(0, len(rays), _RAY_BATCH_SIZE)
        )
        reaches_sky = np.zeros(is_upward.shape, bool)
        reaches_sky[is_upward] = np.frombuffer(lengths, np.float32) > _MISS_LENGTH
        return reaches_sky


def sample_points(
    region: shapely.Geometry, count: int, frame: shapely.Geometry, height: float
) -> Array:
    """Return `count` evenly spread points in `region`, at `height`.

    They are the first points inside `region` of a sequence that depends only on `frame`, so
    designs with the same `frame` share most points.

    Raises:
        ConfigurationError: `region` covers less than 0.1% of `frame`.
    """
    if region.area < 1e-3 * frame.area:
        raise ConfigurationError("The buildings leave no open ground to measure.")
    envelope = shapely.get_coordinates(shapely.oriented_envelope(frame))
    origin = envelope[0]
    axes = np.array([envelope[1] - origin, envelope[3] - origin])
    shapely.prepare(region)
    points = np.empty((0, 2))
    sampled_count = 0
    while len(points) < count:
        batch = origin + _generate_lattice(sampled_count, 2 * count) @ axes
        points = np.vstack([points, batch[shapely.contains_xy(region, batch)]])
        sampled_count += len(batch)
    return np.column_stack([points[:count], np.full(count, height)])


def sample_sky_directions(
    point_count: int, ray_count: int, *, cosine_weighted: bool = False
) -> Array:
    """Return upward unit vectors, with the shape (point_count, ray_count, 3).

    Each point gets different directions, so that the mean over points converges. Directions are
    uniform in solid angle or, with `cosine_weighted`, in illuminance on a horizontal plane.
    """
    shifts = _generate_lattice(0, point_count)
    quantiles = (np.arange(ray_count) + shifts[:, :1]) / ray_count
    azimuth = 2 * np.pi * (np.arange(ray_count) * _GOLDEN_RATIO_CONJUGATE + shifts[:, 1:])
    vertical = np.sqrt(quantiles) if cosine_weighted else quantiles
    horizontal = np.sqrt(1 - vertical**2)
    return np.stack([horizontal * np.sin(azimuth), horizontal * np.cos(azimuth), vertical], axis=-1)


def _generate_faces(tower: Tower) -> Iterator[Array]:
    """Yield the vertices of each wall, and of the roof."""
    corners = tower.corners
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        yield np.array([[*start, 0], [*end, 0], [*end, tower.height], [*start, tower.height]])
    yield np.column_stack([corners, np.full(len(corners), tower.height)])


def _generate_lattice(start: int, count: int) -> Array:
    """Return points of the unit square, of which any consecutive range is evenly spread."""
    indices = np.arange(start, start + count)[:, None]
    return np.asarray((0.5 + indices / [_PLASTIC_RATIO, _PLASTIC_RATIO**2]) % 1)
