"""Give a retained champion the intervals, range check and card of the current training rows."""

from dataclasses import replace

import numpy as np

from surrogate.data.card import Column
from surrogate.onnx.graph import ArrayOrNode, Node, gather_rows, to_column
from surrogate.training.assembly import extract_raw_outputs
from surrogate.training.blending import assemble_with_formulas
from sweeps.search.champion import Champion, predict_validation_rows
from sweeps.search.trial import TrainingProblem


def recalibrate_champion(champion: Champion, problem: TrainingProblem) -> Champion:
    """Reassemble `champion` for `problem`, with which it must be compatible.

    The learned functions and the provenance are unchanged. Columns follow the order of `problem`.
    """
    data = problem.data
    card = champion.model.card
    output_names = [column.name for column in data.outputs]

    def predict_raw_outputs(x: Node) -> list[Node]:
        recoded_x = _recode_inputs(x, data.inputs, card.inputs)
        return extract_raw_outputs(champion.model, recoded_x, output_names)

    predicted = predict_validation_rows(champion, problem)
    has_prediction = ~np.isnan(predicted[:, 0])
    model = assemble_with_formulas(
        predict_raw_outputs,
        data,
        data.select_rows(problem.get_validation_rows()[has_prediction]),
        problem.strategy.encode_targets(predicted[has_prediction]),
        problem.derived,
        problem.domain.fill_from_data(data),
    )
    model = replace(model, card=replace(model.card, provenance=card.provenance))
    previous_names = [column.name for column in card.outputs]
    order = [previous_names.index(name) for name in output_names]
    out_of_fold_predictions = {
        row_key: values and [values[index] for index in order]
        for row_key, values in champion.out_of_fold_predictions.items()
    }
    return Champion(model, out_of_fold_predictions)


def _recode_inputs(matrix: Node, source: list[Column], target: list[Column]) -> ArrayOrNode:
    """Convert `matrix` from the column and level order of `source` to that of `target`."""
    indices = {column.name: index for index, column in enumerate(source)}
    columns = []
    for column in target:
        values: ArrayOrNode = matrix[:, indices[column.name]]
        levels = source[indices[column.name]].levels
        if levels and column.levels and levels != column.levels:
            codes = np.array([*map(column.levels.index, levels), np.nan])
            missing_index = np.array(float(len(levels)))
            values = gather_rows(codes, np.where(values > -1, values, missing_index))
        columns.append(to_column(values))
    return np.concatenate(columns, axis=1)
