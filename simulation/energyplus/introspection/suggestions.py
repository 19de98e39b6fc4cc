"""Suggest parameters and outputs for the first study of a model."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from simulation.energyplus.edits.measures.surfaces import Surfaces
from simulation.energyplus.model.fields import IdfObject, find_field_index, get_field
from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.values import matches_any, parse_number
from simulation.errors import ConfigurationError

Edits = list[dict[str, Any]]
"""Edits as they are written in a study file."""

_MIN_INSULATION_RESISTANCE = 0.5  # m2 K/W
_SIMPLE_GLAZING = "WindowMaterial:SimpleGlazingSystem"
_GAIN_FIELDS = {"Watts/Area": "Watts per Floor Area", "Watts/Person": "Watts per Person"}
# For each class: the field of its calculation method, and the field that each method reads.
_RATE_FIELDS = {
    "Lights": (
        "Design Level Calculation Method",
        _GAIN_FIELDS | {"LightingLevel": "Lighting Level"},
    ),
    "ElectricEquipment": (
        "Design Level Calculation Method",
        _GAIN_FIELDS | {"EquipmentLevel": "Design Level"},
    ),
    "ZoneInfiltration:DesignFlowRate": (
        "Design Flow Rate Calculation Method",
        {
            "Flow/Zone": "Design Flow Rate",
            "Flow/Area": "Flow Rate per Floor Area",
            "Flow/ExteriorArea": "Flow Rate per Exterior Surface Area",
            "Flow/ExteriorWallArea": "Flow Rate per Exterior Surface Area",
            "AirChanges/Hour": "Air Changes per Hour",
        },
    ),
}
_LEAKAGE_FIELDS = {
    "ZoneInfiltration:EffectiveLeakageArea": ["Effective Air Leakage Area"],
    "ZoneInfiltration:FlowCoefficient": ["Flow Coefficient"],
}
_COP_FIELDS = {
    "Coil:Cooling:DX:SingleSpeed": ["Gross Rated Cooling COP"],
    "Coil:Cooling:DX:TwoSpeed": [
        "High Speed Gross Rated Cooling COP",
        "Low Speed Gross Rated Cooling COP",
    ],
    "Chiller:Electric:EIR": ["Reference COP"],
    "HVACTemplate:Plant:Chiller": ["Nominal COP"],
}
_FUELS = {
    "electricity": ["Electricity"],
    "gas": ["NaturalGas", "Gas"],
    "other_fuels": ["Propane", "FuelOilNo1", "FuelOilNo2", "Diesel", "Coal", "OtherFuel1"],
    "district_heating": ["DistrictHeatingWater", "DistrictHeatingSteam", "DistrictHeating"],
    "district_cooling": ["DistrictCooling"],
}


@dataclass(frozen=True)
class Suggestion:
    """A parameter or an output of a generated study file."""

    name: str
    description: str
    entry: dict[str, Any]
    """The definition, as it is written in the study file."""


class _Parameter(NamedTuple):
    description: str
    bounds: tuple[float, float]
    unit: str | None = None


_PARAMETERS = {
    "wall_insulation": _Parameter("Factor on the resistance of the walls' insulation", (0.5, 2)),
    "roof_insulation": _Parameter("Factor on the resistance of the roofs' insulation", (0.5, 2)),
    "window_u": _Parameter("Factor on the windows' U-value", (0.5, 1)),
    "window_shgc": _Parameter("The windows' solar heat gain coefficient", (0.2, 0.7)),
    "window_ratio": _Parameter("The glazed fraction of each exterior wall", (0.15, 0.6)),
    "overhang": _Parameter("The depth of a shade over each window", (0, 1), "m"),
    "orientation": _Parameter("Clockwise rotation of the building", (0, 360), "deg"),
    "infiltration": _Parameter("Factor on the air leakage", (0.3, 1.5)),
    "lighting": _Parameter("Factor on the lighting power", (0.5, 1.2)),
    "equipment": _Parameter("Factor on the equipment power", (0.6, 1.2)),
    "heating_shift": _Parameter("Added to the highest heating set-point", (-2, 0), "K"),
    "cooling_shift": _Parameter("Added to the lowest cooling set-point", (0, 2), "K"),
    "cooling_cop": _Parameter("Factor on the cooling plant's rated COP", (0.8, 1.4)),
}


def suggest_parameters(model: Model) -> list[Suggestion]:
    """Return the standard parameters for which `model` has objects to edit."""
    edits = _create_parameter_edits(model)
    return [
        Suggestion(name, description, {"uniform": list(bounds), "unit": unit, "set": edits[name]})
        for name, (description, bounds, unit) in _PARAMETERS.items()
        if edits[name]
    ]


def suggest_outputs(model: Model, meters: Collection[str]) -> list[Suggestion]:
    """Return outputs for the fuels among `meters`, their intensity, and the overheating hours."""
    suggestions = []
    for name, fuels in _FUELS.items():
        fuel_meters = [f"{fuel}:Facility" for fuel in fuels if f"{fuel}:Facility" in meters]
        if fuel_meters:
            description = "Includes ideal loads" if name.startswith("district") else ""
            suggestions.append(Suggestion(name, description, {"meter": fuel_meters, "unit": "kWh"}))
    if suggestions:
        total = " + ".join(suggestion.name for suggestion in suggestions)
        total = f"({total})" if len(suggestions) > 1 else total
        intensity = {"formula": f"{total} / floor_area", "unit": "kWh/m2"}
        suggestions.append(Suggestion("eui", "Site energy per unit of floor area", intensity))
    hot_hours = {"variable": "Zone Operative Temperature", "reduce": "hours", "above": 26}
    if model.get_objects("People"):
        hot_hours["when"] = "occupied"
    suggestions.append(Suggestion("hot_hours", "Above 26 °C, as the mean of the zones", hot_hours))
    return suggestions


def _create_parameter_edits(model: Model) -> dict[str, Edits]:
    geometry = Surfaces(model)
    walls = geometry.list_exterior("Wall")
    wall_layers = _find_insulation_layers(model, walls)
    roof_layers = [
        layer
        for layer in _find_insulation_layers(model, geometry.list_exterior("Roof"))
        if not any(layer is wall_layer for wall_layer in wall_layers)
    ]
    windows = [window for wall in walls for window in geometry.list_windows(wall)]
    glazing = [
        layer
        for layers in _list_construction_layers(model, windows)
        for layer in layers
        if matches_any(layer.obj[0], [_SIMPLE_GLAZING])
    ]
    infiltration_edits = _create_rate_edits(model, "ZoneInfiltration:DesignFlowRate")
    return {
        "wall_insulation": _create_insulation_edits(wall_layers),
        "roof_insulation": _create_insulation_edits(roof_layers),
        "window_u": _create_edits(glazing, field="U-Factor", op="multiply"),
        "window_shgc": _create_edits(glazing, field="Solar Heat Gain Coefficient"),
        "window_ratio": [{"measure": "window_to_wall_ratio"}] if windows else [],
        "overhang": [{"measure": "overhang"}] if windows else [],
        "orientation": [{"measure": "rotate"}],
        "infiltration": infiltration_edits + _create_class_edits(model, _LEAKAGE_FIELDS),
        "lighting": _create_rate_edits(model, "Lights"),
        "equipment": _create_rate_edits(model, "ElectricEquipment"),
        "heating_shift": _create_set_point_edits(model, "Heating"),
        "cooling_shift": _create_set_point_edits(model, "Cooling"),
        "cooling_cop": _create_class_edits(model, _COP_FIELDS),
    }


def _create_edits(items: list[IdfObject], **keys: Any) -> Edits:
    """Return one edit for each class among `items`, with the additional study file `keys`."""
    names_by_class = defaultdict(list)
    for item in items:
        names_by_class[item.objidd[0]["idfobj"]].append(item.obj[1])
    return [
        {"class": class_name, "name": list(dict.fromkeys(names)), **keys}
        for class_name, names in names_by_class.items()
    ]


def _resolve_reference(model: Model, item: IdfObject, index: int) -> list[IdfObject]:
    """Return the objects that field `index` of `item` refers to."""
    class_names = item.objidd[index].get("validobjects", ()) if index < len(item.objidd) else ()
    if not (name := str(get_field(item, index)).casefold()):
        return []
    candidates = model.get_objects(*sorted(class_names))
    return [candidate for candidate in candidates if candidate.obj[1].casefold() == name]


def _list_construction_layers(model: Model, surfaces: list[IdfObject]) -> list[list[IdfObject]]:
    """Return the layers of each construction that `surfaces` use."""
    used_names = {surface.Construction_Name.casefold() for surface in surfaces}
    return [
        [
            layer
            for index in range(2, len(construction.obj))
            for layer in _resolve_reference(model, construction, index)
        ]
        for construction in model.get_objects("Construction")
        if construction.Name.casefold() in used_names
    ]


def _find_insulation_layers(model: Model, surfaces: list[IdfObject]) -> list[IdfObject]:
    """Return each construction's layer of highest resistance, if it counts as insulation."""
    constructions = _list_construction_layers(model, surfaces)
    layers = [max(layers, key=_compute_resistance) for layers in constructions if layers]
    return [layer for layer in layers if _compute_resistance(layer) >= _MIN_INSULATION_RESISTANCE]


