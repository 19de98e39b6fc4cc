"""Compile the rules of `Site.find_violation` to arithmetic for a model's ONNX graph."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import shapely

from simulation.layout.site import Site, Tower
from simulation.spec import ParameterBinding
from surrogate.data.card import Column
from surrogate.data.dataset import Array, IndexArray
from surrogate.onnx.graph import ArrayOrNode, to_column
from surrogate.training.output_bounds import Range
from sweeps.datasets.formulas import read_parameters

logger = logging.getLogger(__name__)

_TOLERANCE = 1e-6  # m, by which footprints may overlap each other or the site's boundary
_MAX_VERTEX_EDGE_PAIRS = 10_000  # bounds the size and the latency of the graph
_MIN_CROSS_PRODUCT = 1e-18  # above the rounding error for collinear edges


def compile_layout_rules(
    site: Site, inputs: list[Column], ranges: Mapping[str, Range]
) -> dict[str, Callable[[ArrayOrNode], ArrayOrNode]]:
    """Return functions for `Domain.constraints`, which flag the rows that violate a rule.

    Footprints that cannot meet within the parameters' `ranges` are not compared.
    """
    neutral_site = Site(site.settings, {})
    towers = neutral_site.place_towers({})
    placement = _Placement(list(site.settings.buildings), towers, inputs, site.bindings)
    rules: dict[str, Callable[[ArrayOrNode], ArrayOrNode]] = {
        "the layout's heights": _HeightRule(
            placement, site.settings.storey, site.settings.floor_area_tolerance
        )
    }
    footprints = _FootprintRule.from_site(site, placement, ranges)
    if len(footprints.vertex_indices) > _MAX_VERTEX_EDGE_PAIRS:
        logger.warning(
            "`extrapolated` does not test the layout's spacing and boundary: that needs more than "
            f"{_MAX_VERTEX_EDGE_PAIRS:,} pairs of a corner and an edge."
        )
    elif len(footprints.vertex_indices):
        rules["the layout's spacing and boundary"] = footprints
    return rules


@dataclass(frozen=True)
class _Placement:
    """The buildings as drawn, and the parameters that move them."""

    names: list[str]
    towers: list[Tower]
    inputs: list[Column]
    bindings: Mapping[str, ParameterBinding]

    def read_attribute(self, x: ArrayOrNode, attribute: str) -> ArrayOrNode:
        """Return a column per building: the parameter NAME_`attribute`, or the drawn value."""
        defaults = {
            f"{name}_{attribute}": tower.height if attribute == "height" else 0.0
            for name, tower in zip(self.names, self.towers, strict=True)
        }
        columns = read_parameters(x, self.inputs, self.bindings, defaults)
        return np.concatenate(list(map(to_column, columns)), axis=1)

    def compute_envelope(self, index: int, ranges: Mapping[str, Range]) -> shapely.Polygon:
        """Return a box that contains the footprint `index` in every design within `ranges`."""
        name = self.names[index]
        tower = self.towers[index]
        extent = np.array([tower.local_corners.min(axis=0), tower.local_corners.max(axis=0)])
        if f"{name}_rotation" in self.bindings:
            extent = np.hypot(*tower.local_corners.T).max() * np.array([[-1, -1], [1, 1]])
        shifts = np.transpose([self._get_range(f"{name}_{axis}", ranges) for axis in "xy"])
        return shapely.box(*(tower.center + extent + shifts).ravel())

    def _get_range(self, name: str, ranges: Mapping[str, Range]) -> Range:
        binding = self.bindings.get(name)
        if binding is None:
            return 0.0, 0.0
        values = list(map(float, binding.option_values))
        if name in ranges and values == list(binding.options):
            return ranges[name]
        return min(values), max(values)


@dataclass(frozen=True)
class _HeightRule:
    """A building needs one storey, and the total floor area must stay within its tolerance."""

    placement: _Placement
    storey_height: float
    floor_area_tolerance: float | None

    def __call__(self, x: ArrayOrNode) -> ArrayOrNode:
        heights = self.placement.read_attribute(x, "height")
        is_too_low = _count_true(heights < self.storey_height) > 0.5
        if self.floor_area_tolerance is None:
            return is_too_low
        drawn_heights = np.array([[tower.height for tower in self.placement.towers]])
        change = self._compute_floor_area(heights) / self._compute_floor_area(drawn_heights)[0] - 1
        return is_too_low | (np.abs(change) > self.floor_area_tolerance + 1e-9)

    def _compute_floor_area(self, heights: ArrayOrNode) -> ArrayOrNode:
        areas = np.array([tower.shape.area for tower in self.placement.towers])
        return np.sum(np.maximum(np.floor(heights / self.storey_height + 1e-6), 1) * areas, axis=1)


@dataclass(frozen=True)
class _FootprintRule:
    """Two outlines conflict if a vertex is near an edge, edges cross, or one encloses a vertex.

    The site is the last outline. It does not move, and must enclose the vertices of the others.
    """

    placement: _Placement
    outlines: Sequence[Array]
    """Counterclockwise vertices, relative to each building's centroid."""
    vertex_indices: IndexArray
    edge_indices: IndexArray
    """With `vertex_indices`, the pairs to compare. An edge has the index of its first vertex."""
    spacing: float

    @classmethod
    def from_site(cls, site: Site, placement: _Placement, ranges: Mapping[str, Range]) -> Self:
        spacing = site.settings.spacing
        shapes = [shapely.Polygon(tower.local_corners) for tower in placement.towers]
        # Without a spacing, buildings may share a wall.
        outlines = [_offset_outline(shape, 0 if spacing else -_TOLERANCE) for shape in shapes]
        outlines.append(_offset_outline(site.boundary, _TOLERANCE))
        envelopes = [placement.compute_envelope(index, ranges) for index in range(len(shapes))]
        outline_pairs = [
            (first, second)
            for first, second in combinations(range(len(shapes)), 2)
            if envelopes[first].distance(envelopes[second]) <= spacing
        ]
        outline_pairs += [
            (index, len(shapes))
            for index, envelope in enumerate(envelopes)
            if not site.boundary.covers(envelope)
        ]
        outline_indices = _get_outline_indices(outlines)
        is_compared = np.zeros((len(outlines), len(outlines)), bool)
        for first, second in outline_pairs:
            is_compared[first, second] = is_compared[second, first] = True
        vertex_indices, edge_indices = np.nonzero(
            is_compared[np.ix_(outline_indices, outline_indices)]
        )
        return cls(placement, outlines, vertex_indices, edge_indices, spacing)

    def __call__(self, x: ArrayOrNode) -> ArrayOrNode:
        outline_indices = _get_outline_indices(self.outlines)
        successors = np.concatenate(
            [
                np.roll(np.flatnonzero(outline_indices == index), -1)
                for index in range(len(self.outlines))
            ]
        )
        vertices = self.vertex_indices
        edges = self.edge_indices
        east, north = self._transform_vertices(x, outline_indices)
        edge_x, edge_y = ((axis[:, successors] - axis)[:, edges] for axis in (east, north))
        offset_x, offset_y = (axis[:, vertices] - axis[:, edges] for axis in (east, north))
        is_site = outline_indices == len(self.outlines) - 1

        points = np.vstack(self.outlines)
        squared_lengths = ((points[successors] - points) ** 2).sum(axis=1)[edges]
        projections = (offset_x * edge_x + offset_y * edge_y) / squared_lengths
        projections = np.minimum(np.maximum(projections, 0), 1)
        gap_x = offset_x - projections * edge_x
        gap_y = offset_y - projections * edge_y
        limits = np.where(is_site[vertices] | is_site[edges], 0, self.spacing - _TOLERANCE)
        limits = np.maximum(limits, _TOLERANCE / 10)
        near_count = _count_true(gap_x * gap_x + gap_y * gap_y < limits**2)

        # Pairs are sorted, so a pair's index follows from its code.
        codes = vertices * len(outline_indices) + edges
        next_pairs = np.searchsorted(codes, successors[vertices] * len(outline_indices) + edges)
        swapped_pairs = np.searchsorted(codes, edges * len(outline_indices) + vertices)
        sides = edge_x * offset_y - edge_y * offset_x
        straddles = sides * sides[:, next_pairs]
        crosses = np.maximum(straddles, straddles[:, swapped_pairs]) < -_MIN_CROSS_PRODUCT

        # Each edge's term of the vertex's winding number, which is 1 inside an outline.
        is_above = (north[:, edges] > north[:, vertices]).astype(np.float64)
        ends_above = (north[:, successors[edges]] > north[:, vertices]).astype(np.float64)
        directions = ends_above - is_above
        windings = directions * (directions * sides > 0).astype(np.float64)
        misplaced_count = np.sum(windings * np.where(is_site[edges], -1.0, 1.0), axis=1)
        misplaced_count = misplaced_count + len(np.unique(vertices[is_site[edges]]))
        return near_count + _count_true(crosses) + misplaced_count > 0.5

    def _transform_vertices(
        self, x: ArrayOrNode, outline_indices: IndexArray
    ) -> tuple[ArrayOrNode, ArrayOrNode]:
        """Return the east and north coordinates, with a column for each vertex."""
        shift_x, shift_y, degrees = (
            self.placement.read_attribute(x, attribute) for attribute in ("x", "y", "rotation")
        )
        zeros = to_column(x[:, 0] * 0)
        shift_x, shift_y, angles = (
            np.concatenate([values, zeros], axis=1)
            for values in (shift_x, shift_y, degrees * (math.pi / 180))
        )
        sin = np.sin(angles)[:, outline_indices]
        # ONNX Runtime has no cosine in double precision.
        cos = np.sin(angles + math.pi / 2)[:, outline_indices]
        outline_centers = np.array([*(tower.center for tower in self.placement.towers), (0, 0)])
        centers = outline_centers[outline_indices]
        drawn_x, drawn_y = np.vstack(self.outlines).T
        return (
            shift_x[:, outline_indices] + centers[:, 0] + cos * drawn_x + sin * drawn_y,
            shift_y[:, outline_indices] + centers[:, 1] + cos * drawn_y - sin * drawn_x,
        )


def _offset_outline(shape: shapely.Polygon, distance: float) -> Array:
    offset = shape.buffer(distance, join_style="mitre") if distance else shape
    return np.asarray(shapely.get_coordinates(shapely.orient_polygons(offset))[:-1])


def _get_outline_indices(outlines: Sequence[Array]) -> IndexArray:
    """Return the index of each vertex's outline."""
    return np.repeat(np.arange(len(outlines)), list(map(len, outlines)))


def _count_true(flags: ArrayOrNode) -> ArrayOrNode:
    return np.sum(flags.astype(np.float64), axis=1)
