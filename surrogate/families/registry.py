"""The registry of model families. The study schema imports this module, so it must stay light."""

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from surrogate.data.task_type import TaskType

if TYPE_CHECKING:
    from surrogate.families.base import Family


@dataclass(frozen=True)
class FamilySpec:
    """The properties of a family that are known without importing its module."""

    task_types: tuple[TaskType, ...]
    uses_gpu: bool = False
    is_default: bool = False
    """Whether a study that names no families searches this one."""


# A regression family serves every task: it classifies by binning its numeric prediction, and
# forecasts with one output per step.
_ALL_TASKS = tuple(TaskType)

FAMILIES = {
    "linear": FamilySpec(_ALL_TASKS, is_default=True),
    "gp": FamilySpec(_ALL_TASKS, is_default=True),
    "ann": FamilySpec(_ALL_TASKS, is_default=True, uses_gpu=True),
    "svr": FamilySpec(_ALL_TASKS, is_default=True),
    "polynomial": FamilySpec(_ALL_TASKS, is_default=True),
    "boosting": FamilySpec(_ALL_TASKS, is_default=True),
    "mlr_svr": FamilySpec(_ALL_TASKS, is_default=True),
    "ann_svr": FamilySpec(_ALL_TASKS, is_default=True, uses_gpu=True),
    "c45": FamilySpec((TaskType.CLASSIFICATION,)),
    "persistence": FamilySpec((TaskType.FORECASTING,)),
    "autoregression": FamilySpec((TaskType.FORECASTING,)),
    "lstm": FamilySpec((TaskType.FORECASTING,), uses_gpu=True),
}
"""By family name, which is also the name of the family's module in this package."""

DEFAULT_FAMILIES = tuple(name for name, spec in FAMILIES.items() if spec.is_default)
"""Hashed into the search key: changing its members or their order restarts every default search."""


def list_specialized_families(task_type: TaskType) -> tuple[str, ...]:
    """Return the names of the families that support only `task_type`, in registry order."""
    return tuple(name for name, spec in FAMILIES.items() if spec.task_types == (task_type,))


def load_family(name: str) -> Family:
    """Import and return the module that implements the family `name`, a key of `FAMILIES`."""
    return cast("Family", importlib.import_module(f"surrogate.families.{name}"))
