"""Merge the results of a job into a workspace that has local work."""

import json
import shutil

import pytest

from sweeps.jobs.transfer import copy_inputs, copy_results
from sweeps.storage.workspace import Workspace
from tests.sweeps.stored_workspace import extract_stored_workspace


@pytest.fixture
def root(tmp_path):
    return extract_stored_workspace(tmp_path)


def set_champion(workspace, key, version):
    path = next(workspace.get_study_directory("toy").glob("model/**/card.json"))
    card = json.loads(path.read_text())
    card["provenance"]["key"] = key
    path.write_text(json.dumps(card))
    workspace.write_summary(
        "toy", workspace.read_summary("toy") | {"champion": {"version": version}}
    )


def add_analysis(workspace, analysis, name):
    directory = workspace.get_study_directory("toy") / "analysis"
    directory.mkdir(exist_ok=True)
    (directory / f"{name}.csv").write_text(workspace.root.name)
    summary = workspace.read_summary("toy")
    summary.setdefault("tables", {})[analysis] = [name]
    workspace.write_summary("toy", summary)


@pytest.mark.parametrize(
    ("job_key", "replace_champion", "expected_version"),
    [(None, True, 2), ("local", True, 2), ("new", False, 2), ("new", True, 1)],
)
def test_job_results_are_merged_with_local_work(root, job_key, replace_champion, expected_version):
    local = Workspace(root / "workspace")
    head = Workspace(root / "head")
    analysis_directory = local.get_study_directory("toy") / "analysis"
    set_champion(local, "local", 2)
    add_analysis(local, "sobol", "sobol")
    (analysis_directory / "notes.txt").touch()
    expected_files = set(analysis_directory.iterdir())
    copy_inputs(local, head, "toy")
    assert "champion" not in head.read_summary("toy")  # the head has no `model` directory yet
    add_analysis(head, "search", "search_history")
    if job_key:
        shutil.copytree(
            local.get_study_directory("toy") / "model", head.get_study_directory("toy") / "model"
        )
        set_champion(head, job_key, 1)

    copy_results(head, local, "toy", replace_champion=replace_champion)
    summary = local.read_summary("toy")
    assert summary["champion"]["version"] == expected_version
    assert (analysis_directory / "search_history.csv").read_text() == "head"
    assert "optimization" in summary["tables"]
    assert ("sobol" in summary["tables"]) == (expected_version == 2)
    if expected_version == 1:
        expected_files.remove(analysis_directory / "sobol.csv")  # it described the old champion
    assert set(analysis_directory.iterdir()) == expected_files


@pytest.mark.parametrize(("replace_champion", "expected_version"), [(True, 1), (False, None)])
def test_job_version_replaces_null_champion_version(root, replace_champion, expected_version):
    """The local champion is from an MLflow outage, and the job registered the same model."""
    local = Workspace(root / "workspace")
    head = Workspace(root / "head")
    study_directory = local.get_study_directory("toy")
    set_champion(local, "same", None)
    add_analysis(local, "sobol", "sobol")
    expected_tables = local.read_summary("toy")["tables"]
    expected_files = set((study_directory / "analysis").iterdir())
    copy_inputs(local, head, "toy")
    shutil.copytree(study_directory / "model", head.get_study_directory("toy") / "model")
    set_champion(head, "same", 1)

    copy_results(head, local, "toy", replace_champion=replace_champion)
    summary = local.read_summary("toy")
    assert summary["champion"]["version"] == expected_version
    assert summary["tables"] == expected_tables
    assert set((study_directory / "analysis").iterdir()) == expected_files
