"""A diagnostic wind field: the smallest correction of an initial field that conserves mass."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.linalg import eigh
from scipy.ndimage import map_coordinates
from scipy.sparse.linalg import LinearOperator, cg

from simulation.errors import ConfigurationError
from simulation.layout.site import Array, Tower
from simulation.layout.wind_zones import compute_initial_speeds, compute_wind_profile

PEDESTRIAN_HEIGHT = 1.5  # m, the center of the lowest cells
_CELL_SIZE = 4.0  # m
_MARGIN = 60.0  # m, around the site
_MAX_COLUMN_COUNT = 12_000
_LEVEL_GROWTH_FACTOR = 1.3  # of the cell height, from one level to the next
_TOLERANCE = 1e-3


class WindField:
    """A finite-volume grid over `site`, with the axes east, north and up.

    A cell that a wall cuts is partly open, so the field varies smoothly with a building's position.
    """

    def __init__(
        self, towers: Sequence[Tower], site: shapely.Geometry, cell_size: float = _CELL_SIZE
    ) -> None:
        lower, upper = np.reshape(site.bounds, (2, 2)) + np.array([[-_MARGIN], [_MARGIN]])
        # Larger sites get larger cells.
        cell_size *= max(1, np.sqrt(np.prod(upper - lower) / _MAX_COLUMN_COUNT) / _CELL_SIZE)
        self._cell_size = cell_size
        self._towers = towers
        self._lower_corner = lower
        horizontal_edges = [
            start + cell_size * np.arange((end - start) // cell_size + 2)
            for start, end in zip(lower, upper, strict=True)
        ]
        self._edges = [*horizontal_edges, _compute_levels(towers)]
        self._widths = [
            _reshape_along_axis(np.diff(edges), axis) for axis, edges in enumerate(self._edges)
        ]
        self._centers = [(edges[1:] + edges[:-1]) / 2 for edges in self._edges]
        self._open_fractions = self._compute_open_fractions()
        self._open_areas = []
        self._conductances = []
        self._eigenvectors = []
        axis_eigenvalues = []
        for axis, (edges, centers) in enumerate(zip(self._edges, self._centers, strict=True)):
            distances = np.diff([edges[0], *centers, edges[-1]])
            if axis == 2:
                distances[0] = np.inf  # nothing flows through the ground
            face_fractions = np.minimum(*_get_face_neighbors(self._open_fractions, axis))
            open_areas = face_fractions * self._compute_face_areas(axis)
            self._open_areas.append(open_areas)
            self._conductances.append(open_areas / _reshape_along_axis(distances, axis))
            # Without buildings the equation is separable by axis, which gives the preconditioner.
            gradient = np.diff(np.eye(len(centers) + 2)[:, 1:-1], axis=0)
            eigenvalues, eigenvectors = eigh(
                gradient.T / distances @ gradient, np.diag(np.diff(edges))
            )
            self._eigenvectors.append(eigenvectors)
            axis_eigenvalues.append(_reshape_along_axis(eigenvalues, axis))
        self._eigenvalues = axis_eigenvalues[0] + axis_eigenvalues[1] + axis_eigenvalues[2]

    def _compute_face_areas(self, axis: int) -> Array:
        return np.asarray(self._widths[axis - 1] * self._widths[axis - 2])

    def _compute_open_fractions(self) -> Array:
        """Return the fraction of each cell's volume that is outside the buildings."""
        x, y, z = self._edges
        fractions = np.ones([len(centers) for centers in self._centers])
        for tower in self._towers:
            footprint = tower.shape
            west, south, east, north = footprint.bounds
            i, j = np.ix_((x[1:] > west) & (x[:-1] < east), (y[1:] > south) & (y[:-1] < north))
            cells = shapely.box(x[i], y[j], x[i + 1], y[j + 1])
            covered_areas = shapely.area(shapely.intersection(cells, footprint))
            height_fractions = np.clip((tower.height - z[:-1]) / np.diff(z), 0, 1)
            fractions[i, j] -= covered_areas[..., None] / self._cell_size**2 * height_fractions
        return np.where(fractions > 1e-3, fractions, 0)

    def compute_flows(self, bearing: float) -> list[Array]:
        """Return the flow through the cell faces of each axis, for 1 m/s at 10 m.

        `bearing` is the direction that the wind comes from, in degrees clockwise from north.

        Raises:
            ConfigurationError: The solver does not converge.
        """
        downwind = -np.array([np.sin(np.radians(bearing)), np.cos(np.radians(bearing))])
        points = np.stack(np.meshgrid(*self._centers[:2], indexing="ij"), axis=-1).reshape(-1, 2)
        shape = self._open_fractions.shape
        speeds = compute_initial_speeds(self._towers, points, self._centers[2], downwind)
        speeds = speeds.reshape(shape)
        initial_flows = [
            component * np.add(*_get_face_neighbors(speeds, axis)) / 2 * self._open_areas[axis]
            for axis, component in enumerate((*downwind, 0))
        ]

        def compute_pressure_flows(pressure: Array) -> list[Array]:
            return [
                -conductance * np.diff(pressure.reshape(shape), axis=axis, prepend=0, append=0)
                for axis, conductance in enumerate(self._conductances)
            ]

        def apply_laplacian(pressure: Array) -> Array:
            return _compute_outflow(compute_pressure_flows(pressure))

        operator_shape = (self._open_fractions.size,) * 2
        pressure, status = cg(
            LinearOperator(operator_shape, apply_laplacian, dtype=float),
            -_compute_outflow(initial_flows),
            rtol=_TOLERANCE,
            atol=1e-6,
            maxiter=500,
            M=LinearOperator(operator_shape, self._apply_preconditioner, dtype=float),
        )
        if status:
            raise ConfigurationError(f"The wind field from {bearing:g}° does not converge.")
        corrections = compute_pressure_flows(pressure)
        return [flow + change for flow, change in zip(initial_flows, corrections, strict=True)]

    def _apply_preconditioner(self, outflow: Array) -> Array:
        """Solve exactly for the pressure that `outflow` would need on a site without buildings."""
        values = outflow.reshape(self._open_fractions.shape)
        for eigenvectors in self._eigenvectors:  # each product moves its axis to the end
            values = np.tensordot(values, eigenvectors, (0, 0))
        values = values / self._eigenvalues
        for eigenvectors in self._eigenvectors:
            values = np.tensordot(values, eigenvectors, (0, 1))
        return values.ravel()

    def compute_speed_ratio(self, bearing: float, points: Array) -> Array:
        """Return the pedestrian-level speed at `points`, relative to that on open ground."""
        velocities = []
        for axis, flows in enumerate(self.compute_flows(bearing)[:2]):
            flow_sums = np.add(*_get_adjacent_pairs(flows[..., 0], axis))
            area_sums = np.add(*_get_adjacent_pairs(self._open_areas[axis][..., 0], axis))
            velocities.append(flow_sums / np.maximum(area_sums, 1e-9))
        weights = self._open_fractions[..., 0]
        grid_coordinates = ((points[:, :2] - self._lower_corner) / self._cell_size - 0.5).T
        weighted_speed = map_coordinates(np.hypot(*velocities) * weights, grid_coordinates, order=1)
        weight = map_coordinates(weights, grid_coordinates, order=1)
        speed = weighted_speed / np.maximum(weight, 1e-9)
        return np.asarray(speed / compute_wind_profile(PEDESTRIAN_HEIGHT))


def _compute_levels(towers: Sequence[Tower]) -> Array:
    """Return the heights of the cell edges, up to 200 m or twice the tallest tower."""
    top = max(200, 2 * max((tower.height for tower in towers), default=0))
    levels = [0.0, 2 * PEDESTRIAN_HEIGHT]
    while levels[-1] < top:
        levels.append(levels[-1] + _LEVEL_GROWTH_FACTOR * (levels[-1] - levels[-2]))
    return np.array(levels)


def _reshape_along_axis(values: Array, axis: int) -> Array:
    return values.reshape([-1 if other == axis else 1 for other in range(3)])


def _get_adjacent_pairs(values: Array, axis: int) -> tuple[Array, Array]:
    return np.delete(values, -1, axis), np.delete(values, 0, axis)


def _get_face_neighbors(values: Array, axis: int) -> tuple[Array, Array]:
    """Return the cell values before and after each face. Boundary cells are repeated."""
    padding = [(1, 1) if other == axis else (0, 0) for other in range(3)]
    return _get_adjacent_pairs(np.pad(values, padding, "edge"), axis)


def _compute_outflow(flows: list[Array]) -> Array:
    return np.asarray(sum(np.diff(flow, axis=axis) for axis, flow in enumerate(flows))).ravel()
