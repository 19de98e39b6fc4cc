"""Select the best trial or a convex blend of trials for each output, by validation predictions."""

from collections.abc import Callable, Mapping

import numpy as np
import scipy  # imports `scipy.optimize` on first use

from surrogate.data.dataset import Array, Dataset, IndexArray
from surrogate.model import Model
from surrogate.onnx.graph import Node
from surrogate.training.assembly import assemble_model, extract_raw_outputs
from surrogate.training.derived_outputs import DerivedOutputs
from surrogate.training.domain import Domain
from surrogate.training.task_strategies import create_task_strategy

_FOLD_COUNT = 10
_MIN_RELATIVE_GAIN = 0.01  # reduction of the squared error that justifies one more member

BlendWeights = dict[int, float]
"""Positive weights that sum to one, by trial number."""


def get_max_members(row_count: int) -> int:
    """Return the maximum size of a blend that is trained on `row_count` rows.

    The prediction time of a kernel model grows with `row_count`, so the limit falls as it rises.
    """
    return 6 if row_count <= 1000 else 4


def select_blend_weights(
    y_true: Array, predictions: Mapping[int, Array], max_members: int
) -> BlendWeights:
    """Add trials greedily while the squared error decreases.

    Args:
        y_true: The validation targets of one output, as a vector.
        predictions: The out-of-fold predictions of `y_true`, by trial number.
    """
    residuals = {number: predicted - y_true for number, predicted in predictions.items()}
    best_weights: BlendWeights = {}
    best_error = np.inf
    # With few rows, further weights would only fit the validation noise.
    for _ in range(min(max_members, 1 + len(y_true) // 25)):
        extensions = [
            _fit_weights(residuals, [*best_weights, number])
            for number in residuals
            if number not in best_weights
        ]
        if not extensions:
            break
        error, weights = min(extensions, key=lambda extension: extension[0])
        if error >= best_error * (1 - _MIN_RELATIVE_GAIN):
            break
        best_error = error
        best_weights = weights
    return best_weights


def cross_validate_blend(
    y_true: Array,
    predictions: Mapping[int, Array],
    max_members: int,
    folds: IndexArray | None = None,
) -> Array:
    """Predict each row with a blend that `select_blend_weights` selects without that row's fold.

    The residuals of the blend that is selected on all rows are too small, owing to selection bias.

    Args:
        folds: The fold index of each row. Default: ten interleaved folds.
    """
    blended = np.empty_like(y_true)
    folds = np.arange(len(y_true)) % _FOLD_COUNT if folds is None else folds
    for fold in np.unique(folds):
        in_fold = folds == fold
        other_predictions = {number: values[~in_fold] for number, values in predictions.items()}
        weights = select_blend_weights(y_true[~in_fold], other_predictions, max_members)
        blended[in_fold] = sum(
            weight * predictions[number][in_fold] for number, weight in weights.items()
        )
    return blended


def is_significantly_better(
    y_true: Array, predictions: Array, baseline: Array, folds: IndexArray
) -> bool:
    """Return whether `predictions` beats `baseline` in every fold, or by two standard errors.

    Args:
        folds: The fold index of each row.
    """
    baseline_errors, errors = (
        np.bincount(folds, (values - y_true) ** 2) + 1e-300 for values in (baseline, predictions)
    )
    gains = np.log(baseline_errors) - np.log(errors)
    return bool(gains.min() > 0 or gains.mean() > 2 * gains.std(ddof=1) / np.sqrt(len(gains)))


def _fit_weights(residuals: Mapping[int, Array], members: list[int]) -> tuple[float, BlendWeights]:
    """Return the squared error and the weights of the best convex combination of `members`."""
    matrix = np.stack([residuals[number] for number in members], axis=1)
    scale = np.linalg.norm(matrix, axis=0).min() or 1.0
    # With a row of ones appended, the non-negative solution is proportional to the convex one.
    system = np.vstack([matrix / scale, np.ones(len(members))])
    weights = scipy.optimize.nnls(system, np.append(np.zeros(len(matrix)), 1.0))[0]
    weights = np.where(weights > 0.02 * weights.sum(), weights, 0)
    weights /= weights.sum()
    nonzero_weights = {
        number: float(weight) for number, weight in zip(members, weights, strict=True) if weight > 0
    }
    return float(np.sum((matrix @ weights) ** 2)), nonzero_weights


def blend_models(
    weights: list[BlendWeights],
    models: Mapping[int, Model],
    training_data: Dataset,
    validation_data: Dataset,
    out_of_fold: Array,
    derived: DerivedOutputs,
    domain: Domain | None = None,
) -> Model:
    """Combine `models` into one graph that holds only the subgraphs that each output needs.

    Args:
        weights: One blend per output of `training_data`.
        models: The members of all blends, by trial number.
        out_of_fold: The blends' raw outputs for the rows of `validation_data`.
        derived: The formula outputs to append.
    """
    indices_by_output = create_task_strategy(training_data.outputs).raw_output_indices

    def predict(matrix: Node) -> list[Node]:
        raw_outputs = {
            number: extract_raw_outputs(model, matrix) for number, model in models.items()
        }
        terms = [
            [raw_outputs[number][index] * weight for number, weight in blend.items()]
            for blend, indices in zip(weights, indices_by_output, strict=True)
            for index in indices
        ]
        return [sum(others, first) for first, *others in terms]

    return assemble_with_formulas(
        predict, training_data, validation_data, out_of_fold, derived, domain or Domain()
    )


def assemble_with_formulas(
    predict: Callable[[Node], list[Node]],
    training_data: Dataset,
    validation_data: Dataset,
    out_of_fold: Array,
    derived: DerivedOutputs,
    domain: Domain,
) -> Model:
    """Like `assemble_model`, with the formula outputs `derived` appended.

    The formulas read the learned outputs after clipping to the bounds of `domain`.

    Args:
        out_of_fold: The raw outputs for the rows of `validation_data`.
    """
    strategy = create_task_strategy(training_data.outputs)

    def predict_with_formulas(matrix: Node) -> list[Node]:
        return derived.append_derived_values(
            matrix, strategy.clip_predictions(predict(matrix), domain)
        )

    clipped = np.column_stack(strategy.clip_predictions(list(out_of_fold.T), domain))
    return assemble_model(
        predict_with_formulas,
        derived.extend_dataset(training_data),
        derived.append_derived_columns(validation_data.x, validation_data.y),
        derived.append_derived_columns(validation_data.x, clipped),
        domain,
    )
