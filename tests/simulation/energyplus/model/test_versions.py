import json
import shutil
import sys

import pytest

from simulation.energyplus.engine.installs import find_engine
from simulation.energyplus.model.schemas import find_schema_differences
from simulation.protocols import VERSION_WARNING_KEY
from sweeps import InputError
from tests.support import load_first_design, simulate_first_design, write_room_study

ENERGY = {"heat": {"meter": "DistrictHeatingWater:Facility"}}
# No wheel ships the Transition programs, so this stub follows their calling convention.
TRANSITION = """#!{python}
import pathlib, sys
model = pathlib.Path(sys.argv[1])
model.write_bytes(model.read_bytes().replace(b"Version, {old}", b"Version, {new}"))
"""


def write_versioned_study(directory, version, **blocks):
    study = write_room_study(directory, outputs=ENERGY, **blocks)
    model_path = directory / "classroom.idf"
    model_path.write_text(model_path.read_text().replace("Version, 25.2", f"Version, {version}"))
    return study


def test_older_model_with_same_fields_runs_with_warning(tmp_path):
    simulator, design = load_first_design(write_versioned_study(tmp_path / "old", "24.2"))
    assert (
        "for EnergyPlus 24.2, and runs on 25.2.0" in simulator.get_versions()[VERSION_WARNING_KEY]
    )
    assert (
        simulator.simulate(design).values
        == simulate_first_design(write_versioned_study(tmp_path, "25.2")).values
    )


@pytest.mark.parametrize(
    ("version", "message"),
    [
        (
            "9.4",
            r"9.4, but the engine is 25.2.0(.|\n)*Detailed: field 5 is space_name(.|\n)*Install",
        ),
        ("8.8", "no schema of 8.8"),
        ("31.1", "no schema of 31.1"),
    ],
)
def test_incompatible_version_is_rejected_with_remedy(tmp_path, version, message):
    with pytest.raises(InputError, match=message):
        load_first_design(write_versioned_study(tmp_path, version))


def test_field_missing_from_engine_is_difference_only_if_used():
    location = "Site:Location, Here, 1, 2, 0, 10"
    assert find_schema_differences(f"{location};", "25.2", "23.2") == {}
    assert list(find_schema_differences(f"{location}, Yes;", "25.2", "23.2")) == ["Site:Location"]


def test_transition_programs_upgrade_a_copy(tmp_path):
    bundled = find_engine("25.2", tmp_path).directory
    install = tmp_path / "install"
    updater = install / "PreProcess" / "IDFVersionUpdater"
    updater.mkdir(parents=True)
    for path in bundled.iterdir():
        (install / path.name).symlink_to(path)
    for old, new in (("8.8", "24.1"), ("24.1", "25.2")):
        program = updater / f"Transition-V{old}.0-to-V{new}.0".replace(".", "-")
        program.write_text(TRANSITION.format(python=sys.executable, old=old, new=new))
        program.chmod(0o755)
    study = write_versioned_study(tmp_path, "8.8", simulator={"engine": "install"})
    simulator, design = load_first_design(study)
    assert "a copy is upgraded to 25.2.0" in simulator.get_versions()[VERSION_WARNING_KEY]
    assert simulator.simulate(design, tmp_path / "kept").ok
    assert "25.2" in (tmp_path / "kept" / "in.idf").read_text()
    assert "Version, 8.8" in (tmp_path / "classroom.idf").read_text()


@pytest.fixture
def epjson_study(tmp_path):
    """A study of the classroom, which the engine's own converter has written as epJSON."""
    write_room_study(tmp_path / "idf", outputs=ENERGY)
    parts = [
        (tmp_path / "idf" / name).read_text() for name in ("classroom.idf", "constructions.idf")
    ]
    (tmp_path / "room.idf").write_text("\n".join(parts))
    find_engine("25.2", tmp_path).run_program(
        "energyplus", "--convert-only", "room.idf", cwd=tmp_path, timeout=60
    )
    study = write_room_study(
        tmp_path / "json", simulator={"model": "room.epJSON", "include": None}, outputs=ENERGY
    )
    shutil.move(tmp_path / "room.epJSON", study.parent)
    return study


def test_epjson_and_idf_give_same_results(tmp_path, epjson_study):
    expected = simulate_first_design(tmp_path / "idf" / "study.yaml").values
    assert simulate_first_design(epjson_study).values == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"north_axes": 5}, 'Did you mean "north_axis"'),
        ({"terrain": "City, large"}, "remove the comma"),
    ],
)
def test_epjson_with_misspelled_field_or_delimiter_is_rejected(epjson_study, fields, message):
    path = epjson_study.parent / "room.epJSON"
    model = json.loads(path.read_text())
    model["Building"]["Classroom"] |= fields
    path.write_text(json.dumps(model))
    with pytest.raises(InputError, match=message):
        load_first_design(epjson_study)
