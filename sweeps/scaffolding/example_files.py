"""Copy a bundled example study."""

import shutil
from pathlib import Path

from simulation.errors import format_suggestion
from sweeps import examples
from sweeps.errors import InputError


def copy_example(name: str, directory: Path) -> None:
    """Copy the files of the example `name` to `directory`.

    Raises:
        InputError: There is no such example, or `directory` has a different file of the same name.
    """
    root = Path(examples.__file__).parent
    valid_names = [path.parent.name for path in root.glob("*/study.yaml")]
    if name not in valid_names:
        raise InputError(f'There is no example "{name}".{format_suggestion(name, valid_names)}')
    sources = [path for path in (root / name).iterdir() if path.is_file()]
    yaml_text = "".join(
        path.read_text(encoding="utf-8") for path in sources if path.suffix == ".yaml"
    )
    # Models that several examples share are stored once, in the parent directory.
    sources += [path for path in root.glob("*.idf") if path.name in yaml_text]
    for source in sources:
        target = directory / source.name
        if target.exists() and target.read_bytes() != source.read_bytes():
            raise InputError(
                f"{target} exists and differs from the example; name another directory."
            )
    directory.mkdir(parents=True, exist_ok=True)
    for source in sources:
        shutil.copyfile(source, directory / source.name)
