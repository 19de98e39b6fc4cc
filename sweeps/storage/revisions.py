"""Code revisions in the keys of stored trials and cached task results.

Increment a component's revision with any change that alters its results. Only the searches and
cached tasks that depend on the component are then recomputed.
"""

from collections.abc import Iterable

from surrogate.families.registry import DEFAULT_FAMILIES
from sweeps.storage.cached_task_types import CachedTaskType

REVISIONS: dict[str, int] = {}
"""The revision of each component; 1 where absent.

A component is a model family's name, a CachedTaskType, "imputation", "synthesis" or "fitting"
(encoding, folds, errors and model assembly, which all families share).
"""

_DEPENDENCIES: dict[str, tuple[str, ...]] = {
    "mlr_svr": ("linear", "svr"),
    "ann_svr": ("ann", "svr"),
    "lstm": ("autoregression",),
    CachedTaskType.CLASS_ANALYSIS: ("fitting", "c45", *DEFAULT_FAMILIES),
    CachedTaskType.METHOD_COMPARISON: ("fitting", *DEFAULT_FAMILIES),
    CachedTaskType.SYNTHETIC_SAMPLING: ("synthesis",),
    CachedTaskType.IMPUTATION: ("imputation",),
    CachedTaskType.FORECAST_BASELINE: ("fitting", "lstm", "persistence"),
    CachedTaskType.SYNTHETIC_SCORING: ("synthesis",),
    CachedTaskType.IMPUTATION_SCORING: ("imputation",),
    CachedTaskType.FORECAST_EXPERIMENT: ("fitting", "lstm", "synthesis"),
    CachedTaskType.ARCHITECTURE_TRAINING: ("fitting", "ann"),
    CachedTaskType.SYNTHESIZER_TRAINING: ("synthesis",),
    # The keys of these two also include the key of their search.
    CachedTaskType.LEARNING_CURVE: ("linear",),
    CachedTaskType.IMPUTATION_EFFECT: ("imputation",),
}


def get_revision_parts(components: Iterable[str]) -> list[tuple[str, int]]:
    """Return the revisions of `components` and their dependencies, as parts for `compute_hash`.

    Revision 1 is omitted, so that the keys of version 0.1.0 stay valid.
    """
    names = _include_dependencies(components)
    return [(name, REVISIONS[name]) for name in sorted(names) if REVISIONS.get(name, 1) > 1]


def _include_dependencies(components: Iterable[str]) -> set[str]:
    names = set()
    for name in components:
        names |= {name} | _include_dependencies(_DEPENDENCIES.get(name, ()))
    return names
