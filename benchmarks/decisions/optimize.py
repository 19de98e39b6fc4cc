"""Compare the hypervolume of `bemsweep optimize` with that of the stored NSGA-II results.

python -m benchmarks.decisions.optimize
"""

import argparse
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
from pymoo.indicators.hv import HV
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

import sweeps
from benchmarks.decisions.office import NSGA2_RESULTS_PATH, OBJECTIVES, write_office_study


def compare_hypervolumes(objective_values):
    """Print how many rows of `objective_values` are needed to reach NSGA-II's hypervolume."""
    nsga2_values = pd.read_csv(NSGA2_RESULTS_PATH)[OBJECTIVES].to_numpy()
    front = nsga2_values[NonDominatedSorting().do(nsga2_values, only_non_dominated_front=True)]
    # One reference point favours the middle of the Pareto front, and the other its extremes.
    reference_points = {
        "10% beyond NSGA-II's Pareto front": front.max(axis=0) + 0.1 * np.ptp(front, axis=0),
        "NSGA-II's worst values": nsga2_values.max(axis=0),
    }
    row_counts = range(1, len(objective_values) + 1)
    for label, point in reference_points.items():
        indicator = HV(ref_point=point)
        volumes = np.array([indicator(objective_values[:count]) for count in row_counts])
        ratios = volumes / indicator(nsga2_values)
        required_count = int((ratios >= 1).argmax()) + 1 if ratios[-1] >= 1 else None
        print(
            f"  reference point at {label}: reached after {required_count} simulations; "
            f"final ratio {ratios[-1]:.3f}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--budget", type=int, default=80)
    parser.add_argument("--keep", help="a directory for the study and its workspace")
    arguments = parser.parse_args()
    settings = {"minimize": OBJECTIVES, "budget": arguments.budget, "seed": arguments.seed}
    manager = nullcontext(arguments.keep) if arguments.keep else tempfile.TemporaryDirectory()
    with manager as directory:
        workspace = Path(directory, "workspace")
        start = time.perf_counter()
        sweeps.optimize(write_office_study(Path(directory), optimize=settings), workspace=workspace)
        seconds = time.perf_counter() - start
        runs = pd.read_csv(workspace / "office/analysis/optimization_runs.csv")
    print(f"Seed {arguments.seed}: {seconds:.0f} s, {runs['seconds'].sum():.0f} s of simulation")
    compare_hypervolumes(runs[OBJECTIVES].to_numpy())


if __name__ == "__main__":
    main()
