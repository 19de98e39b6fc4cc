import numpy as np
import pytest

from simulation.energyplus.edits.measures.geometry import compute_area, find_free_pieces
from tests.support import (
    CHICAGO_WEATHER,
    read_report_rows,
    require_shared_file,
    simulate_first_design,
    write_room_study,
    write_study,
)

SUN = {"sun": {"variable": "Surface Window Transmitted Solar Radiation Energy", "key": "*South"}}
DOOR = """FenestrationSurface:Detailed, Door, Door, Low mass, Side East, , , , 1, 4,
    10.5, 4, 2.1,  10.5, 4, 0,  10.5, 5, 0,  10.5, 5, 2.1;"""


def simulate_edit(directory, value, edit, **blocks):
    study = write_room_study(directory, parameters={"x": {"fixed": value, "set": edit}}, **blocks)
    return simulate_first_design(study, directory / "kept")


def read_glazed_percentages(directory):
    """Return the engine's window-to-wall percentages: total, north, east, south and west."""
    return [
        float(cell)
        for cell in read_report_rows(directory / "kept", "Gross Window-Wall Ratio [%]")[0][:5]
    ]


def test_window_to_wall_ratio_does_not_overlap_doors(tmp_path):
    (tmp_path / "door.idf").write_text(DOOR)
    includes = {"include": ["constructions.idf", "door.idf"]}
    result = simulate_edit(tmp_path, 0.8, {"measure": "window_to_wall_ratio"}, simulator=includes)
    assert read_glazed_percentages(tmp_path) == pytest.approx([80] * 5, abs=0.01)
    assert result.severe == 0
    assert "overlap" not in (tmp_path / "kept" / "eplusout.err").read_text().lower()


def test_window_to_wall_ratio_changes_only_selected_facade(tmp_path):
    east = {"fixed": 0.5, "set": {"measure": "window_to_wall_ratio", "facing": "east"}}
    simulate_first_design(write_room_study(tmp_path, parameters={"east": east}), tmp_path / "kept")
    assert read_glazed_percentages(tmp_path)[1:] == pytest.approx([30.61, 50, 30.61, 0], abs=0.01)


def test_skylight_ratio_matches_engine_report(tmp_path):
    simulate_edit(tmp_path, 0.12, {"measure": "skylight_ratio"})
    assert float(read_report_rows(tmp_path / "kept", "Skylight-Roof Ratio [%]")[0][0]) == 12


def test_deeper_and_more_blades_reduce_solar_gain(tmp_path):
    cases = [("overhang", 0), ("overhang", 1), ("overhang", 2), ("louvres", 2)]
    sun = [
        simulate_edit(tmp_path / f"{name}{depth}", depth, {"measure": name}, outputs=SUN).values[
            "sun"
        ]
        for name, depth in cases
    ]
    assert (np.diff(sun) < -0.05 * sun[0]).all()


def test_overhang_matches_native_overhang_object(tmp_path):
    result = simulate_edit(
        tmp_path / "a", 1.2, {"measure": "overhang", "facing": "south"}, outputs=SUN
    )
    (tmp_path / "own.idf").write_text("Shading:Overhang, Own, Window South, 0, 90, 0, 0, 1.2;")
    includes = {"include": ["constructions.idf", "own.idf"]}
    expected = simulate_first_design(write_room_study(tmp_path, simulator=includes, outputs=SUN))
    assert result.values["sun"] == pytest.approx(expected.values["sun"], rel=1e-6)


def test_shades_fit_final_windows_in_any_edit_order(tmp_path):
    shade, glaze = {"measure": "overhang"}, {"measure": "window_to_wall_ratio", "value": 0.6}
    first = simulate_edit(tmp_path / "a", 1, [shade, glaze], outputs=SUN)
    assert first.values == simulate_edit(tmp_path / "b", 1, [glaze, shade], outputs=SUN).values


@pytest.mark.parametrize("system", ["Relative", "World"])
def test_rotate_changes_surface_azimuth(tmp_path, system):
    rules = {"class": "GlobalGeometryRules", "field": "Coordinate System", "value": system}
    simulate_edit(tmp_path, 30, [rules, {"measure": "rotate"}])
    assert any("210.00" in row for row in read_report_rows(tmp_path / "kept", "Facade South"))


@pytest.mark.parametrize(
    "outline",
    [
        [(0, 0, 3), (0, 0, 0), (8, 0, 0), (8, 0, 3), (4, 0, 5)],
        [(0, 0, 3), (9, 0, 3), (9, 3, 3), (3, 3, 3), (3, 6, 3), (9, 6, 3), (9, 9, 3), (0, 9, 3)],
    ],
    ids=["gable", "concave roof"],
)
def test_free_pieces_cover_whole_polygon(outline):
    outline = np.array(outline, float)
    pieces = find_free_pieces(outline, [])
    assert sum(map(compute_area, pieces)) == pytest.approx(compute_area(outline))
    assert all(len(piece) in (3, 4) for piece in pieces)


def test_measures_apply_to_reference_office(tmp_path):
    edits = [{"measure": "window_to_wall_ratio"}, {"measure": "louvres", "depth": 0.4}]
    office = {
        "kind": "energyplus",
        "model": str(require_shared_file("benchmarks", "office", "office.idf")),
    }
    study = write_study(
        tmp_path,
        name="office",
        simulator=office | {"weather": CHICAGO_WEATHER, "period": ["07-01", "07-01"]},
        parameters={"x": {"fixed": 0.55, "set": edits}},
        outputs={"electricity": {"meter": "Electricity:Facility"}},
    )
    assert simulate_first_design(study, tmp_path / "kept").severe == 0
    assert read_glazed_percentages(tmp_path) == pytest.approx([55] * 5, abs=0.01)
