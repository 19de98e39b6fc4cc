"""Collect every input file of an EnergyPlus study, to be hashed and sent to the workers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from simulation.energyplus.edits.steps import Bindings, collect_tag_values, iter_edits, plan_steps
from simulation.energyplus.engine.installs import Engine, find_engine, find_local_engine
from simulation.energyplus.model.idf import Model, load_cached_model
from simulation.energyplus.model.side_files import FILE_FIELDS, iter_file_references
from simulation.energyplus.model.tags import TagValues, find_tags
from simulation.energyplus.model.template import ModelTemplate
from simulation.energyplus.model.text import extract_objects, strip_comments
from simulation.energyplus.model.versions import EngineMatch, match_engine
from simulation.energyplus.settings import EnergyPlusSettings
from simulation.errors import ConfigurationError, KeyPath, format_suggestion, prefix_error_path
from simulation.files import find_file
from simulation.hashing import compute_hash
from simulation.spec import MeasureEdit, ObjectEdit, TagEdit, build_nominal_design
from simulation.user_code import UserFunction, find_data_files


@dataclass(frozen=True)
class SourceFile:
    content: bytes
    key: str
    """The hash of the file as it was read."""

    @classmethod
    def from_path(cls, path: Path) -> Self:
        content = path.read_bytes()
        return cls(content, compute_hash(content))


@dataclass(frozen=True, kw_only=True)
class Sources:
    """The engine of a study, and the contents of its input files."""

    engine: Engine
    model_name: str
    text: str
    """The IDF text of the model and its includes, with nominal values for any tags."""
    template: ModelTemplate | None
    """The text before tag substitution, or None if the study sets no tags."""
    version_warning: str
    """A message for the user if the engine is not of the model's version."""
    weather: dict[str, SourceFile]
    weather_statistics: dict[str, SourceFile]
    """The .stat file beside each weather file that has one, by the weather file's name."""
    side_files: dict[str, SourceFile]
    user_measures: dict[str, UserFunction]
    """The user's measures, by their "file.py:function" reference."""

    def load_model(self, tag_values: TagValues | None = None) -> Model:
        """Return the process's shared model for `tag_values`, or for the nominal values."""
        engine = find_local_engine(self.engine)
        text = self.text
        if self.template and tag_values is not None:
            text = self.template.render_idf(tag_values, engine)
        return load_cached_model(text, self.model_name, engine.idd_path)


def collect_sources(settings: EnergyPlusSettings, directory: Path, bindings: Bindings) -> Sources:
    """Read the input files of a study, and select its engine.

    Args:
        directory: The base of the relative paths in `settings` and `bindings`.

    Raises:
        ConfigurationError: A file is missing or invalid, or no engine is compatible.
    """
    with prefix_error_path("simulator", "model"):
        model_path = find_file(settings.model, [directory])
    include_paths = []
    for index, name in enumerate(settings.include):
        with prefix_error_path("simulator", "include", index):
            include_paths.append(find_file(name, [directory]))
    tag_sets = _list_tag_sets(settings, bindings)
    with prefix_error_path("simulator", "model"):
        template = ModelTemplate.from_files(model_path, include_paths)
        for tag_values in tag_sets:
            template.load_macro_includes(tag_values, model_path.parent)
    _validate_tags_exist(settings, bindings, template)
    matches = [_match_engine(template, tag_values, settings, directory) for tag_values in tag_sets]
    engine = matches[0].engine
    file_names = set(_iter_edited_file_names(settings, bindings))
    with prefix_error_path("simulator", "model"):
        for match in matches:
            file_names |= _find_side_file_names(match.text, template.name, engine)
        directories = [*(path.parent for path in (model_path, *include_paths)), directory]
        side_files = {
            name: SourceFile.from_path(find_file(name, directories)) for name in sorted(file_names)
        }
    user_measures = _read_user_measures(settings, bindings, directory)
    weather_directories = [directory, engine.weather_directory]
    weather = _read_weather_files(settings, bindings, weather_directories)
    return Sources(
        engine=engine,
        model_name=template.name,
        text=matches[0].text,
        template=template if any(tag_sets) else None,
        version_warning=matches[0].warning,
        weather=weather,
        weather_statistics=_read_statistics(weather, weather_directories),
        side_files=side_files,
        user_measures=user_measures,
    )


def _list_tag_sets(settings: EnergyPlusSettings, bindings: Bindings) -> list[TagValues]:
    """Return the nominal tag values, then each option's, which may add files or objects."""
    if not any(isinstance(edit, TagEdit) for edit, _ in iter_edits(settings.set, bindings)):
        return [{}]
    nominal_design = build_nominal_design(bindings)
    designs = [nominal_design]
    for name, binding in bindings.items():
        designs += [nominal_design | {name: option} for option in binding.options]
    tag_sets = (
        collect_tag_values(plan_steps(settings.set, bindings, design)) for design in designs
    )
    return list({compute_hash(tag_values): tag_values for tag_values in tag_sets}.values())


