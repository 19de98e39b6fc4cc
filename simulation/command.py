"""`kind: command`: any program that reads input files and writes a result file."""

import csv
import hashlib
import io
import json
import re
import shutil
import subprocess
import time
from collections.abc import Collection, Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat

from simulation.errors import (
    ConfigurationError,
    MissingEngineError,
    format_suggestion,
    prefix_error_path,
)
from simulation.failures import is_external_kill, is_host_failure, require_free_space
from simulation.files import create_scratch_directory, find_file
from simulation.hashing import compute_hash
from simulation.protocols import SimulationResult
from simulation.settings import OneOrMore, Settings
from simulation.spec import Design, Output, ParameterBinding, resolve_design
from simulation.text import decode_text
from simulation.validation import extract_output_values, validate_no_edits

_PLACEHOLDER = re.compile(r"@@([\w .-]+?)@@")
_COMMAND_LOCATION = "the command"
_LOG_FILE_NAME = "bemsweep-output.log"
_MAX_LOG_BYTES = 10_000


class CommandSettings(Settings):
    kind: Literal["command"]
    command: list[str] = Field(min_length=1)
    """The program and its arguments, run without a shell. @@name@@ is replaced by the value of the
    parameter `name`."""
    templates: OneOrMore[str] = []
    """Text files to copy to the working directory, with each @@name@@ replaced."""
    files: OneOrMore[str] = []
    """Files to copy to the working directory unchanged."""
    result: str
    """The file that the program writes: a JSON object, or CSV with a header and one row."""
    version: str = ""
    """Any string. Changing it invalidates cached results, as does a changed program on the
    driver's PATH."""
    timeout: PositiveFloat = 86_400
    """Seconds for one simulation, after which the program and its child processes are killed."""


@dataclass(frozen=True, kw_only=True)
class CommandSimulator:
    """A `Simulator` that runs a program in a temporary directory."""

    settings: CommandSettings
    templates: Mapping[str, bytes]
    files: Mapping[str, bytes]
    bindings: Mapping[str, ParameterBinding]
    output_names: tuple[str, ...]
    placeholder_locations: dict[str, list[str]]
    """For each parameter: the command and templates that contain its placeholder."""
    fingerprint: str
    """Hash of everything except the design that can change a result."""

    @classmethod
    def from_settings(
        cls,
        settings: CommandSettings,
        study_directory: Path,
        bindings: Mapping[str, ParameterBinding],
        outputs: Mapping[str, Output],
    ) -> Self:
        validate_no_edits("a command", bindings, outputs)
        templates = _read_files(settings.templates, study_directory, "templates")
        files = _read_files(settings.files, study_directory, "files")
        locations = _locate_placeholders(settings.command, templates, bindings)
        input_names = templates.keys() | files.keys()
        result_name = settings.result
        if not _is_relative_subpath(result_name) or Path(result_name).as_posix() in input_names:
            raise ConfigurationError(
                "`result` must be a file that the program creates in its working directory; "
                f'got "{result_name}".',
                ("simulator", "result"),
            )
        program_hash = _hash_installed_program(settings.command[0], input_names)
        return cls(
            settings=settings,
            templates=templates,
            files=files,
            bindings=bindings,
            output_names=tuple(outputs),
            placeholder_locations=locations,
            fingerprint=compute_hash(
                settings.command, program_hash, result_name, settings.version, templates, files
            ),
        )

    def compute_key(self, design: Design) -> str:
        return compute_hash("command", self.fingerprint, resolve_design(design, self.bindings))

    def compute_output_keys(self) -> dict[str, str]:
        return {name: compute_hash(name) for name in self.output_names}

    def get_versions(self) -> dict[str, str]:
        return {"command": self.settings.version} if self.settings.version else {}

    def verify_designs(self, designs: Sequence[Design]) -> None:
        """Do nothing: one simulation may take hours, and only workers need the program."""

    def list_targets(self, design: Design) -> dict[str, list[str]]:
        return self.placeholder_locations

    def simulate(self, design: Design, output_directory: Path | None = None) -> SimulationResult:
        start_time = time.perf_counter()
        values = resolve_design(design, self.bindings)

        def fill_placeholders(text: str) -> str:
            return _PLACEHOLDER.sub(lambda match: str(values[match[1]]), text)

        filled_templates = {
            name: fill_placeholders(_decode_template(content)).encode(errors="surrogateescape")
            for name, content in self.templates.items()
        }
        command = [fill_placeholders(argument) for argument in self.settings.command]
        with create_scratch_directory() as directory:
            for name, content in {**self.files, **filled_templates}.items():
                (directory / name).parent.mkdir(parents=True, exist_ok=True)
                (directory / name).write_bytes(content)
            result = self._run_command(command, directory)
            require_free_space(directory)
            if not result.ok:
                result = _classify_failure(result, directory / _LOG_FILE_NAME)
            scratch_bytes = sum(path.lstat().st_size for path in directory.rglob("*"))
            if output_directory:
                shutil.copytree(directory, output_directory, dirs_exist_ok=True)
        seconds = time.perf_counter() - start_time
        return replace(result, seconds=seconds, scratch_bytes=scratch_bytes)

    def _run_command(self, command: list[str], directory: Path) -> SimulationResult:
        program = command[0]
        timeout = self.settings.timeout
        result_name = self.settings.result
        if Path(program).as_posix() in self.files.keys() | self.templates.keys():
            (directory / program).chmod(0o755)
            command = [str(directory / program), *command[1:]]
        elif not shutil.which(program):
            raise MissingEngineError(
                f'it has no program "{program}" on its PATH or under `simulator.files`'
            )
        exit_status = _run_process(command, directory, timeout)
        if exit_status is None:
            return SimulationResult(
                error=f"Timed out after {timeout:g} s (simulator.timeout).", transient=True
            )
        if exit_status:
            return SimulationResult(error=f"{program} ended with exit status {exit_status}.")
        try:
            content = _parse_result_file(directory / result_name)
            return SimulationResult(values=extract_output_values(self.output_names, content))
        except FileNotFoundError:
            return SimulationResult(error=f"{program} wrote no {result_name}.")
        except (ValueError, TypeError, csv.Error) as error:
            return SimulationResult(error=f"{result_name}: {error}")


