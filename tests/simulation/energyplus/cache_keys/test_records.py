"""The hashed records cover every study key, and keep their released form."""

import json

import pytest

from simulation.energyplus.cache_keys.records import serialize_output, serialize_step
from simulation.energyplus.edits.steps import plan_steps
from simulation.spec import MeasureEdit, ObjectEdit, Output, TagEdit

OBJECT_EDIT = {
    "name": ["Brick"],
    "where": {"Roughness": ["Rough"]},
    "field": "Thickness",
    "replace": 0,
    "op": "add",
}
OUTPUTS = [
    {"meter": ["Electricity:Facility"], "unit": "kWh", "frequency": "daily", "by": "month"},
    {"variable": "v", "key": ["k"], "reduce": "hours", "above": 0.0, "when": "occupied"},
    {"variable": "v", "reduce": "hours", "below": 1.5, "across": "max"},
    {"variable": "v", "reduce": "hours", "outside": [1.0, 2.0]},
    {"variable": "v", "by": [["2021-03-01", "2021-03-31"]]},
    {"table": ["report", "table", "row", "column"]},
    {"formula": "a + b"},
]


@pytest.mark.parametrize("keys", OUTPUTS)
def test_output_record_contains_exactly_the_non_default_keys(keys):
    assert json.loads(json.dumps(serialize_output(Output(**keys)))) == keys


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (
            ObjectEdit(**{"class": "Material"}, **OBJECT_EDIT, value=2),
            [{"class_": "Material", **OBJECT_EDIT}, 2, {}],
        ),
        (
            ObjectEdit(**{"class": "Material"}, field="Thickness", op="assign", value=2),
            [{"class_": "Material", "field": "Thickness"}, 2, {}],
        ),
        (
            MeasureEdit(measure="louvres", count=3, value=2),
            [{"measure": "louvres"}, 2, {"count": 3}],
        ),
        (TagEdit(tag="@@x@@", value=2), [{"tag": "@@x@@"}, 2, {}]),
    ],
)
def test_step_record_keeps_released_form(edit, expected):
    (step,) = plan_steps([edit], {}, {})
    assert serialize_step(step) == expected


def test_records_cover_every_study_key():
    """A key that is missing from `records` would let different studies share cached results."""
    assert set(Output.model_fields) == {key for keys in OUTPUTS for key in keys}
    assert set(ObjectEdit.model_fields) == {"class_", "value", *OBJECT_EDIT}
    assert set(MeasureEdit.model_fields) == {"measure", "value"}
    assert set(TagEdit.model_fields) == {"tag", "value"}
