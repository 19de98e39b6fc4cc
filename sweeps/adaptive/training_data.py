"""Convert the results of an adaptive design to the training and test data of a search."""

import math
from dataclasses import replace

import numpy as np

from surrogate.data.dataset import Dataset
from surrogate.errors import DataError
from surrogate.multifidelity.fusion import MIN_PAIRS
from surrogate.training.splits import FOLD_COUNT, MIN_FITTED_ROWS, create_partial_folds
from sweeps.adaptive.plan import SampleRole
from sweeps.adaptive.runner import AdaptiveRunner
from sweeps.adaptive.runs import AdaptiveRuns
from sweeps.search.evaluation import HoldoutSet
from sweeps.search.trial import TrainingProblem
from sweeps.storage.study_state import StudyState

_MIN_TEST_ROWS = 2


def build_adaptive_problem(
    runner: AdaptiveRunner, high_fidelity_data: Dataset, state: StudyState
) -> tuple[TrainingProblem, HoldoutSet, list[str]]:
    """Split the results of `runner`, and correct low-fidelity results toward high fidelity.

    Args:
        high_fidelity_data: The successful rows of results.csv.
        state: Stores which designs are held out, so that they stay held out.

    Returns:
        The training problem, the test set, and "train" or "test" for each high-fidelity row.

    Raises:
        DataError: Too few simulations succeeded.
    """
    plan = runner.plan
    runs = runner.runs
    is_test = _assign_splits(runs, high_fidelity_data, state)
    successful = runs.high_fidelity.filter_successful(plan.high_fidelity_indices)
    high_fidelity_test_mask = np.array([is_test[index] for index in successful])
    results = runs.collect_data(
        high_fidelity_data.inputs,
        [column.name for column in high_fidelity_data.outputs],
        list(is_test),
        correction_indices=[index for index in successful if not is_test[index]],
    )
    test_mask = np.array([is_test[index] for index in results.indices])
    lacks_pairs = plan.is_multifidelity and len(results.high_fidelity_values or ()) < MIN_PAIRS
    if (
        lacks_pairs
        or (~test_mask).sum() < MIN_FITTED_ROWS
        or high_fidelity_test_mask.sum() < _MIN_TEST_ROWS
    ):
        raise DataError(
            f"Too few designs for training and testing: {len(successful)} high-fidelity "
            "simulations succeeded. Raise the budget; or, if the parameters allow few designs, use "
            "`method: factorial`."
        )
    fused = results.fuse_values()
    data = replace(high_fidelity_data, x=results.data.x, y=fused.values)
    training_data = data.select_rows(np.flatnonzero(~test_mask))
    low_fidelity_test_data = None
    if plan.is_multifidelity:
        training_data = replace(training_data, label_residuals=fused.residuals)
        low_fidelity_test_data = data.select_rows(np.flatnonzero(test_mask))
    is_unbiased = np.array([plan.roles[index] != SampleRole.INFILL for index in results.indices])
    # No fold holds out a larger fraction of all rows than in a plain cross-validation.
    fold_count = max(2, math.ceil(FOLD_COUNT * is_unbiased[~test_mask].mean() - 0.25))
    seed = runner.study.file.search.seed
    folds = create_partial_folds(
        training_data.compute_design_keys(), is_unbiased[~test_mask], fold_count, seed
    )
    test_set = HoldoutSet(
        high_fidelity_data.select_rows(np.flatnonzero(high_fidelity_test_mask)),
        low_fidelity_data=low_fidelity_test_data,
        reference_sample=data.select_rows(np.flatnonzero(is_unbiased)),
    )
    splits = ["test" if is_held_out else "train" for is_held_out in high_fidelity_test_mask]
    return TrainingProblem(training_data, folds), test_set, splits


def _assign_splits(runs: AdaptiveRuns, template: Dataset, state: StudyState) -> dict[int, bool]:
    """Store the split of each design in use, and return by plan index whether it is held out."""
    plan = runs.plan
    x = runs.build_input_matrix(template.inputs, range(len(plan.designs)))
    keys = replace(template, x=x).compute_design_keys()
    indices = dict.fromkeys([*plan.high_fidelity_indices, *plan.data_indices])
    state.add_split_assignments(
        {
            keys[index]: "test" if plan.roles[index] == SampleRole.TEST else "train"
            for index in indices
        }
    )
    # An assignment from an earlier design of this study takes precedence.
    assignments = state.get_split_assignments()
    return {index: assignments[keys[index]] == "test" for index in indices}
