"""Time 200 short trials that each store a model, in bemsweep and in Ray Tune with OptunaSearch.

    python benchmarks/search_overhead.py [--family svr]

Both sides cross-validate the same family with the same code, on a Ray instance that is already
running. Both log one MLflow run per trial, with the same params, metrics and pyfunc model.
bemsweep's time is the whole of `train`, including the champion. Tune runs once with its own MLflow
callback, and once with a minimal callback and its other loggers disabled.
"""

import argparse
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import sweeps  # isort: skip  (disables telemetry before MLflow loads)

import mlflow
from ray import tune
from ray.air.integrations.mlflow import MLflowLoggerCallback
from ray.tune.search.optuna import OptunaSearch

import tracking
from surrogate.data.card import flatten_metrics
from surrogate.data.dataset import Dataset
from surrogate.data.table import Table
from surrogate.training.candidate import Candidate
from surrogate.training.splits import assign_splits, create_folds
from sweeps.execution.embedded_ray import start_embedded_ray
from sweeps.search.trial import TrainingProblem, TrialResult, fit_trial

INPUT_NAMES = list("abcd")
ENCODING_SPACE = {
    "transform": tune.choice(["none", "sqrt", "log"]),
    "log_inputs": tune.choice([False, True]),
}
SEARCH_SPACE_BY_FAMILY = {
    "linear": {"alpha": tune.loguniform(1e-6, 100)},
    "svr": {
        "C": tune.loguniform(0.1, 1000),
        "gamma": tune.loguniform(1e-4, 1),
        "epsilon": tune.loguniform(1e-3, 0.3),
    },
}
PYFUNC_PATH = str(Path(tracking.__file__).with_name("onnx_pyfunc.py"))

_has_thread_limit = False


def generate_table():
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 4, (100, 4)), columns=INPUT_NAMES)
    return frame.assign(y=10 + np.sin(frame.a) + frame.b * frame.c + frame.d)


def limit_threads():
    """Limit this process to one thread, like bemsweep's workers. Only the first call takes time."""
    # A `functools.cache` wrapper is pickled by name, which a worker cannot resolve in `__main__`.
    global _has_thread_limit
    if not _has_thread_limit:
        threadpool_limits(1)
        _has_thread_limit = True


def run_bemsweep_search(directory, family, trial_count):
    sweeps.train(
        generate_table(),
        inputs=INPUT_NAMES,
        outputs="y",
        families=family,
        trials=trial_count,
        workspace=directory,
    )


def save_pyfunc_model(files, signature, output_directory):
    with tempfile.TemporaryDirectory() as artifact_directory:
        for name, content in files.items():
            Path(artifact_directory, name).write_bytes(content)
        mlflow.pyfunc.save_model(
            f"{output_directory}/model",
            python_model=PYFUNC_PATH,
            artifacts={name: f"{artifact_directory}/{name}" for name in files},
            signature=signature,
            pip_requirements=["mlflow", "onnxruntime", "pandas"],  # inferring them takes seconds
        )


def run_tune_search(directory, family, trial_count, *, use_minimal_callback):
    tracking_uri = f"sqlite:///{directory}/mlflow.db"
    frame = generate_table()[:85]  # bemsweep holds out the other rows for testing
    mlflow.MlflowClient(tracking_uri).create_experiment("table", f"{directory}/artifacts")
    signature = mlflow.models.infer_signature(frame[INPUT_NAMES], frame[["y"]])
    data = Dataset.from_table(Table(frame), INPUT_NAMES, ["y"])
    row_keys = data.compute_row_keys()
    problem = TrainingProblem(data, create_folds(row_keys, assign_splits(row_keys, {}, 0), 0))

    def run_trial(config):
        limit_threads()
        result = fit_trial(problem, Candidate(family, config), TrialResult(), first_fold_only=False)
        error = problem.compute_error(result.fold_predictions)
        metrics = {"error": error, **flatten_metrics(result.model.card.errors)}
        files = result.model.to_files()
        if use_minimal_callback:
            return {"error": error, "payload": (config, metrics, files)}
        model_directory = tempfile.mkdtemp(dir=directory)
        save_pyfunc_model(files, signature, model_directory)
        return metrics | {"model_directory": model_directory}

    class StandardCallback(MLflowLoggerCallback):
        def log_trial_end(self, trial, failed=False):
            model_directory = trial.last_result["model_directory"]
            self.mlflow_util.save_artifacts(model_directory, self._trial_runs[trial])
            super().log_trial_end(trial, failed)

    class MinimalCallback(tune.Callback):
        def on_trial_complete(self, iteration, trials, trial, **info):
            params, metrics, files = trial.last_result["payload"]
            with mlflow.start_run(), tempfile.TemporaryDirectory() as model_directory:
                mlflow.log_params(params)
                mlflow.log_metrics(metrics)
                save_pyfunc_model(files, signature, model_directory)
                mlflow.log_artifacts(model_directory)

    mlflow.set_tracking_uri(tracking_uri)
    mlflow.set_experiment("table")
    os.environ["TUNE_DISABLE_AUTO_CALLBACK_LOGGERS"] = "1" if use_minimal_callback else "0"
    if use_minimal_callback:
        callback = MinimalCallback()
    else:
        callback = StandardCallback(tracking_uri, experiment_name="table")
    search_options = {"search_alg": OptunaSearch(), "metric": "error", "mode": "min"}
    results = tune.Tuner(
        run_trial,
        param_space=SEARCH_SPACE_BY_FAMILY[family] | ENCODING_SPACE,
        tune_config=tune.TuneConfig(**search_options, num_samples=trial_count, reuse_actors=True),
        run_config=tune.RunConfig(storage_path=directory, verbose=0, callbacks=[callback]),
    ).fit()
    assert not results.errors, results.errors[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--family", choices=SEARCH_SPACE_BY_FAMILY, default="linear")
    arguments = parser.parse_args()
    search_functions = {
        "bemsweep": run_bemsweep_search,
        "Tune, its MLflow callback": partial(run_tune_search, use_minimal_callback=False),
        "Tune, minimal callback": partial(run_tune_search, use_minimal_callback=True),
    }
    durations = {}
    for label, run_search in search_functions.items():
        with start_embedded_ray(), tempfile.TemporaryDirectory() as directory:
            client = mlflow.MlflowClient(f"sqlite:///{directory}/mlflow.db")
            client.search_experiments()  # creates the database tables before the timing starts
            start = time.perf_counter()
            run_search(directory, arguments.family, arguments.trials)
            durations[label] = time.perf_counter() - start
            model_count = len(list(Path(directory, "artifacts").rglob("MLmodel")))
            assert model_count >= arguments.trials, f"{label} stored only {model_count} models"
    for label, seconds in durations.items():
        print(f"{label:30} {seconds:6.1f} s, {seconds / durations['bemsweep']:.1f} × bemsweep")


if __name__ == "__main__":
    main()
