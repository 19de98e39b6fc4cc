import pytest

from simulation.energyplus.engine.installs import find_engine
from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.text import read_idf_text
from sweeps import InputError
from tests.support import load_first_design, simulate_first_design, write_room_study

LIGHTS = {"class": "Lights", "field": "Watts per Floor Area"}
KWH_PER_WATT = 110.25 * 50 / 1000  # the floor area, lit for five days of ten hours


def load_simulated_idf(study, directory):
    simulate_first_design(study, directory / "kept")
    return Model(
        read_idf_text(directory / "kept" / "in.idf"),
        "in.idf",
        find_engine(None, directory).idd_path,
    ).idf


@pytest.mark.parametrize(
    ("edit", "watts"),
    [
        ({}, 3),
        ({"op": "multiply"}, 24),
        ({"op": "add"}, 11),
        ({"value": "x * 2 + 1"}, 7),
        ({"value": "10 / 4"}, 2.5),
        ({"name": "light*", "field": "watts_per_floor_area"}, 3),
        ({"field": None, "replace": 8.0}, 3),
    ],
)
def test_object_edit_changes_simulated_result(tmp_path, edit, watts):
    study = write_room_study(tmp_path, parameters={"x": {"fixed": 3, "set": LIGHTS | edit}})
    assert simulate_first_design(study).values["lights"] == pytest.approx(watts * KWH_PER_WATT)


def test_edits_do_not_accumulate_across_simulations(tmp_path):
    parameters = {"x": {"fixed": 2, "set": LIGHTS | {"op": "multiply"}}}
    parameters["shade"] = {"fixed": 1, "set": {"measure": "overhang"}}
    simulator, design = load_first_design(write_room_study(tmp_path, parameters=parameters))
    values = [simulator.simulate(design).values["lights"] for _ in range(2)]
    assert values == pytest.approx([16 * KWH_PER_WATT] * 2)


def test_where_selects_objects_by_field_values(tmp_path):
    edit = {"class": "BuildingSurface:Detailed", "field": "Construction Name"}
    edit["where"] = {"Surface Type": "wall", "Vertex 1 X-coordinate": 0}
    study = write_room_study(tmp_path, parameters={"x": {"fixed": "Metal-clad wall", "set": edit}})
    surfaces = load_simulated_idf(study, tmp_path).idfobjects["BuildingSurface:Detailed"]
    changed = {item.Name for item in surfaces if item.Construction_Name == "Metal-clad wall"}
    assert changed == {"Facade South", "Side West"}


def test_replace_skips_fields_written_by_another_parameter(tmp_path):
    schedules = {"class": "Schedule:Constant", "name": "*set-point"}
    parameters = {
        "heating": {"fixed": 24, "set": schedules | {"replace": 20}},
        "cooling": {"fixed": 27, "set": schedules | {"replace": 24}},
    }
    idf = load_simulated_idf(write_room_study(tmp_path, parameters=parameters), tmp_path)
    assert idf.getobject("Schedule:Constant", "Heating set-point").Hourly_Value == 24
    assert idf.getobject("Schedule:Constant", "Cooling set-point").Hourly_Value == 27


def test_fixed_edits_precede_options_and_user_measures(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def dim(idf, value, less):\n"
        "    lights = idf.idfobjects['Lights'][0]\n"
        "    lights.Watts_per_Floor_Area = lights.Watts_per_Floor_Area * value - less\n"
    )
    parameters = {
        "kind": {"choice": {"bright": [LIGHTS | {"op": "add", "value": 2}]}},
        "x": {"fixed": 0.5, "set": {"measure": "mine.py:dim", "less": 1}},
    }
    study = write_room_study(
        tmp_path, simulator={"set": LIGHTS | {"value": 10}}, parameters=parameters
    )
    assert simulate_first_design(study).values["lights"] == pytest.approx(5 * KWH_PER_WATT)


@pytest.mark.parametrize(
    ("value", "edit", "key_path", "hint"),
    [
        (1, LIGHTS | {"class": "Light"}, "set.class", 'Did you mean "Lights"'),
        (1, LIGHTS | {"name": "Lightning"}, "set.name", 'Did you mean "Lighting"'),
        (1, LIGHTS | {"field": "Watts per Flor Area"}, "set.field", '"Watts per Floor Area"'),
        (1, LIGHTS | {"where": {"Schedule Name": "Lesons"}}, "set.where", '"Lessons"'),
        (1, LIGHTS | {"value": "xx / 2"}, "set.value", 'Did you mean "x"'),
        (1, LIGHTS | {"field": "Lighting Level", "op": "multiply"}, "set.op", "is blank"),
        (1, {"class": "Lights", "replace": 9}, "set.replace", "No selected field holds 9"),
        ("Lesons", LIGHTS | {"field": "Schedule Name"}, "set", 'Did you mean "Lessons"'),
        ("a;b", LIGHTS | {"field": "EndUse Subcategory"}, "set", "cannot hold a comma"),
        ("Cty", {"class": "Building", "field": "Terrain"}, "set", 'Did you mean "City"'),
        (1, {"measure": "overhung"}, "set.measure", 'Did you mean "overhang"'),
        (1, {"measure": "louvres", "cuont": 2}, "set.cuont", 'Did you mean "count"'),
        (40, {"measure": "window_to_wall_ratio"}, "set", "less than or equal to 0.95"),
    ],
)
def test_invalid_edit_error_has_line_key_path_and_suggestion(tmp_path, value, edit, key_path, hint):
    with pytest.raises(InputError) as raised:
        load_first_design(
            write_room_study(tmp_path, parameters={"x": {"fixed": value, "set": edit}})
        )
    assert str(raised.value).startswith(f"study.yaml:3  parameters.x.{key_path}")
    assert hint in str(raised.value)


def test_parameter_without_edits_is_rejected(tmp_path):
    with pytest.raises(InputError, match="changes nothing"):
        load_first_design(write_room_study(tmp_path, parameters={"x": {"uniform": [0, 1]}}))


def test_numeric_object_names_are_compared_as_text(tmp_path):
    (tmp_path / "more.idf").write_text(
        "Schedule:Constant, 1.1, Any, 0; Schedule:Constant, 1.10, Any, 0;"
    )
    edit = {"class": "Schedule:Constant", "name": "1.10", "field": "Hourly Value"}
    includes = {"include": ["constructions.idf", "more.idf"]}
    study = write_room_study(
        tmp_path, simulator=includes, parameters={"x": {"fixed": 1, "set": edit}}
    )
    simulator, design = load_first_design(study)
    assert simulator.list_targets(design) == {"x": ['Schedule:Constant "1.10": Hourly Value']}


def test_comparison_with_unknown_option_is_rejected(tmp_path):
    edit = LIGHTS | {"value": "1 if x == 'dim' else 9"}
    with pytest.raises(InputError, match='x is never "dim" here'):
        load_first_design(
            write_room_study(tmp_path, parameters={"x": {"choice": {"dim": 1}, "set": edit}})
        )


def test_user_measure_reads_data_files(tmp_path):
    (tmp_path / "watts.txt").write_text("4")
    (tmp_path / "mine.py").write_text(
        "def dim(idf, x):\n"
        "    idf.idfobjects['Lights'][0].Watts_per_Floor_Area = x * float(open('watts.txt').read())"
    )
    parameters = {"x": {"fixed": 2, "set": {"measure": "mine.py:dim"}}}
    study = write_room_study(tmp_path, simulator={"files": "watts.txt"}, parameters=parameters)
    assert simulate_first_design(study).values["lights"] == pytest.approx(8 * KWH_PER_WATT)
