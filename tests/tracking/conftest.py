import pytest

from tracking.experiment_logger import ExperimentLogger


@pytest.fixture
def tracking_uri(workspace):
    return f"sqlite:///{workspace}/mlflow.db"


@pytest.fixture
def experiment(tracking_uri, workspace):
    return ExperimentLogger(tracking_uri, "study", workspace / "artifacts")
