"""The stored schema of the designs that `optimize` and `calibrate` have proposed.

The study's state holds one record for each design: a JSON list of `[name, value]` pairs. The
records are stored under a hash of the request, the model and the parameter space, so the literal
keys of a request are part of the schema. A request omits the budget, so that a larger budget
continues the same designs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from simulation.hashing import compute_hash
from simulation.protocols import Simulator
from simulation.spec import Design, build_nominal_design
from sweeps.design.space import ParameterSpace
from sweeps.storage.study_state import StudyState
from sweeps.study.schema import StudyFile

SCHEMA_VERSION = 1
"""Hashed into the key from version 2 on, so that no version reads the records of another."""


def build_optimization_request(file: StudyFile) -> dict[str, Any]:
    """Return the settings that determine which designs `optimize` proposes."""
    settings = file.optimize
    return {
        "minimize": settings.minimize,
        "maximize": settings.maximize,
        "subject_to": settings.subject_to,
        "over_scenarios": settings.over_scenarios,
        "seed": settings.seed,
    }


def build_calibration_request(
    file: StudyFile, measurements: Sequence[Sequence[object]], *, fit: bool
) -> dict[str, Any]:
    """Return the settings that determine which designs `calibrate` proposes.

    Args:
        measurements: The case index, the result column and the value of each measurement.
    """
    settings = file.calibrate
    return {
        "parameters": settings.parameters,
        "noise": settings.noise,
        "seed": settings.seed,
        "measured": measurements,
        "start": {name: parameter.default for name, parameter in file.parameters.items()},
        "fit": fit,
    }


def compute_request_key(
    request: Mapping[str, Any], cases: Sequence[Design], file: StudyFile, simulator: Simulator
) -> str:
    """Return the key under which `BatchStore` stores the designs of `request`."""
    nominal_design = build_nominal_design(file.bindings)
    output_keys = sorted(simulator.compute_output_keys().values())
    model_keys = (simulator.compute_key(nominal_design), output_keys)
    space_key = ParameterSpace.from_study_file(file).compute_key()
    version = [SCHEMA_VERSION] if SCHEMA_VERSION > 1 else []
    return compute_hash(request, model_keys, space_key, sorted(nominal_design), cases, *version)


@dataclass(frozen=True)
class BatchStore:
    """Loads and appends the designs of one request."""

    state: StudyState
    key: str

    def load_designs(self) -> list[Design]:
        return [dict(pairs) for pairs in self.state.get_designs(self.key)]

    def append_designs(self, designs: Sequence[Design]) -> None:
        self.state.append_designs(self.key, [list(design.items()) for design in designs])
