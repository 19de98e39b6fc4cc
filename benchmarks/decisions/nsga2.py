"""Run NSGA-II directly on EnergyPlus, and store its results in nsga2.csv.

python -m benchmarks.decisions.nsga2
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem

from benchmarks.decisions.office import NSGA2_RESULTS_PATH, OBJECTIVES, write_office_study
from sweeps.design.space import ParameterSpace
from sweeps.study.loader import load_study

SIMULATION_COUNT = 400
POPULATION_SIZE = 20


@cache
def load_simulator(study_path):
    return load_study(study_path).build_simulator()


def simulate_design(study_path, design):
    result = load_simulator(study_path).simulate(design)
    assert result.ok, result.error
    return result.values


def main():
    with tempfile.TemporaryDirectory() as directory, ProcessPoolExecutor() as pool:
        study_path = write_office_study(Path(directory))
        space = ParameterSpace.from_study_file(load_study(study_path).file)
        problem = Problem(n_var=len(space.parameters), n_obj=len(OBJECTIVES), xl=0, xu=1)
        algorithm = NSGA2(pop_size=POPULATION_SIZE).setup(problem, seed=1)
        generations = []
        while len(generations) * POPULATION_SIZE < SIMULATION_COUNT:
            offspring = algorithm.ask()
            designs = space.to_designs(np.array(offspring.get("X")))
            results = pd.DataFrame(pool.map(partial(simulate_design, study_path), designs))
            algorithm.tell(infills=offspring.set("F", results[OBJECTIVES].to_numpy()))
            generations.append(results)
    pd.concat(generations).round(3).to_csv(NSGA2_RESULTS_PATH, index=False)


if __name__ == "__main__":
    main()
