import tempfile
from itertools import count
from types import SimpleNamespace

import pandas as pd
import pytest

from sweeps import InputError
from sweeps.study.loader import load_study
from tests.support import (
    CHICAGO_WEATHER,
    get_bundled_weather_path,
    load_first_design,
    require_shared_file,
    simulate_first_design,
    write_room_study,
    write_study,
)

WEEKDAY_KWH = 11.025  # kWh of light on a weekday


def write_study_with_objects(directory, text, **simulator):
    (directory / "more.idf").write_bytes(text.encode("latin-1"))
    return write_room_study(
        directory, simulator={"include": ["constructions.idf", "more.idf"]} | simulator
    )


def test_fatal_error_is_returned_with_engine_reason(tmp_path, monkeypatch):
    edit = {"class": "Material", "name": "Brick", "field": "Thickness"}
    simulator, design = load_first_design(
        write_room_study(tmp_path, parameters={"x": {"fixed": -1, "set": edit}})
    )
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    result = simulator.simulate(design)
    assert "[Material][Brick][thickness]" in result.error
    assert "**  Fatal  **" in result.log
    assert (result.severe, result.transient) == (1, False)
    assert not list(scratch.iterdir())


def test_timeout_is_transient(tmp_path):
    simulator, design = load_first_design(write_room_study(tmp_path, simulator={"timeout": 0.01}))
    result = simulator.simulate(design)
    assert (result.error[:9], result.transient) == ("Timed out", True)


@pytest.mark.parametrize("timeout", [None, 60])
def test_only_default_timeout_scales_with_one_day_duration(tmp_path, monkeypatch, timeout):
    clock = SimpleNamespace(perf_counter=count(step=20).__next__)
    monkeypatch.setattr("simulation.energyplus.simulator.time", clock)
    simulator, _ = load_first_design(write_room_study(tmp_path, simulator={"timeout": timeout}))
    assert simulator.timeout == (timeout or 365 * 20)


def test_weather_run_is_enabled_and_sizing_days_are_excluded(tmp_path):
    control = {"class": "SimulationControl"}
    edits = [
        control | {"field": "Run Simulation for Sizing Periods", "value": "Yes"},
        control | {"field": "Run Simulation for Weather File Run Periods", "value": "No"},
    ]
    day = "SizingPeriod:WeatherFileDays, Sizing, 1, 2, 1, 4, Monday;"
    result = simulate_first_design(write_study_with_objects(tmp_path, day, set=edits))
    assert (result.days, result.values["lights"]) == (7, pytest.approx(5 * WEEKDAY_KWH))


@pytest.mark.parametrize(
    ("period", "days", "weekdays"),
    [(["01-06", "01-08"], 3, 1), (["12-31", "01-01"], 2, 2), ("year", 365, 261)],
)
def test_period_keeps_model_weekdays(tmp_path, period, days, weekdays):
    result = simulate_first_design(write_room_study(tmp_path, simulator={"period": period}))
    assert (result.days, result.values["lights"]) == (days, pytest.approx(weekdays * WEEKDAY_KWH))


def test_model_reports_are_not_written(tmp_path):
    plain = simulate_first_design(write_room_study(tmp_path / "plain"))
    reports = (
        "Output:Variable, *, Surface Inside Face Temperature, Timestep; Output:SQLite, Simple;"
    )
    result = simulate_first_design(write_study_with_objects(tmp_path, reports))
    assert result.scratch_bytes == pytest.approx(plain.scratch_bytes, abs=200)


def test_side_files_are_found_and_hashed(tmp_path):
    edit = {"class": "Lights", "field": "Schedule Name", "value": "Cafe"}
    study = write_study_with_objects(
        tmp_path, "! caf\xe9\nSchedule:File, Cafe, Any, data\\use.csv, 1, 0;", set=edit
    )
    (tmp_path / "data").mkdir()
    keys = set()
    for fraction in (0.25, 0.5):
        (tmp_path / "data" / "use.csv").write_text(f"{fraction}\n" * 8760)
        simulator, design = load_first_design(study)
        assert simulator.simulate(design).values["lights"] == pytest.approx(
            fraction * 168 * WEEKDAY_KWH / 10
        )
        keys.add(simulator.compute_key(design))
    assert len(keys) == 2


def test_cache_key_ignores_parameter_name_and_range(tmp_path):
    edit = {"class": "Lights", "field": "Watts per Floor Area"}
    keys = {
        load_study(
            write_room_study(tmp_path / name, parameters={name: {"uniform": bounds, "set": edit}})
        )
        .build_simulator()
        .compute_key({name: 5.5})
        for name, bounds in [("a", [1, 10]), ("b", [5, 6])]
    }
    assert len(keys) == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Version, 25.2", "Version, 9.4", "is for EnergyPlus 9.4, but the engine is 25.2.0"),
        ("Timestep, 4", "Timestpe, 4", 'unknown class, "TIMESTPE".\nDid you mean "Timestep"'),
    ],
)
def test_incompatible_model_is_rejected(tmp_path, old, new, message):
    study = write_room_study(tmp_path)
    model_path = tmp_path / "classroom.idf"
    model_path.write_text(model_path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_first_design(study)


def test_hvac_templates_are_expanded(tmp_path):
    model = str(require_shared_file("data", "models", "v25.2_hvactemplate.idf"))
    study = write_study(
        tmp_path,
        name="templates",
        simulator={
            "kind": "energyplus",
            "model": model,
            "weather": CHICAGO_WEATHER,
            "period": ["07-03"] * 2,
        },
        parameters={"x": {"fixed": 0, "set": {"measure": "rotate"}}},
        outputs={"cooling": {"meter": "Cooling:EnergyTransfer"}},
    )
    assert simulate_first_design(study).values["cooling"] > 0


@pytest.mark.slow
def test_office_matches_reference_values():
    simulator = load_study(
        require_shared_file("benchmarks", "office", "study.yaml")
    ).build_simulator()
    design = (
        pd.read_csv(require_shared_file("benchmarks", "office", "reference.csv")).iloc[17].to_dict()
    )
    expected = {name: design.pop(name) for name in ("elec", "gas", "discomfort")}
    assert simulator.simulate(design).values == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("case", "heating", "cooling"), [(600, 4.325, 6.042), (900, 1.661, 2.492)])
def test_bestest_matches_nrel_loads(tmp_path, case, heating, cooling):
    directory = require_shared_file("data", "bestest")
    files = {
        "model": str(directory / f"case{case}.idf"),
        "weather": str(directory / "725650TYCST.epw"),
    }
    study = write_study(
        tmp_path,
        name="bestest",
        simulator={"kind": "energyplus", **files},
        parameters={"x": {"fixed": 0, "set": {"measure": "rotate"}}},
        outputs={
            "heating": {"meter": "DistrictHeatingWater:Facility", "unit": "MWh"},
            "cooling": {"meter": "DistrictCooling:Facility", "unit": "MWh"},
        },
    )
    expected = {"heating": heating, "cooling": cooling}
    assert simulate_first_design(study).values == pytest.approx(expected, rel=0.005)


def test_cache_key_depends_on_weather_content(tmp_path):
    def compute_key(dry_bulb):
        weather = get_bundled_weather_path().read_bytes().replace(b",-12.2,", dry_bulb, 1)
        (tmp_path / "site.epw").write_bytes(weather)
        path = write_room_study(tmp_path / dry_bulb.hex(), simulator={"weather": "../site.epw"})
        return load_study(path).build_simulator().compute_key({"x": 10})

    assert compute_key(b",-12.2,") != compute_key(b",-12.3,")
