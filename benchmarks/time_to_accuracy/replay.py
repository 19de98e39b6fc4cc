"""Replay the adaptive design on stored simulation results, which takes seconds.

    python replay.py BUILDING BUDGET...

The planner and the multi-fidelity correction are bemsweep's own. The stored designs replace new
Latin hypercubes, and the mean of three Gaussian processes replaces the hyperparameter search.
"""

import argparse
import tempfile
from contextlib import closing
from functools import partial
from multiprocessing import Pool
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from buildings import TABLE_DIRECTORY, create_study, load_high_fidelity_results, update_table
from threadpoolctl import threadpool_limits

from simulation.protocols import LowFidelityUnavailableError, SimulationResult
from surrogate.families import gp
from surrogate.training.blending import blend_models
from surrogate.training.candidate import Candidate, get_dataset_shape
from surrogate.training.metrics import compute_relative_rmse
from sweeps.adaptive.plan import AdaptivePlan, SampleRole
from sweeps.adaptive.planner import Planner
from sweeps.adaptive.runs import AdaptiveRuns
from sweeps.adaptive.training_data import build_adaptive_problem
from sweeps.datasets.results_table import build_results_table
from sweeps.datasets.training_data import build_study_dataset
from sweeps.search.evaluation import compute_test_errors
from sweeps.search.trial import TrialResult, fit_trial
from sweeps.storage.result_cache import ResultCache
from sweeps.storage.study_state import StudyState

# The indices of the `gp` family's initial configurations that are averaged.
CONFIGURATION_INDICES = (0, 1, 3)


class ReplaySimulator:
    """A multi-fidelity simulator that returns the row of `table` for each of `designs`.

    A simulation's duration is the table's `cost` column, or one second at high fidelity.
    """

    def __init__(self, designs, table, outputs, low_fidelity_simulator=None):
        self._row_by_design = dict(zip(map(str, designs), table.to_dict("records"), strict=False))
        self._outputs = outputs
        self._low_fidelity_simulator = low_fidelity_simulator

    def compute_key(self, design):
        return f"{id(self)} {design}"

    def compute_output_keys(self):
        return {name: name for name in self._outputs}

    def simulate(self, design):
        row = self._row_by_design[str(design)]
        auxiliary_outputs = {
            name: [value] for name, value in row.items() if name.startswith("detail")
        }
        return SimulationResult(
            values={name: row[name] for name in self._outputs},
            seconds=row.get("cost", 1),
            # A pilot result without auxiliary outputs would be simulated again.
            auxiliary_outputs=auxiliary_outputs or {"": [0]},
        )

    def enable_auxiliary_outputs(self):
        return self

    def propose_fidelity_configs(self, pilot):
        if not self._low_fidelity_simulator:
            raise LowFidelityUnavailableError("--full-only disables low fidelity")
        return [{"label": "as stored", "coarseness": 1}]

    def create_low_fidelity_simulator(self, config):
        return self._low_fidelity_simulator


class ReplayPlan(AdaptivePlan):
    """A plan that samples from the stored designs, in an order that depends on `seed`.

    Args:
        paired_designs: The designs that have results at both fidelity levels.
        unpaired_designs: The designs that have only a low-fidelity result.
    """

    def __init__(self, paired_designs, unpaired_designs, *, use_infill, seed):
        super().__init__()
        # The stored fidelity level was derived from the first eight, so they stay in the pilot.
        pilot_designs = paired_designs[:8]
        other_designs = paired_designs[8:]
        order = np.random.default_rng(seed).permutation(len(other_designs))
        shuffled_designs = [other_designs[index] for index in order]
        self._designs_by_role = {
            SampleRole.SPACE_FILLING: pilot_designs + shuffled_designs + unpaired_designs,
            SampleRole.TEST: shuffled_designs[::-1] + unpaired_designs,
            SampleRole.INFILL: unpaired_designs + shuffled_designs[:-60] if use_infill else [],
        }

    def sample_designs(self, space, seed, role, count):
        return self.filter_new_designs(self._designs_by_role[role])[:count]


def simulate_pending_designs(runs):
    runs.sync_with_plan()
    for level in runs.levels:
        pending_designs = level.get_pending_designs()
        results = {key: level.simulator.simulate(design) for key, design in pending_designs.items()}
        runs.cache.store_results(results.items())
        for key, result in results.items():
            level.add_result(key, result)


def run_plan(study, runs):
    """Alternate between simulations and planning decisions until the plan of `runs` is finished."""
    planner = Planner(study.file, runs)
    planner.initialize_plan()
    simulate_pending_designs(runs)
    while decision := planner.get_next_decision():
        task = decision.create_task()
        try:
            result = task() if task else None
        except LowFidelityUnavailableError as error:
            result = error
        decision.apply_result(result)
        simulate_pending_designs(runs)


