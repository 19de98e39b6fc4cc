"""List a model's editable fields, and the meters and variables that it can report."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from simulation.energyplus.model.fields import get_field, get_field_name
from simulation.energyplus.model.idf import Model
from simulation.energyplus.outputs.report import Report


class InventoryEntry(NamedTuple):
    kind: Literal["field", "meter", "variable"]
    class_: str
    name: str
    field: str = ""
    value: str = ""
    unit: str = ""


def iter_model_fields(model: Model) -> Iterator[InventoryEntry]:
    """Yield an entry for each field of each object, except its name."""
    for item in model.get_objects(*model.list_used_classes()):
        class_rules = item.objidd[0]
        is_named = len(item.objidd) > 1 and get_field_name(item, 1) == "Name"
        name = str(item.obj[1]) if is_named else ""
        # List omitted trailing fields too, which an edit can set, unless the class is extensible.
        end_index = len(item.objidd)
        if any(key.startswith("extensible") for key in class_rules):
            end_index = min(end_index, len(item.obj))
        for index in range(2 if is_named else 1, end_index):
            rules = item.objidd[index]
            if "field" in rules:
                value = str(get_field(item, index))
                unit = rules.get("units", [""])[0]
                field = rules["field"][0]
                yield InventoryEntry("field", class_rules["idfobj"], name, field, value, unit)


def iter_available_outputs(report: Report) -> Iterator[InventoryEntry]:
    """Yield an entry for each meter, and then for each variable, that `report` lists."""
    for name, unit in report.meters.items():
        yield InventoryEntry("meter", "", name, unit=unit)
    for name, unit in report.variables.items():
        yield InventoryEntry("variable", "", name, unit=unit)
