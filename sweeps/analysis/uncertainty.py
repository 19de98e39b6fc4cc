"""Propagate the distribution of a model's inputs to its outputs, by Monte Carlo sampling."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import norm, qmc

from surrogate.data.card import COVERAGE
from surrogate.model import Model
from surrogate.training.confidence_intervals import compute_proportion_interval
from surrogate.training.output_bounds import get_card_bounds
from sweeps.analysis.factors import Factor, to_input_columns
from sweeps.datasets.formulas import evaluate_on_columns
from sweeps.study.objectives import ColumnExpression

_PERCENTILES = (1, 5, 10, 25, 50, 75, 90, 95, 99)


@dataclass(frozen=True)
class MonteCarloSample:
    draws: pd.DataFrame
    """The inputs, the outputs with the surrogate's error added, and `extrapolated`."""
    surrogate_errors: dict[str, float]
    """The RMS of the error that was added to each output."""


def sample_outputs(
    model: Model, factors: Sequence[Factor], sample_count: int, seed: int
) -> MonteCarloSample:
    """Run `model` on a Latin hypercube of `factors`, and add its own error to each prediction."""
    random = np.random.default_rng(seed)
    points = qmc.LatinHypercube(len(factors), rng=random).random(sample_count)
    inputs = to_input_columns(factors, points)
    predictions = model.run(inputs)
    errors = {}
    for column in model.card.outputs:
        predicted, low, high = (predictions[column.name + end] for end in ("", "_low", "_high"))
        half_width = np.maximum(high - predicted, predicted - low)  # a bound may shorten one side
        std = half_width / norm.ppf(0.5 + COVERAGE / 2)
        # Without the surrogate's own error, the tails would be too thin.
        values = random.normal(predicted, std)
        lower, upper = get_card_bounds(model.card, column)
        if column.formula:  # its value is exact, even beyond its inferred bounds
            lower = np.minimum(lower, predicted)
            upper = np.maximum(upper, predicted)
        predictions[column.name] = np.clip(values, lower, upper)
        errors[column.name] = float(np.sqrt(np.mean(std**2)))
    draws = pd.concat([pd.DataFrame(inputs), predictions[[*errors, "extrapolated"]]], axis=1)
    return MonteCarloSample(draws, errors)


def compute_percentiles(model: Model, sample: MonteCarloSample) -> pd.DataFrame:
    """Return the mean, the standard deviations and the percentiles of each output."""
    rows = []
    for column in model.card.outputs:
        values = sample.draws[column.name]
        rows.append(
            {
                "output": column.name,
                "unit": column.unit or "",
                "mean": values.mean(),
                "sd": values.std(),
                "sd_of_surrogate": sample.surrogate_errors[column.name],
                **{f"p{percent}": values.quantile(percent / 100) for percent in _PERCENTILES},
            }
        )
    return pd.DataFrame(rows)


def compute_probabilities(
    draws: pd.DataFrame, conditions: Sequence[ColumnExpression]
) -> pd.DataFrame:
    """Return the probability of each condition, and of all together, in percent.

    `low` and `high` are the 90% confidence interval that results from the number of draws.
    """
    masks = {}
    for condition in conditions:
        columns = {alias: draws[name] for alias, name in condition.columns_by_alias.items()}
        operands = pd.DataFrame(columns, draws.index)
        masks[condition.text] = evaluate_on_columns(condition.expression, operands) > 0
    if len(masks) > 1:
        masks["all of them"] = np.all(list(masks.values()), axis=0)
    rows = [
        (text, 100 * mask.mean(), *compute_proportion_interval(int(mask.sum()), len(mask)))
        for text, mask in masks.items()
    ]
    return pd.DataFrame(rows, columns=["condition", "chance", "low", "high"])
