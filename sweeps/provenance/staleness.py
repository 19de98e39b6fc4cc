"""Tell whether a model is current, by comparing its fingerprint with the study's files."""

import json
import os
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from simulation.errors import ConfigurationError
from surrogate.errors import DataError
from surrogate.model import Model
from sweeps.errors import BemsweepError, translate_errors
from sweeps.provenance.fingerprint import (
    SIMULATION_COMPONENT,
    Fingerprint,
    build_quiet_simulator,
    hash_sampling,
    load_model_fingerprint,
)
from sweeps.storage.study_state import MetadataKey, StudyState
from sweeps.storage.workspace import Workspace
from sweeps.study.data_study import DataStudy
from sweeps.study.document import StudyDocument
from sweeps.study.loader import Study, parse_study, read_study


@dataclass(frozen=True)
class Staleness:
    state: Literal["current", "stale", "unknown"]
    message: str = ""
    """A warning for the user. Empty if the model is current, or its files are not available."""
    outputs_changed: bool = False
    """True if a design would now give other outputs; False if only the sampling has changed."""


def get_study_file(argument: str | Path | None, name: str) -> Path | None:
    """Return a command's `argument` as a path, or None if it is absent or the study's `name`."""
    return None if argument is None or str(argument) == name else Path(argument)


def check_champion_staleness(
    workspace: Workspace, name: str, source: Path | None = None
) -> Staleness:
    """Run `check_model_staleness` on the model in the directory of the study `name`."""
    try:
        model = Model.load(workspace.get_study_directory(name) / "model")
    except DataError:
        return Staleness("unknown")
    return check_model_staleness(model, workspace, source)


def check_model_staleness(
    model: Model, workspace: Workspace, source: Path | Study | DataStudy | None = None
) -> Staleness:
    """Compare the fingerprint that `workspace` has for `model` with the current `source`.

    Args:
        source: A study or a table. Default: the file that was last run or trained on.

    Returns:
        The state "unknown" if the fingerprint or `source` is missing or cannot be read.
    """
    name = model.card.provenance.get("study")
    if name is None or not workspace.get_state_file(name).exists():
        return Staleness("unknown")
    try:
        with translate_errors():
            fingerprint = _find_fingerprint(model, workspace, name)
            if fingerprint is None:
                return Staleness("unknown")
            source = source or _locate_source(fingerprint, workspace)
            if source is None:
                return Staleness("unknown")
            content_changes, sampling_changes = _list_changes(fingerprint, source)
    except BemsweepError as error:
        reason = " ".join(str(error).split())
        return Staleness("unknown", f'Cannot tell whether the model "{name}" is current: {reason}')
    changes = content_changes + sampling_changes
    if not changes:
        return Staleness("current")
    command = "train" if fingerprint.is_table else "run"
    message = (
        f'The model "{name}" is stale. Changed since it was fitted: {"; ".join(changes)}. '
        f"`bemsweep {command}` updates the champion."
    )
    return Staleness("stale", message, outputs_changed=bool(content_changes))


def _find_fingerprint(model: Model, workspace: Workspace, name: str) -> Fingerprint | None:
    with closing(StudyState(workspace.get_state_file(name))) as state:
        fingerprint = load_model_fingerprint(state, model)
        study_file_record = state.get_metadata(MetadataKey.STUDY_FILE)
        if study_file_record is None:
            return fingerprint
        path, text = json.loads(study_file_record)  # the last one simulated, under any file name
        if fingerprint:
            return replace(fingerprint, path=path)
        legacy_record = state.get_metadata(MetadataKey.LEGACY_CHAMPION_FINGERPRINT)
        if "calibration" in model.card.provenance or not legacy_record:
            return None
        if model != Model.load(workspace.get_study_directory(name) / "model"):
            return None
        return _migrate_fingerprint(legacy_record, state, StudyDocument.from_text(Path(path), text))


def _migrate_fingerprint(
    legacy_record: str, state: StudyState, document: StudyDocument
) -> Fingerprint:
    """Convert what earlier releases stored, only for the champion, with the last study file."""
    designs, simulation_hash = json.loads(legacy_record)
    study = parse_study(document)
    assert isinstance(study, Study)
    input_hashes = json.loads(state.get_metadata(MetadataKey.INPUT_ORDER) or "[]")
    trained_ranges = {f"the range of {name}": key for name, key in input_hashes}
    return Fingerprint(
        path=str(document.path),
        content={SIMULATION_COMPONENT: simulation_hash},
        sampling=hash_sampling(study) | trained_ranges,
        designs=designs,
    )


def _locate_source(fingerprint: Fingerprint, workspace: Workspace) -> Path | None:
    """Return the source file. If it was copied together with the workspace, prefer the copy."""
    original_path = Path(fingerprint.path)
    original_root = fingerprint.workspace
    candidates = [original_path]
    has_moved = original_root not in ("", str(workspace.root))
    if has_moved and original_path.drive == Path(original_root).drive:
        relative_path = os.path.relpath(original_path.resolve(), original_root)
        candidates.insert(0, (workspace.root / relative_path).resolve())
    return next((path for path in candidates if path.is_file()), None)


def _list_changes(
    stored: Fingerprint, source: Path | Study | DataStudy
) -> tuple[list[str], list[str]]:
    """Return the components of `stored.content` and of `stored.sampling` that have changed."""
    if stored.is_table and (current := Fingerprint.from_table(source)):
        return _diff_content(stored, current), []
    study = read_study(source)
    if isinstance(study, DataStudy):
        return _diff_content(stored, Fingerprint.from_data(study)), []
    parameters = study.file.parameters
    if not stored.designs or stored.designs[0].keys() != parameters.keys():
        return ["the parameters"], []
    sampling_changes = [
        name for name, key in hash_sampling(study).items() if stored.sampling.get(name) != key
    ]
    fixed_values = {
        name: parameter.fixed
        for name, parameter in parameters.items()
        if parameter.fixed is not None
    }
    designs = [{**design, **fixed_values} for design in stored.designs]
    simulator = build_quiet_simulator(study)
    try:
        current = Fingerprint.from_simulations(study, simulator, designs)
    except LookupError, ConfigurationError:  # an option of these designs no longer exists
        return ["the parameters"], sampling_changes
    return _diff_content(stored, current), sampling_changes


def _diff_content(stored: Fingerprint, current: Fingerprint) -> list[str]:
    changes = [name for name, key in stored.content.items() if current.content.get(name) != key]
    return [SIMULATION_COMPONENT] if SIMULATION_COMPONENT in changes else changes
