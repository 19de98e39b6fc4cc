import pickle

import pytest

from simulation.energyplus.model.tags import find_tags, substitute_tags
from sweeps import InputError
from sweeps.study.loader import load_study
from tests.support import load_first_design, simulate_first_design, write_room_study

WEEKLY_KWH_PER_WATT = 7 * 24 / 1000  # kWh for each watt


def write_tagged_study(directory, addition, parameters, model="classroom.idf", **simulator):
    """Write the classroom study with the objects in `addition`, and an output of their energy."""
    variable = {"variable": "Electric Equipment Electricity Energy", "key": "Plug*", "unit": "kWh"}
    study = write_room_study(
        directory,
        simulator={"model": model} | simulator,
        parameters=parameters,
        outputs={"plug": variable},
    )
    text = (directory / "classroom.idf").read_text()
    (directory / model).write_text(f"{text}\nSchedule:Constant, Plugged, , 1;\n{addition}")
    return study


def format_equipment(watts, name="Plug"):
    return f"ElectricEquipment, {name}, Classroom, Plugged, EquipmentLevel, {watts};\n"


def test_tags_are_substituted_in_one_pass():
    assert substitute_tags("X1 X10", {"X1": "X10", "X10": 2.0}) == "X10 2"
    assert find_tags("a,@@x@@,@@y z; ! @@old@@\n@@x@@,@@w@@") == ["@@x@@", "@@w@@"]


def test_tag_expression_is_applied_before_object_edits(tmp_path):
    double = {"class": "ElectricEquipment", "name": "Plug", "field": "Design Level"}
    parameters = {
        "twice": {"fixed": 2, "set": double | {"op": "multiply"}},
        "kw": {"fixed": 0.25, "set": {"tag": "@@watts@@", "value": "kw * 1000"}},
    }
    study = write_tagged_study(tmp_path, format_equipment("@@watts@@"), parameters)
    assert simulate_first_design(study).values["plug"] == pytest.approx(500 * WEEKLY_KWH_PER_WATT)


def test_macro_includes_file_named_by_tag(tmp_path):
    macros = (
        "##fileprefix C:\\Users\\me\\project\\\n##set1 SIZE @@size@@\n"
        "##include my parts\\@@kind@@.idf ! a comment\n"
        "##if #[SIZE[] EQ 0]\n##include absent.idf\n##endif\n"
        f"Schedule:Day:List, Long, , No, 60, {'0.123456789012345678901234,' * 23} 1;\n"
    )
    parameters = {
        "size": {"uniform": [100, 200], "set": {"tag": "@@size@@"}},
        "kind": {"choice": ["single", "triple"], "set": {"tag": "@@kind@@"}},
    }
    study = write_tagged_study(tmp_path, macros, parameters, "room.imf")
    include_directory = tmp_path / "my parts"
    include_directory.mkdir()
    (include_directory / "single.idf").write_text(format_equipment("SIZE[]"))
    (include_directory / "triple.idf").write_text("##include beside.idf\r\n")
    (include_directory / "beside.idf").write_bytes(
        format_equipment("#[SIZE[] * 3]", "Plug é").encode("latin-1")
    )
    simulator, _ = load_first_design(study)
    design = {"size": 150.0, "kind": "triple"}
    (include_directory / "beside.idf").write_text(format_equipment(1))
    assert load_study(study).build_simulator().compute_key(design) != simulator.compute_key(design)
    simulator = pickle.loads(pickle.dumps(simulator))
    assert simulator.simulate(design).values["plug"] == pytest.approx(450 * WEEKLY_KWH_PER_WATT)
    assert simulator.simulate(design | {"kind": "single"}).values["plug"] == pytest.approx(25.2)


def test_cache_key_of_tagged_model_ignores_parameter_range(tmp_path):
    keys = set()
    for high in (200, 300):
        parameters = {"w": {"uniform": [100, high], "set": {"tag": "@@w@@"}}}
        study = write_tagged_study(tmp_path / str(high), format_equipment("@@w@@"), parameters)
        keys.add(load_study(study).build_simulator().compute_key({"w": 150.0}))
    assert len(keys) == 1


@pytest.mark.parametrize(
    ("addition", "tags", "message"),
    [
        (
            format_equipment("@@watts@@"),
            ["@@wats@@"],
            'has no tag "@@wats@@".\nDid you mean "@@watts@@"',
        ),
        (
            format_equipment("@@a@@") + format_equipment("@@b@@", "Plug 2"),
            ["@@a@@"],
            "No edit sets @@b@@",
        ),
        (format_equipment("@@a@@"), ["@@a@@", "@@a@@"], "p0 already sets @@a@@"),
        (format_equipment("@@a@@") + "##include gone.idf\n", ["@@a@@"], 'include file, "gone.idf"'),
        (
            format_equipment("@@a@@") + "##include classroom.idf\n",
            ["@@a@@"],
            "classroom.idf includes itself",
        ),
    ],
)
def test_invalid_tags_and_includes_are_reported(tmp_path, addition, tags, message):
    parameters = {
        f"p{index}": {"uniform": [1, 2], "set": {"tag": tag}} for index, tag in enumerate(tags)
    }
    with pytest.raises(InputError, match=message):
        load_study(write_tagged_study(tmp_path, addition, parameters)).build_simulator()
