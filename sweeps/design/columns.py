"""A study's parameters as the input columns of a surrogate."""

import json
from collections.abc import Mapping, Sequence

import numpy as np

from simulation.spec import Design
from surrogate.data.card import Column
from surrogate.data.dataset import Array, create_numeric_column
from sweeps.design.space import ParameterSpace
from sweeps.storage.study_state import MetadataKey, StudyState
from sweeps.study.parameter import Parameter
from sweeps.study.schema import StudyFile

# Whether the name, and whether the distribution, must be unchanged. The strictest match is first.
_MATCH_RULES = ((True, True), (False, True), (True, False), (False, False))


def get_varied_parameters(file: StudyFile) -> Mapping[str, Parameter]:
    """Return the parameters of `file` that are not `fixed`."""
    return {
        name: parameter for name, parameter in file.parameters.items() if parameter.fixed is None
    }


def build_input_columns(file: StudyFile) -> list[Column]:
    """Return a column for each parameter of `file` that is not `fixed`."""
    return [
        Column(name=name, levels=list(map(str, parameter.options)))
        if parameter.is_categorical
        else create_numeric_column(name, parameter.unit)
        for name, parameter in get_varied_parameters(file).items()
    ]


def build_design_matrix(columns: Sequence[Column], designs: Sequence[Design]) -> Array:
    """Return a row for each design. A category is encoded as its index in the column's levels."""
    rows = [
        [
            column.levels.index(str(design[column.name])) if column.levels else design[column.name]
            for column in columns
        ]
        for design in designs
    ]
    return np.array(rows, dtype=float).reshape(len(designs), len(columns))


def get_stable_input_order(file: StudyFile, state: StudyState) -> list[str]:
    """Return the input names in their first order, and store that order in `state`.

    The order survives renamed parameters and edited ranges. A row is identified by its values in
    this order, so a change of order would make old test rows look new.
    """
    space = ParameterSpace(get_varied_parameters(file))
    unmatched = {name: space.hash_distribution(name) for name in space.get_canonical_names()}
    stored_inputs = json.loads(state.get_metadata(MetadataKey.INPUT_ORDER) or "[]")
    names_by_index: dict[int, str] = {}
    for needs_same_name, needs_same_distribution in _MATCH_RULES:
        for index, (stored_name, stored_distribution) in enumerate(stored_inputs):
            matches = [
                name
                for name, distribution in unmatched.items()
                if (name == stored_name or not needs_same_name)
                and (distribution == stored_distribution or not needs_same_distribution)
            ]
            if matches and index not in names_by_index:
                names_by_index[index] = matches[0]
                del unmatched[matches[0]]
    order = [*(names_by_index[index] for index in sorted(names_by_index)), *unmatched]
    record = [[name, space.hash_distribution(name)] for name in order]
    state.set_metadata(MetadataKey.INPUT_ORDER, json.dumps(record))
    return order
