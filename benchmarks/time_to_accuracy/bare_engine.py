"""Run EnergyPlus without bemsweep, on all cores, on models that were written beforehand."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from simulation.energyplus.edits.execution import apply_steps
from simulation.energyplus.edits.run_control import enable_weather_run
from simulation.energyplus.edits.steps import plan_steps
from simulation.energyplus.outputs.report_files import remove_reports
from simulation.energyplus.outputs.requests import request_outputs
from simulation.energyplus.sources import collect_sources


def write_models(study, designs, output_directory, *, study_outputs_only):
    """Write in.idf and in.epw for each of `designs` to a subdirectory of `output_directory`.

    Args:
        study_outputs_only: Whether to replace the model's own reports with the study's outputs.

    Returns:
        The study's engine, and the directory of each design.
    """
    file = study.file
    bindings = file.bindings
    sources = collect_sources(file.simulator, study.directory, bindings)
    model = sources.load_model()
    model_directories = []
    for index, design in enumerate(designs):
        directory = output_directory / str(index)
        directory.mkdir(parents=True)
        model_directories.append(directory)
        steps = plan_steps(file.simulator.set, bindings, design)
        with model.restore_on_exit():
            apply_steps(model, steps, sources.user_measures, design)
            enable_weather_run(model)
            if study_outputs_only:
                remove_reports(model, keep_tables=False)
                request_outputs(model, file.outputs.values())
            (directory / "in.idf").write_bytes(model.to_bytes())
        weather = sources.weather[_get_weather_name(file, design)]
        (directory / "in.epw").write_bytes(weather.content)
    return sources.engine, model_directories


def _get_weather_name(file, design):
    for name, binding in file.bindings.items():
        if binding.sets_weather:
            return binding.resolve_value(design[name])
    return file.simulator.weather


def run_models(engine, model_directories):
    """Simulate all models. Return the wall-clock seconds, and the seconds of each simulation."""

    def time_simulation(directory):
        start = time.perf_counter()
        command = [engine.directory / "energyplus", "-w", "in.epw", "in.idf"]
        subprocess.run(command, cwd=directory, check=True, capture_output=True)
        return time.perf_counter() - start

    start = time.perf_counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        durations = list(pool.map(time_simulation, model_directories))
    return time.perf_counter() - start, durations
