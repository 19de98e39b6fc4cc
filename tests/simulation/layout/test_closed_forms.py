"""Compare the default settings with closed-form results for infinite walls, to within 2%."""

import numpy as np
import pandas as pd
import pytest
from pythermalcomfort.models import utci as reference_utci

from simulation.layout.comfort import compute_utci
from tests.support import (
    create_rectangle,
    get_bundled_weather_path,
    require_shared_file,
    simulate_first_design,
    write_layout_study,
)

FAR = 4000  # m, in place of infinity
DEPTH = 12  # m
# Chicago on 21 January: the almanac's declination, and the standard time of solar noon.
LATITUDE = np.radians(41.98)
DECLINATION = np.radians(-20.0)
SOLAR_NOON = 12 + 2.9 / 60
HOUR_ANGLES = np.radians(15 * (np.linspace(8, 16, 4801) - SOLAR_NOON))
SUN_UP = np.sin(LATITUDE) * np.sin(DECLINATION) + np.cos(LATITUDE) * np.cos(DECLINATION) * np.cos(
    HOUR_ANGLES
)
SUN_WEST = np.cos(DECLINATION) * np.sin(HOUR_ANGLES)
SUN_SOUTH = np.sqrt(1 - SUN_UP**2 - SUN_WEST**2)
TINY_BUILDING = {"b": {"footprint": create_rectangle(10, 10, 10.2, 10.2), "height": 3.1}}


def allow_two_percent(expected):
    return pytest.approx(expected, rel=0.02)


def build_block(height, *bounds):
    return {"footprint": create_rectangle(*bounds), "height": height}


def compute_sky_component(height, gap):
    """Return the floor's mean from a ribbon window that faces a wall of `height` across `gap`."""
    distances = (np.arange(2000) + 0.5) / 2000 * DEPTH
    head_angle = np.arctan((2.45 - 0.75) / distances)
    obstruction_angle = np.maximum(
        np.arctan((0.8 - 0.75) / distances), np.arctan((height - 0.75) / (distances + gap))
    )
    return 65 * np.mean(np.maximum(np.cos(obstruction_angle) - np.cos(head_angle), 0)) / 2


@pytest.mark.parametrize(
    ("south", "north"), [(0, 0), (14, 0), (14, 30)], ids=["open", "wall", "canyons"]
)
def test_long_building_matches_closed_forms(tmp_path, south, north):
    gap = 30
    length = 3000
    walls = [
        build_block(south, -FAR, -gap - 5, FAR, -gap),
        build_block(north, -FAR, DEPTH + gap, FAR, 50),
    ]
    study = write_layout_study(
        tmp_path,
        site=create_rectangle(-length / 2, 0, length / 2, DEPTH),
        buildings={"b": build_block(9.3, -length / 2, 0, length / 2, DEPTH)},
        context=[wall for wall in walls if wall["height"]],
        windows={"width": 3, "sides": "south"},
        outputs=["daylight_factor", "sky_view", "window_sun_hours"],
    )
    slope = max(south - 0.8, 0) / gap
    assert simulate_first_design(study).values == {
        "daylight_factor": allow_two_percent(
            compute_sky_component(south, gap) + compute_sky_component(north, gap)
        ),
        "sky_view": allow_two_percent(100 * (0.5 - np.arctan(slope) / np.pi)),
        "window_sun_hours": allow_two_percent(8 * np.mean(slope < SUN_UP / SUN_SOUTH)),
    }


@pytest.mark.parametrize(
    ("west", "east"), [(0, 0), (12, 0), (20, 20)], ids=["open", "wall", "canyon"]
)
def test_sun_hours_in_north_south_street_match_closed_form(tmp_path, west, east):
    width = 40
    walls = [build_block(west, -5, -FAR, 0, FAR), build_block(east, width, -FAR, width + 5, FAR)]
    study = write_layout_study(
        tmp_path,
        site=create_rectangle(0, 0, width, 200),
        buildings=TINY_BUILDING,
        context=[wall for wall in walls if wall["height"]],
        outputs=["site_sun_hours"],
    )
    shadow = np.maximum(np.where(SUN_WEST > 0, west, east) - 1.5, 0) * abs(SUN_WEST) / SUN_UP
    expected = 8 * np.mean(np.clip(1 - shadow / width, 0, 1))
    assert simulate_first_design(study).values == {"site_sun_hours": allow_two_percent(expected)}


def test_utci_on_open_ground_matches_weather_file(tmp_path):
    study = write_layout_study(tmp_path, buildings=TINY_BUILDING, outputs=["utci"])
    day = pd.read_csv(get_bundled_weather_path(), skiprows=8, header=None).iloc[20 * 24 + 8 :][:8]
    air, humidity, infrared, direct, diffuse, wind = day[[6, 8, 12, 14, 15, 21]].to_numpy().T
    up = SUN_UP[300::600]
    altitude = np.degrees(np.arcsin(up))
    beam = 0.308 * np.cos(np.radians(altitude * (0.998 - altitude**2 / 50_000))) * direct
    sun = 0.7 / 0.97 * (beam + 0.5 * diffuse + 0.5 * 0.2 * (direct * up + diffuse))
    radiant = ((sun + infrared / 2) / 5.670374e-8 + (air + 273.15) ** 4 / 2) ** 0.25 - 273.15
    expected = reference_utci(air, radiant, wind, humidity, round_output=False).utci.mean()
    assert simulate_first_design(study).values["utci"] == pytest.approx(expected, abs=0.05)


def test_utci_matches_published_cases():
    cases = pd.read_csv(
        require_shared_file("data", "comfort", "utci_references.txt"),
        sep="\t",
        comment="#",
        encoding="latin-1",
    )
    cases = cases[cases["va"] <= 17]
    air, excess, wind, humidity = cases[["Ta", "Tr-Ta", "va", "rH"]].to_numpy().T
    errors = abs(compute_utci(air, air + excess, wind, humidity) - cases["UTCI_polynomial"])
    assert len(cases) > 500
    assert errors.max() < 0.1  # the published values are rounded to a tenth
