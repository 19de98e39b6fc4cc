import json
import re
import shutil

import pytest

import sweeps
from sweeps.study.loader import load_study
from tests.processes import run_cli
from tests.support import CHICAGO_WEATHER, CLASSROOM_DIRECTORY, load_first_design, set_period


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "my models [old]" / "école: 1.idf"
    path.parent.mkdir()
    parts = [
        (CLASSROOM_DIRECTORY / name).read_text() for name in ("classroom.idf", "constructions.idf")
    ]
    path.write_text("\n".join(parts))
    return path


@pytest.mark.slow
def test_every_suggested_parameter_affects_an_output(tmp_path, model, workspace, ray_running):
    study = sweeps.init(tmp_path / "new" / "study", from_=model, weather=CHICAGO_WEATHER)
    assert "model: '../../my models [old]/" in study.read_text()
    table = sweeps.check(set_period(study, "04-20", "05-10"), workspace=workspace)
    assert {"wall_insulation", "window_ratio", "lighting", "cooling_shift"} <= set(table.index)
    assert table.attrs["summary"]["no_effect"] == []
    assert not table["error"].any()
    assert "eui" in table["moves"]["lighting"]


def test_failed_init_creates_and_overwrites_nothing(tmp_path, model):
    with pytest.raises(sweeps.InputError, match="needs --weather"):
        sweeps.init(tmp_path / "a", from_=model)
    model.write_text(model.read_text().replace("Version, 25.2", "Version, 9.4"))
    with pytest.raises(sweeps.InputError, match=r"Install EnergyPlus 9\.4"):
        sweeps.init(tmp_path / "a" / "b", from_=model, weather=CHICAGO_WEATHER)
    assert not (tmp_path / "a").exists()
    sweeps.init(tmp_path / "c", example="classroom")
    with pytest.raises(sweeps.InputError, match="exists"):
        sweeps.init(tmp_path / "c", from_=model, weather=CHICAGO_WEATHER)


@pytest.mark.slow
def test_inspect_lists_fields_meters_and_variables(tmp_path, model):
    rows = json.loads(run_cli("inspect", model, "--find", "LIGHTS", "--json", cwd=tmp_path).stdout)
    entries = {
        (row["kind"], row["field"] or row["name"]): (row["value"], row["unit"]) for row in rows
    }
    assert entries["field", "Watts per Floor Area"] == ("8.0", "W/m2")
    assert entries["meter", "InteriorLights:Electricity"] == ("", "J")
    assert ("variable", "Zone Lights Electricity Rate") in entries
    assert re.search(
        "Material +.* more\n", run_cli("inspect", CLASSROOM_DIRECTORY, cwd=tmp_path).stdout
    )


def format_parameter_xml(identifier, tag, values, children=""):
    """Return the XML of a jEPlus parameter. P1 is the root of the tree."""
    fields = "".join(
        f'<void class="jeplus.data.ParameterItem" method="getField"><string>{name}</string>'
        f'<void method="set"><object idref="x"/>{value}</void></void>'
        for name, value in (
            ("ID", f"<string>{identifier}</string>"),
            ("Type", "<int>1</int>"),
            ("SearchString", f"<string>{tag}</string>"),
        )
    )
    values = f'<void property="valuesString"><string>{values}</string></void>'
    if identifier == "P1":
        root = f'<void property="userObject">{fields}{values}</void>'
        return f'<void property="paramTree">{root}{children}</void>'
    return (
        '<void method="add"><object class="javax.swing.tree.DefaultMutableTreeNode">'
        f'<void property="userObject"><object class="jeplus.data.ParameterItem">{fields}{values}'
        f"</object></void>{children}</object></void>"
    )


def test_jeplus_project_is_translated(tmp_path, model, capsys):
    text = model.read_text().replace("Watts/Area, , 8,", "Watts/Area, , @@light@@,")
    text = text.replace("Watts/Area, , 5,", "Watts/Area, , @@plugs@@,")
    text = text.replace("Any, 20;", "Any, @@heat@@;").replace("Any, 24;", "Any, @@cool@@;")
    (model.parent / "room.imf").write_text(text)
    tree = format_parameter_xml("P4", "@@script@@", "@python2(make.py, P1)")
    tree = format_parameter_xml("P3", "@@heat@@|@@cool@@", "{20|24, 18|27}", tree)
    tree = format_parameter_xml("P2", "@@plugs@@", "@calc(Math.sqrt(P1) + 1)", tree)
    tree = format_parameter_xml("P1", "@@light@@", "[4 : 5 : 19] &amp; {16} ^ {14, 19}", tree)
    (model.parent / "project.jep").write_text(
        '<java><object class="jeplus.JEPlusProject">'
        f'<void property="IDFTemplate"><string>room.imf</string></void>{tree}</object></java>'
    )
    study = sweeps.init(
        tmp_path / "study", from_=model.parent / "project.jep", weather=CHICAGO_WEATHER
    )
    assert "Not translated: P4" in capsys.readouterr().err
    assert "# TO DO: Not translated: P4" in study.read_text()
    assert load_study(study).file.parameters["light"].options == [4, 9, 16]
    simulator, _ = load_first_design(set_period(study, "01-01", "01-07"))
    low_power, high_power = (
        simulator.simulate({"light": x, "heat": "18|27"}).values for x in (4, 16)
    )
    assert high_power["electricity"] / low_power["electricity"] == pytest.approx((16 + 5) / (4 + 3))


def test_unassigned_tags_become_placeholders(tmp_path, model):
    model.write_text(model.read_text().replace("Any, 20;", "Any, @@heat@@;"))
    study = sweeps.init(
        tmp_path / "study", from_=shutil.move(model, tmp_path), weather=CHICAGO_WEATHER
    )
    with pytest.raises(sweeps.InputError, match=r"parameters\.heat\.choice"):
        load_study(study)
