import shutil

import pytest

from tests.cluster.hosts import Network
from tests.cluster.services import Postgres


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.stop()
    shutil.rmtree(server.directory)


@pytest.fixture
def network(tmp_path):
    with Network(hidden_directory=tmp_path) as test_network:
        yield test_network
