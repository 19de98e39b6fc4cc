"""`summary.json` matches its schema, and has a format version."""

from typing import get_type_hints, is_typeddict

import pytest

from sweeps.errors import InputError
from sweeps.storage.summary_schema import SUMMARY_FORMAT_VERSION, StudySummary
from sweeps.storage.workspace import Workspace
from tests.sweeps.stored_workspace import extract_stored_workspace


def assert_keys_are_declared(content, schema):
    field_types = get_type_hints(schema)
    assert content.keys() <= field_types.keys()
    assert content.keys() >= schema.__required_keys__
    for key, value in content.items():
        if is_typeddict(field_types[key]):
            assert_keys_are_declared(value, field_types[key])


def test_released_summaries_match_schema(tmp_path):
    workspace = Workspace(extract_stored_workspace(tmp_path) / "workspace")
    names = workspace.list_studies()
    assert names
    for name in names:
        assert_keys_are_declared(workspace.read_summary(name), StudySummary)


def test_summary_with_newer_format_version_is_rejected(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.get_study_directory("toy").mkdir()
    workspace.write_summary("toy", {"format_version": SUMMARY_FORMAT_VERSION + 1})
    with pytest.raises(InputError, match="has format version 2"):
        workspace.read_summary("toy")
