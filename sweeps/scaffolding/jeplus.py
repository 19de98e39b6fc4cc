"""Translate a jEPlus project (.jep), which is in Java's XMLEncoder format."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from pydantic import ValidationError

from simulation import expressions
from simulation.energyplus.introspection.suggestions import Suggestion
from simulation.errors import ConfigurationError
from sweeps.scaffolding.jeplus_values import parse_distribution
from sweeps.scaffolding.template import StudyTemplate, format_study_path
from sweeps.study.arguments import to_identifier
from sweeps.study.parameter import Parameter

_MAX_BYTES = 10_000_000
_INTEGER_TYPE = "0"


def translate_project(path: Path, template: StudyTemplate, study_directory: Path) -> None:
    """Add the project at `path` to `template`, with a note for each part that is not translated.

    Paths become relative to `study_directory`. Weather that `template` already has is kept.

    Raises:
        ConfigurationError: The file is not an EnergyPlus project, or lacks a model or weather.
    """
    project = _parse_project(path)
    properties = _read_properties(project)
    if properties.get("projectType", "1") != "1":
        raise ConfigurationError(
            f"{path.name} is not for EnergyPlus; see `kind: command` for others."
        )
    models = _resolve_files(properties, "IDFTemplate", "IDFDir", path.parent)
    if not models:
        raise ConfigurationError(f"{path.name} names no model.")
    template.simulator["model"] = format_study_path(models[0], study_directory)
    template.notes += [f"The model {other.name} needs a study of its own." for other in models[1:]]
    if not template.simulator["weather"]:
        weather_paths = _resolve_files(properties, "weatherFile", "weatherDir", path.parent)
        _add_weather(weather_paths, template, study_directory, path.name)
    expressions_by_id: dict[str, str] = {}
    for item, is_branch in _iterate_parameters(project.find("void[@property='paramTree']")):
        label = f"{item['ID']} ({item['Name']}: {item['valuesString']})"
        try:
            _add_parameter(item, expressions_by_id, template, path.parent)
        except (ConfigurationError, ValueError) as error:
            reason = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            template.notes.append(f"Not translated: {label}. {reason}")
        if is_branch:
            template.notes.append(
                f"{label} starts another branch; here all parameters are combined."
            )
    _add_report_cells(project, template)
    template.notes.append(
        "Not translated: the sampling, and results from RVI files, SQL, scripts and formulas."
    )


def _parse_project(path: Path) -> Element:
    if path.stat().st_size > _MAX_BYTES:
        raise ConfigurationError(
            f"{path.name} is over {_MAX_BYTES // 10**6} MB, too large for a project."
        )
    try:
        project = ElementTree.parse(path).find("object[@class='jeplus.JEPlusProject']")
    except ElementTree.ParseError as error:
        raise ConfigurationError(
            f"{path.name} is not XML, as a .jep project is: {error}."
        ) from None
    if project is None:
        raise ConfigurationError(f"{path.name} contains no jEPlus project.")
    return project


def _resolve_files(
    properties: dict[str, str], names_key: str, directory_key: str, project_directory: Path
) -> list[Path]:
    """Find the files under `names_key` in the directory under `directory_key`, or the project's."""
    directory = project_directory / properties.get(directory_key, "").replace("\\", "/")
    names = [name.strip().replace("\\", "/") for name in properties.get(names_key, "").split(";")]
    paths = []
    for name in filter(None, names):
        candidates = [directory / name, project_directory / name]
        paths.append(next(filter(Path.is_file, candidates), candidates[0]))
    return paths


def _read_properties(item: Element) -> dict[str, str]:
    """Return an object's values. Java writes each as a property or a field, and omits defaults."""
    properties = {}
    for void in item.findall("void"):
        if void.get("method") == "getField":
            properties[void.findtext("string", "")] = void.findall("void/*")[-1].text or ""
        elif void.get("property") and len(void) and void[0].tag in ("string", "int"):
            properties[void.get("property", "")] = void[0].text or ""
    return {key[:1].upper() + key[1:]: value for key, value in properties.items()} | properties


