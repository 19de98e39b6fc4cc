"""Compare a regression champion with the four reference methods.

"The paper" is the one under "GAN imputation and ANN-SVR" in docs/methods.md.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simulation.hashing import compute_hash
from surrogate.analysis.inspection import (
    PredictFunction,
    Sensor,
    compute_partial_dependence,
    propagate_sensor_errors,
)
from surrogate.analysis.reference_methods import (
    BASE_METHODS,
    compute_ols_coefficients,
    fit_base_and_hybrid,
)
from surrogate.data.dataset import Array, Dataset
from surrogate.model import Model
from surrogate.training.candidate import Candidate
from surrogate.training.metrics import (
    compute_overall_error,
    compute_regression_metrics,
    compute_relative_rmse,
)
from sweeps.datasets.training_data import hash_dataset
from sweeps.execution.task_cache import Arrays, CachedTaskRunner, TaskFunction
from sweeps.recording.run_logger import RunLogger
from sweeps.search.trial import TrainingProblem, TrialResult, fit_trial
from sweeps.search.trial_store import TrialStore
from sweeps.storage.cached_task_types import CachedTaskType
from sweeps.study.data_schema import DataSettings
from tracking.experiment_logger import ChildRun

_COMPARISON_METRICS = ("mae", "mse", "rmse", "mape", "r", "r2")
_TRANSFER_METRICS = ("mae", "rmse", "r2")


class _Evaluation(NamedTuple):
    """The results of one method for one output."""

    predicted: Array
    input_sigma: float
    """The standard deviation that sensor errors cause in the prediction."""
    grids: Array
    curves: Array
    """For each numeric input, the partial dependence at the values in `grids`."""


def build_sensors(settings: DataSettings) -> list[Sensor]:
    """Return a sensor for each entry of `settings.accuracy`.

    A sensor's error propagates to means, lags and daily statistics, but not through formulas.
    """

    def is_derived_from(name: str, measured_name: str) -> bool:
        if name == measured_name:
            return True
        step = settings.derive.get(name)
        if not step or not step.of or step.occupancy:
            return False
        return is_derived_from(step.of, measured_name)

    sensors = []
    for measured_name, accuracy in settings.accuracy.items():
        input_indices = [
            index
            for index, name in enumerate(settings.inputs)
            if is_derived_from(name, measured_name)
        ]
        is_relative = isinstance(accuracy, str)
        sigma = float(str(accuracy).rstrip(" %")) / (100 if is_relative else 1)
        sensors.append(Sensor(input_indices, sigma, is_relative))
    return sensors


def compare_regression_methods(
    task_runner: CachedTaskRunner,
    run_logger: RunLogger,
    problem: TrainingProblem,
    test: Dataset,
    champion: Model,
    *,
    sensors: Sequence[Sensor],
    seed: int,
) -> dict[str, pd.DataFrame]:
    """Evaluate the reference methods, `champion` and the training mean on `test`.

    As in the paper, the reference methods are also fitted on the imputed rows of `problem`.

    Returns:
        The tables "methods" (test errors), "coefficients" (of linear regression), "responses"
        (partial dependence) and, if there are `sensors`, "sensor_uncertainty".
    """
    params = {problem.augmentation.parameter_name: 1.0} if problem.augmentation else {}
    augmented_dataset, (rows,) = problem.augment_subsets({-1: problem.get_shuffled_rows()}, params)
    train = augmented_dataset.select_rows(rows)
    functions: dict[tuple[str, str], TaskFunction] = {}
    for base_method in reversed(BASE_METHODS):
        for index, output in enumerate(train.outputs):
            datasets = (_select_output(train, index), _select_output(test, index))
            functions[base_method, output.name] = partial(
                _evaluate_reference_methods, base_method, *datasets, sensors, seed=seed
            )
    champion_key = champion.card.provenance["key"]
    functions["champion", champion_key] = partial(
        _evaluate_champion, champion, train, test, sensors, seed=seed
    )
    sensor_records = [sensor.to_record() for sensor in sensors]
    key = compute_hash(hash_dataset(train), hash_dataset(test), sensor_records, seed)
    results = task_runner.run_tasks(
        CachedTaskType.METHOD_COMPARISON,
        key,
        functions,
        label="Comparing methods",
        uses_gpu=lambda tag: tag[0] == "ANN",
    )
    evaluations = {
        output.name: _collect_evaluations(results, output.name, index, champion_key)
        for index, output in enumerate(train.outputs)
    }
    error_rows = list(_compute_test_errors(train, test, evaluations))
    for row in error_rows:
        _log_method_run(run_logger, compute_hash(key, champion_key), row)
    tables = {
        "methods": pd.DataFrame(error_rows),
        "coefficients": pd.DataFrame(
            {"output": output.name, **compute_ols_coefficients(_select_output(train, index))}
            for index, output in enumerate(train.outputs)
        ),
        "responses": _build_response_table(train, evaluations),
    }
    if sensors:
        tables["sensor_uncertainty"] = _build_uncertainty_table(test, evaluations)
    return tables


def measure_imputation_effect(
    task_runner: CachedTaskRunner,
    problem: TrainingProblem,
    test: Dataset,
    trial_store: TrialStore,
    seed: int,
) -> pd.DataFrame:
    """Refit the best trial without and with the imputed rows, and return a row for each fit."""
    augmentation = problem.augmentation
    assert augmentation
    complete_trials = [trial for trial in trial_store.trials if trial.state == "complete"]
    best_trial = min(complete_trials, key=lambda trial: trial.error or 0)
    functions = {}
    for fraction in (0.0, 1.0):
        params = best_trial.params | {augmentation.parameter_name: fraction}
        candidate = Candidate(best_trial.family, params, seed)
        functions[fraction] = partial(_refit_candidate, problem, candidate, test)
    key = compute_hash(trial_store.key, best_trial.to_json(), hash_dataset(test))
    results = task_runner.run_tasks(
        CachedTaskType.IMPUTATION_EFFECT,
        key,
        functions,
        label="Refitting with and without filled rows",
    )
    return pd.DataFrame(
        {
            "family": best_trial.family,
            "fitted on": "with filled rows" if fraction else "complete rows only",
            "rows": len(problem.data) + round(fraction * len(augmentation.datasets[-1])),
            "validation error": result["errors"][0],
            "test error": result["errors"][1],
        }
        for fraction, result in results.items()
    )


def evaluate_transfer(
    train: Dataset, champion: Model, transfer_sets: Mapping[str, Dataset]
) -> pd.DataFrame:
    """Return the errors of `champion` and of the mean of `train` on each of `transfer_sets`."""
    rows = []
    for name, dataset in transfer_sets.items():
        predictions = {
            "champion": champion.predict_matrix(dataset, dataset.x),
            "mean": np.full(dataset.y.shape, train.y.mean(axis=0)),
        }
        for method, predicted in predictions.items():
            for index, output in enumerate(dataset.outputs):
                metrics = compute_regression_metrics(dataset.y[:, index], predicted[:, index])
                row = {"data": name, "output": output.name, "method": method}
                rows.append(row | {metric: metrics[metric] for metric in _TRANSFER_METRICS})
    return pd.DataFrame(rows)


def _select_output(dataset: Dataset, index: int) -> Dataset:
    return replace(dataset, outputs=[dataset.outputs[index]], y=dataset.y[:, [index]])


def _evaluate_method(
    method: str,
    predict: PredictFunction,
    train: Dataset,
    test: Dataset,
    sensors: Sequence[Sensor],
    seed: int,
) -> dict[str, Any]:
    """Return the arrays that `_unpack_evaluation` reads."""
    dependences = [
        compute_partial_dependence(predict, train, index)
        for index, column in enumerate(train.inputs)
        if not column.levels
    ]
    sigmas = np.zeros(len(test.outputs))
    if sensors:
        sigmas = propagate_sensor_errors(predict, test.x, sensors, seed)
    return {
        f"{method}/predicted": predict(test.x),
        f"{method}/sigma": sigmas,
        f"{method}/grids": np.array([grid for grid, _ in dependences]),
        f"{method}/curves": np.array([means for _, means in dependences]),
    }


def _evaluate_reference_methods(
    base_method: str, train: Dataset, test: Dataset, sensors: Sequence[Sensor], seed: int
) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    for method, model in fit_base_and_hybrid(base_method, train, seed).items():
        arrays |= _evaluate_method(method, model.predict, train, test, sensors, seed)
    return arrays


def _evaluate_champion(
    champion: Model, train: Dataset, test: Dataset, sensors: Sequence[Sensor], seed: int
) -> dict[str, Any]:
    predict = partial(champion.predict_matrix, train)
    return _evaluate_method("champion", predict, train, test, sensors, seed)


def _unpack_evaluation(arrays: Arrays, method: str, output_index: int) -> _Evaluation:
    return _Evaluation(
        predicted=arrays[f"{method}/predicted"][:, output_index],
        input_sigma=arrays[f"{method}/sigma"][output_index],
        grids=arrays[f"{method}/grids"],
        curves=np.array([curve[:, output_index] for curve in arrays[f"{method}/curves"]]),
    )


def _collect_evaluations(
    results: Mapping[tuple[str, str], Arrays], output: str, output_index: int, champion_key: str
) -> dict[str, _Evaluation]:
    """Return the evaluations of `output` by method. A reference method has only that output."""
    evaluations = {
        method: _unpack_evaluation(results[base_method, output], method, 0)
        for base_method in BASE_METHODS
        for method in (base_method, f"{base_method}-SVR")
    }
    champion_arrays = results["champion", champion_key]
    return evaluations | {"champion": _unpack_evaluation(champion_arrays, "champion", output_index)}


def _compute_test_errors(
    train: Dataset, test: Dataset, evaluations: dict[str, dict[str, _Evaluation]]
) -> Iterator[dict[str, Any]]:
    for index, (output, by_method) in enumerate(evaluations.items()):
        predictions = {"mean": np.full(len(test), train.y[:, index].mean())}
        predictions |= {method: evaluation.predicted for method, evaluation in by_method.items()}
        for method, predicted in predictions.items():
            metrics = compute_regression_metrics(test.y[:, index], predicted)
            row = {"output": output, "method": method}
            yield row | {name: metrics[name] for name in _COMPARISON_METRICS}


def _build_response_table(
    train: Dataset, evaluations: dict[str, dict[str, _Evaluation]]
) -> pd.DataFrame:
    numeric_inputs = [column.name for column in train.inputs if not column.levels]
    rows = [
        (output, method, name, value, predicted)
        for output, by_method in evaluations.items()
        for method, evaluation in by_method.items()
        for name, grid, curve in zip(
            numeric_inputs, evaluation.grids, evaluation.curves, strict=True
        )
        for value, predicted in zip(grid, curve, strict=True)
    ]
    return pd.DataFrame(rows, columns=["output", "method", "input", "value", "predicted"])


def _build_uncertainty_table(
    test: Dataset, evaluations: dict[str, dict[str, _Evaluation]]
) -> pd.DataFrame:
    rows = []
    for index, (output, by_method) in enumerate(evaluations.items()):
        for method, evaluation in by_method.items():
            residuals = test.y[:, index] - evaluation.predicted
            model_sigma = float(np.sqrt(np.mean(residuals**2)))
            total_sigma = float(np.hypot(evaluation.input_sigma, model_sigma))
            rows.append(
                {
                    "output": output,
                    "method": method,
                    "sigma_input": evaluation.input_sigma,
                    "sigma_model": model_sigma,
                    "sigma_total": total_sigma,
                    "interval_95": 1.96 * total_sigma,
                }
            )
    return pd.DataFrame(rows)


def _log_method_run(run_logger: RunLogger, key: str, row: dict[str, Any]) -> None:
    params = {"method": row["method"], "output": row["output"]}
    metrics = {f"test.{name}": row[name] for name in _COMPARISON_METRICS if row[name] is not None}
    run_logger.log_child_run(
        ChildRun(
            kind="method",
            key=compute_hash(key, params),
            name=f"{row['method']}-{row['output']}",
            params=params,
            metrics=metrics,
        )
    )


def _refit_candidate(
    problem: TrainingProblem, candidate: Candidate, test: Dataset
) -> dict[str, Any]:
    """Return the validation error and the test error of `candidate`."""
    result = fit_trial(problem, candidate, TrialResult(), False)
    assert result.model
    predicted = result.model.predict_matrix(test, test.x)
    test_error = compute_overall_error(compute_relative_rmse(test.y, predicted))
    return {"errors": [problem.compute_error(result.fold_predictions), test_error]}
