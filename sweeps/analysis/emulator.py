"""Fast Gaussian-process surrogates, which are refitted after each batch of simulations."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from simulation.spec import Design
from surrogate.data.card import Column
from surrogate.data.dataset import Array, Dataset
from surrogate.model import Model
from surrogate.multifidelity.infill import GaussianProcessEmulator
from sweeps.design.columns import build_design_matrix

MAX_EMULATOR_ROWS = 300

Predictor = Callable[[Sequence[Design]], Array]
"""Returns a row of predicted outputs for each design."""


def fit_emulator(
    inputs: list[Column], designs: Sequence[Design], y: Array
) -> tuple[Predictor, Array]:
    """Fit a Gaussian process to each column of `y`.

    Returns:
        The predictor, and the leave-one-out predictions of `y`.
    """
    outputs = [Column(name=str(index)) for index in range(y.shape[1])]
    data = Dataset(inputs, outputs, build_design_matrix(inputs, designs), y)
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        emulator = GaussianProcessEmulator.tune_hyperparameters(data)
        predict, leave_one_out = emulator.fit_predictor(data)
    return lambda queries: predict(build_design_matrix(inputs, queries)), leave_one_out


def fit_residual_emulator(
    predict_base: Predictor, inputs: list[Column], designs: Sequence[Design], y: Array
) -> Predictor:
    """Return the sum of `predict_base` and a Gaussian process that is fitted to its residuals."""
    predict_residuals, _ = fit_emulator(inputs, designs, y - predict_base(designs))
    return lambda queries: predict_base(queries) + predict_residuals(queries)


def create_champion_predictor(model: Model, columns: Sequence[str]) -> Predictor:
    """Return a predictor of the output `columns` of `model`."""
    inputs = model.card.inputs
    template = Dataset(inputs, [Column(name=name) for name in columns], np.zeros(0), np.zeros(0))
    return lambda queries: model.predict_matrix(template, build_design_matrix(inputs, queries))
