import json
from contextlib import closing

import pytest

import sweeps
from sweeps.adaptive.plan import PilotResult, SampleRole
from sweeps.adaptive.plan_store import FORMAT_VERSION, PlanStore
from sweeps.design.space import ParameterSpace
from sweeps.storage.study_state import StudyState
from sweeps.study.parameter import Parameter

VERSION_1_RECORD = {
    "designs": [[0.1], [0.2], [0.3]],
    "purposes": ["spread", "test", "infill"],
    "full": [0, 1],
    "cheap": [0, 1, 2],
    "pilot": [0],
    "recipes": [{"label": "4 weeks", "coarseness": 1}],
    "trials": [{"cost": 0.1, "disagreement": {"energy": 2.5}}],
    "chosen": 0,
    "full_only": "",
    "may_pass": False,
    "awaited": 3,
    "limits": {"budget": 20, "minutes": None, "target_error": None},
    "finished": True,
    "seconds": 12.5,
    "scenarios": 1,
}


@pytest.fixture
def store(tmp_path):
    with closing(StudyState(tmp_path / "state.db")) as state:
        yield PlanStore(state, ParameterSpace({"a": Parameter(uniform=(0, 1))}), "key")


def test_version_1_record_round_trips_unchanged(store):
    text = json.dumps(VERSION_1_RECORD)
    store.state.set_metadata(store.key, text)
    plan = store.load()
    assert plan.designs == [{"a": 0.1}, {"a": 0.2}, {"a": 0.3}]
    assert plan.roles == [SampleRole.SPACE_FILLING, SampleRole.TEST, SampleRole.INFILL]
    assert plan.pilot_results == [PilotResult(0.1, {"energy": 2.5})]
    assert plan.is_multifidelity
    store.save(plan)
    assert store.state.get_metadata(store.key) == text


def test_newer_format_version_is_rejected(store):
    store.state.set_metadata(store.key, json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(sweeps.InputError, match="Upgrade bemsweep"):
        store.load()
