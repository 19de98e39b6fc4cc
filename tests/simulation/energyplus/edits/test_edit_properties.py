import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulation.energyplus.edits.measures.builtin import set_window_to_wall_ratio
from simulation.energyplus.edits.measures.geometry import compute_area
from simulation.energyplus.edits.measures.surfaces import Surfaces
from simulation.energyplus.edits.object_edits import apply_object_edit
from simulation.energyplus.engine.installs import find_engine
from simulation.energyplus.model.idf import Model
from simulation.energyplus.model.tags import substitute_tags
from simulation.energyplus.model.text import read_idf_text
from simulation.errors import ConfigurationError
from simulation.spec import ObjectEdit
from tests.support import CLASSROOM_DIRECTORY

NUMBERS = st.floats(0.001, 1000)


@pytest.fixture(scope="module")
def model():
    text = "\n".join(
        read_idf_text(CLASSROOM_DIRECTORY / name) for name in ("classroom.idf", "constructions.idf")
    )
    return Model(text, "classroom.idf", find_engine("25.2", CLASSROOM_DIRECTORY).idd_path)


def copy_fields(model):
    return [list(item.obj) for item in model.get_objects(*model.list_used_classes())]


@given(st.data(), st.lists(st.tuples(st.sampled_from(["assign", "multiply", "add"]), NUMBERS)))
def test_edits_apply_arithmetic_to_one_field_and_are_undone(model, data, operations):
    expected_fields = copy_fields(model)
    original_idf = model.to_bytes()
    name = data.draw(st.sampled_from(model.list_names("Material")))
    (row,) = (row for row in expected_fields if row[:2] == ["Material", name])
    with model.restore_on_exit():
        for op, value in operations:
            keys = {"class": "material", "name": name.swapcase(), "field": "THICKNESS", "op": op}
            apply_object_edit(model, ObjectEdit(**keys), value, set())
            row[3] = {"assign": value, "multiply": row[3] * value, "add": row[3] + value}[op]
        assert copy_fields(model) == expected_fields
    assert model.to_bytes() == original_idf


@given(st.text(max_size=12))
def test_text_value_cannot_inject_fields_or_objects(model, text):
    def count_delimiters():
        return [model.to_bytes().count(delimiter) for delimiter in (b",", b";", b"!")]

    with model.restore_on_exit():
        expected_counts = count_delimiters()
        try:
            apply_object_edit(
                model, ObjectEdit(**{"class": "Building", "field": "Name"}), text, set()
            )
        except ConfigurationError:
            assert set(text) & set(",;!\r\n")
        assert count_delimiters() == expected_counts


@given(st.lists(st.floats(0.01, 0.95), min_size=1, max_size=3))
def test_last_ratio_applies_and_glazing_stays_inside_wall(model, ratios):
    with model.restore_on_exit():
        for ratio in ratios:
            walls = set_window_to_wall_ratio(model, ratio)
        geometry = Surfaces(model)
        for wall in walls:
            outline = geometry.compute_outline(wall)
            (glass,) = (
                geometry.compute_opening_outline(window, wall)
                for window in geometry.list_windows(wall)
            )
            assert compute_area(glass) == pytest.approx(
                ratios[-1] * compute_area(outline), rel=1e-4
            )
            assert np.array_equal(glass, glass.clip(outline.min(axis=0), outline.max(axis=0)))


@given(st.lists(st.integers(0, 120), min_size=1), st.data())
def test_tags_with_common_prefix_get_their_own_values(numbers, data):
    tags = {
        f"X{number}": data.draw(st.sampled_from(["X1", "X10", r"\1", "Brick"]))
        for number in numbers
    }
    assert substitute_tags(",".join(tags), tags).split(",") == list(tags.values())
