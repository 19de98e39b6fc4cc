"""The EnergyPlus simulator: one engine process, in its own directory, for each design."""

import copy
import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from simulation.energyplus.cache_keys.keys import CacheKeys
from simulation.energyplus.cache_keys.model_outline import ModelOutline
from simulation.energyplus.edits.execution import MeasureCrashError
from simulation.energyplus.edits.steps import Bindings, list_expressions
from simulation.energyplus.engine.error_file import ErrorFile
from simulation.energyplus.engine.process import EngineFailedError
from simulation.energyplus.fidelity.modes import HighFidelityMode, LowFidelityMode, PilotMode
from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.run_periods import describe_reporting_year, parse_run_periods
from simulation.energyplus.outputs.forms import compute_series, compute_values
from simulation.energyplus.outputs.report import Report
from simulation.energyplus.runner import Changes, DesignRunner, align_weather
from simulation.energyplus.settings import EnergyPlusSettings
from simulation.energyplus.sources import collect_sources
from simulation.energyplus.validation import validate_outputs, validate_parameters
from simulation.errors import ConfigurationError, NotReportedError, prefix_error_path
from simulation.files import create_scratch_directory
from simulation.protocols import VERSION_WARNING_KEY, FidelityConfig, SimulationResult, Simulator
from simulation.spec import Design, Output, build_nominal_design
from simulation.user_code import TRANSIENT_ERRORS

_MIN_DEFAULT_TIMEOUT_SECONDS = 3600.0


