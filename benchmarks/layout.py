"""Time the layout example's simulations: `taskset -c 0 python benchmarks/layout.py`."""

import statistics
import tempfile
import time

import numpy as np
from threadpoolctl import threadpool_limits

import sweeps
from simulation.layout.wind import WindField
from sweeps.design.plan import plan_designs
from sweeps.design.space import ParameterSpace
from sweeps.study.loader import load_study

DESIGN_COUNT = 21
WIND_BEARINGS = range(0, 360, 45)


def time_simulations(simulator, designs):
    first_duration, *durations = (simulator.simulate(design).seconds for design in designs)
    print(
        f"first {first_duration:.2f} s; then median {statistics.median(durations):.2f} s, "
        f"maximum {max(durations):.2f} s"
    )


def time_wind_field(site, design):
    wind_field = WindField(site.place_towers(design), site.boundary)
    start = time.perf_counter()
    for bearing in WIND_BEARINGS:
        wind_field.compute_speed_ratio(bearing, np.zeros((1, 2)))
    print(f"each wind direction {(time.perf_counter() - start) / len(WIND_BEARINGS):.2f} s")


def main():
    with tempfile.TemporaryDirectory() as directory:
        study = load_study(sweeps.init(directory, example="layout"))
    simulator = study.build_simulator()
    designs = plan_designs(study)
    site = ParameterSpace.from_study_file(study.file).rules
    threadpool_limits(1)
    time_simulations(simulator, designs[:DESIGN_COUNT])
    time_wind_field(site, designs[0])


if __name__ == "__main__":
    main()
