"""A model's exterior surfaces and their openings, defined by vertices or as rectangles."""

import numpy as np

from simulation.energyplus.edits.measures.geometry import Plane, Points, VertexOrder
from simulation.energyplus.model.fields import IdfObject, find_field_index, get_field
from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.values import matches_any, parse_number

DETAILED_OPENING = "FenestrationSurface:Detailed"
_RECTANGULAR_OPENING_KINDS = {"WINDOW": "window", "DOOR": "door", "GLAZEDDOOR": "glassdoor"}
_RECTANGULAR_DEFAULT_TILTS = {"WALL:EXTERIOR": 90.0, "ROOF": 0.0}


def get_opening_kind(opening: IdfObject) -> str:
    """Return the surface type in lower case, such as "window", "door" or "glassdoor"."""
    kind = _RECTANGULAR_OPENING_KINDS.get(opening.obj[0].upper())
    return kind or str(opening.Surface_Type).lower()


class Surfaces:
    """An index of a model's surfaces and openings.

    Outlines run counterclockwise from the upper left corner, seen from outside, in the coordinate
    system of the model's vertices.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self.vertex_order = VertexOrder.from_model(model)
        rules = model.get_or_add_object("GlobalGeometryRules")
        self._has_relative_vertices = matches_any(rules.Coordinate_System, ["Relative"])
        self._has_relative_rectangles = matches_any(
            rules.Rectangular_Surface_Coordinate_System, ["Relative", ""]
        )
        self._zones = {zone.Name.casefold(): zone for zone in model.get_objects("Zone")}
        self._openings: dict[str, list[IdfObject]] = {}
        for opening in model.get_objects(DETAILED_OPENING, *_RECTANGULAR_OPENING_KINDS):
            self._openings.setdefault(opening.Building_Surface_Name.casefold(), []).append(opening)

    def list_exterior(self, kind: str) -> list[IdfObject]:
        """Return the exterior surfaces of `kind`, which is "Wall" or "Roof"."""
        is_wall = kind == "Wall"
        detailed = [
            surface
            for surface in self._model.get_objects("BuildingSurface:Detailed")
            if matches_any(surface.obj[2], [kind])
        ]
        detailed += self._model.get_objects("Wall:Detailed" if is_wall else "RoofCeiling:Detailed")
        exterior = [
            surface
            for surface in detailed
            if matches_any(surface.Outside_Boundary_Condition, ["Outdoors"])
        ]
        return exterior + self._model.get_objects("Wall:Exterior" if is_wall else "Roof")

    def get_openings(self, surface: IdfObject) -> list[IdfObject]:
        return self._openings.get(surface.Name.casefold(), [])

    def list_windows(self, surface: IdfObject) -> list[IdfObject]:
        return [item for item in self.get_openings(surface) if get_opening_kind(item) == "window"]

    def list_doors(self, surface: IdfObject) -> list[IdfObject]:
        """Return the openings of `surface` that are not windows."""
        return [item for item in self.get_openings(surface) if get_opening_kind(item) != "window"]

    def compute_outline(self, surface: IdfObject) -> Points:
        if (default_tilt := _RECTANGULAR_DEFAULT_TILTS.get(surface.obj[0].upper())) is None:
            return self.vertex_order.read_vertices(surface)
        azimuth, tilt, x, y, z, length, height = _read_numbers(surface, "Azimuth Angle", 7)
        tilt = np.radians(default_tilt if surface.Tilt_Angle == "" else tilt)
        north_facing_axes = np.array([[-1, 0, 0], [0, -np.cos(tilt), np.sin(tilt)]])
        corner = self._to_vertex_coordinates(surface, np.array([x, y, z]))
        axes = north_facing_axes @ _create_rotation(azimuth)
        return _create_rectangle(corner, axes, length, height)

    def compute_opening_outline(self, opening: IdfObject, surface: IdfObject) -> Points:
        if opening.obj[0].upper() not in _RECTANGULAR_OPENING_KINDS:
            return self.vertex_order.read_vertices(opening)
        x, z, length, height = _read_numbers(opening, "Starting X Coordinate", 4)
        base = self.compute_outline(surface)
        axes = Plane.from_points(base, right=base[2] - base[1]).axes
        return _create_rectangle(base[1] + np.array([x, z]) @ axes, axes, length, height)

    def compute_azimuth(self, wall: IdfObject) -> float:
        """Return the azimuth in degrees, without the building's North Axis rotation."""
        east, north, _ = Plane.from_points(self.compute_outline(wall)).normal
        zone_angle = self._read_zone_placement(wall)[0] if self._has_relative_vertices else 0.0
        return float(np.degrees(np.arctan2(east, north)) + zone_angle)

    def _read_zone_placement(self, surface: IdfObject) -> list[float]:
        """Return the relative north and the origin coordinates of the surface's zone."""
        zone = self._zones.get(surface.Zone_Name.casefold())
        return _read_numbers(zone, "Direction of Relative North", 4) if zone else [0.0] * 4

    def _to_vertex_coordinates(self, surface: IdfObject, corner: Points) -> Points:
        # A rectangle's corner has its own coordinate system. Its azimuth uses that of the vertices.
        if self._has_relative_vertices == self._has_relative_rectangles:
            return corner
        zone_angle, *origin = self._read_zone_placement(surface)
        north_axis = parse_number(self._model.get_or_add_object("Building").North_Axis) or 0.0
        if self._has_relative_vertices:
            in_building = corner @ _create_rotation(-north_axis)
            return np.asarray((in_building - origin) @ _create_rotation(-zone_angle))
        in_building = corner @ _create_rotation(zone_angle) + origin
        return np.asarray(in_building @ _create_rotation(north_axis))


def _read_numbers(item: IdfObject, first_field: str, count: int) -> list[float]:
    start = find_field_index(item, first_field)
    return [parse_number(get_field(item, start + offset)) or 0.0 for offset in range(count)]


def _create_rotation(degrees: float) -> Points:
    """Return the matrix that rotates row vectors clockwise about the vertical axis."""
    cos = np.cos(np.radians(degrees))
    sin = np.sin(np.radians(degrees))
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def _create_rectangle(lower_left: Points, axes: Points, length: float, height: float) -> Points:
    corners = np.array([[0, height], [0, 0], [length, 0], [length, height]])
    return np.asarray(lower_left + corners @ axes)
