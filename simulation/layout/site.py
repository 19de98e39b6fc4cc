"""The buildings of a design, and the rules that they must satisfy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import shapely
from numpy.typing import NDArray

from simulation.errors import ConfigurationError, format_suggestion, prefix_error_path
from simulation.hashing import compute_hash
from simulation.layout.settings import Block, LayoutSettings
from simulation.spec import Design, ParameterBinding, resolve_design

Array = NDArray[np.float64]
_ASPECTS = ("x", "y", "height", "rotation")
_CONTACT_TOLERANCE = 1e-6  # m
_RULE_KEYS = {"site", "buildings", "spacing", "floor_area_tolerance", "storey"}


@dataclass(frozen=True)
class Tower:
    """An extruded footprint. Lengths are in metres."""

    local_corners: Array
    """The corners before rotation, anticlockwise, relative to the footprint's centroid."""
    center: Array
    height: float
    rotation: float = 0.0
    """In degrees, clockwise."""
    measured: bool = False
    """Whether the ground floor counts toward the outputs."""

    def rotate_vectors(self, vectors: Array) -> Array:
        """Rotate rows of two or three dimensions by `rotation`."""
        cos = np.cos(np.radians(self.rotation))
        sin = np.sin(np.radians(self.rotation))
        matrix = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        dimension = vectors.shape[1]
        return np.asarray(vectors @ matrix[:dimension, :dimension])

    def to_site_coordinates(self, points: Array) -> Array:
        """Rotate and translate `points`, which are in the coordinates of `local_corners`."""
        offset = np.append(self.center, 0)[: points.shape[1]]
        return np.asarray(self.rotate_vectors(points) + offset)

    @property
    def corners(self) -> Array:
        return self.to_site_coordinates(self.local_corners)

    @property
    def shape(self) -> shapely.Polygon:
        return shapely.polygons(self.corners)


class Site:
    """The geometry of a layout study, and its `DesignRules`.

    Coordinates are relative to `origin`, the site's centroid, because map coordinates are too
    large for the precision of ray tracing.

    Raises:
        ConfigurationError: An outline is not a simple polygon, or a parameter in `bindings` is not
            a numeric position, height or rotation of a building.
    """

    def __init__(self, settings: LayoutSettings, bindings: Mapping[str, ParameterBinding]) -> None:
        self.settings = settings
        self.bindings = bindings
        with prefix_error_path("simulator", "site"):
            boundary = _create_polygon(settings.site)
        self.origin = np.array(boundary.centroid.coords[0])
        self.boundary = shapely.transform(boundary, lambda points: points - self.origin)
        self._initial_towers = {
            name: self._create_tower(building, "buildings", name, measured=building.measured)
            for name, building in settings.buildings.items()
        }
        self.context = [
            self._create_tower(block, "context", index, measured=False)
            for index, block in enumerate(settings.context)
        ]
        initial_towers = list(self._initial_towers.values())
        self._footprint_areas = np.array([tower.shape.area for tower in initial_towers])
        self._initial_floor_area = self._compute_floor_area(initial_towers)
        self._validate_bindings()

    def _create_tower(self, block: Block, *key_path: str | int, measured: bool) -> Tower:
        with prefix_error_path("simulator", *key_path, "footprint"):
            footprint = _create_polygon(block.footprint)
        center = np.array(footprint.centroid.coords[0])
        corners = shapely.get_coordinates(footprint)[:-1] - center
        return Tower(corners, center - self.origin, block.height, measured=measured)

    def _validate_bindings(self) -> None:
        valid_names = [f"{name}_{aspect}" for name in self._initial_towers for aspect in _ASPECTS]
        for name, binding in self.bindings.items():
            if name not in valid_names:
                raise ConfigurationError(
                    "Name a layout's parameter BUILDING_x, _y, _height or _rotation."
                    + format_suggestion(name, valid_names),
                    ("parameters", name),
                )
            if any(isinstance(value, str) for value in binding.option_values):
                raise ConfigurationError("This parameter takes numbers.", ("parameters", name))

    @property
    def key(self) -> str:
        """Hash of the parameter names and of the study keys that determine feasibility."""
        return compute_hash(self.settings.model_dump(include=_RULE_KEYS), sorted(self.bindings))

    def place_towers(self, design: Design) -> list[Tower]:
        """Return the site's buildings, without the neighbours, as `design` places them."""
        values = resolve_design(design, self.bindings)
        towers = []
        for name, tower in self._initial_towers.items():
            x, y, height, rotation = (
                float(values.get(f"{name}_{aspect}", default))
                for aspect, default in zip(_ASPECTS, (0, 0, tower.height, 0), strict=True)
            )
            center = tower.center + np.array([x, y])
            towers.append(replace(tower, center=center, height=height, rotation=rotation))
        return towers

    def find_violation(self, design: Design) -> str | None:
        """Return the first rule that `design` violates, worded as the condition that must hold."""
        towers = self.place_towers(design)
        names = list(self._initial_towers)
        for name, tower in zip(names, towers, strict=True):
            if tower.height < self.settings.storey:
                return f"{name} has at least one storey"
        tolerance = self.settings.floor_area_tolerance
        relative_change = abs(self._compute_floor_area(towers) / self._initial_floor_area - 1)
        if tolerance is not None and relative_change > tolerance + 1e-9:
            return f"the floor area is within {100 * tolerance:g}% of that drawn"
        footprints = np.array([tower.shape for tower in towers])
        is_inside = shapely.covers(self.boundary.buffer(_CONTACT_TOLERANCE), footprints)
        if not is_inside.all():
            return f"{names[is_inside.argmin()]} lies inside the site"
        spacing = self.settings.spacing
        if not spacing:  # buildings may then share a wall
            footprints = shapely.buffer(footprints, -_CONTACT_TOLERANCE)
        min_distance = max(spacing - _CONTACT_TOLERANCE, 0)
        close_pairs = shapely.STRtree(footprints).query(footprints, "dwithin", min_distance).T
        for first, second in close_pairs:
            if first < second:
                condition = f"are {spacing:g} m apart" if spacing else "do not overlap"
                return f"{names[first]} and {names[second]} {condition}"
        return None

    def _compute_floor_area(self, towers: list[Tower]) -> float:
        floor_counts = np.floor([tower.height / self.settings.storey + 1e-6 for tower in towers])
        return float(self._footprint_areas @ np.maximum(floor_counts, 1))


def _create_polygon(corners: list[tuple[float, float]]) -> shapely.Polygon:
    polygon = shapely.Polygon(corners)
    if not polygon.is_valid or polygon.area < 0.01:
        reason = "it has no area" if polygon.is_valid else shapely.is_valid_reason(polygon)
        raise ConfigurationError(
            f"These corners do not form a simple polygon ({reason}). List them in order, in metres."
        )
    return shapely.orient_polygons(shapely.remove_repeated_points(polygon).simplify(0))
