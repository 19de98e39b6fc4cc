"""Select an engine that is compatible with a model's version, or upgrade a copy of the model."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from simulation.energyplus.engine.installs import (
    Engine,
    find_engine,
    list_installed_engines,
    parse_release,
)
from simulation.energyplus.model.schemas import find_schema_differences, load_object_types
from simulation.energyplus.model.text import find_declared_version
from simulation.errors import ConfigurationError
from simulation.files import create_scratch_directory

_TRANSITION_NAME = re.compile(r"Transition-V(\d+)-(\d+)-(\d+)-to-V(\d+)-(\d+)-(\d+)(?:\.exe)?")
_MAX_DESCRIBED_CLASSES = 12


class _Transition(NamedTuple):
    """A Transition program, which upgrades a model by one release."""

    directory: Path
    source_version: tuple[int, int, int]
    target_version: tuple[int, int, int]

    @property
    def target_release(self) -> tuple[str, ...]:
        return tuple(map(str, self.target_version[:2]))


@dataclass(frozen=True)
class EngineMatch:
    engine: Engine
    text: str
    """The IDF text for `engine`, upgraded if necessary."""
    warning: str = ""
    """A message for the user if `engine` is not of the model's declared version."""


def match_engine(
    text: str, model_name: str, requested: str | None, directory: Path, *, upgrade: bool
) -> EngineMatch:
    """Select the engine for the IDF `text`.

    Prefer an engine of the model's release, then an upgrade, then an engine with the same fields.

    Args:
        requested: The value of `simulator.engine`.
        directory: The base of a relative install directory.
        upgrade: Whether `text` may be upgraded with the Transition programs.

    Raises:
        ConfigurationError: No engine is compatible, or the upgrade fails.
    """
    preferred = find_engine(requested, directory)
    engines = [preferred] if requested else list(list_installed_engines())
    if not (version := find_declared_version(text)):
        warning = f"{model_name} has no Version, and is read as {preferred.version}."
        return EngineMatch(preferred, text, warning)
    for engine in engines:
        if parse_release(engine.version) == parse_release(version):
            return EngineMatch(engine, text)
    release = ".".join(parse_release(version))
    mismatch = f"{model_name} is for EnergyPlus {release}"
    if upgrade:
        for engine in engines:
            if transitions := _find_transitions(version, engine):
                return EngineMatch(
                    engine,
                    _upgrade_text(text, model_name, transitions),
                    f"{mismatch}: a copy is upgraded to {engine.version} by the Transition "
                    "programs.",
                )
    reasons = []
    for engine in engines:
        if not (reason := _describe_incompatibility(text, version, engine)):
            return EngineMatch(
                engine,
                text,
                f"{mismatch}, and runs on {engine.version}, where its objects have the same "
                "fields. Results may differ somewhat from those of its own version.",
            )
        reasons.append(reason)
    ending = " and which bemsweep then runs on a copy." if upgrade else "."
    raise ConfigurationError(
        f"{mismatch}, but the engine is {preferred.version}, {reasons[0]}\n"
        f"Install EnergyPlus {release} and set `simulator.engine` or ENERGYPLUS_DIR to its "
        "directory; or upgrade the model with IDFVersionUpdater, which comes with a full "
        f"install{ending}"
    )


def _describe_incompatibility(text: str, model_version: str, engine: Engine) -> str:
    """Return a clause that says why `engine` cannot read `text`, or "" if it can."""
    for version in (model_version, engine.version):
        if not load_object_types(version):
            return f"and no schema of {version} is available to verify that the fields match."
    differences = list(find_schema_differences(text, model_version, engine.version).items())
    if not differences:
        return ""
    lines = [f"{name}: {difference}" for name, difference in differences[:_MAX_DESCRIBED_CLASSES]]
    if remaining_names := [name for name, _ in differences[_MAX_DESCRIBED_CLASSES:]]:
        lines.append(f"and {', '.join(remaining_names)}")
    return "\n  ".join(["in which these objects differ:", *lines])


def _find_transitions(version: str, target: Engine) -> tuple[_Transition, ...]:
    """Return the programs, of any install, that upgrade `version` to `target`; empty if none do."""
    transitions_by_release: dict[tuple[str, ...], _Transition] = {}
    for engine in (*list_installed_engines(), target):
        for path in engine.directory.glob("PreProcess/IDFVersionUpdater/Transition-*"):
            if match := _TRANSITION_NAME.fullmatch(path.name):
                source_version = (int(match[1]), int(match[2]), int(match[3]))
                target_version = (int(match[4]), int(match[5]), int(match[6]))
                if target_version[:2] > source_version[:2]:
                    transition = _Transition(path.parent, source_version, target_version)
                    transitions_by_release[match[1], match[2]] = transition
    transitions = []
    release = parse_release(version)
    while release != parse_release(target.version):
        if release not in transitions_by_release:
            return ()
        transitions.append(transitions_by_release[release])
        release = transitions[-1].target_release
    return tuple(transitions)


@lru_cache(maxsize=1)
def _upgrade_text(text: str, model_name: str, transitions: tuple[_Transition, ...]) -> str:
    from idfkit.exceptions import MigrationError
    from idfkit.migration import SubprocessMigrator

    text = text.encode().decode("latin-1")  # idfkit writes Latin-1, so the bytes stay UTF-8
    for transition in transitions:
        with create_scratch_directory() as directory:
            try:
                result = SubprocessMigrator(transition.directory).migrate_step(
                    text,
                    transition.source_version,
                    transition.target_version,
                    work_dir=directory,
                )
            except MigrationError as error:
                raise ConfigurationError(f"The upgrade of {model_name} failed: {error}") from None
        text = result.idf_text
        if parse_release(find_declared_version(text) or "") != transition.target_release:
            raise ConfigurationError(
                f"The Transition program in {transition.directory} did not upgrade {model_name}."
            )
    return text.encode("latin-1").decode(errors="replace")
