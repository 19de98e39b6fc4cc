"""Side files: the files that a model refers to, such as the tables of Schedule:File."""

from collections.abc import Iterator
from pathlib import PurePath

from simulation.energyplus.model.fields import FieldReference, find_field_index, get_field
from simulation.energyplus.model.idf import Model

FILE_FIELDS = {
    "Schedule:File": "File Name",
    "Schedule:File:Shading": "File Name",
    "Construction:WindowDataFile": "File Name",
    "Table:IndependentVariable": "External File Name",
    "Table:Lookup": "External File Name",
    "Chiller:Electric:ASHRAE205": "Representation File Name",
    "Coil:DX:ASHRAE205:Performance": "Representation File Name",
}
_DEFAULT_FILE_NAMES = {"Construction:WindowDataFile": "Window5DataFile.dat"}


def iter_file_references(model: Model) -> Iterator[tuple[FieldReference, str]]:
    """Yield each field of `model` that names a file, and the file name."""
    for class_name, field in FILE_FIELDS.items():
        for item in model.get_objects_if_supported(class_name):
            index = find_field_index(item, field)
            if name := get_field(item, index) or _DEFAULT_FILE_NAMES.get(class_name):
                yield FieldReference(item, index), str(name)


def format_scratch_name(name: str, content_hash: str) -> str:
    """Return the name of a side file's copy. Keep the extension, which selects the file format."""
    return f"side-{content_hash}{PurePath(name).suffix}"