def _compute_resistance(layer: IdfObject) -> float:
    """Return the thermal resistance of an insulating material, and 0 for any other."""
    if matches_any(layer.obj[0], ["Material"]):
        thickness, conductivity = (parse_number(get_field(layer, index)) or 0.0 for index in (3, 4))
        return thickness / conductivity if 0 < conductivity < 0.2 else 0.0
    if matches_any(layer.obj[0], ["Material:NoMass"]):
        return parse_number(get_field(layer, 3)) or 0.0
    return 0.0


def _create_insulation_edits(layers: list[IdfObject]) -> Edits:
    return [
        edit | {"field": "Thickness" if edit["class"] == "Material" else "Thermal Resistance"}
        for edit in _create_edits(layers, field="", op="multiply")
    ]


def _has_nonzero_field(item: IdfObject, field: str) -> bool:
    return bool(parse_number(get_field(item, find_field_index(item, field))))


def _create_scaling_edits(
    model: Model, class_name: str, field: str, items: list[IdfObject]
) -> Edits:
    """Return edits that multiply `field` in those `items` where it is a nonzero number."""
    try:
        items = [item for item in items if _has_nonzero_field(item, field)]
    except ConfigurationError:  # the field has another name in this engine version
        return []
    edits = _create_edits(items, field=field, op="multiply")
    if len(items) == len(model.get_objects(class_name)):
        return [{key: value for key, value in edit.items() if key != "name"} for edit in edits]
    return edits


