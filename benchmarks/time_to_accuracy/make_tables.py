"""Simulate the tables that replay.py reads, except for those that already exist.

    python make_tables.py BUILDING [FIDELITY_INDEX]

BUILDING-full.csv holds high-fidelity results: a Latin hypercube of 200 designs for the baseline,
and another of 100 for testing. BUILDING-cheap.csv holds low-fidelity results for the baseline's
designs and 300 more. FIDELITY_INDEX selects one of the proposed fidelity levels, fastest first.
"""

import sys
import tempfile
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import pandas as pd
from buildings import TABLE_DIRECTORY, TEST_DESIGN_COUNT, create_study, load_high_fidelity_results

from sweeps.design.plan import select_covering_designs
from sweeps.design.sampling import sample_latin_hypercube
from sweeps.design.space import ParameterSpace
from sweeps.study.schema import DesignSettings


def sample_designs(space, count, *, seed):
    return sample_latin_hypercube(space, DesignSettings(seed=seed), count, 0)


def simulate_designs(simulator, designs):
    with Pool() as pool:
        return pool.map(simulator.simulate, designs, chunksize=max(1, len(designs) // 20))


def tabulate_results(designs, results):
    return pd.DataFrame(
        {**design, **result.values, "seconds": round(result.seconds, 3)}
        for design, result in zip(designs, results, strict=True)
    )


def simulate_low_fidelity_table(simulator, designs, fidelity_index):
    """Derive a fidelity level from the first eight `designs`. Return its label and its table."""
    pilot_designs = designs[:8]
    pilot_results = simulate_designs(simulator.enable_auxiliary_outputs(), pilot_designs)
    pilot = list(zip(pilot_designs, pilot_results, strict=True))
    config = simulator.propose_fidelity_configs(pilot)[fidelity_index]
    results = simulate_designs(simulator.create_low_fidelity_simulator(config), designs)
    table = tabulate_results(designs, results)
    # Time high fidelity again, so that both durations come from the same machine and load.
    reference_results = simulate_designs(simulator, designs[:6])
    high_fidelity_seconds = np.mean([result.seconds for result in reference_results])
    table["cost"] = (table["seconds"] / high_fidelity_seconds).round(4)
    auxiliary_outputs = np.array(
        [np.concatenate(list(result.auxiliary_outputs.values())) for result in results]
    )
    return config["label"], table.join(pd.DataFrame(auxiliary_outputs).add_prefix("detail "))


def main(building, fidelity_index=1):
    with tempfile.TemporaryDirectory() as directory:
        study = create_study(building, Path(directory))
        simulator = study.build_simulator()
        space = ParameterSpace.from_study_file(study.file)
    baseline_designs = sample_designs(space, 200, seed=901)
    simulator.verify_designs(select_covering_designs(baseline_designs, space))
    TABLE_DIRECTORY.mkdir(exist_ok=True)

    high_fidelity_path = TABLE_DIRECTORY / f"{building}-full.csv"
    if building != "office" and not high_fidelity_path.exists():
        designs = baseline_designs + sample_designs(space, TEST_DESIGN_COUNT, seed=902)
        table = tabulate_results(designs, simulate_designs(simulator, designs))
        table.to_csv(high_fidelity_path, index=False)

    low_fidelity_path = TABLE_DIRECTORY / f"{building}-cheap.csv"
    if not low_fidelity_path.exists():
        baseline, _ = load_high_fidelity_results(building)
        designs = baseline[list(space.parameters)].to_dict("records")
        designs += sample_designs(space, 300, seed=903)
        label, table = simulate_low_fidelity_table(simulator, designs, fidelity_index)
        table.to_csv(low_fidelity_path, index=False, float_format="%.7g")
        print(f"{building}: {label}, {table['cost'].mean():.3f} of the high-fidelity cost")


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
