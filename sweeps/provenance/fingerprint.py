"""Fingerprints of the files that a model was trained from, stored in the study's state."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from simulation.hashing import compute_hash
from simulation.protocols import Simulator
from simulation.registry import build_simulator
from simulation.spec import Design, build_nominal_design, resolve_design
from surrogate.model import Model
from sweeps.design.plan import select_covering_designs
from sweeps.design.space import ParameterSpace
from sweeps.storage.format_version import require_format_version
from sweeps.storage.study_state import MetadataKey, StudyState
from sweeps.study.data_schema import Files
from sweeps.study.data_study import DataStudy
from sweeps.study.loader import Study, load_study

if TYPE_CHECKING:
    from sweeps.execution.sweep import Sweep
    from sweeps.storage.study_store import StudyStore

SIMULATION_COMPONENT = "the model, weather, edits or outputs"
_MAX_SCANNED_DESIGNS = 1000


@dataclass(frozen=True, kw_only=True)
class Fingerprint:
    """Hashes of a model's sources, by component. Component names are stored, and shown to users."""

    path: str
    """The path of the study file or the table."""
    is_table: bool = False
    content: dict[str, str]
    """The components that determine the outputs."""
    sampling: dict[str, str] = field(default_factory=dict)
    """The components that determine only which designs are sampled: ranges and constraints."""
    designs: Sequence[Design] = ()
    """The designs whose simulation keys are hashed in `content`."""
    workspace: str = ""
    """The workspace's path when the fingerprint was saved, to relocate `path` after a move."""

    def to_record(self) -> dict[str, Any]:
        """Serialize with format version 1, which is implied where "format_version" is absent."""
        return {
            "path": self.path,
            "is_table": self.is_table,
            "content": self.content,
            "sampling": self.sampling,
            "designs": self.designs,
            "workspace": self.workspace,
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        require_format_version(record, 1, "fingerprint")
        return cls(
            path=record["path"],
            is_table=record.get("is_table", False),
            content=record["content"],
            sampling=record.get("sampling", {}),
            designs=record.get("designs", ()),
            workspace=record.get("workspace", ""),
        )

    @classmethod
    def from_simulations(
        cls, study: Study, simulator: Simulator, designs: Sequence[Design]
    ) -> Self:
        """Fingerprint a simulation study by the cache keys of a sample of its `designs`."""
        design_keys = [
            (simulator.compute_key(design), resolve_design(design, study.outputs.bindings))
            for design in designs
        ]
        outputs = {
            name: output.model_dump(mode="json", exclude_defaults=True)
            for name, output in study.file.outputs.items()
        }
        return cls(
            path=str(study.document.path),
            content={
                SIMULATION_COMPONENT: compute_hash(design_keys, outputs),
                "the outputs": compute_hash(simulator.compute_output_keys()),
            },
            sampling=hash_sampling(study),
            designs=designs,
        )

    @classmethod
    def from_data(cls, study: DataStudy) -> Self:
        """Fingerprint a data study by its `data` block and the content of its files."""
        data = study.file.data
        settings = data.model_dump(
            mode="json", exclude_defaults=True, exclude={"transfer", "accuracy"}
        )
        # A bundled study runs on a machine that does not have its files.
        sources = [] if study.bundle else [data, *data.join]
        source_hashes = [_hash_source(source, study.directory) for source in sources]
        content = {
            "the `data` block": compute_hash(settings),
            "the data files": compute_hash(source_hashes),
        }
        return cls(path=str(study.document.path), content=content)

    @classmethod
    def from_table(cls, table: object) -> Self | None:
        """Return None if `table` is not the path of a file, such as a data frame."""
        if not isinstance(table, str | Path):
            return None
        path = Path(table).absolute()
        if not path.is_file():
            return None
        return cls(path=str(path), is_table=True, content={"the table": _hash_file(path)})


def hash_sampling(study: Study) -> dict[str, str]:
    """Return the value of `Fingerprint.sampling` for `study`."""
    space = ParameterSpace.from_study_file(study.file)
    constraints = sorted("".join(text.split()) for text in space.constraints)
    ranges = {f"the range of {name}": space.hash_distribution(name) for name in space.parameters}
    return ranges | {"the constraints": compute_hash(constraints)}


def build_quiet_simulator(study: Study) -> Simulator:
    """Like `Study.build_simulator`, but without its warning about the engine version."""
    with study.add_source_location():
        outputs = study.outputs
        return build_simulator(
            study.file.simulator, study.directory, outputs.bindings, outputs.simulated
        )


def _hash_source(source: Files, directory: Path) -> str:
    if source.study:
        return _hash_source_study(load_study(directory / source.study))
    names = set()
    for pattern in (name.replace("\\", "/") for name in source.files):
        names |= {pattern, *glob(pattern, root_dir=directory, recursive=True)}  # noqa: PTH207
    # Excel's lock files start with "~$".
    paths = {name: directory / name for name in names if not Path(name).name.startswith("~$")}
    return compute_hash({name: _hash_file(path) for name, path in paths.items() if path.is_file()})


def _hash_source_study(study: Study) -> str:
    design = build_nominal_design(study.file.bindings)
    fingerprint = Fingerprint.from_simulations(study, build_quiet_simulator(study), [design])
    design_settings = study.file.design.model_dump_json()
    return compute_hash(fingerprint.content, fingerprint.sampling, design_settings)


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def save_results_fingerprint(study: Study, sweep: Sweep, state: StudyState) -> None:
    """Store the fingerprint of the results of `sweep`, for a champion that is trained on them."""
    space = ParameterSpace.from_study_file(study.file)
    designs = select_covering_designs(sweep.designs[:_MAX_SCANNED_DESIGNS], space)
    fingerprint = Fingerprint.from_simulations(study, sweep.simulator, designs)
    state.set_metadata(MetadataKey.RESULTS_FINGERPRINT, json.dumps(fingerprint.to_record()))


def load_results_fingerprint(state: StudyState) -> Fingerprint | None:
    return _load_fingerprint(state, MetadataKey.RESULTS_FINGERPRINT)


def save_champion_fingerprint(store: StudyStore, fingerprint: Fingerprint | None) -> None:
    """Store `fingerprint`, if there is one, for the model in NAME/model."""
    if fingerprint is None:
        return
    record = replace(fingerprint, workspace=str(store.workspace.root)).to_record()
    metadata_key = _get_metadata_key(Model.load(store.directory / "model"))
    store.state.set_metadata(metadata_key, json.dumps(record))


def load_model_fingerprint(state: StudyState, model: Model) -> Fingerprint | None:
    return _load_fingerprint(state, _get_metadata_key(model))


def _get_metadata_key(model: Model) -> str:
    return f"origin of model {model.card.provenance.get('key')}"


def _load_fingerprint(state: StudyState, metadata_key: str) -> Fingerprint | None:
    text = state.get_metadata(metadata_key)
    return Fingerprint.from_record(json.loads(text)) if text else None
