"""A generated study, and its formatting as commented YAML."""

import io
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from simulation.energyplus.introspection.suggestions import Suggestion

_LINE_WIDTH = 100


@dataclass
class StudyTemplate:
    """The blocks of a study file under construction."""

    name: str
    simulator: dict[str, Any]
    parameters: list[Suggestion] = field(default_factory=list)
    outputs: list[Suggestion] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Remaining work for the user, which is written as TO DO comments."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "simulator": self.simulator,
            "parameters": {item.name: _simplify_entry(item.entry) for item in self.parameters},
            "outputs": {item.name: _simplify_entry(item.entry) for item in self.outputs},
        }

    def to_yaml(self) -> str:
        lines = [
            "# A generated study. The ranges are suggestions: adjust them to your project.",
            "# `bemsweep check` shows what each parameter does, and `bemsweep inspect` what else",
            "# the model can edit and report. Paths are relative to this file.",
            *(f"# TO DO: {_collapse_whitespace(note)}" for note in self.notes),
            "",
            f"name: {_format_flow_style(self.name)}",
            "",
            "simulator:",
            *_format_mapping(self.simulator, "  "),
        ]
        for block, items in (("parameters", self.parameters), ("outputs", self.outputs)):
            lines += ["", f"{block}:"]
            for item in items:
                comment = (
                    f"  # {_collapse_whitespace(item.description)}" if item.description else ""
                )
                lines += [
                    f"  {_format_flow_style(item.name)}:{comment}",
                    *_format_mapping(_simplify_entry(item.entry), "    "),
                ]
        lines += [
            "",
            "# The budget is simulation time, in units of one high-fidelity simulation.",
            "# Raise it and run again to continue.",
            "# For a fixed sample: {method: lhs, samples: 200}",
            "design: {method: adaptive, budget: 50}",
        ]
        return "\n".join([*lines, ""])


def format_study_path(path: Path, study_directory: Path) -> str:
    """Return `path` relative to `study_directory`, or absolute if they share only the root."""
    study_directory = study_directory.resolve()
    path = path.absolute().parent.resolve() / path.name  # a symlinked file keeps its name
    if path.parts[:2] == study_directory.parts[:2]:
        path = Path(os.path.relpath(path, study_directory))
    return path.as_posix()


def _simplify_entry(entry: dict[str, Any]) -> dict[str, Any]:
    """Drop the keys whose value is None, and unwrap a list of one edit, name or meter."""
    simplified = {key: value for key, value in entry.items() if value is not None}
    if isinstance(simplified.get("set"), list):
        simplified["set"] = list(map(_simplify_entry, simplified["set"]))
    for key in ("set", "name", "meter"):
        value = simplified.get(key)
        if isinstance(value, list) and len(value) == 1:
            simplified[key] = value[0]
    return simplified


def _format_mapping(entry: dict[str, Any], indent: str) -> list[str]:
    """Format each value in flow style, or in block style if the line would be too long."""
    lines = []
    for key, value in _simplify_entry(entry).items():
        prefix = f"{indent}{_format_flow_style(key)}:"
        flow_line = f"{prefix} {_format_flow_style(value)}"
        if len(flow_line) <= _LINE_WIDTH or not isinstance(value, dict | list):
            lines.append(flow_line)
        elif isinstance(value, dict):
            lines += [prefix, *_format_mapping(value, indent + "  ")]
        else:
            lines.append(prefix)
            for item in value:
                lines += _format_list_item(item, indent + "  ")
    return lines


def _format_list_item(value: Any, indent: str) -> list[str]:
    flow_line = f"{indent}- {_format_flow_style(value)}"
    if len(flow_line) <= _LINE_WIDTH or not isinstance(value, dict):
        return [flow_line]
    first_line, *other_lines = _format_mapping(value, indent + "  ")
    return [f"{indent}- {first_line.lstrip()}", *other_lines]


def _format_flow_style(value: Any) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = True
    yaml.width = 10**9
    yaml.representer.sort_base_mapping_type_on_output = False
    stream = io.StringIO()
    yaml.dump({"x": value}, stream)
    return stream.getvalue().strip()[len("{x: ") : -1]


def _collapse_whitespace(text: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return " ".join(printable.split())
