"""Resolve a model reference.

A reference is a model directory, "models:/NAME@champion", "models:/NAME/VERSION" or
"runs:/ID/model".
"""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from surrogate.model import Model
from sweeps.storage.workspace import Workspace
from tracking.local_store import find_local_model_directory

logger = logging.getLogger(__name__)

_URI_SCHEMES = ("models:/", "runs:/")


def load_model(reference: str | Path, workspace: Workspace, tracking_uri: str | None) -> Model:
    """Load the model `reference`. A URI is resolved at `tracking_uri`, or else in `workspace`."""
    with open_model_directory(reference, workspace, tracking_uri) as directory:
        return Model.load(directory)


def warn_if_stale(model: Model, reference: str | Path, workspace: Workspace) -> str:
    """Warn if the study of `model`, which was loaded from `reference`, has since changed.

    Returns:
        The warning, or an empty string.
    """
    from sweeps.provenance.staleness import check_model_staleness

    workspace = _find_enclosing_workspace(model, reference) or workspace
    message = check_model_staleness(model, workspace).message
    if message:
        logger.warning(message)
    return message


@contextmanager
def open_model_directory(
    reference: str | Path, workspace: Workspace, tracking_uri: str | None
) -> Iterator[Path]:
    """Yield a local directory with the model `reference`. A download is removed on exit."""
    if not _is_uri(reference):
        yield Path(reference)
        return
    store_uri = workspace.get_existing_tracking_uri(tracking_uri)
    if directory := find_local_model_directory(store_uri, str(reference)):
        yield directory
        return
    from tracking.registry import download_model

    with tempfile.TemporaryDirectory(prefix="bemsweep-") as download_directory:
        yield download_model(store_uri, str(reference), Path(download_directory))


def _is_uri(reference: str | Path) -> bool:
    return str(reference).startswith(_URI_SCHEMES)


def _find_enclosing_workspace(model: Model, reference: str | Path) -> Workspace | None:
    """A model directory belongs to the workspace that contains it, whatever --workspace says."""
    if _is_uri(reference):
        return None
    study_name = str(model.card.provenance.get("study"))
    for parent in Path(reference).resolve().parents[:3]:
        workspace = Workspace(parent)
        if workspace.get_state_file(study_name).exists():
            return workspace
    return None
