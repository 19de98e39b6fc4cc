"""An editable eppy model, which a process parses once and restores after each design.

eppy is imported on first use, as a finished study only computes cache keys.
"""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from simulation.energyplus.model.fields import FieldReference, IdfObject, get_field, set_field
from simulation.energyplus.model.syntax import ClassDefinition, normalize_idf
from simulation.errors import ConfigurationError, format_suggestion
from simulation.settings import Scalar


class Model:
    """The objects of an IDF model. Class names are case-insensitive.

    Args:
        text: IDF text without tags or macros.
        name: The file name to show in messages.
        idd_path: The IDD file of the engine that simulates the model.

    Raises:
        ConfigurationError: `text` has an unknown class, or an object with too many fields.
    """

    def __init__(self, text: str, name: str, idd_path: Path) -> None:
        self.name = name
        self._definitions = _load_definitions(idd_path)
        normalized_text = normalize_idf(text, name, self._definitions)
        self.idf = _create_idf_class(idd_path)(io.StringIO(normalized_text))
        self.idf.outputtype = "nocomment"  # writing eppy's default takes longer than a simulation
        self.classes = {entry[0]["idfobj"].upper(): entry for entry in self.idf.idd_info}
        """The IDD rules of every class that the engine supports, by upper-case name."""
        self.edit_state: dict[str, Any] = {}
        """State that the edits of one design share. `restore_on_exit` clears it."""

    def get_objects(self, *class_names: str) -> list[IdfObject]:
        """Return the objects of `class_names`. Raises ConfigurationError for an unknown class."""
        for class_name in class_names:
            if class_name.upper() not in self.classes:
                valid_names = [definition.name for definition in self._definitions.values()]
                raise ConfigurationError(
                    f'This is an unknown class, "{class_name}".'
                    f"{format_suggestion(class_name, valid_names)}"
                )
        return [item for name in class_names for item in self.idf.idfobjects[name.upper()]]

    def get_objects_if_supported(self, class_name: str) -> list[IdfObject]:
        """Return the objects of `class_name`, or none if this engine version lacks the class."""
        return self.get_objects(class_name) if class_name.upper() in self.classes else []

    def list_used_classes(self) -> list[str]:
        """Return the upper-case names of the classes that have at least one object."""
        return [name for name, items in self.idf.model.dt.items() if items]

    def list_names(self, *class_names: str) -> list[str]:
        return [str(get_field(item, 1)) for item in self.get_objects(*class_names)]

    def is_numeric(self, item: IdfObject, index: int) -> bool:
        return self._definitions[item.obj[0].upper()].codes[index].startswith("N")

    def validate_reference(self, field: FieldReference) -> None:
        """Raise ConfigurationError if `field` refers to an object that the model lacks."""
        value = get_field(field.item, field.index)
        class_names = field.item.objidd[field.index].get("validobjects")
        if not class_names or value == "":
            return
        valid_names = self.list_names(*sorted(class_names))
        if str(value).casefold() not in {name.casefold() for name in valid_names}:
            raise ConfigurationError(
                f'{self.name} has no object "{value}" for {field}.'
                f"{format_suggestion(value, valid_names)}"
            )

    def add_object(self, class_name: str, *values: Scalar) -> IdfObject:
        self._definitions[class_name.upper()].reserve_fields(len(values) + 1)
        item = self.idf.newidfobject(class_name.upper(), defaultvalues=False)
        item.obj[:] = [class_name]
        for index, value in enumerate(values, start=1):
            set_field(item, index, value)
        return item

    def replace_values(self, item: IdfObject, values: Sequence[Scalar]) -> None:
        """Replace all fields of `item`. `values` may exceed the fields that the IDD lists."""
        from eppy.bunchhelpers import makefieldname

        definition = self._definitions[item.obj[0].upper()]
        definition.reserve_fields(len(values) + 1)
        item.objidd = definition.rules
        item.objls += [
            makefieldname(rule["field"][0]) for rule in definition.rules[len(item.objls) :]
        ]
        item.obj[1:] = values

    def get_or_add_object(self, class_name: str) -> IdfObject:
        """Return the single object of a unique class, and add a blank one if there is none."""
        return next(iter(self.get_objects(class_name)), None) or self.add_object(class_name, "")

    def remove_object(self, item: IdfObject) -> None:
        items = self.idf.idfobjects[item.obj[0].upper()]
        del items[next(index for index, other in enumerate(items) if other is item)]

    def clear_class(self, class_name: str) -> None:
        self.idf.removeallidfobjects(class_name.upper())

    def to_bytes(self) -> bytes:
        return str(self.idf.idfstr()).encode("utf-8", errors="surrogateescape")

    @contextmanager
    def restore_on_exit(self) -> Iterator[None]:
        """Undo all changes when the block exits. This is 100 times faster than parsing again."""
        snapshot = [
            (items, list(items.list1), [list(fields) for fields in items.list2])
            for items in self.idf.idfobjects.values()
        ]
        try:
            yield
        finally:
            self.edit_state.clear()
            for items, originals, values in snapshot:
                items.list1[:] = originals
                items.list2[:] = [item.obj for item in originals]
                for item, fields in zip(originals, values, strict=True):
                    item.obj[:] = fields
                    item["theidf"] = self.idf


@lru_cache(maxsize=2)
def load_cached_model(text: str, name: str, idd_path: Path) -> Model:
    """Return a model that is shared within this process. Edit it inside `restore_on_exit`."""
    return Model(text, name, idd_path)


@cache
def _create_idf_class(idd_path: Path) -> Any:
    from eppy.modeleditor import IDF

    # eppy stores the IDD in class attributes, so each engine needs its own subclass.
    return type("IDF", (IDF,), {"iddname": str(idd_path), "idd_info": None, "block": None})


@cache
def _load_definitions(idd_path: Path) -> dict[str, ClassDefinition]:
    """Return the definitions by upper-case name. All models of this engine share their lists."""
    empty_idf = _create_idf_class(idd_path)(io.StringIO(""))
    definitions = map(ClassDefinition, empty_idf.idd_info, empty_idf.block, strict=True)
    return {definition.name.upper(): definition for definition in definitions}
