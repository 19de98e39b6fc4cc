"""Planar polygons: read and write their vertices, and cut them into pieces that fit a window.

In this module, vertices run counterclockwise from the upper left corner, seen from outside.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from simulation.energyplus.model.fields import IdfObject, find_field_index, format_object_label
from simulation.energyplus.model.idf import Model
from simulation.errors import ConfigurationError

Points = NDArray[np.float64]
_MIN_EDGE_LENGTH = 0.05  # m; the engine merges vertices that are under 1 cm apart
_CORNERS = ("upperleftcorner", "lowerleftcorner", "lowerrightcorner", "upperrightcorner")


@dataclass(frozen=True)
class VertexOrder:
    """The vertex order that a model's GlobalGeometryRules declare."""

    is_clockwise: bool
    first_corner: int

    @classmethod
    def from_model(cls, model: Model) -> Self:
        rules = model.get_or_add_object("GlobalGeometryRules")
        corner = rules.Starting_Vertex_Position.lower()
        is_clockwise = rules.Vertex_Entry_Direction.lower() == "clockwise"
        return cls(is_clockwise, _CORNERS.index(corner) if corner in _CORNERS else 0)

    def read_vertices(self, surface: IdfObject) -> Points:
        """Return the vertices of `surface` in this module's order."""
        start = find_field_index(surface, "Vertex 1 X-coordinate")
        coordinates = [value for value in surface.obj[start:] if value != ""]
        try:
            points = np.array(coordinates, float).reshape(-1, 3)
        except ValueError as error:
            raise ConfigurationError(
                f"{format_object_label(surface)} needs three numbers per vertex: {error}."
            ) from None
        if self.is_clockwise:
            points = np.roll(points[::-1], 1, axis=0)
        return np.roll(points, self.first_corner, axis=0)

    def format_vertices(self, points: Points) -> list[float]:
        """Return the IDF fields of `points`: the vertex count and the reordered coordinates."""
        points = np.roll(points, -self.first_corner, axis=0)
        if self.is_clockwise:
            points = np.roll(points[::-1], 1, axis=0)
        return [len(points), *points.round(6).ravel().tolist()]


@dataclass(frozen=True)
class Plane:
    """A surface's local coordinate system: x to the right and y upward, seen from outside."""

    origin: Points
    axes: Points
    normal: Points

    @classmethod
    def from_points(cls, points: Points, right: Points | None = None) -> Self:
        """Fit a plane to a polygon. If it is horizontal, x follows `right` or the longest edge."""
        normal = _compute_vector_area(points) / compute_area(points)
        if abs(normal[2]) <= 0.999:
            x_axis = np.cross([0.0, 0.0, 1.0], normal)
        elif right is not None:
            x_axis = right
        else:
            edges = np.roll(points, -1, axis=0) - points
            x_axis = edges[np.linalg.norm(edges, axis=1).argmax()]
        x_axis = x_axis / np.linalg.norm(x_axis)
        return cls(points[0], np.array([x_axis, np.cross(normal, x_axis)]), normal)

    def to_local(self, points: Points) -> Points:
        return (points - self.origin) @ self.axes.T

    def to_world(self, local_points: Points) -> Points:
        return self.origin + local_points @ self.axes


def _compute_vector_area(points: Points) -> Points:
    return np.asarray(np.cross(points, np.roll(points, -1, axis=0)).sum(axis=0) / 2)


def compute_area(points: Points) -> float:
    return float(np.linalg.norm(_compute_vector_area(points)))


def find_free_pieces(outline: Points, obstacles: Sequence[Points]) -> list[Points]:
    """Cut `outline` into vertical trapezoids, and omit the strips that contain `obstacles`."""
    plane = Plane.from_points(outline)
    vertices = _remove_collinear_vertices(plane.to_local(outline))
    obstacle_xs = (plane.to_local(obstacle)[:, 0] for obstacle in obstacles)
    blocked_ranges = [(xs.min(), xs.max()) for xs in obstacle_xs]
    edges = list(zip(vertices.tolist(), np.roll(vertices, -1, axis=0).tolist(), strict=True))
    pieces = []
    for left, right in pairwise(sorted({*vertices[:, 0], *np.ravel(blocked_ranges)})):
        middle = (left + right) / 2
        is_blocked = any(low < middle < high for low, high in blocked_ranges)
        if is_blocked or right - left < 2 * _MIN_EDGE_LENGTH:
            continue
        # For each edge that crosses the strip, its height at the left and at the right boundary.
        crossings = sorted(
            (
                [_interpolate_height(start, end, x) for x in (left, right)]
                for start, end in edges
                if (start[0] < middle) != (end[0] < middle)
            ),
            key=sum,
        )
        for bottom, top in zip(crossings[::2], crossings[1::2], strict=True):
            corners = [(left, top[0]), (left, bottom[0]), (right, bottom[1]), (right, top[1])]
            piece = _remove_short_edges(np.array(corners))
            if len(piece) >= 3:
                pieces.append(plane.to_world(piece))
    return pieces


def _interpolate_height(start: Sequence[float], end: Sequence[float], x: float) -> float:
    return start[1] + (end[1] - start[1]) * (x - start[0]) / (end[0] - start[0])


def split_piece(piece: Points, weights: Sequence[float]) -> list[Points]:
    """Cut a result of `find_free_pieces` into strips whose areas are proportional to `weights`."""
    if len(weights) == 1:
        return [piece]
    # A triangle is a trapezoid whose second parallel edge has zero length.
    left = piece[:2]
    right = piece[[-1, 2]]
    left_length, right_length = (np.linalg.norm(edge[1] - edge[0]) for edge in (left, right))
    fractions = np.cumsum(weights)[:-1] / sum(weights)
    cut_lengths = np.sqrt(left_length**2 + fractions * (right_length**2 - left_length**2))
    offsets = fractions * (left_length + right_length) / (left_length + cut_lengths)
    edges = [left, *(left + offset * (right - left) for offset in offsets), right]
    strips = [np.array([*first, *second[::-1]]) for first, second in pairwise(edges)]
    strips[-1] = strips[-1][: len(piece)]
    return strips


def _remove_short_edges(vertices: Points) -> Points:
    lengths = np.linalg.norm(vertices - np.roll(vertices, 1, axis=0), axis=1)
    return np.asarray(vertices[lengths > _MIN_EDGE_LENGTH])


def _remove_collinear_vertices(vertices: Points) -> Points:
    incoming = vertices - np.roll(vertices, 1, axis=0)
    outgoing = np.roll(vertices, -1, axis=0) - vertices
    cross_products = incoming[:, 0] * outgoing[:, 1] - incoming[:, 1] * outgoing[:, 0]
    return np.asarray(vertices[abs(cross_products) > 1e-6])


def shrink_polygon(points: Points, area_fraction: float) -> Points:
    """Scale a polygon about its center to `area_fraction` of its area."""
    center = points.mean(axis=0)
    return np.asarray(center + (points - center) * np.sqrt(area_fraction))
