"""The three buildings of the time-to-accuracy benchmark, and their stored tables."""

import shutil
from pathlib import Path

import pandas as pd
import yaml

from sweeps.study.loader import Study, load_study

BENCHMARK_DIRECTORY = Path(__file__).resolve().parent
REPOSITORY_ROOT = BENCHMARK_DIRECTORY.parents[1]
SHARED_DIRECTORY = REPOSITORY_ROOT.parent / "shared"
TABLE_DIRECTORY = BENCHMARK_DIRECTORY / "tables"
TEST_DESIGN_COUNT = 100

# Each building's study file, followed by its model files.
BUILDING_FILES = {
    "office": [
        SHARED_DIRECTORY / "benchmarks/office" / name for name in ("study.yaml", "office.idf")
    ],
    "medium-office": [
        BENCHMARK_DIRECTORY / "medium-office.yaml",
        SHARED_DIRECTORY / "data/models/RefBldgMediumOfficeNew2004_Chicago.idf",
    ],
    "classroom": [
        REPOSITORY_ROOT / "sweeps/examples/classroom" / name
        for name in ("study.yaml", "classroom.idf", "constructions.idf")
    ],
}


def create_study(building: str, directory: Path, **design_settings: object) -> Study:
    """Copy the study of `building` to `directory`, with `design_settings` as its design block."""
    study_path, *model_paths = BUILDING_FILES[building]
    directory.mkdir(parents=True, exist_ok=True)
    for model_path in model_paths:
        shutil.copyfile(model_path, directory / model_path.name)
    blocks = yaml.safe_load(study_path.read_text()) | {"design": design_settings}
    (directory / "study.yaml").write_text(yaml.safe_dump(blocks, sort_keys=False))
    return load_study(directory)


def update_table(name: str, rows: pd.DataFrame, key_columns: list[str]) -> None:
    """Store `rows` in the table `name`, replacing the rows with the same `key_columns` values."""
    path = TABLE_DIRECTORY / f"{name}.csv"
    if path.exists():
        stored_rows = pd.read_csv(path)
        has_other_key = (stored_rows[key_columns] != rows[key_columns].iloc[0]).any(axis=1)
        rows = pd.concat([stored_rows[has_other_key], rows])
    rows.sort_values(key_columns, kind="stable").to_csv(path, index=False)


def load_high_fidelity_results(building: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the baseline's training rows and the test rows of `building`."""
    if building == "office":
        table = pd.read_csv(SHARED_DIRECTORY / "benchmarks/office/reference.csv")
    else:
        table = pd.read_csv(TABLE_DIRECTORY / f"{building}-full.csv")
    return table[:-TEST_DESIGN_COUNT], table[-TEST_DESIGN_COUNT:]
