"""Inline the includes of a macro file, and expand its macros with the engine's EPMacro."""

import re
from collections.abc import Callable

from simulation.energyplus.engine.installs import Engine
from simulation.energyplus.model.text import strip_comments
from simulation.errors import ConfigurationError
from simulation.files import create_scratch_directory

IncludeReader = Callable[[str, str], str | None]
"""Maps a `##fileprefix` and a file name to the file's text, or to None if the file is missing."""

_DIRECTIVE = re.compile(r"^[ \t]*##(include(?:silent)?|fileprefix)[ \t]+(.*?)\s*$", re.I | re.M)
_ERROR_MESSAGE = re.compile(
    r"PreprocessorMessage, EPMacro, (?:Severe|Fatal),\n.*\n *(.*),\n *symbol=(.*),$", re.M
)
_MAX_INCLUDE_COUNT = 1000
_MAX_LINE_LENGTH = 400  # EPMacro merges lines that are longer than 500 characters
_TIMEOUT_SECONDS = 60


def has_macros(text: str) -> bool:
    return bool(re.search(r"^\s*##[a-z]", text, re.IGNORECASE | re.MULTILINE))


def inline_includes(text: str, read_include: IncludeReader) -> str:
    """Replace each `##include` in `text` with the file's text, because workers lack the files.

    The directive of a missing file stays. EPMacro reports it only if its branch is taken.
    """
    prefix = ""
    include_stack: list[str] = []
    include_count = 0

    def replace_directive(directive: re.Match[str]) -> str:
        nonlocal prefix, include_count
        name = directive[2].strip('"')
        if directive[1].lower() == "fileprefix":
            prefix = name
            return ""
        if name in include_stack:
            raise ConfigurationError(f"{name} includes itself.")
        include_count += 1
        if include_count > _MAX_INCLUDE_COUNT:
            raise ConfigurationError(f"A model may include at most {_MAX_INCLUDE_COUNT:,} files.")
        if (included_text := read_include(prefix, name)) is None:
            return directive[0]
        include_stack.append(name)
        included_text = _DIRECTIVE.sub(replace_directive, strip_comments(included_text))
        include_stack.pop()
        return included_text

    return _DIRECTIVE.sub(replace_directive, strip_comments(text))


def expand_macros(text: str, model_name: str, engine: Engine) -> str:
    """Run EPMacro on `text`. Raises ConfigurationError if EPMacro reports an error."""
    lines = [
        line.replace(",", ",\n") if len(line) > _MAX_LINE_LENGTH else line
        for line in text.split("\n")
    ]
    with create_scratch_directory() as directory:
        (directory / "in.imf").write_text("\n".join([*lines, ""]), "utf-8", "surrogateescape")
        status = engine.run_program("EPMacro", cwd=directory, timeout=_TIMEOUT_SECONDS)
        if status or not (directory / "out.idf").exists():
            raise ConfigurationError(f"EPMacro failed on {model_name} (exit status {status}).")
        expanded_text = (directory / "out.idf").read_text("utf-8", "surrogateescape")
    if error := _ERROR_MESSAGE.search(expanded_text):
        raise ConfigurationError(f'EPMacro cannot expand {model_name}: {error[1]}, "{error[2]}".')
    return expanded_text
