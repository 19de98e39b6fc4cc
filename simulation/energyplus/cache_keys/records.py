"""The hashed representations of edits, outputs and model templates.

The record keys are literals, so renaming a Python attribute does not change a cache key. Fields at
their default are omitted, so adding a field does not either.
"""

from typing import Any

from simulation.energyplus.edits.steps import EditStep
from simulation.energyplus.model.template import ModelTemplate
from simulation.spec import Edit, MeasureEdit, Output, TagEdit

Record = dict[str, Any]


def serialize_step(step: EditStep) -> list[Any]:
    """Return what determines the step's effect, which excludes the parameter's name and range."""
    return [_serialize_edit_target(step.edit), step.value, step.arguments]


def serialize_output(output: Output) -> Record:
    by: str | list[list[str]] | None
    if isinstance(output.by, list):
        by = [[first.isoformat(), last.isoformat()] for first, last in output.by]
    else:
        by = output.by
    record = {
        "meter": output.meter,
        "variable": output.variable,
        "table": output.table,
        "formula": output.formula,
        "key": output.key,
        "reduce": output.reduce,
        "above": output.above,
        "below": output.below,
        "outside": output.outside,
        "when": output.when,
        "frequency": output.frequency,
        "across": output.across,
        "by": by,
        "unit": output.unit,
    }
    return _omit_defaults(record, {"when": "always", "frequency": "hourly"})


def serialize_template(template: ModelTemplate) -> Record:
    return {
        "name": template.name,
        "main": template.main_text,
        "includes": template.include_texts,
        "has_macros": template.has_macros,
        "macro_files": template.macro_files,
    }


def _serialize_edit_target(edit: Edit) -> Record:
    if isinstance(edit, MeasureEdit):
        return {"measure": edit.measure}
    if isinstance(edit, TagEdit):
        return {"tag": edit.tag}
    record = {
        "class_": edit.class_,
        "name": edit.name,
        "where": edit.where,
        "field": edit.field,
        "replace": edit.replace,
        "op": edit.op,
    }
    return _omit_defaults(record, {"where": {}, "op": "assign"})


def _omit_defaults(record: Record, defaults: Record) -> Record:
    """Drop the fields that equal their entry in `defaults`, or None if they have no entry."""
    return {name: value for name, value in record.items() if value != defaults.get(name)}
