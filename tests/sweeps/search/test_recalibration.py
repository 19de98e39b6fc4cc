from dataclasses import replace

import numpy as np
import pytest

from surrogate.data.dataset import Dataset
from surrogate.training.splits import create_predefined_folds
from sweeps.search.champion import Champion
from sweeps.search.recalibration import recalibrate_champion
from sweeps.search.trial import TrainingProblem
from tests.models import build_model
from tests.support import create_toy_dataset


@pytest.mark.parametrize("kind", ["svr", "classes"])
def test_recalibration_keeps_the_predictions_when_columns_and_levels_are_reordered(kind):
    model = build_model(kind)
    data = create_toy_dataset(70)
    a, b, north, wall = data.inputs
    inputs = [replace(wall, levels=wall.levels[::-1]), north, b, a]
    x = np.column_stack([2 - data.x[:, 3], data.x[:, 2::-1]])
    outputs = model.card.outputs[::-1]
    reordered = Dataset(inputs, outputs, x, data.y[:, len(outputs) - 1 :: -1])
    problem = TrainingProblem(reordered, create_predefined_folds(np.arange(70) % 2, 0))
    recalibrated = recalibrate_champion(Champion(model, {}), problem).model
    assert recalibrated.predict_matrix(reordered, x) == pytest.approx(
        model.predict_matrix(reordered, x)
    )
