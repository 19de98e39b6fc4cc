"""Selected classes of a study's model, read from its text.

A finished study needs them for its cache keys, and eppy takes seconds to parse a whole model.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from simulation.energyplus.cache_keys.records import serialize_step
from simulation.energyplus.edits.execution import apply_steps
from simulation.energyplus.edits.steps import Bindings, EditStep, iter_edits
from simulation.energyplus.engine.installs import find_local_engine
from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.text import extract_objects, strip_comments
from simulation.energyplus.model.values import normalize_name
from simulation.energyplus.sources import Sources
from simulation.errors import ConfigurationError
from simulation.hashing import compute_hash
from simulation.spec import Edit, MeasureEdit, ObjectEdit, TagEdit

Fields = list[str]
"""An object's class name, followed by its field values."""


class ModelOutline:
    def __init__(self, fixed_edits: Sequence[Edit], bindings: Bindings, sources: Sources) -> None:
        self._sources = sources
        self._edits = [edit for edit, _ in iter_edits(fixed_edits, bindings)]
        self._option_values = [
            str(value) for binding in bindings.values() for value in binding.option_values
        ]
        self._objects_cache: dict[str, list[Fields]] = {}
        self._contains_word_cache: dict[tuple[str, ...], bool] = {}

    def get_objects(self, *class_names: str) -> list[Fields]:
        """Return the unedited objects of `class_names`, with nominal values for any tags."""
        for class_name in class_names:
            if class_name not in self._objects_cache:
                self._objects_cache[class_name] = _split_objects(self._sources.text, class_name)
        return [fields for class_name in class_names for fields in self._objects_cache[class_name]]

    def get_edited_objects(self, class_name: str, steps: Sequence[EditStep]) -> list[Fields]:
        """Return the objects of `class_name` after the object edits in `steps`."""
        objects = self.get_objects(class_name)
        class_steps = [step for step in steps if _is_edit_of(step.edit, class_name)]
        if not class_steps:
            return objects
        key = compute_hash([serialize_step(step) for step in class_steps])
        if key not in self._objects_cache:
            self._objects_cache[key] = objects
            with suppress(ConfigurationError):  # the simulation reports the error
                text = "".join(f"{','.join(fields)};" for fields in objects)
                idd_path = find_local_engine(self._sources.engine).idd_path
                model = Model(text, self._sources.model_name, idd_path)
                apply_steps(model, class_steps, {}, {})
                items = model.get_objects(class_name)
                self._objects_cache[key] = [list(map(str, item.obj)) for item in items]
        return self._objects_cache[key]

    def has_unknown_edits(self, class_name: str) -> bool:
        """Return whether a tag or a user's measure may change objects of `class_name`."""
        text = extract_objects(self._get_template_text(), [class_name])
        tags = (edit.tag for edit in self._edits if isinstance(edit, TagEdit))
        return any(tag in text for tag in tags) or class_name.lower() in self._get_measure_code()

    def may_edit_field(self, class_name: str, field: str) -> bool:
        """Return whether an edit of any kind may change a field whose name contains `field`."""
        word = normalize_name(field)
        return any(
            _is_edit_of(edit, class_name) and word in normalize_name(edit.field or word)
            for edit in self._edits
            if isinstance(edit, ObjectEdit)
        ) or (
            self.has_unknown_edits(class_name)
            and (self._sources.template is not None or word in self._get_measure_code())
        )

    def applies_measure(self, names: Collection[str]) -> bool:
        return any(isinstance(edit, MeasureEdit) and edit.measure in names for edit in self._edits)

    def contains_word(self, *words: str) -> bool:
        """Return whether the model, an edit, an option or a user's measure has one of `words`."""
        if words not in self._contains_word_cache:
            model_text = strip_comments(f"{self._sources.text}\n{self._get_template_text()}")
            values = [str(edit.value) for edit in self._edits] + self._option_values
            text = "\n".join([model_text, self._get_measure_code(), *values]).lower()
            self._contains_word_cache[words] = any(
                word in text and re.search(rf"\b{word}\b", text) for word in map(str.lower, words)
            )
        return self._contains_word_cache[words]

    def _get_template_text(self) -> str:
        return "\n".join(self._sources.template.parts) if self._sources.template else ""

    def _get_measure_code(self) -> str:
        """Return the Python source of the user's measures, in lower case."""
        code = b"\n".join(
            content
            for measure in self._sources.user_measures.values()
            for name, content in measure.files.items()
            if name.endswith(".py")
        )
        return code.decode(errors="replace").lower()


def _is_edit_of(edit: Edit, class_name: str) -> bool:
    return isinstance(edit, ObjectEdit) and edit.class_.casefold() == class_name.casefold()


def _split_objects(text: str, class_name: str) -> list[Fields]:
    objects = extract_objects(text, [class_name]).split(";")[:-1]
    return [[field.strip() for field in item.split(",")] for item in objects]
