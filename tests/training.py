"""A small table, and a quick call of `sweeps.train` on it."""

import sweeps
from tests.support import create_toy_dataset

INPUTS = "a,b,north,wall"
FRAME = create_toy_dataset(80).to_frame()


def train_table(workspace, table=FRAME, **options):
    """Train the study "table" with one linear trial, unless `options` override that."""
    defaults = {"inputs": INPUTS, "outputs": "y,z", "families": "linear", "trials": 1}
    return sweeps.train(table, workspace=workspace, **(defaults | options))


def get_champion_version(metrics):
    return metrics.attrs["summary"]["champion"]["version"]
