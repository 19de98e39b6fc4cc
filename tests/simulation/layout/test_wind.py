import numpy as np
import pytest
import shapely

from simulation.layout.site import Tower
from simulation.layout.wind import WindField
from tests.support import create_rectangle

SITE = shapely.box(-100, -100, 100, 100)


def create_tower(x=0.0, y=0.0):
    return Tower(np.array(create_rectangle(-15, -10, 15, 10), float), np.array([x, y]), 40)


def test_wind_on_open_ground_is_undisturbed():
    points = np.array([[0, 0], [90, -40]])
    assert WindField([], SITE).compute_speed_ratio(225, points) == pytest.approx(1)


def test_flow_conserves_mass_and_is_zero_inside_buildings():
    flows = WindField([create_tower(), create_tower(20, 45)], SITE).compute_flows(315)
    outflow = sum(np.diff(flow, axis=axis) for axis, flow in enumerate(flows))
    assert abs(outflow[..., 0]).max() < 0.005 * abs(flows[0][..., 0]).max()
    assert flows[0][40, 40, 0] == flows[1][40, 40, 0] == 0


@pytest.mark.parametrize("bearing", [0, 90, 180, 270])
def test_wind_slows_before_and_behind_tower_and_accelerates_beside_it(bearing):
    downwind = -np.array([np.sin(np.radians(bearing)), np.cos(np.radians(bearing))])
    points = np.array([-20 * downwind, 45 * downwind, 21 * downwind[::-1], -150 * downwind])
    before, behind, beside, far = WindField([create_tower()], SITE).compute_speed_ratio(
        bearing, points
    )
    assert max(before, behind) < 0.7
    assert beside > 1.05
    assert far == pytest.approx(1, abs=0.03)


def test_mean_speed_is_independent_of_grid():
    points = np.random.default_rng(0).uniform(-60, 60, (4000, 2))
    points = points[(abs(points) > [15, 10]).any(axis=1)]
    means = [
        WindField([create_tower(shift, shift)], SITE, cell_size)
        .compute_speed_ratio(45, points + shift)
        .mean()
        for shift, cell_size in ((0, 4), (1.7, 4), (0, 2))
    ]
    assert means == pytest.approx([means[0]] * 3, rel=0.02)