def _read_files(names: Sequence[str], study_directory: Path, key: str) -> dict[str, bytes]:
    """Return the files under the settings key `key`, by their path in the working directory."""
    contents = {}
    for index, name in enumerate(name.replace("\\", "/") for name in names):
        with prefix_error_path("simulator", key, index):
            # A file from outside the study's directory goes to the top of the working directory.
            destination = Path(name).as_posix() if _is_relative_subpath(name) else Path(name).name
            if destination in contents:
                raise ConfigurationError(f"Two files would be copied as {destination}.")
            contents[destination] = find_file(name, [study_directory]).read_bytes()
            if key == "templates" and b"\0" in contents[destination]:
                raise ConfigurationError(f"{name} is not plain text; save it as UTF-8.")
    return contents


def _locate_placeholders(
    command: Sequence[str], templates: Mapping[str, bytes], parameter_names: Collection[str]
) -> dict[str, list[str]]:
    """Return where each parameter is used. Reject unknown placeholders and unused parameters."""
    locations: dict[str, list[str]] = {name: [] for name in parameter_names}
    texts = {_COMMAND_LOCATION: " ".join(command)}
    texts |= {name: _decode_template(content) for name, content in templates.items()}
    for location, text in texts.items():
        for name in dict.fromkeys(_PLACEHOLDER.findall(text)):
            if name not in parameter_names:
                raise ConfigurationError(
                    f"@@{name}@@ in {location} is not a parameter."
                    + format_suggestion(name, parameter_names),
                    ("simulator", "command" if location == _COMMAND_LOCATION else "templates"),
                )
            locations[name].append(location)
    for name in parameter_names:
        if not locations[name]:
            raise ConfigurationError(
                f"This parameter changes nothing: write @@{name}@@ in a template or the command.",
                ("parameters", name),
            )
    return locations


def _hash_installed_program(program: str, input_names: Container[str]) -> str:
    """Hash `program` as found on the PATH, so that an upgrade invalidates cached results.

    Return "" if it is not installed, or is one of the study's own files, `input_names`.
    """
    if Path(program).as_posix() in input_names:
        return ""
    path = shutil.which(program)
    if not path:
        return ""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_relative_subpath(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts


def _decode_template(content: bytes) -> str:
    # Surrogate escapes preserve the bytes of any 8-bit encoding.
    return content.decode(errors="surrogateescape")


def _run_process(command: list[str], directory: Path, timeout: float) -> int | None:
    """Return the exit status, or None if the process was killed after `timeout` seconds."""
    import psutil  # every study file loads this module for its settings

    with (directory / _LOG_FILE_NAME).open("wb") as log:
        process = psutil.Popen(
            command, cwd=directory, stdin=subprocess.DEVNULL, stdout=log, stderr=subprocess.STDOUT
        )
    try:
        return int(process.wait(timeout))
    except BaseException as error:
        # Kill the whole tree: a solver started by a script would otherwise keep running.
        with suppress(psutil.NoSuchProcess):
            for member in (process, *process.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()
        if isinstance(error, psutil.TimeoutExpired):
            return None
        raise


def _classify_failure(result: SimulationResult, log_path: Path) -> SimulationResult:
    """Add the end of the log to `result`, and whether the host caused the failure."""
    log = log_path.read_bytes()[-_MAX_LOG_BYTES:].decode(errors="replace")
    if result.transient:  # a timeout, which is not marked `killed` and so not retried at once
        return replace(result, log=log)
    return replace(
        result,
        log=log,
        transient=is_host_failure(result.error, log),
        killed=is_external_kill(result.error, log),
    )


def _parse_result_file(path: Path) -> Any:
    text = decode_text(path.read_bytes())
    if path.suffix.lower() == ".json":
        return json.loads(text)
    header_line = text.strip().partition("\n")[0]
    separator = max("\t;,", key=header_line.count)
    rows = [row for row in csv.reader(io.StringIO(text), delimiter=separator) if any(row)]
    if len(rows) != 2 or len(rows[0]) != len(rows[1]):
        raise ValueError("expected a header, and one row with a value for each of its columns")
    return {name.strip(): cell for name, cell in zip(*rows, strict=True)}
