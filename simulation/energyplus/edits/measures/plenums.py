"""Find the zones and spaces that are plenums or attics, and therefore get no glazing."""

from collections.abc import Iterable

from simulation.energyplus.model.fields import IdfObject, get_field_name
from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.values import matches_any


def exclude_plenum_surfaces(model: Model, surfaces: Iterable[IdfObject]) -> list[IdfObject]:
    """Return the `surfaces` that belong to neither a plenum zone nor a plenum space."""
    zone_names = find_explicit_plenums(model) | _find_template_plenums(model)
    space_names = set()
    occupied_zone_names = set()
    zone_names_with_spaces = set()
    for space in model.get_objects_if_supported("Space"):
        zone_names_with_spaces.add(space.Zone_Name.casefold())
        if matches_any(space.Space_Type, ["Plenum"]):
            space_names.add(space.Name.casefold())
        else:
            occupied_zone_names.add(space.Zone_Name.casefold())
    zone_names |= zone_names_with_spaces - occupied_zone_names
    return [
        surface
        for surface in surfaces
        if surface.Zone_Name.casefold() not in zone_names
        and not (space_names and surface.Space_Name.casefold() in space_names)
    ]


def find_explicit_plenums(model: Model) -> set[str]:
    """Return the casefolded names of air loop plenums and of zones outside the floor area."""
    names = [
        zone.Name
        for zone in model.get_objects("Zone")
        if matches_any(zone.Part_of_Total_Floor_Area, ["No"])
    ]
    plenums = model.get_objects("AirLoopHVAC:ReturnPlenum", "AirLoopHVAC:SupplyPlenum")
    names += [plenum.Zone_Name for plenum in plenums]
    return {name.casefold() for name in names}


def _find_template_plenums(model: Model) -> set[str]:
    # ExpandObjects runs after the measures, so these plenums have no AirLoopHVAC objects yet.
    class_names = [name for name in model.list_used_classes() if name.startswith("HVACTEMPLATE:")]
    return {
        str(value).casefold()
        for template in model.get_objects(*class_names)
        for index, value in enumerate(template.obj[1:], start=1)
        if value and get_field_name(template, index).endswith("Plenum Name")
    }
