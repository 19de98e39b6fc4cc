"""The stored schema of an adaptive plan, which is JSON in the study's state."""

import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from simulation.hashing import compute_hash
from simulation.protocols import Simulator
from simulation.spec import Design
from sweeps.adaptive.plan import AdaptivePlan, PilotResult, SampleRole
from sweeps.design.space import ParameterSpace
from sweeps.storage.format_version import require_format_version
from sweeps.storage.study_state import StudyState
from sweeps.study.schema import StudyFile

FORMAT_VERSION = 1
"""Records of version 1 have no "format_version" key. A later version must write that key."""


@dataclass(frozen=True)
class PlanStore:
    """Loads and saves the plan for one model, parameter space, seed and set of outputs."""

    state: StudyState
    space: ParameterSpace
    key: str

    @classmethod
    def from_study(cls, file: StudyFile, simulator: Simulator, state: StudyState) -> Self:
        space = ParameterSpace.from_study_file(file)
        names = space.get_canonical_names()
        # The simulation keys of any designs identify the model, provided that the designs cover
        # every option, and that no two parameters have equal values.
        unconstrained_space = ParameterSpace({name: space.parameters[name] for name in names})
        unit_point = np.arange(1, len(names) + 1)[None] * np.sqrt(2) % 1
        (base,) = unconstrained_space.to_designs(unit_point)
        designs = [base] + [
            base | {name: option} for name in names for option in space.parameters[name].options
        ]
        model_keys = [simulator.compute_key(design) for design in designs]
        output_keys = sorted(simulator.compute_output_keys().values())
        key = compute_hash(space.compute_key(), file.design.seed, model_keys, output_keys)
        return cls(state, space, key)

    def load(self) -> AdaptivePlan:
        """Return the stored plan, or else an empty one."""
        record = json.loads(self.state.get_metadata(self.key) or "{}")
        require_format_version(record, FORMAT_VERSION, "adaptive plan")
        return self._from_record(self._to_record(AdaptivePlan()) | record)

    def save(self, plan: AdaptivePlan) -> None:
        self.state.set_metadata(self.key, json.dumps(self._to_record(plan)))

    def _to_record(self, plan: AdaptivePlan) -> dict[str, Any]:
        names = self.space.get_canonical_names()
        return {
            "designs": [[design[name] for name in names] for design in plan.designs],
            "purposes": plan.roles,
            "full": plan.high_fidelity_indices,
            "cheap": plan.low_fidelity_indices,
            "pilot": plan.pilot_indices,
            "recipes": plan.fidelity_configs,
            "trials": [
                {"cost": result.cost, "disagreement": result.discrepancies}
                for result in plan.pilot_results
            ],
            "chosen": plan.selected_level,
            "full_only": plan.fallback_reason,
            "may_pass": plan.is_fallback_temporary,
            "awaited": plan.required_design_count,
            "limits": plan.stopping_criteria,
            "finished": plan.is_finished,
            "seconds": plan.elapsed_seconds,
            "scenarios": plan.scenario_count,
        }

    def _from_record(self, record: dict[str, Any]) -> AdaptivePlan:
        names = self.space.get_canonical_names()
        rows = (dict(zip(names, values, strict=True)) for values in record["designs"])
        return AdaptivePlan(
            designs=[{name: row[name] for name in self.space.parameters} for row in rows],
            roles=[SampleRole(role) for role in record["purposes"]],
            high_fidelity_indices=record["full"],
            low_fidelity_indices=record["cheap"],
            pilot_indices=record["pilot"],
            fidelity_configs=record["recipes"],
            pilot_results=[
                PilotResult(result["cost"], result["disagreement"]) for result in record["trials"]
            ],
            selected_level=record["chosen"],
            fallback_reason=record["full_only"],
            is_fallback_temporary=record["may_pass"],
            required_design_count=record["awaited"],
            stopping_criteria=record["limits"],
            is_finished=record["finished"],
            elapsed_seconds=record["seconds"],
            scenario_count=record["scenarios"],
        )


def load_high_fidelity_designs(
    file: StudyFile, simulator: Simulator, state: StudyState
) -> list[Design]:
    """Return the designs of results.csv in id order; before the first run, those of the pilot."""
    store = PlanStore.from_study(file, simulator, state)
    plan = store.load()
    if not plan.designs:
        plan.add_pilot(store.space, file.design)
    return [plan.designs[index] for index in plan.high_fidelity_indices]