def _validate_tags_exist(
    settings: EnergyPlusSettings, bindings: Bindings, template: ModelTemplate
) -> None:
    tags = [
        (edit.tag, key_path)
        for edit, key_path in iter_edits(settings.set, bindings)
        if isinstance(edit, TagEdit)
    ]
    text = strip_comments("\n".join(template.parts)) if tags else ""
    for tag, key_path in tags:
        if tag not in text:
            raise ConfigurationError(
                f'{template.name} has no tag "{tag}".{format_suggestion(tag, find_tags(text))}',
                (*key_path, "tag"),
            )


def _match_engine(
    template: ModelTemplate, tag_values: TagValues, settings: EnergyPlusSettings, directory: Path
) -> EngineMatch:
    engine_key = "engine" if settings.engine else "model"
    with prefix_error_path("simulator", engine_key):
        macro_engine = find_engine(settings.engine, directory)
    with prefix_error_path("simulator", "model"):
        text = template.render_idf(tag_values, macro_engine)
    with prefix_error_path("simulator", engine_key):
        # A tagged model is not upgraded, because each design would need its own upgrade.
        return match_engine(text, template.name, settings.engine, directory, upgrade=not tag_values)


def _find_side_file_names(text: str, model_name: str, engine: Engine) -> set[str]:
    # Do not parse the whole model: eppy takes seconds, and a finished study does not need it.
    if not extract_objects(text, ["Building"]):
        raise ConfigurationError(f"{model_name} is not a whole IDF model: it has no Building.")
    if not (file_objects := extract_objects(text, FILE_FIELDS)):
        return set()
    model = Model(file_objects, model_name, engine.idd_path)
    return {name for _, name in iter_file_references(model)}


def _iter_edited_file_names(settings: EnergyPlusSettings, bindings: Bindings) -> Iterator[str]:
    """Yield the file names that object edits may assign."""
    class_names = {name.casefold() for name in FILE_FIELDS}
    for edit, key_path in iter_edits(settings.set, bindings):
        if not isinstance(edit, ObjectEdit) or edit.class_.casefold() not in class_names:
            continue
        if not (edit.field or "").casefold().replace("_", " ").endswith("file name"):
            continue
        if edit.value is not None and edit.value not in bindings:
            yield str(edit.value)
        elif binding := bindings.get(str(edit.value or key_path[1])):
            yield from map(str, binding.option_values)


def _read_user_measures(
    settings: EnergyPlusSettings, bindings: Bindings, directory: Path
) -> dict[str, UserFunction]:
    data_files = find_data_files(settings.files, directory)
    measures = {}
    for edit, key_path in iter_edits(settings.set, bindings):
        if isinstance(edit, MeasureEdit) and ":" in edit.measure:
            with prefix_error_path(*key_path, "measure"):
                measures[edit.measure] = UserFunction.from_reference(
                    edit.measure, directory, data_files
                )
    return measures


def _locate_weather_names(settings: EnergyPlusSettings, bindings: Bindings) -> dict[str, KeyPath]:
    """Return the key path of each weather file name in the study."""
    parameters = [name for name, binding in bindings.items() if binding.sets_weather]
    if len(parameters) > 1:
        raise ConfigurationError(
            f"{parameters[0]} already sets the weather.", ("parameters", parameters[1], "set")
        )
    if parameters:
        binding = bindings[parameters[0]]
        return {
            str(binding.resolve_value(option)): ("parameters", parameters[0], "choice", str(option))
            for option in binding.options
        }
    if settings.weather:
        return {settings.weather: ("simulator", "weather")}
    raise ConfigurationError("Give `weather`, or a parameter with `set: weather`.", ("simulator",))


def _read_weather_files(
    settings: EnergyPlusSettings, bindings: Bindings, directories: list[Path]
) -> dict[str, SourceFile]:
    files = {}
    for name, key_path in _locate_weather_names(settings, bindings).items():
        with prefix_error_path(*key_path):
            files[name] = SourceFile.from_path(find_file(name, directories))
            if b"LOCATION" not in files[name].content[:20].upper():
                raise ConfigurationError(
                    f"{name} is not an EPW file: it does not start with LOCATION."
                )
    return files


def _read_statistics(
    weather_names: Iterable[str], directories: list[Path]
) -> dict[str, SourceFile]:
    statistics = {}
    for name in weather_names:
        candidates = map(find_file(name, directories).with_suffix, (".stat", ".STAT"))
        if path := next(filter(Path.is_file, candidates), None):
            statistics[name] = SourceFile.from_path(path)
    return statistics
