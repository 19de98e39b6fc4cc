"""The released workspace in tests/stored, for tests that modify a finished study."""

import tarfile

from tests.support import ROOT


def extract_stored_workspace(directory):
    """Extract `workspace/` and the directories of its studies into `directory`, and return it."""
    with tarfile.open(ROOT / "tests" / "stored" / "workspace-0.1.0.tar.xz") as archive:
        archive.extractall(directory, filter="data")
    return directory
