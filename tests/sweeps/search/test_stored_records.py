"""The stored forms of trials and search settings, on which existing workspaces depend."""

import json

import pytest

import sweeps
from sweeps.search.keys import serialize_search_settings
from sweeps.search.trial import Trial
from sweeps.study.schema import SearchSettings

TRIAL_JSON = (
    '{"number": 3, "family": "svr", "params": {"C": 1.5}, "state": "complete", "error": 4.0, '
    '"first_fold_error": 5.0, "reason": "", "rows": 34, "seconds": 0.5, "search_seconds": 2.5, '
    '"starting_point": 1, "optuna_params": {"svr.C": 1.5}, "optuna_distributions": {}, '
    '"host": "node", "gpus": 0}'
)


def test_trial_serializes_to_the_text_of_release_0_1_0():
    assert Trial.from_json(TRIAL_JSON).to_json() == TRIAL_JSON


def test_trial_of_a_newer_format_is_rejected():
    with pytest.raises(sweeps.InputError, match="format version 2"):
        Trial.from_json(json.dumps(json.loads(TRIAL_JSON) | {"format_version": 2}))


def test_search_key_includes_every_setting_except_the_budget():
    settings = SearchSettings(families=["svr", "linear"], trials=5, seed=3)
    assert serialize_search_settings(settings) == settings.model_dump(exclude={"trials", "minutes"})