def _create_class_edits(model: Model, fields_by_class: dict[str, list[str]]) -> Edits:
    return [
        edit
        for class_name, fields in fields_by_class.items()
        for field in fields
        for edit in _create_scaling_edits(model, class_name, field, model.get_objects(class_name))
    ]


def _create_rate_edits(model: Model, class_name: str) -> Edits:
    """Return edits that multiply the field that each object's calculation method reads."""
    method_field, field_by_method = _RATE_FIELDS[class_name]
    items_by_field = defaultdict(list)
    for item in model.get_objects(class_name):
        index = find_field_index(item, method_field)
        method = get_field(item, index) or item.objidd[index]["default"][0]
        fields = (field for name, field in field_by_method.items() if matches_any(method, [name]))
        items_by_field[next(fields, "")].append(item)
    return [
        edit
        for field, items in items_by_field.items()
        for edit in _create_scaling_edits(model, class_name, field, items)
    ]


def _create_set_point_edits(model: Model, mode: str) -> Edits:
    """Return edits that shift the "Heating" or "Cooling" comfort set-points, but no set-back."""
    is_heating = mode == "Heating"
    select_comfort_value = max if is_heating else min
    parts_by_value: dict[float | None, list[IdfObject]] = defaultdict(list)
    for schedule in _find_thermostat_schedules(model, mode):
        temperatures = [
            (number, part)
            for part in _iter_value_schedules(model, schedule)
            for number in map(parse_number, part.obj[3:])
            if number is not None and 10 <= number <= 35
        ]
        comfort_value = select_comfort_value((number for number, _ in temperatures), default=None)
        parts_by_value[comfort_value] += [
            part for number, part in temperatures if number == comfort_value
        ]
    # A schedule that serves both heating and cooling would be shifted twice.
    shared_ids = {
        id(part)
        for schedule in _find_thermostat_schedules(model, "Cooling" if is_heating else "Heating")
        for part in _iter_value_schedules(model, schedule)
    }
    edits = []
    for value, parts in parts_by_value.items():
        unshared_parts = [part for part in parts if id(part) not in shared_ids]
        edits += _create_edits(unshared_parts, replace=value, op="add")
    field = f"Constant {mode} Setpoint"
    thermostats = model.get_objects("HVACTemplate:Thermostat")
    constant_thermostats = [item for item in thermostats if _has_nonzero_field(item, field)]
    return edits + _create_edits(constant_thermostats, field=field, op="add")


def _find_thermostat_schedules(model: Model, mode: str) -> list[IdfObject]:
    field_by_class = {
        "ThermostatSetpoint:DualSetpoint": f"{mode} Setpoint Temperature Schedule Name",
        f"ThermostatSetpoint:Single{mode}": "Setpoint Temperature Schedule Name",
        "HVACTemplate:Thermostat": f"{mode} Setpoint Schedule Name",
    }
    schedules = {
        id(schedule): schedule
        for class_name, field in field_by_class.items()
        for item in model.get_objects(class_name)
        for schedule in _resolve_reference(model, item, find_field_index(item, field))
    }
    return list(schedules.values())


def _iter_value_schedules(model: Model, schedule: IdfObject) -> Iterator[IdfObject]:
    """Yield `schedule` if it contains values, or else the day schedules that it refers to."""
    if matches_any(schedule.obj[0], ["Schedule:Compact", "Schedule:Constant", "Schedule:Day:*"]):
        yield schedule
    elif matches_any(schedule.obj[0], ["Schedule:Year", "Schedule:Week:*"]):
        index_by_name = {schedule.obj[index]: index for index in range(2, len(schedule.obj))}
        for index in index_by_name.values():
            for part in _resolve_reference(model, schedule, index):
                yield from _iter_value_schedules(model, part)
