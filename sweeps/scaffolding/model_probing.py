"""Add suggested parameters and outputs to a study template, and test them on the engine."""

import logging
from dataclasses import replace
from pathlib import Path

from simulation.energyplus.edits import run_control
from simulation.energyplus.engine.process import EngineFailedError
from simulation.energyplus.introspection.suggestions import (
    Suggestion,
    suggest_outputs,
    suggest_parameters,
)
from simulation.energyplus.model.tags import find_tags
from simulation.energyplus.model.template import ModelTemplate
from simulation.energyplus.model.versions import match_engine
from simulation.energyplus.settings import EnergyPlusSettings
from simulation.energyplus.simulator import EnergyPlusSimulator
from simulation.errors import ConfigurationError
from simulation.files import find_file
from simulation.protocols import VERSION_WARNING_KEY
from simulation.spec import Design
from sweeps.design.distributions import compute_quantiles, list_grid_values
from sweeps.scaffolding.template import StudyTemplate
from sweeps.study.arguments import to_identifier
from sweeps.study.parameter import Parameter

logger = logging.getLogger(__name__)

_FALLBACK_OUTPUT = Suggestion("temperature", "", {"variable": "Zone Operative Temperature"})


def complete_template(template: StudyTemplate, study_directory: Path) -> None:
    """Add outputs to `template`, and parameters if it has none.

    If the model has tags without values, add a placeholder parameter for each and run nothing.

    Raises:
        ConfigurationError: EnergyPlus cannot run the model.
    """
    if tags := _find_unassigned_tags(template, study_directory):
        for tag in tags:
            entry = {"choice": [], "set": {"tag": tag}}
            name = to_identifier(tag, [item.name for item in template.parameters])
            template.parameters.append(Suggestion(name, "Give a list of values, or a range", entry))
        template.notes.append(
            f"Give values for {', '.join(tags)}. The model has not been simulated."
        )
        template.outputs = template.outputs or [_FALLBACK_OUTPUT]
        return
    logger.info("Simulating one day of the model.")
    simulator = _build_simulator(template, study_directory)
    median_design = _build_median_design(template)
    if warning := simulator.get_versions().get(VERSION_WARNING_KEY):
        logger.warning(warning)
    try:
        report = simulator.run_first_day(median_design)
    except EngineFailedError as error:
        raise ConfigurationError(f"EnergyPlus cannot run the unmodified model: {error}") from None
    with simulator.edit_model(median_design) as (model, _):
        template.outputs = [*suggest_outputs(model, report.meters), *template.outputs]
        suggestions = [] if template.parameters else suggest_parameters(model)
        if not run_control.covers_full_year(model):
            template.simulator["period"] = "year"
            logger.info(
                "The model runs only part of a year; the study runs all of it (`period: year`)."
            )
    if suggestions:
        logger.info(f"Testing {len(suggestions)} parameters at their lower and upper bounds.")
        template.parameters = _filter_runnable_parameters(template, study_directory, suggestions)
        for suggestion in suggestions:
            if suggestion not in template.parameters:
                logger.info(f"Left out the parameter {suggestion.name}: the model fails with it.")


def _find_unassigned_tags(template: StudyTemplate, study_directory: Path) -> list[str]:
    """Return the model's tags that the template does not set."""
    path = find_file(template.simulator["model"], [study_directory])
    model_template = ModelTemplate.from_files(path, [])
    model_template.load_macro_includes({}, path.parent)
    text = "\n".join(model_template.parts)
    study_text = str(template.to_dict())
    tags = [tag for tag in find_tags(text) if repr(tag) not in study_text]
    if tags:
        # Report a missing engine version now, before the user spends time on the tags.
        match_engine(text, path.name, None, study_directory, upgrade=False)
    return tags


def _parse_parameters(template: StudyTemplate) -> dict[str, Parameter]:
    return {name: Parameter(**entry) for name, entry in template.to_dict()["parameters"].items()}


def _build_simulator(template: StudyTemplate, study_directory: Path) -> EnergyPlusSimulator:
    bindings = {name: parameter.binding for name, parameter in _parse_parameters(template).items()}
    return EnergyPlusSimulator(
        EnergyPlusSettings(**template.simulator), study_directory, bindings, {}
    )


def _build_median_design(template: StudyTemplate) -> Design:
    return {
        name: compute_quantiles(parameter, [0.5])[0]
        for name, parameter in _parse_parameters(template).items()
    }


def _filter_runnable_parameters(
    template: StudyTemplate, study_directory: Path, suggestions: list[Suggestion]
) -> list[Suggestion]:
    """Return the `suggestions` with which the model runs at both bounds.

    They are tested together and bisected only on failure, because each run includes the sizing.
    """
    candidate = replace(template, parameters=suggestions)
    try:
        simulator = _build_simulator(candidate, study_directory)
        parameters = _parse_parameters(candidate)
        extreme_designs = [
            {name: list_grid_values(parameter, 2)[index] for name, parameter in parameters.items()}
            for index in (0, -1)
        ]
        for design in extreme_designs:  # finds invalid edits without starting the engine
            simulator.list_targets(design)
        for design in extreme_designs:
            simulator.run_first_day(design)
    except ConfigurationError, EngineFailedError:
        if len(suggestions) < 2:
            return []
        middle = len(suggestions) // 2
        return [
            *_filter_runnable_parameters(template, study_directory, suggestions[:middle]),
            *_filter_runnable_parameters(template, study_directory, suggestions[middle:]),
        ]
    return suggestions
