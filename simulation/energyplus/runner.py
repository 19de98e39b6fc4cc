"""Turn one design into the engine's input files, run the engine, and read its report."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from simulation.energyplus.edits import run_control
from simulation.energyplus.edits.execution import apply_steps
from simulation.energyplus.edits.measures.window_panes import get_panes
from simulation.energyplus.edits.steps import Bindings, EditStep, collect_tag_values, plan_steps
from simulation.energyplus.engine.installs import find_local_engine
from simulation.energyplus.engine.process import run_engine
from simulation.energyplus.fidelity.modes import HighFidelityMode
from simulation.energyplus.model.fields import set_field
from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.run_periods import has_repeated_days, read_run_periods
from simulation.energyplus.model.side_files import format_scratch_name, iter_file_references
from simulation.energyplus.model.values import normalize_name
from simulation.energyplus.outputs import report_files
from simulation.energyplus.outputs.cell_validity import CellValidity
from simulation.energyplus.outputs.eso import read_report
from simulation.energyplus.outputs.multipliers import Multipliers
from simulation.energyplus.outputs.report import Report
from simulation.energyplus.outputs.requests import request_outputs
from simulation.energyplus.settings import EnergyPlusSettings
from simulation.energyplus.sources import SourceFile, Sources
from simulation.energyplus.weather.partial_run import PartialRun
from simulation.energyplus.weather.resampling import resample_weather
from simulation.errors import ConfigurationError, prefix_error_path
from simulation.files import create_scratch_directory
from simulation.spec import Design, Output

Changes = list[tuple[EditStep, list[str]]]
"""Each step of a design, with the labels of the fields, objects or tag that it changed."""


@dataclass(frozen=True)
class DesignRunner:
    """Runs the designs of one study in one fidelity mode."""

    settings: EnergyPlusSettings
    bindings: Bindings
    outputs: Mapping[str, Output]
    sources: Sources
    mode: HighFidelityMode = field(default_factory=HighFidelityMode)

    def plan_steps(self, design: Design) -> list[EditStep]:
        return plan_steps(self.settings.set, self.bindings, design)

    def get_weather_name(self, design: Design) -> str:
        for name, binding in self.bindings.items():
            if binding.sets_weather:
                return str(binding.resolve_value(design[name]))
        return self.settings.weather or ""

    def get_weather(self, design: Design) -> SourceFile:
        return self.sources.weather[self.get_weather_name(design)]

    @contextmanager
    def edit_model(self, design: Design) -> Iterator[tuple[Model, Changes]]:
        """Yield the model with the edits of `design`, and undo all changes afterward."""
        steps = self.plan_steps(design)
        tag_values = collect_tag_values(steps)
        with prefix_error_path("simulator", "model"):
            model = self.sources.load_model(tag_values)
        with model.restore_on_exit():
            labels = apply_steps(model, steps, self.sources.user_measures, design)
            yield model, list(zip(steps, labels, strict=True))

    def configure_run(
        self, model: Model, design: Design, *, reporting_year_only: bool = False
    ) -> PartialRun | None:
        """Set the run periods of `model`. See `run_control.set_run_periods`."""
        run_control.enable_weather_run(model)
        weather = self.get_weather(design).content
        return run_control.set_run_periods(
            model, self.settings.period, weather, reporting_year_only=reporting_year_only
        )

    def write_model(self, design: Design, directory: Path, name: str) -> None:
        """Write `name`.idf with all reports enabled, its weather file and its side files."""
        with self.edit_model(design) as (model, _):
            partial_run = self.configure_run(model, design)
            report_files.enable_all_reports(model)
            request_outputs(model, self.outputs.values())
            report_files.request_variable_dependencies(model)
            weather = self._finalize_inputs(model, design, partial_run, directory)
            (directory / f"{name}.idf").write_bytes(model.to_bytes())
        self._write_weather(design, weather, directory / Path(self.get_weather_name(design)).name)

    def run_design(
        self,
        design: Design,
        directory: Path,
        timeout: float,
        *,
        is_probe: bool = False,
        all_files: bool = False,
        cells_only: bool = False,
    ) -> Report:
        """Simulate `design` in the empty `directory`.

        Args:
            timeout: The time limit of each engine process, in seconds.
            is_probe: Simulate only the first day, and request every key and summary report.
            all_files: Keep the model's own reports and output files.
            cells_only: Simulate only the reporting year, and request only report cells.

        Raises:
            ConfigurationError: An edit does not fit the model.
            EngineFailedError: The engine did not complete.
        """
        engine = find_local_engine(self.sources.engine)
        outputs = [output for output in self.outputs.values() if output.table or not cells_only]
        with self.edit_model(design) as (model, _):
            partial_run = self.configure_run(model, design, reporting_year_only=cells_only)
            if is_probe:
                run_control.limit_to_first_day(model)
            _configure_reporting(model, outputs, is_probe=is_probe, all_files=all_files)
            weather = self._finalize_inputs(model, design, partial_run, directory)
            periods = read_run_periods(model)
            if has_repeated_days(periods):
                request_outputs(model, outputs, total_frequency="daily")
            (directory / "in.idf").write_bytes(model.to_bytes())
            class_names = model.list_used_classes()
            zone_names = {name.casefold() for name in model.list_names("Zone", "Space")}
            multipliers = Multipliers.from_model(model)
            panes = dict(get_panes(model))
            validity = CellValidity.from_model(model)
        self._write_weather(design, weather, directory / "in.epw")
        has_templates = any(name.startswith("HVACTEMPLATE:") for name in class_names)
        run_engine(engine, directory, timeout, expand_objects=has_templates)
        report = read_report(directory).attach_run_periods(periods)
        if partial_run and partial_run.part.has_year:
            # `align_weekdays` may have removed the year from the simulated period.
            report = replace(report, start_years=[partial_run.part.start.year])
        has_valid_cells = all(validity.is_valid(output.table) for output in outputs if output.table)
        if not (has_valid_cells or is_probe or cells_only):
            report = self._replace_invalid_cells(design, report, validity, timeout)
        return replace(report, zone_names=zone_names, multipliers=multipliers, panes=panes)

    def _replace_invalid_cells(
        self, design: Design, report: Report, validity: CellValidity, timeout: float
    ) -> Report:
        runner = replace(self, mode=HighFidelityMode())
        with create_scratch_directory() as directory:
            rerun = runner.run_design(design, directory, timeout, cells_only=True)
        cells = [cell for cell in report.cells if validity.is_valid(cell)]
        cells += [cell for cell in rerun.cells if not validity.is_valid(cell)]
        return replace(report, cells=cells)

    def _finalize_inputs(
        self, model: Model, design: Design, partial_run: PartialRun | None, directory: Path
    ) -> bytes:
        """Apply the fidelity mode to `model`, write its side files, and return its EPW file."""
        aligned_weather = align_weather(self.get_weather(design), partial_run)
        weather = self.mode.prepare_inputs(model, self.outputs, aligned_weather)
        self._write_side_files(model, directory)
        return resample_weather(weather, run_control.get_weather_rows_per_hour(model))

    def _write_weather(self, design: Design, content: bytes, path: Path) -> None:
        path.write_bytes(content)
        # The engine looks for the statistics file under the weather file's name.
        if statistics := self.sources.weather_statistics.get(self.get_weather_name(design)):
            path.with_suffix(".stat").write_bytes(statistics.content)

    def _write_side_files(self, model: Model, directory: Path) -> None:
        for reference, name in iter_file_references(model):
            if (side_file := self.sources.side_files.get(name)) is None:
                raise ConfigurationError(
                    f'{reference} is "{name}", a file that the study does not name.'
                )
            scratch_name = format_scratch_name(name, side_file.key)
            set_field(reference.item, reference.index, scratch_name)
            (directory / scratch_name).write_bytes(side_file.content)


def align_weather(weather: SourceFile, partial_run: PartialRun | None) -> SourceFile:
    """Align `weather` with `partial_run`. Keep its key, under which configurations store days."""
    if partial_run is None:
        return weather
    return replace(weather, content=partial_run.align_weather(weather.content))


def _configure_reporting(
    model: Model, outputs: Sequence[Output], *, is_probe: bool, all_files: bool
) -> None:
    titles = {output.table[0] for output in outputs if output.table}
    if all_files:
        report_files.enable_all_reports(model)
    else:
        # A probe writes every report, so that an error can suggest a name for a misspelled one.
        needs_eio = is_probe or "initializationsummary" in map(normalize_name, titles)
        has_tables = bool(titles)
        report_files.remove_reports(
            model, keep_tables=has_tables, keep_eio=has_tables and needs_eio
        )
    if titles:
        report_files.request_reports(model, titles, all_reports=is_probe or all_files)
    request_outputs(model, outputs, all_keys=is_probe)
    report_files.request_variable_dependencies(model)
