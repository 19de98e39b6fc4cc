from itertools import combinations

import pandas as pd
import pytest
import shapely
from shapely.affinity import translate

import sweeps
from sweeps.design.plan import plan_designs
from sweeps.study.loader import load_study
from tests.support import (
    create_rectangle,
    load_first_design,
    simulate_first_design,
    write_layout_study,
)

ALL_OUTPUTS = ["daylight_factor", "window_sun_hours", "sky_view", "site_sun_hours", "utci"]


def test_example_designs_satisfy_site_rules(tmp_path):
    study = load_study(sweeps.init(tmp_path, example="layout"))
    settings = study.file.simulator
    designs = plan_designs(study)
    footprints = {
        name: shapely.Polygon(building.footprint) for name, building in settings.buildings.items()
    }
    volume = sum(
        footprints[name].area * building.height for name, building in settings.buildings.items()
    )
    assert len(designs[0]) == 36
    assert sum(building.measured for building in settings.buildings.values()) == 10
    for design in designs:
        shapes = [
            translate(shape, design[f"{name}_x"], design[f"{name}_y"])
            for name, shape in footprints.items()
        ]
        assert all(shapely.Polygon(settings.site).covers(shapes))
        assert min(first.distance(second) for first, second in combinations(shapes, 2)) >= 6
        design_volume = sum(
            shape.area * design[f"{name}_height"] for name, shape in footprints.items()
        )
        assert design_volume == pytest.approx(volume, rel=0.1)


@pytest.mark.slow
def test_example_runs_on_ray(tmp_path, workspace, ray_running):
    table = sweeps.simulate(sweeps.init(tmp_path, example="layout"), samples=3, workspace=workspace)
    assert (table[ALL_OUTPUTS].nunique() == 3).all()


def test_results_are_independent_of_origin_and_corner_order(tmp_path):
    def simulate_at_offset(directory, east, north, order):
        def shift_rectangle(*bounds):
            return [[x + east, y + north] for x, y in create_rectangle(*bounds)][::order]

        buildings = {"b": {"footprint": shift_rectangle(40, 40, 60, 55), "height": 31}}
        buildings["c"] = {"footprint": shift_rectangle(30, 10, 60, 25), "height": 31}
        blocks = {
            "site": shift_rectangle(0, 0, 100, 100),
            "buildings": buildings,
            "outputs": ALL_OUTPUTS,
        }
        return simulate_first_design(
            write_layout_study(directory, **blocks), directory / "files"
        ).values

    shifted_values = simulate_at_offset(tmp_path / "far", 440_000, 4_420_000, -1)
    assert shifted_values == pytest.approx(simulate_at_offset(tmp_path, 0, 0, 1), rel=0.01)
    points = pd.read_csv(tmp_path / "far" / "files" / "site_sun_hours.csv")
    assert len(points) == 4454
    assert points["x"].between(440_000, 440_100).all()


def test_windows_rotate_with_building(tmp_path):
    parameters = {"b_rotation": {"fixed": 180}}
    blocks = {"windows": {"sides": "south"}, "outputs": ["window_sun_hours", "daylight_factor"]}
    north = simulate_first_design(
        write_layout_study(tmp_path / "a", parameters=parameters, **blocks)
    ).values
    south = simulate_first_design(write_layout_study(tmp_path, **blocks)).values
    assert (north["window_sun_hours"], south["window_sun_hours"]) == (0, 8)
    assert north["daylight_factor"] == pytest.approx(south["daylight_factor"], rel=1e-3)


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ({"parameters": {"b_hight": {"fixed": 9}}}, 'Did you mean "b_height"'),
        ({"outputs": ["skyview"]}, 'Did you mean "sky_view"'),
        ({"site": [[0, 0], [9, 9], [9, 0], [0, 9]]}, r"simulator\.site\nThese corners do not"),
        ({"parameters": {"b_x": {"uniform": [60, 70]}}}, "b lies inside the site"),
        ({"parameters": {"b_height": {"uniform": [60, 70]}}}, "floor area is within 10%"),
        ({"weather": "study.yaml"}, "not an EPW file"),
    ],
)
def test_invalid_layout_is_rejected(tmp_path, blocks, message):
    with pytest.raises(sweeps.InputError, match=message):
        load_first_design(write_layout_study(tmp_path, **blocks))
