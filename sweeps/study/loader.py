"""Load a study, and report its errors by file and line."""

import logging
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from simulation import registry
from simulation.errors import KeyPath
from simulation.hashing import compute_hash
from simulation.protocols import VERSION_WARNING_KEY, Simulator
from simulation.settings import normalize_keys
from simulation.spec import Design
from sweeps.errors import InputError
from sweeps.study.data_study import DataStudy, validate_data_settings
from sweeps.study.document import StudyDocument
from sweeps.study.outputs import StudyOutputs
from sweeps.study.schema import DataStudyFile, StudyFile
from sweeps.study.validation import validate_study
from sweeps.study.validation_errors import format_validation_error

logger = logging.getLogger(__name__)

_MAX_REPORTED_ERRORS = 10


@dataclass(frozen=True)
class StudyBundle:
    """The content of a study's files, for a machine that does not have those files."""

    simulator: Simulator
    listed_designs: Sequence[Design] | None


@dataclass(frozen=True)
class Study:
    """A validated study with a simulator."""

    document: StudyDocument
    file: StudyFile
    bundle: StudyBundle | None = None

    @property
    def directory(self) -> Path:
        """The base of the study's relative paths."""
        return self.document.path.parent

    @cached_property
    def outputs(self) -> StudyOutputs:
        return StudyOutputs(self.file)

    def add_source_location(self) -> AbstractContextManager[None]:
        """Convert a ConfigurationError in the block to an InputError with the file and line."""
        return self.document.add_source_location()

    def build_simulator(self) -> Simulator:
        """Return the bundled simulator, or build one and log any warning about its version.

        Raises:
            InputError: A file is missing, or the simulator rejects a parameter or an output.
        """
        if self.bundle:
            return self.bundle.simulator
        with self.add_source_location():
            simulator = registry.build_simulator(
                self.file.simulator, self.directory, self.outputs.bindings, self.outputs.simulated
            )
        if warning := simulator.get_versions().get(VERSION_WARNING_KEY):
            logger.warning(warning)
        return simulator


def compute_study_key(study: Study | DataStudy) -> str:
    """Hash the study file's path, text and overrides, but not the files that it names."""
    settings = study.file.model_dump_json(exclude_unset=True)  # its names are study keys
    return compute_hash(str(study.document.path), study.document.text, settings)


def is_study_path(path: Path) -> bool:
    """Return whether `path` is a directory or has a YAML suffix."""
    return path.is_dir() or path.suffix.lower() in (".yaml", ".yml")


def get_study_name(study: str | Path, existing_names: Collection[str]) -> str:
    """Return the name of `study`, a name or a path. A match in `existing_names` hides a path."""
    if str(study) not in existing_names and Path(study).exists():
        return read_study(study).file.name
    return str(study)


def load_study(path: str | Path | Study, **overrides: dict[str, Any]) -> Study:
    """Like `read_study`, but also raise InputError if the study has no simulator."""
    study = read_study(path, **overrides)
    if isinstance(study, DataStudy):
        raise InputError("This command needs a study with a `simulator`; this one has `data`.")
    return study


def read_study(
    path: str | Path | Study | DataStudy, **overrides: dict[str, Any]
) -> Study | DataStudy:
    """Read and validate a study.

    Args:
        path: A study file, or a directory with a study.yaml. A loaded study is returned unchanged.
        **overrides: Values that replace the file's, by block, as in `design={"samples": 10}`.
            A value of None is ignored.

    Raises:
        InputError: The study is invalid. The message names the file and line, or the option.
    """
    if isinstance(path, Study | DataStudy):
        return path
    path = Path(path).absolute()
    document = StudyDocument.from_file(path / "study.yaml" if path.is_dir() else path)
    return parse_study(document, **overrides)


def parse_study(document: StudyDocument, **overrides: dict[str, Any]) -> Study | DataStudy:
    """Like `read_study`, for a `document` that is already parsed."""
    if not isinstance(document.data, dict):
        raise InputError(
            f"{document.path.name} is not a study: it needs keys such as `name` and `simulator`."
        )
    data = normalize_keys(document.data, [*StudyFile.model_fields, "data"])
    overridden_paths: set[KeyPath] = set()
    for block, values in overrides.items():
        new_values = {key: value for key, value in values.items() if value is not None}
        file_values = data.get(block, {})
        if new_values and isinstance(file_values, dict):
            data[block] = normalize_keys(file_values, new_values) | new_values
            overridden_paths |= {(block, key) for key in new_values}
    try:
        file = (DataStudyFile if "data" in data else StudyFile).model_validate(data)
    except ValidationError as error:
        raise InputError(_format_errors(error, document, overridden_paths)) from None
    with document.add_source_location():
        if isinstance(file, DataStudyFile):
            validate_data_settings(file.data)
            return DataStudy(document, file)
        validate_study(file)
        return Study(document, file)


def _format_errors(
    error: ValidationError, document: StudyDocument, overridden_paths: Collection[KeyPath]
) -> str:
    """Format the first error of each key path, under its line or its command-line option."""
    messages = dict(map(format_validation_error, reversed(error.errors())))
    paragraphs = []
    for key_path, message in reversed(messages.items()):
        if key_path[:2] in overridden_paths:
            paragraphs.append(f"--{str(key_path[1]).replace('_', '-')}: {message}")
        else:
            paragraphs.append(document.format_error(key_path, message))
    return "\n\n".join(list(dict.fromkeys(paragraphs))[:_MAX_REPORTED_ERRORS])
