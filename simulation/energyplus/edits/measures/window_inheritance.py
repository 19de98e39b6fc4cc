"""Give a new window the shading control, airflow opening and other objects of its template."""

import re
from dataclasses import dataclass

from simulation.energyplus.edits.measures.surfaces import Surfaces
from simulation.energyplus.edits.measures.window_references import (
    ACTUATOR,
    AIRFLOW_SURFACE,
    REFERENCE_RULES,
    SHADING_CONTROL,
    get_class,
    get_rule,
)
from simulation.energyplus.model.fields import FieldReference, IdfObject, format_object_label
from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.values import matches_any
from simulation.errors import ConfigurationError

_SAME_FACADE_DEGREES = 10
# The actuators of the window itself. The others set conditions at one surface.
_WINDOW_ACTUATORS = ["Control Status", "Slat Angle", "Construction State"]


@dataclass(frozen=True)
class HostSurface:
    """An exterior wall or roof."""

    surface: IdfObject
    kind: str
    zone_name: str
    """The casefolded name of the surface's zone."""
    azimuth: float

    def compute_angle(self, other: HostSurface) -> int:
        """Return the angle between the azimuths in whole degrees, or 0 if either is a roof."""
        if "Roof" in (self.kind, other.kind):
            return 0
        return round(abs((self.azimuth - other.azimuth + 180) % 360 - 180))

    def get_shared_attributes(self, other: HostSurface) -> set[str]:
        is_shared = {
            "surface": self.surface is other.surface,
            "zone": self.zone_name == other.zone_name,
            "kind": self.kind == other.kind,
        }
        return {attribute for attribute, is_same in is_shared.items() if is_same}


@dataclass(frozen=True)
class WindowTemplate:
    """An existing window that new windows copy. It stays readable after its removal."""

    window: IdfObject
    host: HostSurface
    references: list[FieldReference]


def find_hosts(geometry: Surfaces) -> dict[int, HostSurface]:
    """Return the exterior walls and then the roofs, by the `id` of their surface object."""
    return {
        id(surface): HostSurface(
            surface, kind, surface.Zone_Name.casefold(), geometry.compute_azimuth(surface)
        )
        for kind in ("Wall", "Roof")
        for surface in geometry.list_exterior(kind)
    }


def inherit_references(
    model: Model, template: WindowTemplate, window_name: str, host: HostSurface
) -> None:
    """Extend or copy the objects that refer to `template`, for a new window on `host`."""
    shared_attributes = host.get_shared_attributes(template.host)
    items = [reference.item for reference in template.references]
    actuator_types = ["*"] if "surface" in shared_attributes else list(_WINDOW_ACTUATORS)
    for item in items:
        rule = get_rule(model, item)
        if rule is None or not shared_attributes.issuperset(rule.shared_attributes):
            continue
        if get_class(item) == SHADING_CONTROL:
            _append_name(model, _find_or_copy_control(model, item, host), window_name)
        elif rule.is_list:
            _append_name(model, item, window_name)
        elif get_class(item) != AIRFLOW_SURFACE:
            _copy_object(model, item, window_name)
        elif host.zone_name in map(str.casefold, model.list_names("AirflowNetwork:MultiZone:Zone")):
            node_name = _find_external_node(model, item, template.host, host)
            _copy_object(model, item, window_name).External_Node_Name = node_name
            actuator_types.append("Venting Opening Factor")
    for item in items:
        is_actuator = get_class(item) == ACTUATOR
        if is_actuator and matches_any(item.Actuated_Component_Control_Type, actuator_types):
            _copy_actuator(model, item, window_name)


def detach_shade_from_glass(model: Model, template: WindowTemplate) -> None:
    """Make the controls of `template` name their shade material, so that they fit any glazing.

    A shaded construction contains the old window's glass, which must match that of each window.
    """
    layers = {
        item.Name.casefold(): [layer.casefold() for layer in item.obj[2:] if layer]
        for item in model.get_objects("Construction")
    }
    glass_layers = layers.get(template.window.Construction_Name.casefold())
    for control in (reference.item for reference in template.references):
        if get_class(control) != SHADING_CONTROL:
            continue
        shaded_layers = layers.get(control.Construction_with_Shading_Name.casefold(), [])
        shading_type = control.Shading_Type
        if matches_any(shading_type, ["Exterior*"]) and shaded_layers[1:] == glass_layers:
            control.Shading_Device_Material_Name = shaded_layers[0]
        elif matches_any(shading_type, ["Interior*"]) and shaded_layers[:-1] == glass_layers:
            control.Shading_Device_Material_Name = shaded_layers[-1]
        else:
            continue
        control.Construction_with_Shading_Name = ""


