"""The five outputs of a layout, each evaluated at a set of points."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from simulation.layout import comfort, ground_floor
from simulation.layout.climate import Climate
from simulation.layout.rays import Scene, sample_points, sample_sky_directions
from simulation.layout.site import Array, Site, Tower
from simulation.layout.wind import PEDESTRIAN_HEIGHT, WindField

PointValues = tuple[Array, Array]
"""The coordinates of the points, and the value at each point."""

_WINDOW_RAY_COUNT = 1024
_PEDESTRIAN_RAY_COUNT = 64
_SECTOR_DEGREES = 45  # wind directions within one sector share a wind field


@dataclass(frozen=True)
class Layout:
    """One design's buildings on the site."""

    site: Site
    climate: Climate
    towers: list[Tower]
    """The site's buildings and the neighbouring ones."""
    scene: Scene

    def compute_daylight_factor(self) -> PointValues:
        """Compute the sky component, in percent: a uniform sky and no reflections."""
        settings = self.site.settings
        towers = [tower for tower in self.towers if tower.measured]
        # Allocate points by floor area. Rounding the cumulative sums preserves the total.
        areas = np.cumsum([0, *(shapely.polygons(tower.local_corners).area for tower in towers)])
        counts = np.diff(np.round(areas / areas[-1] * settings.points.daylight)).astype(int)
        points = []
        ray_batches = []
        for tower, count, offset in zip(towers, counts, np.cumsum(counts) - counts, strict=True):
            if count:
                rays = ground_floor.compute_window_rays(tower, settings.windows, int(count))
                points.append(tower.to_site_coordinates(rays.points))
                origins = tower.to_site_coordinates(rays.origins)
                directions = tower.rotate_vectors(rays.directions)
                ray_batches.append((offset + rays.point_indices, origins, directions))
        point_indices, origins, directions = map(np.concatenate, zip(*ray_batches, strict=True))
        reaches_sky = self.scene.trace_sky_visibility(origins, directions[:, None])[:, 0]
        sky_ray_counts = np.bincount(point_indices, reaches_sky, counts.sum())
        sky_fractions = sky_ray_counts / ground_floor.INDOOR_RAY_COUNT
        return np.concatenate(points), 100 * settings.windows.transmittance * sky_fractions

    def compute_window_sun_hours(self) -> PointValues:
        return self._compute_sun_hours(self.window_points)

    def compute_sky_view(self) -> PointValues:
        """Compute the percentage of the sky that is visible from each window."""
        sky_fractions = self._compute_sky_fraction(self.window_points, _WINDOW_RAY_COUNT)
        return self.window_points, 100 * sky_fractions

    def compute_site_sun_hours(self) -> PointValues:
        return self._compute_sun_hours(self._sample_outdoor_points(self.site.settings.points.site))

    def compute_utci(self) -> PointValues:
        """Compute each point's mean UTCI over the hours."""
        points = self._sample_outdoor_points(self.site.settings.points.utci)
        weather = self.climate.weather
        sun_directions = self.climate.compute_sun_directions(60)
        is_sunlit = self.scene.trace_sky_visibility(points, sun_directions)
        sky_fractions = self._compute_sky_fraction(points, _PEDESTRIAN_RAY_COUNT)
        radiant_temperature = comfort.compute_radiant_temperature(
            weather, sun_directions, is_sunlit.astype(float), sky_fractions
        )
        wind_speed = self._compute_wind_speed(points)
        utci = comfort.compute_utci(
            weather["air"], radiant_temperature, wind_speed, weather["humidity"]
        )
        return points, utci.mean(axis=1)

    @cached_property
    def window_points(self) -> Array:
        windows = self.site.settings.windows
        towers = [tower for tower in self.towers if tower.measured]
        return np.concatenate(
            [ground_floor.compute_window_points(tower, windows) for tower in towers]
        )

    def _sample_outdoor_points(self, count: int) -> Array:
        footprints = shapely.union_all([tower.shape for tower in self.towers])
        open_ground = self.site.boundary - footprints
        return sample_points(open_ground, count, self.site.boundary, PEDESTRIAN_HEIGHT)

    def _compute_sun_hours(self, points: Array) -> PointValues:
        step_minutes = self.site.settings.sun_minutes
        sun_directions = self.climate.compute_sun_directions(step_minutes)
        is_sunlit = self.scene.trace_sky_visibility(points, sun_directions)
        return points, is_sunlit.sum(axis=1) * step_minutes / 60

    def _compute_sky_fraction(self, points: Array, ray_count: int) -> Array:
        directions = sample_sky_directions(len(points), ray_count)
        return np.asarray(self.scene.trace_sky_visibility(points, directions).mean(axis=1))

    def _compute_wind_speed(self, points: Array) -> Array:
        """Return the equivalent wind speed at 10 m, by point and hour."""
        weather = self.climate.weather
        wind_field = WindField(self.towers, self.site.boundary)
        sector_indices = np.round(weather["direction"] / _SECTOR_DEGREES)
        bearings = (sector_indices * _SECTOR_DEGREES % 360).tolist()
        speed_ratios = {
            bearing: wind_field.compute_speed_ratio(bearing, points) for bearing in set(bearings)
        }
        return np.column_stack([speed_ratios[bearing] for bearing in bearings]) * weather["wind"]


class Metric(NamedTuple):
    compute: Callable[[Layout], PointValues]
    unit: str


METRICS = {
    "daylight_factor": Metric(Layout.compute_daylight_factor, "%"),
    "window_sun_hours": Metric(Layout.compute_window_sun_hours, "h"),
    "sky_view": Metric(Layout.compute_sky_view, "%"),
    "site_sun_hours": Metric(Layout.compute_site_sun_hours, "h"),
    "utci": Metric(Layout.compute_utci, "°C"),
}
