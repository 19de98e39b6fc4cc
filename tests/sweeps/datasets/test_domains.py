from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from surrogate.data.card import Column
from surrogate.data.dataset import Dataset
from surrogate.data.table import Table
from surrogate.training.assembly import assemble_model
from surrogate.training.derived_outputs import DerivedOutputs
from sweeps.datasets.study_domain import build_domain, compute_output_bounds
from sweeps.datasets.table_domain import read_failed_inputs
from sweeps.datasets.training_data import build_table_dataset
from sweeps.design.columns import build_design_matrix, build_input_columns
from sweeps.design.plan import plan_designs
from sweeps.design.space import ParameterSpace
from sweeps.study.loader import load_study
from tests.support import (
    ENVELOPE_PARAMETERS,
    create_toy_dataset,
    write_function_study,
    write_room_study,
)


def test_rows_without_outputs_are_failures_unless_they_also_succeeded():
    frame = create_toy_dataset(20).to_frame()
    frame.loc[[3, 4], "y"] = np.nan
    frame.loc[4, "a"] = np.nan
    table = Table(pd.concat([frame, frame[:1].assign(y=np.nan)], ignore_index=True))
    data, used_rows = build_table_dataset(table, ["a", "wall"], ["y"])
    assert read_failed_inputs(table, used_rows, data)[:, 0].tolist() == [frame.a[3]]


def build_study_domain(path, day_count=None):
    study = load_study(path)
    inputs = build_input_columns(study.file)
    x = build_design_matrix(inputs, plan_designs(study))
    outputs = [Column(name=name) for name in study.file.outputs]
    data = Dataset(inputs, outputs, x, np.tile(np.arange(len(x))[:, None], len(outputs)) + 1.0)
    bounds = compute_output_bounds(study, data, DerivedOutputs(), day_count)
    return study, data, build_domain(study, data, [], bounds)


def test_ranges_are_declared_for_a_sample_and_estimated_for_a_design_file(tmp_path):
    parameters = {
        "a": {"loguniform": [1, 100]},
        "b": {"normal": {"mean": 1, "sd": 0.2, "bounds": [0.4, 100]}},
        "c": {"choice": [5, 1, 9]},
    }
    *_, domain = build_study_domain(write_function_study(tmp_path, parameters=parameters))
    assert domain.ranges == {"a": (1, 100), "b": (0.4, pytest.approx(1.618, abs=1e-3)), "c": (1, 9)}
    pd.DataFrame({"a": np.linspace(1, 50, 50), "b": 1, "c": 5}).to_csv(tmp_path / "designs.csv")
    path = write_function_study(tmp_path, parameters=parameters, design={"file": "designs.csv"})
    *_, domain = build_study_domain(path)
    assert domain.ranges["a"] == pytest.approx((1, 54.9))


def test_hours_cannot_exceed_the_simulated_period(tmp_path):
    hours = {"variable": "Zone Operative Temperature", "reduce": "hours", "above": 28}
    outputs = {
        "hot": hours,
        "summed": hours | {"across": "sum"},
        "t1": {"variable": hours["variable"]},
    }
    *_, domain = build_study_domain(
        write_room_study(
            tmp_path, outputs=outputs, parameters=ENVELOPE_PARAMETERS, design={"samples": 20}
        ),
        day_count=7,
    )
    assert [*domain.bounds.values()] == [(0, 168), (0, np.inf), (-np.inf, np.inf)]


def test_graph_and_parameter_space_agree_on_constraints(tmp_path):
    parameters = {
        "a": {"uniform": [0, 2]},
        "b": {"choice": [3, 1, 2]},
        "wall": {"choice": ["brick", "timber", "steel"]},
        "limit": {"fixed": 4},
    }
    constraints = [
        "a + b <= limit",
        "wall not in ['brick', 'steel'] or 0.5 < a < 1.8",
        "b != 2 or wall != 'steel'",
    ]
    path = write_function_study(tmp_path, parameters=parameters, constraints=constraints)
    study, data, domain = build_study_domain(path)
    model = assemble_model(lambda x: [x[:, 0], x[:, 1]], data, data.y, data.y, domain)
    space = ParameterSpace.from_study_file(study.file)
    designs = space.to_designs(np.random.default_rng(0).random((500, 4)))
    columns = replace(data, x=build_design_matrix(data.inputs, designs)).decode_inputs()
    assert (
        model.run(columns)["extrapolated"].tolist()
        == (~space.compute_feasible_mask(designs)).tolist()
    )
