"""Generate the JSON Schema, the study file reference and the Python API page: `make schema`."""

import inspect
import json
import re
from annotationlib import Format
from pathlib import Path

import sweeps
from sweeps.study.schema import build_json_schema

TITLES = {
    "StudyFile": "Study",
    "EnergyPlusSettings": "EnergyPlus simulator",
    "PythonSettings": "Python simulator",
    "CommandSettings": "Command simulator",
    "Parameter": "Parameter",
    "Spread": "Spread",
    "ObjectEdit": "Object edit",
    "MeasureEdit": "Measure edit",
    "TagEdit": "Tag edit",
    "Output": "Output",
    "DesignSettings": "Design",
    "SearchSettings": "Search",
    "OptimizeSettings": "Optimize",
    "CalibrateSettings": "Calibrate",
    "LayoutSettings": "Layout simulator",
    "Building": "Building",
    "Block": "Neighbour",
    "Windows": "Windows",
    "Points": "Points",
    "DataStudyFile": "Study of measurements",
    "DataSettings": "Data",
    "Join": "Join",
    "Transfer": "Transfer",
    "Derive": "Derived column",
    "RunningMean": "Running mean",
    "Occupancy": "Occupancy",
    "Sunlit": "Sunlit sensor",
    "Test": "Test",
    "Forecast": "Forecast",
}
_REFERENCE_INTRODUCTION = """# Study file reference

Every key, generated from [`study.schema.json`](study.schema.json) by `make schema`. Keys in bold
are required. [The study file](study-file.md) has examples.
"""
_API_INTRODUCTION = """# Python API reference

Each [command](commands.md) is a function in `sweeps`. `make schema` generates this page from their
docstrings. Every function raises `sweeps.InputError` for invalid input, and its base class
`sweeps.BemsweepError` for other failures.
"""
_DOCSTRING_SECTION = re.compile(r"(?m)^(Args|Returns|Raises):\n")
_TYPE_NAMES = {"integer": "integer", "string": "text", "boolean": "true or false"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def _list_value_forms(value):
    """Return a phrase for each form that the JSON Schema `value` accepts."""
    if options := value.get("anyOf") or value.get("oneOf"):
        if len(options) > 1 and options[1].get("items") == options[0]:
            return [f"one or a list of {_format_value_forms(options[0])}"]
        return list(dict.fromkeys(form for option in options for form in _list_value_forms(option)))
    if "$ref" in value:
        title = TITLES[value["$ref"].rpartition("/")[2]]
        return [f"[{title}](#{title.lower().replace(' ', '-')})"]
    if "const" in value or "enum" in value:
        return [f"`{word}`" for word in value.get("enum") or [value["const"]]]
    match value["type"]:
        case "null":
            return []
        case "object":
            return [f"{{name: {_format_value_forms(value['additionalProperties'])}}}"]
        case "array" if "prefixItems" in value:
            return [f"\\[{', '.join(map(_format_value_forms, value['prefixItems']))}\\]"]
        case "array":
            return [f"a list of {_format_value_forms(value['items'])}"]
    bounds = [f"{sign} {value[key]:,}" for key, sign in _BOUNDS.items() if key in value]
    word = "date" if "format" in value else _TYPE_NAMES.get(value["type"], "number")
    return [f"{word} {' and '.join(bounds)}".strip()]


def _format_value_forms(value):
    forms = _list_value_forms(value)
    *rest, last = (form for form in forms if form != "integer" or "number" not in forms)
    return " or ".join(filter(None, [", ".join(rest), last]))


def _format_key_row(key, value, block):
    default = value.get("default")
    default_text = (
        "" if default in (None, "", [], {}) else f"`{json.dumps(default).replace(chr(34), '')}`"
    )
    name = f"**`{key}`**" if key in block.get("required", ()) else f"`{key}`"
    meaning = "" if key == "kind" else " ".join(value["description"].split())
    cells = [name, _format_value_forms(value), default_text, meaning.replace("*", "`*`")]
    return f"| {' | '.join(cells)} |"


def _format_block_section(name, blocks):
    block = blocks[name]
    introduction = " ".join(blocks[name].get("description", "").split())
    keys = block["properties"]
    if name in ("Join", "Transfer"):
        shared = [key for key in keys if keys[key] == blocks["DataSettings"]["properties"].get(key)]
        introduction += f" As [Data](#data), it takes `{'`, `'.join(shared)}`."
        keys = {key: value for key, value in keys.items() if key not in shared}
    table = ["| Key | Takes | Default | Meaning |", "|---|---|---|---|"]
    table += [_format_key_row(key, value, block) for key, value in keys.items()]
    parts = [f"## {TITLES[name]}", introduction, "\n".join(table)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _format_signature(function):
    parameters = inspect.signature(function, annotation_format=Format.STRING).parameters.values()
    untyped = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    return f"`sweeps.{function.__name__}{inspect.Signature(untyped)}`"


def _format_docstring_section(title, body):
    """Convert a section of a Google-style docstring to Markdown."""
    if title == "Returns":
        return f"**Returns.** {' '.join(body.split())}"
    entries = re.findall(r"(?m)^    ([\w, ]+): (.*(?:\n {8}.*)*)", body)
    lines = [f"| {'Parameter' if title == 'Args' else 'Error'} | Meaning |", "|---|---|"]
    lines += [f"| `{name}` | {' '.join(text.split())} |" for name, text in entries]
    return "\n".join(lines)


def _format_function_section(function):
    description, *sections = _DOCSTRING_SECTION.split(inspect.getdoc(function))
    parts = [f"## {function.__name__}", _format_signature(function), description.strip()]
    parts += map(_format_docstring_section, sections[::2], sections[1::2], strict=True)
    return "\n\n".join(parts) + "\n"


def generate_pages():
    """Return the text of each generated file by its name."""
    schema = build_json_schema()
    sections = [_format_block_section(name, schema["$defs"]) for name in TITLES]
    functions = [getattr(sweeps, name) for name in sweeps.__all__ if name.islower()]
    return {
        "python-api.md": "\n".join([_API_INTRODUCTION, *map(_format_function_section, functions)]),
        "study.schema.json": json.dumps(schema, indent=2) + "\n",
        "reference.md": "\n".join([_REFERENCE_INTRODUCTION, *sections]),
    }


if __name__ == "__main__":
    for name, text in generate_pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
