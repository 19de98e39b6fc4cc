"""The built-in measures: geometry changes that no single field expresses.

To add a measure, write a function and add it to `MEASURES`. The function takes the model and one
number, and returns the objects that it changed. Its parameter names are study file keys, and
pydantic validates the arguments against its annotations.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from simulation.energyplus.edits.measures.geometry import Plane
from simulation.energyplus.edits.measures.glazing import Glazing
from simulation.energyplus.edits.measures.plenums import exclude_plenum_surfaces
from simulation.energyplus.edits.measures.surfaces import Surfaces
from simulation.energyplus.model.fields import IdfObject
from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.values import matches_any, parse_number
from simulation.errors import ConfigurationError, format_suggestion
from simulation.settings import OneOrMore

Ratio = Annotated[float, Field(ge=0, le=0.95)]
Side = Literal["north", "east", "south", "west"]
SIDES: tuple[str, ...] = get_args(Side)
Facing = OneOrMore[Side] | None
Names = OneOrMore[str] | None

_MIN_BLADE_DEPTH = 0.02  # m; the engine rejects narrower surfaces


def set_window_to_wall_ratio(
    model: Model,
    ratio: Ratio,
    *,
    name: Names = None,
    facing: Facing = None,
    construction: str | None = None,
) -> list[IdfObject]:
    """Replace the windows of each exterior wall with glazing of `ratio` of its area. Keep doors."""
    return _glaze_surfaces(model, "Wall", ratio, name, facing, construction)


def set_skylight_ratio(
    model: Model, ratio: Ratio, *, name: Names = None, construction: str | None = None
) -> list[IdfObject]:
    """Replace the skylights of each roof with glazing of `ratio` of its area."""
    return _glaze_surfaces(model, "Roof", ratio, name, None, construction)


def add_overhangs(
    model: Model, depth: NonNegativeFloat, *, name: Names = None, facing: Facing = None
) -> list[IdfObject]:
    """Add a horizontal shade, `depth` meters deep, along the head of each window in a wall."""
    walls = select_exterior_surfaces(model, "Wall", name, facing)
    return _add_blades(model, "Overhang", depth, 1, walls)


def add_louvres(
    model: Model,
    depth: NonNegativeFloat,
    *,
    count: PositiveInt = 4,
    name: Names = None,
    facing: Facing = None,
) -> list[IdfObject]:
    """Add `count` horizontal blades, `depth` meters deep, evenly spaced from each window's head."""
    walls = select_exterior_surfaces(model, "Wall", name, facing)
    return _add_blades(model, "Louvre", depth, count, walls)


def rotate_building(model: Model, angle: float) -> list[IdfObject]:
    """Rotate the building clockwise by `angle` degrees."""
    # Unlike North Axis, this field also applies to models in world coordinates.
    rotation = model.get_or_add_object("Compliance:Building")
    rotation.obj[1] = ((parse_number(rotation.obj[1]) or 0.0) + angle) % 360
    return model.get_objects("Building")


MEASURES: dict[str, Callable[..., list[IdfObject]]] = {
    "window_to_wall_ratio": set_window_to_wall_ratio,
    "skylight_ratio": set_skylight_ratio,
    "overhang": add_overhangs,
    "louvres": add_louvres,
    "rotate": rotate_building,
}
"""The measures by their name in a study file."""
GLAZING_SURFACE_KINDS = {"window_to_wall_ratio": "Wall", "skylight_ratio": "Roof"}
"""The measures that replace windows, and the kind of surface that each one glazes."""
SHADING_MEASURES = {"overhang", "louvres"}
"""The measures that depend on the final windows, and therefore run last."""


def select_exterior_surfaces(
    model: Model, kind: str, names: Sequence[str] | None, facing: Sequence[str] | None
) -> list[IdfObject]:
    """Return the exterior surfaces of `kind`, "Wall" or "Roof", that match `names` and `facing`.

    Raises:
        ConfigurationError: A name pattern, or `facing`, matches no surface.
    """
    geometry = Surfaces(model)
    surfaces = geometry.list_exterior(kind)
    valid_names = [surface.Name for surface in surfaces]
    patterns = names or ["*"]
    for pattern in patterns:
        if not any(matches_any(name, [pattern]) for name in valid_names):
            raise ConfigurationError(
                f'{model.name} has no exterior {kind.lower()} named "{pattern}".'
                f"{format_suggestion(pattern, valid_names)}",
                ("name",),
            )
    surfaces = [surface for surface in surfaces if matches_any(surface.Name, patterns)]
    if not facing:
        return surfaces
    walls = [wall for wall in surfaces if _get_side(geometry.compute_azimuth(wall)) in facing]
    if not walls:
        raise ConfigurationError(f"No exterior wall faces {' or '.join(facing)}.", ("facing",))
    return walls


def _get_side(azimuth: float) -> str:
    return SIDES[int((azimuth + 45) % 360 // 90)]


def _glaze_surfaces(
    model: Model,
    kind: str,
    ratio: float,
    names: list[str] | None,
    facing: Facing,
    construction: str | None,
) -> list[IdfObject]:
    surfaces = select_exterior_surfaces(model, kind, names, facing)
    if not names:
        surfaces = exclude_plenum_surfaces(model, surfaces)
    if not surfaces:
        raise ConfigurationError(
            f"Every selected exterior {kind.lower()} of {model.name} belongs to a plenum or to a "
            "zone outside the total floor area. To glaze these, select them with `name`."
        )
    Glazing(model).replace_windows(surfaces, ratio, construction)
    return surfaces


def _add_blades(
    model: Model, label: str, depth: float, count: int, walls: list[IdfObject]
) -> list[IdfObject]:
    geometry = Surfaces(model)
    windows = [(window, wall) for wall in walls for window in geometry.list_windows(wall)]
    if depth >= _MIN_BLADE_DEPTH:
        for window, wall in windows:
            outline = geometry.compute_opening_outline(window, wall)
            plane = Plane.from_points(outline)
            local_outline = plane.to_local(outline)
            left, sill = local_outline.min(axis=0)
            right, head = local_outline.max(axis=0)
            offset = plane.normal * depth
            heights = np.linspace(head, sill, count, endpoint=False)
            for number, height in enumerate(heights, start=1):
                start, end = plane.to_world(np.array([[left, height], [right, height]]))
                blade = np.array([start, start + offset, end + offset, end])
                model.add_object(
                    "Shading:Zone:Detailed",
                    *(f"{window.Name} {label} {number}", window.Building_Surface_Name, ""),
                    *geometry.vertex_order.format_vertices(blade),
                )
    return [window for window, _ in windows]
