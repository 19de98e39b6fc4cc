"""Time a Latin hypercube in bemsweep, in the bare engine and in eppy.

    python plain_sweep.py office|bestest

bemsweep's time is the whole `bemsweep simulate` process in a new workspace, including its MLflow
logging. The other two receive finished models, which simulate only the weather file's run periods
and keep their own reports.
"""

import argparse
import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml
from bare_engine import run_models, write_models
from buildings import SHARED_DIRECTORY, create_study
from eppy.modeleditor import IDF
from eppy.runner.run_functions import runIDFs

from sweeps.design.plan import plan_designs
from sweeps.study.loader import load_study

BESTEST_STUDY = {
    "name": "bestest",
    "simulator": {
        "kind": "energyplus",
        "model": str(SHARED_DIRECTORY / "data/bestest/case600.idf"),
        "weather": str(SHARED_DIRECTORY / "data/bestest/725650TYCST.epw"),
    },
    "parameters": {"north": {"uniform": [0, 360], "set": {"measure": "rotate"}}},
    "outputs": {
        "heating": {"meter": "DistrictHeatingWater:Facility"},
        "cooling": {"meter": "DistrictCooling:Facility"},
    },
}


def time_bemsweep(directory, design_count):
    command = [Path(sys.executable).with_name("bemsweep"), "simulate", "study.yaml"]
    command += ["--samples", str(design_count), "--workspace", f"workspace-{design_count}"]
    start = time.perf_counter()
    subprocess.run(command, cwd=directory, check=True, capture_output=True)
    return time.perf_counter() - start


def time_eppy(engine, model_directories, working_directory):
    IDF.setiddname(str(engine.idd_path))
    version = engine.version.replace(".", "-")
    options = {"ep_version": version, "idd": str(engine.idd_path), "verbose": "q"}
    jobs = [
        (
            IDF(str(directory / "in.idf"), str(directory / "in.epw")),
            options | {"output_directory": str(directory / "eppy")},
        )
        for directory in model_directories
    ]
    start = time.perf_counter()
    with contextlib.chdir(working_directory), contextlib.redirect_stdout(io.StringIO()):
        # Given a list, eppy would save every model before it runs any, which is slower.
        runIDFs(iter(jobs), os.cpu_count())
    seconds = time.perf_counter() - start
    for directory in model_directories:
        assert "Success" in (directory / "eppy/eplusout.end").read_text()
    return seconds


def compare_runners(model, design_count, eppy_design_count, directory):
    if model == "office":
        study = create_study("office", directory, samples=design_count)
    else:
        blocks = BESTEST_STUDY | {"design": {"samples": design_count}}
        (directory / "study.yaml").write_text(yaml.safe_dump(blocks))
        study = load_study(directory)
    engine, model_directories = write_models(
        study, plan_designs(study), directory / "bare", study_outputs_only=False
    )
    # Half before and half after bemsweep, so that a temporary slowdown affects both sides.
    seconds_before, _ = run_models(engine, model_directories[: design_count // 2])
    bemsweep_seconds = time_bemsweep(directory, design_count)
    seconds_after, _ = run_models(engine, model_directories[design_count // 2 :])
    # A sweep of one design per core has the same start-up time, which the difference cancels.
    core_count = os.cpu_count()
    marginal_seconds = bemsweep_seconds - time_bemsweep(directory, core_count)
    seconds_without_startup = marginal_seconds * design_count / (design_count - core_count)
    print(
        f"bare engine {seconds_before + seconds_after:.1f} s; bemsweep {bemsweep_seconds:.1f} s, "
        f"or {seconds_without_startup:.1f} s without start-up"
    )
    if eppy_design_count:
        eppy_seconds = time_eppy(engine, model_directories[:eppy_design_count], directory)
        scaled_seconds = eppy_seconds * design_count / eppy_design_count
        print(f"runIDFs {scaled_seconds:.0f} s, scaled from {eppy_design_count} designs")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["office", "bestest"])
    parser.add_argument("--designs", type=int, default=100)
    parser.add_argument("--eppy", type=int, default=0, help="number of designs for eppy's runIDFs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        compare_runners(arguments.model, arguments.designs, arguments.eppy, Path(directory))


if __name__ == "__main__":
    main()
