"""Compare a forecasting champion with baselines that are not tuned."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simulation.hashing import compute_hash
from surrogate.data.dataset import Array, Dataset
from surrogate.families.lstm import REFERENCE_PARAMS
from surrogate.model import Model
from surrogate.training.candidate import Candidate, fit_candidate
from surrogate.training.forecast_metrics import compute_forecast_errors
from sweeps.datasets.training_data import hash_dataset
from sweeps.execution.task_cache import CachedTaskRunner
from sweeps.storage.cached_task_types import CachedTaskType

_LSTM_RUN_COUNT = 5


def compare_forecast_baselines(
    task_runner: CachedTaskRunner, train: Dataset, test: Dataset, champion: Model, seed: int
) -> pd.DataFrame:
    """Return the mean errors on `test` of `champion`, and of each baseline fitted on `train`."""
    baselines = {
        "plain LSTM": (Candidate("lstm", REFERENCE_PARAMS, seed), _LSTM_RUN_COUNT),
        "autoregression": (Candidate("autoregression", {}), 1),
        "persistence": (Candidate("persistence", {}), 1),
    }
    functions = {
        method: partial(_fit_and_predict, candidate, run_count, train, test.x)
        for method, (candidate, run_count) in baselines.items()
    }
    results = task_runner.run_tasks(
        CachedTaskType.FORECAST_BASELINE,
        compute_hash(hash_dataset(train), hash_dataset(test), seed),
        functions,
        label="Fitting baselines",
        uses_gpu=lambda method: "LSTM" in method,
    )
    predictions = {"champion": champion.predict_matrix(test, test.x)}
    predictions |= {method: result["predicted"] for method, result in results.items()}
    rows = []
    for method, predicted in predictions.items():
        errors = compute_forecast_errors(test, predicted)
        mean_errors = {metric: float(np.nanmean(values)) for metric, values in errors.items()}
        rows.append({"method": method, **mean_errors})
    return pd.DataFrame(rows)


def _fit_and_predict(
    candidate: Candidate, run_count: int, train: Dataset, x: Array
) -> dict[str, Any]:
    models = fit_candidate(candidate, train, [np.arange(len(train))] * run_count)
    return {"predicted": np.array([model.predict(x) for model in models])}
