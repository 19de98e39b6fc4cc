"""Cache key parts for the designs whose glazing depends on plenums or inherited properties.

Other designs get no part, so that their cached results stay valid.
"""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from simulation.energyplus.edits.measures.builtin import (
    GLAZING_SURFACE_KINDS,
    select_exterior_surfaces,
)
from simulation.energyplus.edits.measures.geometry import find_free_pieces
from simulation.energyplus.edits.measures.glazing import Glazing
from simulation.energyplus.edits.measures.plenums import (
    exclude_plenum_surfaces,
    find_explicit_plenums,
)
from simulation.energyplus.edits.measures.surfaces import DETAILED_OPENING, Surfaces
from simulation.energyplus.edits.measures.window_references import ACTUATOR, REFERENCE_RULES
from simulation.energyplus.edits.steps import EditStep, collect_tag_values
from simulation.energyplus.engine.installs import find_local_engine
from simulation.energyplus.model.fields import IdfObject
from simulation.energyplus.model.idf import Model, load_cached_model
from simulation.energyplus.model.text import extract_objects, strip_comments
from simulation.energyplus.model.values import matches_any, parse_number
from simulation.energyplus.sources import Sources
from simulation.errors import ConfigurationError
from simulation.spec import MeasureEdit, ObjectEdit

_KEY_PART = ["glazing", "2"]
_MAX_RATIO = 0.95
# A model without any of these words is unaffected, and need not be parsed, which takes seconds.
_KEYWORDS = re.compile(
    "|".join([*REFERENCE_RULES, ACTUATOR, "EnergyManagementSystem:Sensor", "FrameAndDivider"])
    + r"|Daylighting(?:Device|:DELight)|ViewFactor|Radiant|RoomAir:|SurfaceContaminant"
    + r"|SurfaceWeighted|Generator:P|Collector"
    + r"|HVACTemplate:System|,\s*Plenum\s*[,;]|Frame.and.Divider|Plenum.Name|Space.Type",
    re.IGNORECASE,
)


class _GlazingArguments(NamedTuple):
    kind: str
    ratio: float
    names: tuple[str, ...] | None
    facing: tuple[str, ...] | None
    construction: str | None


def get_glazing_key_parts(sources: Sources, steps: Sequence[EditStep]) -> list[list[str]]:
    """Return the parts that follow the serialized `steps` in a simulation's key."""
    for index, step in enumerate(steps):
        if not isinstance(step.edit, MeasureEdit) or step.edit.measure not in GLAZING_SURFACE_KINDS:
            continue
        if (
            any(_is_keyword_edit(sources, other) for other in steps[:index])
            or _has_variable_objects(sources, steps)
            or _is_step_affected(sources, step, GLAZING_SURFACE_KINDS[step.edit.measure])
        ):
            return [_KEY_PART]
    return []


def has_split_window(model: Model, keys: Sequence[str]) -> bool:
    """Return whether glazing would split a window in `keys` into panes that are not in `keys`."""
    geometry = Surfaces(model)
    for surface in (*geometry.list_exterior("Wall"), *geometry.list_exterior("Roof")):
        windows = geometry.list_windows(surface)
        is_selected = any(matches_any(window.Name, keys) for window in windows)
        if not is_selected or matches_any(f"{surface.Name} Glazing 2", keys):
            continue
        doors = [
            geometry.compute_opening_outline(door, surface) for door in geometry.list_doors(surface)
        ]
        if len(find_free_pieces(geometry.compute_outline(surface), doors)) > len(windows):
            return True
    return False


def _has_variable_objects(sources: Sources, steps: Sequence[EditStep]) -> bool:
    """Return whether tags may add references or plenums that the nominal text lacks."""
    if sources.template is None or not any(map(_has_keyword, sources.template.parts)):
        return False
    tag_values = collect_tag_values(steps).values()
    return sources.template.has_macros or any(isinstance(value, str) for value in tag_values)


