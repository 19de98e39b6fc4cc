"""The small office's study, and the objectives that the optimization benchmarks minimize."""

import shutil
from pathlib import Path

import yaml

BENCHMARK_DIRECTORY = Path(__file__).resolve().parent
OFFICE_DIRECTORY = BENCHMARK_DIRECTORY.parents[2] / "shared/benchmarks/office"
NSGA2_RESULTS_PATH = BENCHMARK_DIRECTORY / "nsga2.csv"
OBJECTIVES = ["elec", "gas", "discomfort"]


def write_office_study(directory, **blocks):
    """Copy the study to `directory` with `blocks` added or replaced, and return its path."""
    directory.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(OFFICE_DIRECTORY / "office.idf", directory / "office.idf")
    content = yaml.safe_load((OFFICE_DIRECTORY / "study.yaml").read_text()) | blocks
    study_path = directory / "study.yaml"
    study_path.write_text(yaml.safe_dump(content, sort_keys=False))
    return study_path
