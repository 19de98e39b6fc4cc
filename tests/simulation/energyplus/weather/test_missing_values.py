"""Missing-value codes, and the statistics file beside a weather file."""

import numpy as np
import pytest

from simulation.energyplus.fidelity.day_features import compute_day_features
from simulation.energyplus.weather.epw import parse_weather_file
from simulation.energyplus.weather.resampling import resample_weather
from simulation.errors import ConfigurationError
from simulation.layout.climate import Climate
from tests.box_model import DESIGN, build_simulator, simulate_box
from tests.support import get_bundled_weather_path

LINES = get_bundled_weather_path().read_text().splitlines()
CODES = {6: 99.9, 7: 99.9, 8: 999, 9: 999999, 12: 9999, 13: 9999, 14: 9999, 15: 9999, 21: 999}
NOON = 24 + 11  # the index of hour 12 on 2 January


def format_half_hourly_weather(codes, minutes=("30",)):
    """Return four days, with `codes` by field index in these rows of hour 12 on 2 January."""
    rows = []
    for index, line in enumerate(LINES[8 : 8 + 96]):
        for minute in ("30", "60"):
            fields = dict(enumerate(line.split(","))) | {4: minute}
            if index == NOON and minute in minutes:
                fields |= codes
            rows.append(",".join(map(str, fields.values())))
    return "\n".join([*LINES[:7], "DATA PERIODS,1,2,Data,Sunday,1/1,1/4", *rows, ""]).encode()


def read_noon(content):
    row = parse_weather_file(resample_weather(content, 1)).days[1, 2][11].split(b",")
    return {field: float(row[field]) for field in CODES}


@pytest.mark.parametrize("codes", [CODES, dict.fromkeys(CODES, -999)], ids=["standard", "negative"])
def test_mean_excludes_missing_values(codes):
    complete = read_noon(format_half_hourly_weather({}))
    solar = {field: complete[field] / 2 for field in (13, 14, 15)}
    assert all(solar.values())
    assert read_noon(format_half_hourly_weather(codes)) == complete | solar


def test_step_without_valid_value_keeps_code():
    assert read_noon(format_half_hourly_weather(CODES, ("30", "60"))) == CODES


def test_results_do_not_depend_on_resampling(tmp_path):
    (tmp_path / "gaps.epw").write_bytes(format_half_hourly_weather(CODES))
    outputs = {
        "air": {
            "variable": "Site Outdoor Air Drybulb Temperature",
            "reduce": "max",
            "frequency": "timestep",
        },
        "sun": {"variable": "Site Direct Solar Radiation Rate per Area", "key": "Environment"},
    }
    native, resampled = (
        simulate_box(tmp_path, outputs, weather="gaps.epw", steps=steps).values for steps in (2, 4)
    )
    assert resampled == pytest.approx(native, rel=1e-3)


def test_day_features_exclude_missing_values():
    dates = [(1, day) for day in range(1, 5)]
    complete, with_gap = (
        compute_day_features(parse_weather_file(format_half_hourly_weather(codes)), dates).loads
        for codes in ({}, {6: 99.9, 7: 99.9, 21: 999})
    )
    np.testing.assert_allclose(with_gap, complete, atol=0.02)


def test_layout_averages_valid_values_and_rejects_missing_hour():
    def read_climate(*arguments):
        return Climate.from_epw(format_half_hourly_weather(*arguments), "a.epw", "01-02", (9, 15))

    complete = read_climate({})
    with_gap = read_climate(CODES)
    np.testing.assert_equal(with_gap.weather, complete.weather)
    assert (complete.has_gaps, with_gap.has_gaps) == (False, True)
    with pytest.raises(ConfigurationError, match='lacks the column "wind"'):
        read_climate({21: -999}, ("30", "60"))


def test_engine_reads_statistics_beside_weather_file(tmp_path):
    (tmp_path / "site.epw").write_bytes(get_bundled_weather_path().read_bytes())
    outputs = {
        "mean": {
            "variable": "Zone Thermal Comfort ASHRAE 55 Adaptive Model "
            "Running Average Outdoor Air Temperature"
        }
    }
    edit = {"class": "People", "field": "Thermal Comfort Model 1 Type", "value": "AdaptiveASH55"}
    keys = set()
    for temperature in (15, 25):
        lines = [" - Monthly Statistics for Dry Bulb temperatures", *[""] * 7]
        lines.append("\tDaily Avg" + f"\t{temperature}" * 12 + "\t\n")
        (tmp_path / "site.stat").write_text("\n".join(lines))
        simulator = build_simulator(tmp_path, outputs, weather="site.epw", set=edit)
        assert simulator.simulate(DESIGN).values == {"mean": temperature}
        keys.add(simulator.compute_key(DESIGN))
    assert len(keys) == 2
    export_directory = tmp_path / "exported"
    export_directory.mkdir()
    simulator.write_model(DESIGN, export_directory, "design")
    assert (export_directory / "site.stat").read_text() == "\n".join(lines)