def _is_keyword_edit(sources: Sources, step: EditStep) -> bool:
    """Return whether `step` may add a frame, a reference or a plenum that the text lacks."""
    if isinstance(step.edit, ObjectEdit):
        return _has_keyword(step.edit.field or "")
    if isinstance(step.edit, MeasureEdit) and step.edit.measure in sources.user_measures:
        return any(map(_has_keyword, sources.user_measures[step.edit.measure].files.values()))
    return False


@lru_cache(maxsize=256)
def _has_keyword(content: str | bytes) -> bool:
    text = content.decode("latin-1") if isinstance(content, bytes) else strip_comments(content)
    return bool(_KEYWORDS.search(text))


@lru_cache(maxsize=8)
def _may_have_explicit_plenum(text: str) -> bool:
    """Return False only if `find_explicit_plenums` would find none in the IDF `text`."""
    if extract_objects(text, ["AirLoopHVAC:ReturnPlenum", "AirLoopHVAC:SupplyPlenum"]):
        return True
    return bool(re.search(r",\s*No\s*[,;]", extract_objects(text, ["Zone"]), re.IGNORECASE))


def _is_step_affected(sources: Sources, step: EditStep, kind: str) -> bool:
    # Version 0.1.0 already skipped the walls of explicit plenums, but not their roofs.
    may_skip_roofs = kind == "Roof" and _may_have_explicit_plenum(sources.text)
    if not may_skip_roofs and not _has_keyword(sources.text):
        return False
    value = step.arguments.get("ratio", step.value) if step.edit.value is None else step.value
    # Round up to a tenth, so that a sweep tests a measure with at most eleven ratios.
    ratio = min(math.ceil(10 * (parse_number(str(value)) or 0)) / 10, _MAX_RATIO)
    construction = step.arguments.get("construction")
    arguments = _GlazingArguments(
        kind=kind,
        ratio=ratio,
        names=_to_selector(step.arguments.get("name")),
        facing=_to_selector(step.arguments.get("facing")),
        construction=construction and str(construction),
    )
    idd_path = find_local_engine(sources.engine).idd_path
    return _is_measure_affected(sources.text, sources.model_name, idd_path, arguments)


def _to_selector(value: Any) -> tuple[str, ...] | None:
    if value is None:
        return None
    return tuple(map(str, value if isinstance(value, list) else [value]))


@lru_cache(maxsize=1024)
def _is_measure_affected(
    text: str, model_name: str, idd_path: Path, arguments: _GlazingArguments
) -> bool:
    """Apply the measure to the unedited model, and return whether it does more than add glass."""
    kind, ratio, names, facing, construction = arguments
    model = load_cached_model(text, model_name, idd_path)
    try:
        with model.restore_on_exit():
            surfaces = select_exterior_surfaces(model, kind, names, facing)
            if names:
                return _inherits_properties(model, surfaces, ratio, construction)
            if kind == "Wall":
                plenums = find_explicit_plenums(model)
                surfaces = [wall for wall in surfaces if wall.Zone_Name.casefold() not in plenums]
            has_other_plenum = len(exclude_plenum_surfaces(model, surfaces)) < len(surfaces)
            return has_other_plenum or _inherits_properties(model, surfaces, ratio, construction)
    except ConfigurationError:
        return True


def _inherits_properties(
    model: Model, surfaces: list[IdfObject], ratio: float, construction: str | None
) -> bool:
    glazing = Glazing(model)
    group_counts = [len(glazing.group_windows(surface)) for surface in surfaces]
    if any(group_count > 1 for group_count in group_counts):
        return True
    original_objects = _copy_non_window_objects(model)
    glazing.replace_windows(surfaces, ratio, construction)
    geometry = Surfaces(model)
    has_inherited_frame = any(
        window.Frame_and_Divider_Name
        for surface, group_count in zip(surfaces, group_counts, strict=True)
        if not group_count
        for window in geometry.list_windows(surface)
    )
    return has_inherited_frame or _copy_non_window_objects(model) != original_objects


def _copy_non_window_objects(model: Model) -> list[list[Any]]:
    window_classes = (DETAILED_OPENING.upper(), "WINDOW")
    class_names = [name for name in model.list_used_classes() if name not in window_classes]
    return [list(item.obj) for item in model.get_objects(*class_names)]
