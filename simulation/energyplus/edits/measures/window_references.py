"""Find, compare and remove the objects that refer to a window."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from simulation.energyplus.edits.measures.surfaces import DETAILED_OPENING
from simulation.energyplus.model.fields import (
    FieldReference,
    IdfObject,
    format_object_label,
    get_field,
)
from simulation.energyplus.model.idf import Model
from simulation.errors import ConfigurationError

SHADING_CONTROL = "WINDOWSHADINGCONTROL"
AIRFLOW_SURFACE = "AIRFLOWNETWORK:MULTIZONE:SURFACE"
ACTUATOR = "ENERGYMANAGEMENTSYSTEM:ACTUATOR"


@dataclass(frozen=True)
class ReferenceRule:
    """How a class refers to windows, and which new windows inherit the reference."""

    window_index: int
    """The index of the field that names the window; in a list, of the first such field."""
    shared_attributes: tuple[str, ...] = ()
    """The attributes that a new window must share with its template: "surface", "zone", "kind"."""
    is_list: bool = False


REFERENCE_RULES = {
    SHADING_CONTROL: ReferenceRule(17, is_list=True),
    "ROOMAIR:NODE": ReferenceRule(5, ("zone",), is_list=True),
    "ROOMAIR:NODE:AIRFLOWNETWORK:ADJACENTSURFACELIST": ReferenceRule(2, ("zone",), is_list=True),
    AIRFLOW_SURFACE: ReferenceRule(1, ("kind",)),
    "WINDOWPROPERTY:STORMWINDOW": ReferenceRule(1, ("kind",)),
    "WINDOWPROPERTY:AIRFLOWCONTROL": ReferenceRule(1, ("kind", "zone")),
    "SURFACEPROPERTY:CONVECTIONCOEFFICIENTS": ReferenceRule(1, ("kind",)),
    # These classes describe the surroundings of one surface.
    "SHADING:OVERHANG": ReferenceRule(2, ("surface",)),
    "SHADING:OVERHANG:PROJECTION": ReferenceRule(2, ("surface",)),
    "SHADING:FIN": ReferenceRule(2, ("surface",)),
    "SHADING:FIN:PROJECTION": ReferenceRule(2, ("surface",)),
    "SURFACEPROPERTY:INCIDENTSOLARMULTIPLIER": ReferenceRule(1, ("surface",)),
    "SURFACEPROPERTY:LOCALENVIRONMENT": ReferenceRule(2, ("surface",)),
    "COMPLEXFENESTRATIONPROPERTY:SOLARABSORBEDLAYERS": ReferenceRule(2, ("surface",)),
    "DAYLIGHTINGDEVICE:LIGHTWELL": ReferenceRule(1, ("surface",)),
}
# The IDD does not mark these fields as references.
_UNMARKED_INDICES = {
    ACTUATOR: 2,
    "ENERGYMANAGEMENTSYSTEM:SENSOR": 2,
    **{name: rule.window_index for name, rule in REFERENCE_RULES.items() if not rule.is_list},
}
_OPENING_COMPONENTS = [
    f"AirflowNetwork:MultiZone:Component:{kind}Opening"
    for kind in ("Simple", "Detailed", "Horizontal")
]


def get_class(item: IdfObject) -> str:
    return str(item.obj[0]).upper()


def find_references(model: Model, windows: Sequence[IdfObject]) -> dict[str, list[FieldReference]]:
    """Return the fields that name each of `windows`, by the window's casefolded name."""
    references: dict[str, list[FieldReference]] = {window.Name.casefold(): [] for window in windows}
    for class_name in model.list_used_classes():
        items = model.get_objects(class_name)
        for index in _find_reference_indices(class_name, items):
            for item in items:
                name = str(get_field(item, index)).casefold()
                if name in references:
                    references[name].append(FieldReference(item, index))
    return references


def _find_reference_indices(class_name: str, items: list[IdfObject]) -> Iterator[int]:
    longest = max(items, key=lambda item: len(item.obj))
    for index, rules in enumerate(longest.objidd[: len(longest.obj)]):
        is_marked = DETAILED_OPENING.upper() in rules.get("validobjects", ())
        if is_marked or index == _UNMARKED_INDICES.get(class_name):
            yield index


def get_rule(model: Model, item: IdfObject) -> ReferenceRule | None:
    """Return the rule of `item`, or None if it applies to only one window, like a light shelf."""
    if get_class(item) == AIRFLOW_SURFACE:
        # An opening scales with its window, whereas a copy of a crack would add leakage.
        component = item.Leakage_Component_Name.casefold()
        if component not in map(str.casefold, model.list_names(*_OPENING_COMPONENTS)):
            return None
    return REFERENCE_RULES.get(get_class(item))


def compute_signature(
    model: Model, window: IdfObject, references: list[FieldReference]
) -> Hashable:
    """Return a value that is equal for windows that merge without losing a frame or reference."""
    parts: set[Hashable] = {window.Frame_and_Divider_Name.casefold()}
    for reference in references:
        rule = get_rule(model, reference.item)
        if rule is None:
            parts.add(reference.identity)
        elif rule.is_list:
            parts.add(id(reference.item))
        else:
            values = reference.item.obj[rule.window_index + 1 :]
            settings = ",".join(map(str, values)).casefold().rstrip(",")
            parts.add((get_class(reference.item), settings))
    return frozenset(parts)


def remove_references(model: Model, window_name: str, references: list[FieldReference]) -> None:
    """Remove the `references` to a deleted window.

    Raises:
        ConfigurationError: An object that cannot be removed refers to `window_name`.
    """
    for item in (reference.item for reference in references):
        rule = REFERENCE_RULES.get(get_class(item))
        if rule is None:
            raise ConfigurationError(
                f'{format_object_label(item)} refers to "{window_name}", which this measure '
                "removes."
            )
        if not rule.is_list:
            model.remove_object(item)
            continue
        remaining_names = [
            name
            for name in item.obj[rule.window_index :]
            if name and name.casefold() != window_name.casefold()
        ]
        item.obj[rule.window_index :] = remaining_names
        if not remaining_names and get_class(item) == SHADING_CONTROL:
            model.remove_object(item)  # a shading control needs at least one window
