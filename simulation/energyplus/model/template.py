"""A model's source text with its tags, macros and includes, which renders to IDF text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from simulation.energyplus.engine.installs import Engine
from simulation.energyplus.model.epjson import convert_to_idf, is_epjson
from simulation.energyplus.model.macros import expand_macros, has_macros, inline_includes
from simulation.energyplus.model.tags import TagValues, find_tags, substitute_tags
from simulation.energyplus.model.text import read_idf_text, strip_comments
from simulation.errors import ConfigurationError


def read_model_text(path: Path) -> str:
    """Read an IDF, epJSON or macro file as IDF text, which may still contain tags and macros."""
    text = read_idf_text(path)
    return convert_to_idf(text, path.name) if is_epjson(text) else text


@dataclass(frozen=True)
class ModelTemplate:
    """The text of a model's files before tag substitution and macro expansion."""

    name: str
    main_text: str
    include_texts: list[str]
    """The text of each file in `simulator.include`."""
    has_macros: bool
    macro_files: dict[str, str] = field(default_factory=dict)
    """The text of each `##include` file that `load_macro_includes` has read, by path."""

    @classmethod
    def from_files(cls, model_path: Path, include_paths: Sequence[Path]) -> Self:
        main_text = read_model_text(model_path)
        is_macro_file = model_path.suffix.lower() == ".imf" or has_macros(main_text)
        include_texts = [read_model_text(path) for path in include_paths]
        return cls(model_path.name, main_text, include_texts, is_macro_file)

    @property
    def parts(self) -> list[str]:
        """The text of every file that has been read."""
        return [self.main_text, *self.include_texts, *self.macro_files.values()]

    def load_macro_includes(self, tag_values: TagValues, model_directory: Path) -> None:
        """Add the files that the model includes with `tag_values` to `macro_files`."""
        search_directories = [model_directory]

        def read_include(prefix: str, name: str) -> str | None:
            # The prefix is often a directory that exists only on the machine of the model's author.
            for directory in (model_directory / prefix.replace("\\", "/"), *search_directories):
                path = directory / name.replace("\\", "/")
                if path.is_file():
                    search_directories.append(path.parent)
                    text = self.macro_files.setdefault(prefix + name, read_idf_text(path))
                    return substitute_tags(text, tag_values)
            return None

        if self.has_macros:
            inline_includes(substitute_tags(self.main_text, tag_values), read_include)

    def render_idf(self, tag_values: TagValues, engine: Engine) -> str:
        """Substitute the tags, expand the macros, and append the study's includes.

        Raises:
            ConfigurationError: A tag has no value, or EPMacro fails.
        """

        def get_include(prefix: str, name: str) -> str | None:
            text = self.macro_files.get(prefix + name)
            return text and substitute_tags(text, tag_values)

        main_text = substitute_tags(self.main_text, tag_values)
        include_texts = [substitute_tags(text, tag_values) for text in self.include_texts]
        if self.has_macros:
            main_text = inline_includes(main_text, get_include)
        if unassigned_tags := find_tags("\n".join([main_text, *include_texts])):
            raise ConfigurationError(
                f"No edit sets {', '.join(unassigned_tags)} in {self.name}. "
                f'Give a parameter `set: {{tag: "{unassigned_tags[0]}"}}`.'
            )
        if self.has_macros:
            main_text = expand_macros(main_text, self.name, engine)
        *leading_texts, last_text = main_text, *include_texts
        return "\n".join([*map(_close_last_object, leading_texts), last_text])


def _close_last_object(text: str) -> str:
    """Add a missing final semicolon, which the engine implies only at the end of the file."""
    return f"{text}\n;" if strip_comments(text).rpartition(";")[2].strip() else text