def _copy_object(model: Model, item: IdfObject, window_name: str) -> IdfObject:
    window_index = REFERENCE_RULES[get_class(item)].window_index
    values = list(item.obj)
    values[1] = f"{window_name} {values[1]}"  # a unique name, unless field 1 names the window
    values[window_index] = window_name
    return model.add_object(*values)


def _append_name(model: Model, item: IdfObject, window_name: str) -> None:
    first_index = REFERENCE_RULES[get_class(item)].window_index
    settings = item.obj[1:first_index]
    settings += [""] * (first_index - 1 - len(settings))
    model.replace_values(item, [*settings, *filter(None, item.obj[first_index:]), window_name])


def _find_or_copy_control(model: Model, control: IdfObject, host: HostSurface) -> IdfObject:
    """Return `control`, or a copy if `host` is in another zone: a control serves one zone."""
    zone_name = host.surface.Zone_Name
    is_same_zone = control.Zone_Name.casefold() == host.zone_name
    name = control.Name if is_same_zone else f"{control.Name} {zone_name}"
    for existing in model.get_objects(SHADING_CONTROL):
        if existing.Name == name:
            return existing
    settings = control.obj[3 : REFERENCE_RULES[SHADING_CONTROL].window_index]
    copy = model.add_object(control.obj[0], name, zone_name, *settings)
    if not is_same_zone:
        copy.Daylighting_Control_Object_Name = _find_daylighting_control(model, control, host)
    return copy


def _find_daylighting_control(model: Model, control: IdfObject, host: HostSurface) -> str:
    space_names = {
        space.Name.casefold()
        for space in model.get_objects_if_supported("Space")
        if space.Zone_Name.casefold() == host.zone_name
    }
    for daylighting in model.get_objects("Daylighting:Controls"):
        if daylighting.obj[2].casefold() in {host.zone_name, *space_names}:
            return str(daylighting.Name)
    if matches_any(control.Shading_Control_Type, ["*Glare*", "*Daylight*"]):
        raise ConfigurationError(
            f'The new window of "{host.surface.Name}" inherits {format_object_label(control)}, '
            f'which needs Daylighting:Controls in zone "{host.surface.Zone_Name}". Add them, or '
            "select other surfaces with `name`."
        )
    return ""


def _find_external_node(
    model: Model, linkage: IdfObject, source: HostSurface, host: HostSurface
) -> str:
    """Return the node that has the wind pressure coefficients of the facade of `host`."""
    uses_nodes = any(
        matches_any(control.Wind_Pressure_Coefficient_Type, ["Input"])
        for control in model.get_objects("AirflowNetwork:SimulationControl")
    )
    if not uses_nodes or host.surface is source.surface:
        return str(linkage.External_Node_Name)
    nodes = {
        item.Surface_Name.casefold(): item.External_Node_Name
        for item in model.get_objects(AIRFLOW_SURFACE)
    }
    geometry = Surfaces(model)
    facade = [
        other
        for other in find_hosts(geometry).values()
        if other.kind == host.kind and other.compute_angle(host) <= _SAME_FACADE_DEGREES
    ]
    facade.sort(
        key=lambda other: (other.surface is not host.surface, other.zone_name != host.zone_name)
    )
    for other in facade:
        for surface in (*geometry.get_openings(other.surface), other.surface):
            if node_name := nodes.get(surface.Name.casefold()):
                return str(node_name)
    raise ConfigurationError(
        f'The new window of "{host.surface.Name}" inherits {format_object_label(linkage)}, but no '
        "AirflowNetwork:MultiZone:Surface of that facade has an external node with its wind "
        "pressure coefficients. Add one, or select other surfaces with `name`."
    )


def _copy_actuator(model: Model, actuator: IdfObject, window_name: str) -> None:
    """Add an actuator for `window_name`, which the programs set wherever they set `actuator`."""
    name = f"{actuator.Name}_copy{len(model.get_objects(ACTUATOR))}"
    model.add_object(actuator.obj[0], name, window_name, *actuator.obj[3:])
    assignment = re.compile(rf"SET\s+{re.escape(actuator.Name)}\s*=(.*)", re.IGNORECASE | re.DOTALL)
    class_names = ("EnergyManagementSystem:Program", "EnergyManagementSystem:Subroutine")
    for program in model.get_objects(*class_names):
        lines = []
        for line in program.obj[2:]:
            # Assign the copy first, because the expression may read the original actuator.
            if match := assignment.fullmatch(line):
                lines.append(f"SET {name} ={match[1]}")
            lines.append(line)
        model.replace_values(program, [program.Name, *lines])
