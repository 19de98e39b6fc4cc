"""Find the files that a study names, and create temporary directories for simulations."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from simulation.errors import ConfigurationError, format_suggestion


def find_file(name: str, directories: Sequence[Path]) -> Path:
    """Return the path of `name`, which may use backslashes, in the first directory that has it.

    Raises:
        ConfigurationError: None of `directories` has the file. The message suggests another name.
    """
    path_as_written = Path(name.replace("\\", "/")).expanduser()
    candidates = [directory / path_as_written for directory in directories]
    for path in candidates:
        if path.is_file():
            return path
    expected_path = candidates[0]
    existing_names = [
        path.name
        for candidate in candidates
        for path in sorted(candidate.parent.glob(f"*{expected_path.suffix}"))
    ]
    raise ConfigurationError(
        f'No file "{expected_path.name}" in {expected_path.parent}.'
        + format_suggestion(expected_path.name, existing_names)
    )


@contextmanager
def create_scratch_directory() -> Iterator[Path]:
    """Yield an empty temporary directory, and delete it on exit."""
    with tempfile.TemporaryDirectory(prefix="bemsweep-run-") as path:
        yield Path(path)