class EnergyPlusSimulator:
    """Implements the `Simulator`, `MultiFidelitySimulator` and `ModelWriter` protocols.

    Args:
        study_directory: The base of the relative paths in `settings` and `bindings`.

    Raises:
        ConfigurationError: A parameter, an output or an input file is invalid.
    """

    def __init__(
        self,
        settings: EnergyPlusSettings,
        study_directory: Path,
        bindings: Bindings,
        outputs: Mapping[str, Output],
    ) -> None:
        validate_parameters(settings.set, bindings)
        validate_outputs(outputs)
        self._settings = settings
        self._bindings = bindings
        self._outputs = outputs
        self._reduced_outputs = {
            name: output for name, output in outputs.items() if not output.is_series
        }
        self._sources = collect_sources(settings, study_directory, bindings)
        self._outline = ModelOutline(settings.set, bindings, self._sources)
        self._keys = CacheKeys(settings.period, self._sources, self._outline, outputs)
        self._runner = DesignRunner(settings, bindings, outputs, self._sources)
        self._study_meters: set[str] = set()
        self.timeout = settings.timeout or _MIN_DEFAULT_TIMEOUT_SECONDS

    def compute_key(self, design: Design) -> str:
        runner = self._runner
        steps = runner.plan_steps(design)
        return self._keys.compute_key(steps, runner.get_weather_name(design), runner.mode)

    def compute_output_keys(self) -> dict[str, str]:
        return dict(self._keys.output_keys)

    def get_versions(self) -> dict[str, str]:
        versions = {"energyplus": self._sources.engine.label}
        warnings = (self._sources.version_warning, self._describe_reporting_year())
        if warning := " ".join(filter(None, warnings)):
            versions[VERSION_WARNING_KEY] = warning
        return versions

    def list_targets(self, design: Design) -> dict[str, list[str]]:
        targets = {
            name: ["the weather file"] if binding.sets_weather else []
            for name, binding in self._bindings.items()
        }
        with self.edit_model(design) as (_, changes):
            for step, labels in changes:
                expressions = list_expressions(step.edit, self._bindings)
                names = {name for expression in expressions for name in expression.names}
                for name in targets.keys() & {step.parameter, *names}:
                    targets[name] += labels
        return targets

    def verify_designs(self, designs: Sequence[Design]) -> None:
        """Apply each design's edits, then simulate single days until every output is found."""
        self._verify_edits(designs)
        errors: dict[str, NotReportedError] = {}
        unverified = dict(self._outputs)
        for design in designs:
            start = time.perf_counter()
            try:
                report = self.run_first_day(design)
            except EngineFailedError, MeasureCrashError:
                continue  # the sweep reports such a design with its error
            if self._settings.timeout is None:  # so that a large, slow model does not time out
                self.timeout = max(self.timeout, 365 * (time.perf_counter() - start))
            self._study_meters |= {meter.casefold() for meter in report.meters}
            report = replace(report, study_meters=self._study_meters)
            for name, output in list(unverified.items()):
                if error := _find_missing_output(name, output, report):
                    errors[name] = error
                else:
                    del unverified[name]
            if not unverified:
                return
        if missing_names := [name for name in unverified if name in errors]:
            raise errors[missing_names[0]]

    def simulate(self, design: Design, output_directory: Path | None = None) -> SimulationResult:
        # A process parses the model once, so exclude that from the simulation time.
        if not self._sources.template:
            self._sources.load_model()
        start = time.perf_counter()
        with create_scratch_directory() as directory:
            try:
                report = self._runner.run_design(
                    design, directory, self.timeout, all_files=output_directory is not None
                )
                result = self._create_result(design, report)
            except EngineFailedError as error:
                result = error.result
            except ConfigurationError as error:
                result = _create_failed_result(error)
            error_file = ErrorFile.from_directory(directory, self._runner.mode.expected_errors)
            scratch_bytes = sum(path.stat().st_size for path in directory.iterdir())
            if output_directory:
                shutil.copytree(directory, output_directory, dirs_exist_ok=True)
        return replace(
            result,
            log="" if result.ok else error_file.excerpt,
            severe=error_file.severe_count,
            engine_messages=error_file.engine_messages,
            seconds=time.perf_counter() - start,
            scratch_bytes=scratch_bytes,
        )

    def run_first_day(self, design: Design) -> Report:
        """Simulate the first day of `design`, to list the model's variables and meters.

        Raises:
            ConfigurationError: An edit does not fit the model.
            EngineFailedError: The engine did not complete.
        """
        with create_scratch_directory() as directory:
            return self._runner.run_design(design, directory, self.timeout, is_probe=True)

    def edit_model(self, design: Design) -> AbstractContextManager[tuple[Model, Changes]]:
        """Return a context that yields the model with the edits of `design`, then undoes them."""
        return self._runner.edit_model(design)

    def write_model(self, design: Design, directory: Path, name: str) -> None:
        self._runner.write_model(design, directory, name)

    def enable_auxiliary_outputs(self) -> Simulator:
        return self._replace_mode(PilotMode(self._keys.output_keys))

    def create_low_fidelity_simulator(self, config: FidelityConfig) -> Simulator:
        return self._replace_mode(LowFidelityMode(config, self._keys.output_keys))

    def propose_fidelity_configs(
        self, pilot: Sequence[tuple[Design, SimulationResult]]
    ) -> list[FidelityConfig]:
        # Lazy import: the workers of a plain sweep do not need scipy.
        from simulation.energyplus.fidelity.configs import derive_fidelity_configs

        results = [(self._runner.get_weather(design), result) for design, result in pilot]
        first_design = pilot[0][0]
        with self.edit_model(first_design) as (model, _):
            partial_run = self._runner.configure_run(model, first_design)
            weather_files = [
                align_weather(weather, partial_run) for weather in self._sources.weather.values()
            ]
            return derive_fidelity_configs(
                model, self._reduced_outputs, self._keys.output_keys, weather_files, results
            )

    def _replace_mode(self, mode: HighFidelityMode) -> Self:
        simulator = copy.copy(self)
        simulator._runner = replace(self._runner, mode=mode)
        return simulator

    def _describe_reporting_year(self) -> str:
        if self._settings.period:
            return ""
        objects = self._outline.get_objects("RunPeriod")
        with suppress(ConfigurationError):  # an expression may be undefined at the nominal values
            steps = self._runner.plan_steps(build_nominal_design(self._bindings))
            objects = self._outline.get_edited_objects("RunPeriod", steps)
        return describe_reporting_year(parse_run_periods(objects))

    def _verify_edits(self, designs: Sequence[Design]) -> None:
        """Apply each design's edits. A user's measure may raise for some designs, but not all."""
        crashes = []
        for design in designs:
            try:
                self.list_targets(design)
            except MeasureCrashError as crash:
                crashes.append(crash)
        if len(crashes) == len(designs):
            raise crashes[0]

    def _create_result(self, design: Design, report: Report) -> SimulationResult:
        mode = self._runner.mode
        report = replace(report, study_meters=self._study_meters)
        result = mode.create_result(report, self._reduced_outputs, self._runner.get_weather(design))
        series = {
            name: _encode_series(output, report) if mode.keeps_series else b""
            for name, output in self._outputs.items()
            if output.is_series
        }
        return replace(result, series=series)


def _find_missing_output(name: str, output: Output, report: Report) -> NotReportedError | None:
    """Compute `output` from a one-day `report`, and return the error if the design lacks it."""
    try:
        with prefix_error_path("outputs", name):
            if output.is_series:
                compute_series(output, report)
            else:
                compute_values(output, report)
    except NotReportedError as error:
        # A single day, such as a Sunday, may have no occupants or leave a cell blank.
        if error.key_path[-1] not in ("when", "cell"):
            return error
    return None


def _encode_series(output: Output, report: Report) -> bytes:
    # Lazy import: the workers of most sweeps do not need pyarrow.
    from simulation.energyplus.outputs.parquet import encode_parquet

    values_by_key, unit = compute_series(output, report)
    return encode_parquet(values_by_key, unit, report)


def _create_failed_result(error: ConfigurationError) -> SimulationResult:
    # Whether a missing meter is zero or an error depends on the other designs, so do not cache it.
    is_missing_meter = error.key_path[-2:-1] == ("meter",)
    is_transient = is_missing_meter or isinstance(error.__cause__, TRANSIENT_ERRORS)
    reason = " ".join(str(error).split()).encode(errors="replace").decode()
    return SimulationResult(error=reason, transient=is_transient)
