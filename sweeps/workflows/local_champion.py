"""Select the champion without MLflow, and write it to NAME/model and to the summary."""

from pathlib import Path
from tempfile import TemporaryDirectory

from simulation.hashing import compute_hash
from sweeps.recording.analysis_tables import write_analysis_tables
from sweeps.search.champion import (
    Champion,
    compare_champions,
    format_ensemble,
    is_compatible,
    load_champion,
)
from sweeps.search.champion_builder import ChampionBuilder
from sweeps.storage.study_state import MetadataKey
from sweeps.storage.study_store import StudyStore
from sweeps.storage.summary_schema import CHAMPION_ANALYSES, ChampionSummary


def select_local_champion(store: StudyStore, builder: ChampionBuilder) -> Champion:
    """Write the challenger of `builder` to NAME/model, unless the model there is better.

    A better model is recalibrated if the rows or the domain have changed.
    """
    incumbent = _load_incumbent(store, builder)
    version = _get_registered_version(store, incumbent) if incumbent else None
    if incumbent is None or not _is_retained(store, builder, incumbent):
        champion = builder.challenger
    elif builder.needs_recalibration(incumbent):
        champion = builder.recalibrate_incumbent(incumbent, version)
    else:
        champion = incumbent
    if champion is not incumbent:
        _write_model_directory(store, champion)
    is_same_model = incumbent is not None and champion.key == incumbent.key
    record_champion(store, builder, champion, version if is_same_model else None)
    return champion


def _load_incumbent(store: StudyStore, builder: ChampionBuilder) -> Champion | None:
    """Return the champion in NAME/model, if it is intact and has the current columns."""
    try:
        incumbent = load_champion(store.directory / "model")
        if incumbent is None or not is_compatible(incumbent, builder.problem, builder.holdout.data):
            return None
        incumbent.model.run(builder.holdout.data.decode_inputs())
    except Exception:  # ONNX Runtime's errors for a damaged graph have no common base class
        return None
    return incumbent


def _get_registered_version(store: StudyStore, champion: Champion) -> int | None:
    entry = store.summary.get("champion")
    return entry["version"] if entry and entry.get("key", champion.key) == champion.key else None


def _is_retained(store: StudyStore, builder: ChampionBuilder, incumbent: Champion) -> bool:
    if builder.is_challenger(incumbent):
        return True
    previous_selection = store.state.get_metadata(MetadataKey.CHAMPION_SELECTION)
    if previous_selection == _hash_selection(builder, incumbent):
        return True  # it has already won against this challenger, or the alias was moved to it
    test_data = builder.holdout.data
    comparison = compare_champions(builder.challenger, incumbent, builder.problem, test_data)
    return comparison is not None and comparison.is_incumbent_better


def _hash_selection(builder: ChampionBuilder, champion: Champion) -> str:
    return compute_hash(builder.key, builder.calibration_key, champion.key)


def _write_model_directory(store: StudyStore, champion: Champion) -> None:
    with create_staging_directory(store) as staging:
        for name, content in champion.to_artifacts().items():
            path = Path(staging, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        replace_model_directory(store, Path(staging, "model"))


def create_staging_directory(store: StudyStore) -> TemporaryDirectory[str]:
    """Create a directory beside NAME/model. After a kill, the next run deletes it."""
    return TemporaryDirectory(prefix=".partial-", dir=store.directory)


def replace_model_directory(store: StudyStore, source_directory: Path) -> None:
    """Rename `source_directory` to NAME/model, so that no reader sees a partial model."""
    model_directory = store.directory / "model"
    with create_staging_directory(store) as staging:
        if model_directory.exists():
            model_directory.rename(Path(staging, "previous"))
        source_directory.rename(model_directory)


def record_champion(
    store: StudyStore, builder: ChampionBuilder, champion: Champion, version: int | None
) -> None:
    """Describe `champion` in the summary, and delete the analyses of a different predecessor.

    Args:
        version: Its number in the registry, or None until it is registered.
    """
    previous = store.summary.get("champion")
    if previous and not _is_same_champion(previous, champion, version):
        for analysis in CHAMPION_ANALYSES:  # MLflow keeps copies
            write_analysis_tables(store, analysis, {})
    card = champion.model.card
    members = card.provenance["members"]
    store.update_summary(
        champion={
            "uri": f"models:/{store.name}@champion",
            "version": version,
            "key": champion.key,
            "test_rows": card.provenance["test_rows"],
            "families": {
                column.name: "formula" if column.formula else format_ensemble(members[column.name])
                for column in card.outputs
            },
            "units": {column.name: column.unit for column in card.outputs},
        },
        metrics=card.errors["test"],
        baselines={name: card.errors[f"test_{name}"] for name in ("linear", "mean")},
    )
    store.state.set_metadata(MetadataKey.CHAMPION_SELECTION, _hash_selection(builder, champion))


def _is_same_champion(entry: ChampionSummary, champion: Champion, version: int | None) -> bool:
    # By key where the summary has one: another MLflow store numbers the same champion differently.
    return entry["key"] == champion.key if "key" in entry else entry["version"] == version
