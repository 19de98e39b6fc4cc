"""Zone and zone group multipliers: how many real zones each key of a variable represents."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Self

from simulation.energyplus.model.fields import IdfObject, get_field
from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.values import parse_number

# For each variable name prefix, the class name prefixes of the objects that are its keys.
_OBJECT_VARIABLES = {
    "people ": ("People",),
    "zone thermal comfort ": ("People",),
    "lights ": ("Lights",),
    "electric equipment ": ("ElectricEquipment",),
    "gas equipment ": ("GasEquipment",),
    "hot water equipment ": ("HotWaterEquipment",),
    "steam equipment ": ("SteamEquipment",),
    "other equipment ": ("OtherEquipment",),
    "baseboard ": ("ZoneBaseboard:OutdoorTemperatureControlled",),
    "ite ": ("ElectricEquipment:ITE:",),
    "infiltration ": ("ZoneInfiltration:",),
    "contaminant source ": ("ZoneContaminantSourceAndSink:",),
    "daylighting ": ("Daylighting:Controls",),
    **dict.fromkeys(
        ("surface ", "condfd "),
        (
            *("BuildingSurface:", "Wall:", "Roof", "Ceiling:", "Floor:", "InternalMass"),
            *("FenestrationSurface:", "Window", "Door", "GlazedDoor"),
        ),
    ),
}
_ZONE_VARIABLES = re.compile(
    r"(zone|space|enclosure|earth tube|afn zone|room air zone) (?!list|group)"
)
# The zone variables that describe a single zone. The engine sizes and runs HVAC equipment for all
# zones of a multiplier, so the energies and flows of the other variables include the multiplier.
_UNMULTIPLIED_ZONE_VARIABLES = re.compile(
    r"(enclosure|earth tube|afn zone|room air zone) |(zone|space) ("
    r"total internal|people|lights|(electric|gas|hot water|steam|other) equipment|baseboard|ite"
    r"|windows|exterior windows|interior windows|opaque surface|contaminant source"
    r"|infiltration|exfiltration|ventilation|mixing|combined outdoor air|cooltower|thermal chimney"
    r"|air system|predicted|air heat balance(?! system (air|convective))|air co2 internal"
    r"|generic air contaminant generation"
    r") "
)
_LOCATION_FIELD = re.compile(r"(Zone|Space)(_or_\w+)?_Name")
_PARENT_FIELD = "Building_Surface_Name"
# An object names its zone or its parent surface before this field index.
_LOCATION_FIELD_LIMIT = 6


def is_zone_variable(variable: str) -> bool:
    """Return whether the keys of `variable` belong to zones."""
    name = variable.casefold()
    return name.startswith(tuple(_OBJECT_VARIABLES)) or bool(_ZONE_VARIABLES.match(name))


def is_hvac_variable(variable: str) -> bool:
    """Return whether `variable` includes the zone multiplier, if it is an energy or a flow."""
    name = variable.casefold()
    return bool(_ZONE_VARIABLES.match(name)) and not _UNMULTIPLIED_ZONE_VARIABLES.match(name)


@dataclass(frozen=True)
class Multipliers:
    """A model's multipliers by casefolded name. Both mappings are empty if all are 1."""

    zones: Mapping[str, int] = field(default_factory=dict)
    """The multiplier of each zone and space."""
    objects: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """The multiplier of each object, by prefix in `_OBJECT_VARIABLES`; "" is zone equipment."""

    @classmethod
    def from_model(cls, model: Model) -> Self:
        zones = _read_zone_multipliers(model)
        if set(zones.values()) <= {1}:
            return cls()
        objects = {
            prefix: _read_object_multipliers(model, classes, zones)
            for prefix, classes in _OBJECT_VARIABLES.items()
        }
        return cls(zones, objects | {"": dict(_iter_equipment_multipliers(model, zones))})

    def get_multiplier(self, variable: str, key: str) -> int:
        """Return the multiplier of the zone to which `key` of `variable` belongs."""
        if not self.zones or not is_zone_variable(variable):
            return 1
        key = key.casefold()
        prefix = next(filter(variable.casefold().startswith, _OBJECT_VARIABLES), "")
        objects = self.objects[prefix]
        # The simple comfort model reports by zone, and the others by People object.
        if prefix in ("", "zone thermal comfort ") and key in self.zones:
            return self.zones[key]
        if key in objects:
            return objects[key]
        if prefix == "baseboard " and not key.endswith(tuple(objects)):
            return 1  # a ZoneHVAC:Baseboard, whose output includes the multiplier
        # The engine starts the names that it derives with the name of a zone or a space: for the
        # members of a list, for HVAC templates and for "-Remainder" spaces.
        zones = [zone for zone in self.zones if key.startswith((f"{zone} ", f"{zone}-"))]
        return self.zones[max(zones, key=len)] if zones else 1


def _get_name(item: IdfObject, index: int = 1) -> str:
    return str(get_field(item, index)).casefold()


def _read_zone_multipliers(model: Model) -> dict[str, int]:
    zones = {
        _get_name(zone): int(parse_number(zone.Multiplier) or 1)
        for zone in model.get_objects("Zone")
    }
    lists = {_get_name(item): item.obj[2:] for item in model.get_objects("ZoneList")}
    for group in model.get_objects("ZoneGroup"):
        members = {str(name).casefold() for name in lists.get(_get_name(group, 2), ())}
        for zone in members & zones.keys():
            zones[zone] *= int(parse_number(get_field(group, 3)) or 1)
    spaces = model.get_objects_if_supported("Space")
    return {_get_name(space): zones.get(_get_name(space, 2), 1) for space in spaces} | zones


def _read_object_multipliers(
    model: Model, class_prefixes: tuple[str, ...], zones: Mapping[str, int]
) -> dict[str, int]:
    """Return each object's multiplier; 1 for an object of a zone list, whose keys name zones."""
    prefixes = tuple(map(str.upper, class_prefixes))
    multipliers: dict[str, int] = {}
    # The classes are in IDD order, in which a surface precedes its windows and doors.
    class_names = [name for name in model.list_used_classes() if name.startswith(prefixes)]
    for item in model.get_objects(*class_names):
        fields = {
            name: _get_name(item, index)
            for index, name in enumerate(item.objls[:_LOCATION_FIELD_LIMIT])
        }
        locations = [value for name, value in fields.items() if _LOCATION_FIELD.fullmatch(name)]
        if locations:
            multiplier = next((zones[name] for name in locations if name in zones), 1)
        elif fields.get(_PARENT_FIELD) in multipliers:
            multiplier = multipliers[fields[_PARENT_FIELD]]
        else:
            continue
        multipliers[_get_name(item)] = multiplier
        # The engine mirrors a surface that names a zone as its boundary, under the name iz-NAME.
        if "Outside_Boundary_Condition_Object" in item.objls:
            other_zone = str(item.Outside_Boundary_Condition_Object).casefold()
            if other_zone in zones:
                multipliers[f"iz-{_get_name(item)}"] = zones[other_zone]
    return multipliers


def _iter_equipment_multipliers(
    model: Model, zones: Mapping[str, int]
) -> Iterator[tuple[str, int]]:
    lists = {_get_name(item): item for item in model.get_objects("ZoneHVAC:EquipmentList")}
    for connections in model.get_objects("ZoneHVAC:EquipmentConnections"):
        if (equipment := lists.get(_get_name(connections, 2))) is not None:
            for name, value in zip(equipment.objls, equipment.obj, strict=False):
                if re.fullmatch(r"Zone_Equipment_\d+_Name", name):
                    yield str(value).casefold(), zones.get(_get_name(connections), 1)
