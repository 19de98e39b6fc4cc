"""`init`: create a study from an example or from a model."""

from pathlib import Path

from simulation.files import find_file
from sweeps.errors import InputError, translate_errors
from sweeps.scaffolding.example_files import copy_example


@translate_errors()
def init(
    folder: str | Path,
    *,
    example: str | None = None,
    from_: str | Path | None = None,
    weather: str | Path | None = None,
) -> Path:
    """Write a new study. No file is overwritten.

    Args:
        folder: The directory of the study, which is created if necessary.
        example: The name of a bundled example to copy. Excludes `from_` and `weather`.
        from_: An EnergyPlus model or a jEPlus project to generate a study for. It is not copied.
        weather: The EPW file for `from_`. Optional for a jEPlus project that names one.

    Returns:
        The path of the study file.

    Raises:
        InputError: The arguments conflict, a file would be overwritten, or the model cannot run.
    """
    directory = Path(folder)
    if directory.is_file():
        raise InputError(f"{directory} is a file; name a directory for the study.")
    study_path = directory / "study.yaml"
    if example and not from_ and not weather:
        copy_example(example, directory)
    elif from_ and not example:
        from sweeps.scaffolding.generator import generate_study

        generate_study(find_file(str(from_), [Path.cwd()]), weather, study_path)
    else:
        raise InputError("Give either --example NAME, or --from MODEL with --weather EPW.")
    return study_path
