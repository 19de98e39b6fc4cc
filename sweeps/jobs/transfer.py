"""Copy a study between workspaces: to the head before a job, and back after it."""

import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, cast

from surrogate.errors import DataError
from surrogate.model import Model
from sweeps.storage.result_cache import merge_cache
from sweeps.storage.study_state import StudyState
from sweeps.storage.summary_schema import CHAMPION_ANALYSES, StudySummary
from sweeps.storage.workspace import ANALYSIS_DIRECTORY, Workspace, write_atomically

# The keys of the summary that describe `model/` and `analysis/`, which are not uploaded.
_CHAMPION_KEYS = ("champion", "metrics", "baselines", "diagnosed")
_ANALYSIS_KEYS = ("tables", "remarks")


def copy_progress(source: Workspace, target: Workspace, name: str) -> None:
    """Copy the result cache and the state of the study `name`, which must not be running."""
    target.get_study_directory(name).mkdir(parents=True, exist_ok=True)
    if source.result_cache_file.exists():
        merge_cache(source.result_cache_file, target.result_cache_file)
    for state_file in (source.get_state_file(name), target.get_state_file(name)):
        if state_file.exists():
            StudyState(state_file).close()  # rolls back a journal that a killed process left
    if source.get_state_file(name).exists():
        _copy_atomically(source.get_state_file(name), target.get_study_directory(name))


def copy_inputs(source: Workspace, target: Workspace, name: str) -> None:
    """Copy the study's progress, and its summary without the champion and the analyses."""
    copy_progress(source, target, name)
    if summary := source.read_summary(name):
        entries = _omit_keys(summary, _CHAMPION_KEYS + _ANALYSIS_KEYS)
        target.write_summary(name, cast(StudySummary, entries))


def copy_results(
    source: Workspace, target: Workspace, name: str, *, replace_champion: bool = True
) -> None:
    """Merge the study's tables, summary and champion into `target`, keeping its other files.

    Args:
        replace_champion: If False, copy the champion only if `target` has none.
    """
    source_summary = source.read_summary(name)
    target_summary = target.read_summary(name)
    target_directory = target.get_study_directory(name)
    copies_champion = "champion" in source_summary
    if copies_champion and "champion" in target_summary:
        is_different = _read_champion_key(source, name) != _read_champion_key(target, name)
        # The job may have registered the champion that `target` received during an MLflow outage.
        is_unregistered = target_summary["champion"]["version"] is None
        copies_champion = replace_champion and (is_different or is_unregistered)
        if copies_champion and is_different:
            _remove_champion_analyses(target_directory, target_summary)
    for path in source.get_study_directory(name).iterdir():
        if path.suffix in (".csv", ".parquet", ".html"):
            _copy_atomically(path, target_directory)
        elif path.name == ANALYSIS_DIRECTORY:
            for table_path in path.glob("*.csv"):
                _copy_atomically(table_path, target_directory / ANALYSIS_DIRECTORY)
        elif path.name in ("model", "tree") and copies_champion:
            shutil.rmtree(target_directory / path.name, ignore_errors=True)
            shutil.copytree(path, target_directory / path.name)
    if summary := _merge_summaries(source_summary, target_summary, copies_champion):
        target.write_summary(name, summary)


def _merge_summaries(
    source: Mapping[str, Any], target: Mapping[str, Any], copies_champion: bool
) -> StudySummary:
    merged = _omit_keys(source, _CHAMPION_KEYS)
    champion_owner = source if copies_champion else target
    merged |= {key: champion_owner[key] for key in _CHAMPION_KEYS if key in champion_owner}
    for key in _ANALYSIS_KEYS:
        if entries := target.get(key, {}) | source.get(key, {}):
            merged[key] = entries
    return cast(StudySummary, merged)


def _omit_keys(entries: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if key not in keys}


def _read_champion_key(workspace: Workspace, name: str) -> str | None:
    """Return the champion's content hash. Its version differs between registries."""
    try:
        model = Model.load(workspace.get_study_directory(name) / "model")
    except DataError:
        return None
    return str(model.card.provenance["key"])


def _remove_champion_analyses(study_directory: Path, summary: StudySummary) -> None:
    """Delete the tables of a replaced champion, as a local run does. MLflow keeps its copies."""
    for analysis in CHAMPION_ANALYSES:
        for table_name in summary.get("tables", {}).pop(analysis, []):
            (study_directory / ANALYSIS_DIRECTORY / f"{table_name}.csv").unlink(missing_ok=True)


def _copy_atomically(path: Path, output_directory: Path) -> None:
    output_directory.mkdir(exist_ok=True)
    with write_atomically(output_directory / path.name) as temporary_path:
        shutil.copyfile(path, temporary_path)
