"""Assign rows to training, validation and test splits, and to cross-validation folds.

A key identifies a row's design. Rows with equal keys are always in the same split and fold.
"""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from surrogate.data.dataset import IndexArray
from surrogate.errors import DataError

MIN_ROWS = 10
HELD_OUT_FRACTION = 0.15
MIN_FITTED_ROWS = MIN_ROWS - round(HELD_OUT_FRACTION * MIN_ROWS)
# Up to this row count, a single validation split is too small to rank candidates.
MAX_CROSS_VALIDATION_ROWS = 1000
FOLD_COUNT = 5


@dataclass(frozen=True)
class Fold:
    """Row indices of one cross-validation fold."""

    train: IndexArray
    """In random order, so that its prefixes are nested random subsets."""
    validation: IndexArray


def assign_splits(
    keys: Sequence[str], previous_splits: Mapping[str, str], seed: int
) -> dict[str, str]:
    """Assign each distinct key to "train", "validation" or "test", in the ratio 70/15/15.

    Args:
        previous_splits: Assignments to keep. New keys restore the ratio.

    Raises:
        DataError: There are fewer than `MIN_ROWS` distinct keys.
    """
    distinct_keys = _shuffle_keys(keys, seed)
    if len(distinct_keys) < MIN_ROWS:
        raise DataError(
            f"A surrogate needs at least {MIN_ROWS} different designs; "
            f"there are {len(distinct_keys)}."
        )
    splits = {key: previous_splits[key] for key in distinct_keys if key in previous_splits}
    counts = Counter(splits.values())
    quota = round(HELD_OUT_FRACTION * len(distinct_keys))
    for key in distinct_keys:
        if key not in splits:
            unfilled_splits = (split for split in ("test", "validation") if counts[split] < quota)
            splits[key] = next(unfilled_splits, "train")
            counts[splits[key]] += 1
    return splits


def create_folds(keys: Sequence[str], splits: Mapping[str, str], seed: int) -> list[Fold]:
    """Return one fold for the validation split, or `FOLD_COUNT` folds for a small table.

    Cross-validation is also used if the validation split holds less than 10% or more than 30%
    of the rows.

    Args:
        keys: Key of each row, without the test rows.
        splits: Result of `assign_splits`.
    """
    ranks = _rank_keys(keys, seed)
    order = np.argsort(ranks, kind="stable")
    validation_masks = [np.array([splits[keys[row]] == "validation" for row in order])]
    if len(keys) <= MAX_CROSS_VALIDATION_ROWS or not 0.1 < validation_masks[0].mean() < 0.3:
        fold_count = min(FOLD_COUNT, int(ranks.max()) + 1)
        validation_masks = [ranks[order] % FOLD_COUNT == fold for fold in range(fold_count)]
    return [Fold(order[~mask], order[mask]) for mask in validation_masks]


def create_partial_folds(
    keys: Sequence[str], can_validate: NDArray[np.bool], fold_count: int, seed: int
) -> list[Fold]:
    """Return folds in which the rows outside the mask `can_validate` are always training rows."""
    ranks = _rank_keys(keys, seed)
    order = np.argsort(ranks, kind="stable")
    starts_design = np.diff(ranks[order], prepend=-1) > 0
    is_eligible = can_validate[order]
    fold_ids = np.where(is_eligible, np.cumsum(is_eligible & starts_design) % fold_count, -1)
    return [Fold(order[fold_ids != fold], order[fold_ids == fold]) for fold in range(fold_count)]


def create_predefined_folds(fold_ids: IndexArray, seed: int) -> list[Fold]:
    """Return a fold for each distinct value of `fold_ids`, which has one value per row."""
    order = np.random.default_rng(seed).permutation(len(fold_ids))
    return [
        Fold(order[fold_ids[order] != fold], np.flatnonzero(fold_ids == fold))
        for fold in np.unique(fold_ids)
    ]


def _shuffle_keys(keys: Sequence[str], seed: int) -> list[str]:
    """Order the distinct keys by hash, so that adding keys keeps the order of the others."""
    return sorted(set(keys), key=lambda key: hashlib.sha256(f"{seed}:{key}".encode()).digest())


def _rank_keys(keys: Sequence[str], seed: int) -> IndexArray:
    rank_by_key = {key: rank for rank, key in enumerate(_shuffle_keys(keys, seed + 1))}
    return np.array([rank_by_key[key] for key in keys])
