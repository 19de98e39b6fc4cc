"""Generate a study file for an EnergyPlus model or a jEPlus project."""

import logging
from pathlib import Path

from simulation.files import find_file
from sweeps.errors import InputError
from sweeps.scaffolding.jeplus import translate_project
from sweeps.scaffolding.model_probing import complete_template
from sweeps.scaffolding.template import StudyTemplate, format_study_path
from sweeps.study.arguments import resolve_study_name

logger = logging.getLogger(__name__)


def generate_study(source: Path, weather: str | Path | None, study_path: Path) -> None:
    """Write a study of `source` to `study_path`. On failure, remove the directories just created.

    Args:
        source: An EnergyPlus model, or a jEPlus project (.jep).
        weather: An EPW file, or the name of one that comes with the engine.
        study_path: The file to create.

    Raises:
        InputError: `study_path` exists, or `weather` is missing for a model.
        ConfigurationError: `source` cannot be read or simulated.
    """
    if study_path.exists():
        raise InputError(f"{study_path} exists; name another directory.")
    is_project = source.suffix.lower() == ".jep"
    if not weather and not is_project:
        raise InputError("--from needs --weather: the EPW file of the site.")
    directory = study_path.parent
    # A bare name that is not in the current directory may be one of the engine's weather files.
    if weather and (Path(weather).is_file() or Path(weather).parent != Path()):
        weather = format_study_path(find_file(str(weather), [Path.cwd()]), directory)
    simulator = {
        "kind": "energyplus",
        "model": format_study_path(source, directory),
        "weather": weather and str(weather),
    }
    template = StudyTemplate(resolve_study_name(None, source), simulator)
    new_directories = [path for path in (directory, *directory.parents) if not path.exists()]
    directory.mkdir(parents=True, exist_ok=True)  # relative paths resolve only if it exists
    try:
        if is_project:
            translate_project(source, template, directory)
        complete_template(template, directory.resolve())
    except BaseException:
        for path in new_directories:
            path.rmdir()
        raise
    study_path.write_text(template.to_yaml(), encoding="utf-8")
    for note in template.notes:
        logger.warning(note)
