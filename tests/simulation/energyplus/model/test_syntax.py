"""Models that the engine's parser accepts, and eppy's or Python's JSON parser does not."""

import json

import pytest

from simulation.energyplus.engine.installs import find_engine
from simulation.energyplus.model.fields import get_field_name
from simulation.energyplus.model.template import ModelTemplate, read_model_text
from simulation.errors import ConfigurationError
from tests.box_model import VERTEX_BOX, load_box, write_edit_study
from tests.support import simulate_first_design

LIGHTS = "Lights, Lamps, Room, On, LightingLevel, 1000;"
ENERGY = {"energy": {"meter": "InteriorLights:Electricity", "unit": "kWh"}}
SCALE = {"class": "Lights", "field": "Lighting Level", "op": "multiply"}


@pytest.mark.parametrize(
    "schedule",
    [
        "Schedule:Constant, On,, 1, ;",
        "Schedule:Constant, On,, 1,,, ! comment \0\n ;;",
        "Schedule:Compact, On,, Through: 12/31, For: AllDays ! no comma\n Until: 24:00, 1;",
    ],
    ids=["blank field", "blank fields and NUL", "comment for comma"],
)
def test_lenient_syntax_is_simulated(tmp_path, schedule):
    text = VERTEX_BOX.replace("Schedule:Constant, On,, 1;", schedule) + LIGHTS
    result = simulate_first_design(write_edit_study(tmp_path, text, SCALE, ENERGY))
    assert result.values == pytest.approx({"energy": 0.3 * 24})


def test_extensible_classes_accept_more_fields_than_idd_lists():
    lengths = {
        rules[0]["idfobj"]: len(rules) + 30
        for rules in load_box("").classes.values()
        if any(key.startswith("extensible") for key in rules[0])
    }
    model = load_box("".join(f"{name}{',1' * (length - 1)};" for name, length in lengths.items()))
    for name, length in lengths.items():
        (item,) = model.get_objects(name)
        assert len(item.obj) == length
        assert get_field_name(item, length - 1) != get_field_name(item, length - 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Schedule:Constant, On,, 1, Zone, Room;", '"On" has a value, "Zone", after the last'),
        ("Zone, Room;, Lights, Lamps;", 'comma in place of a class name, before "Lights Lamps"'),
    ],
)
def test_invalid_syntax_is_reported(text, message):
    with pytest.raises(ConfigurationError, match=message):
        load_box(text)


def test_last_object_before_include_needs_no_semicolon(tmp_path):
    template = ModelTemplate(
        "box.idf", "Zone, Room ! no semicolon", ["Zone, Hall;"], has_macros=False
    )
    text = template.render_idf({}, find_engine("25.2", tmp_path))
    assert load_box(text).list_names("Zone") == ["Room", "Hall"]


@pytest.mark.parametrize(
    "data",
    [
        "Zone, Büro CO₂;\r\n".encode("utf-16"),
        "Zone, Büro CO₂;\r\n".encode("utf-8-sig"),
        "Zone, Büro CO₂;".encode() + "! 20 °C".encode("cp1252"),
    ],
)
def test_model_names_are_decoded(tmp_path, data):
    (tmp_path / "box.idf").write_bytes(data)
    assert load_box(read_model_text(tmp_path / "box.idf")).list_names("Zone") == ["Büro CO₂"]


def test_lenient_epjson_is_converted(tmp_path):
    objects = {
        "Zone": {"Hall, east": {"comment": "see https://example.org"}},
        "Lights": {"Lamps": {"zone_or_zonelist_or_space_or_spacelist_name": "HALL, EAST"}},
        "Schedule:Compact": {"On": {"data": [{"field": "For: Weekdays,Holidays"}]}},
    }
    (tmp_path / "box.epJSON").write_text(f"// No Version\n/* , */{json.dumps(objects)}")
    model = load_box(read_model_text(tmp_path / "box.epJSON"))
    assert model.list_names("Zone") == ["Hall_ east"]
    assert model.get_objects("Lights")[0].obj[2] == "HALL_ EAST"
    assert model.get_objects("Schedule:Compact")[0].obj[3:] == ["For: Weekdays Holidays"]
