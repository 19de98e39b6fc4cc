"""`kind: layout`: towers on a site, ray-traced by Radiance."""

import importlib
import shutil
import time
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np

from simulation.energyplus.engine.installs import list_installed_engines
from simulation.errors import (
    ConfigurationError,
    MissingEngineError,
    format_suggestion,
    prefix_error_path,
)
from simulation.files import create_scratch_directory, find_file
from simulation.hashing import compute_hash
from simulation.layout.climate import Climate
from simulation.layout.ground_floor import compute_window_points
from simulation.layout.metrics import METRICS, Layout, PointValues
from simulation.layout.rays import Scene
from simulation.layout.site import Site
from simulation.protocols import SimulationResult
from simulation.spec import Design, Output, build_nominal_design, resolve_design
from simulation.validation import validate_no_edits

# Increment this when a change to this package alters results, to invalidate the cached ones.
_REVISION = 1
_LIBRARIES = ("pyradiance", "pythermalcomfort")


class LayoutSimulator:
    """A `Simulator` whose outputs are the means of `METRICS` over their points."""

    def __init__(self, site: Site, study_directory: Path, outputs: Mapping[str, Output]) -> None:
        validate_no_edits("a layout", site.bindings, outputs)
        _validate_outputs(site, outputs)
        settings = site.settings
        self._site = site
        self._output_names = list(outputs)
        with prefix_error_path("simulator", "weather"):
            engine_directories = [engine.weather_directory for engine in list_installed_engines()]
            weather_path = find_file(settings.weather, [study_directory, *engine_directories])
            weather = weather_path.read_bytes()
            self._climate = Climate.from_epw(
                weather, settings.weather, settings.date, settings.hours
            )
        self._versions = {name: version(name) for name in _LIBRARIES}
        # Hashed by study key. The excluded keys do not change a result.
        physical_settings = settings.model_dump(
            exclude={"weather", "spacing", "floor_area_tolerance"}
        )
        # Earlier releases averaged missing-value codes into the hours.
        revision_tags = ["missing weather values"] if self._climate.has_gaps else []
        self._fingerprint = compute_hash(
            "layout", _REVISION, physical_settings, weather, self._versions, *revision_tags
        )

    def compute_key(self, design: Design) -> str:
        return compute_hash(self._fingerprint, resolve_design(design, self._site.bindings))

    def compute_output_keys(self) -> dict[str, str]:
        return {name: compute_hash(name) for name in self._output_names}

    def get_versions(self) -> dict[str, str]:
        return self._versions

    def verify_designs(self, designs: Sequence[Design]) -> None:
        """Do nothing: the settings are validated, and designs already satisfy the site's rules."""

    def list_targets(self, design: Design) -> dict[str, list[str]]:
        parts = {name: name.rpartition("_") for name in self._site.bindings}
        return {name: [f"{building}: {aspect}"] for name, (building, _, aspect) in parts.items()}

    def simulate(self, design: Design, output_directory: Path | None = None) -> SimulationResult:
        for name, expected_version in self._versions.items():
            if version(name) != expected_version:
                raise MissingEngineError(f"its {name} is {version(name)}, not {expected_version}")
        if "utci" in self._output_names:
            # This slow import happens once per process, so it is excluded from the timing.
            importlib.import_module("pythermalcomfort.models")
        start_time = time.perf_counter()
        towers = self._site.place_towers(design) + self._site.context
        with create_scratch_directory() as directory:
            layout = Layout(self._site, self._climate, towers, Scene(towers, directory))
            try:
                results = {name: METRICS[name].compute(layout) for name in self._output_names}
            except ConfigurationError as error:
                return SimulationResult(error=str(error), seconds=time.perf_counter() - start_time)
            if output_directory:
                shutil.copytree(directory, output_directory, dirs_exist_ok=True)
                self._write_point_values(results, output_directory)
        return SimulationResult(
            values={name: float(values.mean()) for name, (_, values) in results.items()},
            units={name: METRICS[name].unit for name in results},
            seconds=time.perf_counter() - start_time,
        )

    def _write_point_values(self, results: Mapping[str, PointValues], directory: Path) -> None:
        """Write a CSV file for each output, in the coordinates of the study file."""
        for name, (points, values) in results.items():
            table = np.column_stack([points + np.append(self._site.origin, 0), values])
            header = f"x,y,z,{name}"
            np.savetxt(directory / f"{name}.csv", table, "%.4f", ",", header=header, comments="")


def _validate_outputs(site: Site, outputs: Mapping[str, Output]) -> None:
    has_windows = any(
        len(compute_window_points(tower, site.settings.windows))
        for tower in site.place_towers(build_nominal_design(site.bindings))
        if tower.measured
    )
    for name, output in outputs.items():
        with prefix_error_path("outputs", name):
            if name not in METRICS:
                raise ConfigurationError(
                    f"A layout has no such output.{format_suggestion(name, METRICS)}"
                )
            unit = METRICS[name].unit
            if output.unit not in (None, unit):
                raise ConfigurationError(f"This output is in {unit}; a `formula` can convert it.")
            if not has_windows and name not in ("site_sun_hours", "utci"):
                raise ConfigurationError("No measured building has a window on `windows.sides`.")