def _iterate_parameters(
    node: Element | None, is_branch: bool = False
) -> Iterator[tuple[dict[str, str], bool]]:
    """Yield the properties of each parameter in the tree, and whether it starts a new branch."""
    if node is None:
        return
    node = next(iter(node.findall("object")), node)
    user_object = node.find("void[@property='userObject']")
    if user_object is not None:
        item = _read_properties(next(iter(user_object.findall("object")), user_object))
        defaults = {"ID": "P1", "Name": "", "Type": _INTEGER_TYPE, "valuesString": ""}
        yield defaults | item, is_branch
    for index, child in enumerate(node.findall("void[@method='add']")):
        yield from _iterate_parameters(child, index > 0)


def _add_weather(
    paths: list[Path], template: StudyTemplate, study_directory: Path, project_name: str
) -> None:
    if not paths:
        raise ConfigurationError(f"{project_name} names no weather file; give one with --weather.")
    if len(paths) == 1:
        template.simulator["weather"] = format_study_path(paths[0], study_directory)
        return
    options = {path.stem: format_study_path(path, study_directory) for path in paths}
    entry = {"choice": options, "set": "weather", "role": "scenario"}
    template.parameters.append(Suggestion("climate", "Every design runs in each climate", entry))


def _add_parameter(
    item: dict[str, str],
    expressions_by_id: dict[str, str],
    template: StudyTemplate,
    project_directory: Path,
) -> None:
    """Add `item` as a parameter, or as a fixed edit if it is calculated from earlier ones."""
    tags = [tag.strip() for tag in item.get("SearchString", "@@parameter1@@").split("|")]
    text = item["valuesString"].strip()
    if formula := re.fullmatch(r"@calc\((.*)\)", text, re.IGNORECASE | re.DOTALL):
        edit = {"tag": tags[0], "value": _translate_expression(formula[1], expressions_by_id)}
        template.simulator.setdefault("set", []).append(edit)
        expressions_by_id[item["ID"]] = f"({edit['value']})"
        return
    selected_number = int(item.get("selectedAltValue", 0))
    entry: dict[str, Any] = parse_distribution(
        text, project_directory, selected_number, is_integer=item["Type"] == _INTEGER_TYPE
    )
    if len(tags) == 1:
        entry["set"] = {"tag": tags[0]}
    else:
        entry["choice"] = {
            option: _build_tag_edits(tags, str(option))
            for option in entry.get("choice") or [entry.pop("fixed", "")]
        }
    Parameter(**entry)  # validates the entry
    name = to_identifier(tags[0], [other.name for other in template.parameters])
    expressions_by_id[item["ID"]] = name
    template.parameters.append(Suggestion(name, item.get("Description") or item["Name"], entry))


def _build_tag_edits(tags: list[str], option: str) -> list[dict[str, str]]:
    values = option.split("|")
    if len(values) != len(tags):
        raise ValueError(f'"{option}" does not have a value for each of its {len(tags)} tags.')
    return [{"tag": tag, "value": value} for tag, value in zip(tags, values, strict=True)]


def _translate_expression(script: str, expressions_by_id: dict[str, str]) -> str:
    text = re.sub(r"\b[Mm]ath\.", "", script)
    expression = expressions.parse(text)
    expression.validate_names(expressions_by_id, "an earlier parameter")
    if not expression.names:
        return str(expression({}))
    return re.sub(r"\w+", lambda match: expressions_by_id.get(match[0], match[0]), text)


def _add_report_cells(project: Element, template: StudyTemplate) -> None:
    for element in project.iterfind(".//object[@class='jeplus.data.RVX_CSVitem']"):
        item = _read_properties(element)
        cell = [item.get(f"from{part}", "") for part in ("Report", "Table", "Row", "Column")]
        if all(cell):
            used_names = [other.name for other in (*template.parameters, *template.outputs)]
            name = to_identifier(item.get("tableName", "cell"), used_names)
            template.outputs.append(
                Suggestion(name, item.get("columnHeaders", ""), {"table": cell})
            )