def fit_ensemble(problem):
    """Return the equally weighted blend of three Gaussian processes that are fit to `problem`."""
    configurations = gp.get_initial_configurations(get_dataset_shape(problem.data))
    models = {}
    out_of_fold_predictions = []
    for index in CONFIGURATION_INDICES:
        candidate = Candidate("gp", configurations[index])
        result = fit_trial(problem, candidate, TrialResult(), first_fold_only=False)
        models[index] = result.model
        out_of_fold_predictions.append(np.concatenate(result.fold_predictions))
    weights = [dict.fromkeys(models, 1 / len(models))] * len(problem.data.outputs)
    return blend_models(
        weights,
        models,
        problem.data,
        problem.data.select_rows(problem.get_validation_rows()),
        np.mean(out_of_fold_predictions, axis=0),
        problem.derived,
    )


def replay_study(arguments, budget, seed):
    """Replay the study of `arguments.building`, and return a row of scores for each output."""
    baseline, test = load_high_fidelity_results(arguments.building)
    low_fidelity_table = pd.read_csv(TABLE_DIRECTORY / f"{arguments.building}-cheap.csv")
    with tempfile.TemporaryDirectory() as directory:
        study = create_study(arguments.building, Path(directory), budget=budget)
        outputs = list(study.file.outputs)
        designs = low_fidelity_table[list(study.file.parameters)].to_dict("records")
        low_fidelity_simulator = None
        unpaired_designs = []
        if not arguments.full_only:
            low_fidelity_simulator = ReplaySimulator(designs, low_fidelity_table, outputs)
            unpaired_designs = designs[len(baseline) :]
        simulator = ReplaySimulator(designs, baseline, outputs, low_fidelity_simulator)
        plan = ReplayPlan(
            designs[: len(baseline)],
            unpaired_designs,
            use_infill=not arguments.no_infill,
            seed=seed,
        )
        output_keys = simulator.compute_output_keys()
        with (
            closing(ResultCache(Path(directory, "cache.db"), output_keys)) as cache,
            closing(StudyState(Path(directory, "state.db"))) as state,
        ):
            runs = AdaptiveRuns(plan, simulator, cache, retry_failed=False)
            run_plan(study, runs)
            results = build_results_table(study, runs.high_fidelity.list_rows())
            data = build_study_dataset(study, results, state)
            runner = SimpleNamespace(plan=plan, runs=runs, study=study)
            problem, holdout, _ = build_adaptive_problem(runner, data, state)
    costs = {
        "spent": runs.compute_spent_budget(),
        "full": len(plan.high_fidelity_indices),
        "rows": len(problem.data),
    }
    scores = evaluate_model(fit_ensemble(problem), problem, holdout, test)
    return [{"budget": budget, "output": name} | costs | scores[name] for name in outputs]


def evaluate_model(model, problem, holdout, test):
    """Score `model` by output on `test`, and compare the error with that reported for `holdout`."""
    outputs = [column.name for column in problem.data.outputs]
    inputs = {column.name: test[column.name].to_numpy() for column in problem.data.inputs}
    predictions = model.run(inputs)
    reported_metrics = compute_test_errors(model, problem, holdout)["test"]
    errors = compute_relative_rmse(test[outputs].to_numpy(), predictions[outputs].to_numpy())
    scores = {}
    for name, error in zip(outputs, errors, strict=True):
        lower, upper = (predictions[f"{name}_{bound}"].to_numpy() for bound in ("low", "high"))
        scores[name] = {
            "error": error,
            "reported / error": reported_metrics[name]["error"] / error,
            "inside": test[name].between(lower, upper).mean(),
        }
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("building")
    parser.add_argument("budgets", type=int, nargs="+")
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--full-only", action="store_true")
    parser.add_argument("--no-infill", action="store_true")
    parser.add_argument("--store", action="store_true", help="store the curve for plot.py")
    arguments = parser.parse_args()
    cases = [(budget, seed) for budget in arguments.budgets for seed in range(arguments.seeds)]
    with Pool(initializer=threadpool_limits, initargs=[1]) as pool:
        rows_by_case = pool.starmap(partial(replay_study, arguments), cases)
    table = pd.concat(map(pd.DataFrame, rows_by_case))
    groups = table.groupby(["budget", "output"], sort=False)
    ratio_ranges = groups["reported / error"].agg(lowest="min", highest="max")
    print(groups.mean().join(ratio_ranges).round(2).to_string())
    if arguments.store:
        curve = groups[["spent", "error"]].mean().round(2).reset_index()
        update_table("replay", curve.assign(building=arguments.building), ["building"])


if __name__ == "__main__":
    main()
