from dataclasses import replace

import numpy as np
import pytest

from surrogate.data.card import Column
from surrogate.data.dataset import Dataset
from surrogate.export import runtime
from surrogate.export.portable import create_portable_model
from surrogate.training.assembly import assemble_model
from sweeps.datasets.study_domain import build_domain
from sweeps.design.columns import build_design_matrix, build_input_columns
from sweeps.design.space import ParameterSpace
from sweeps.study.loader import load_study
from tests.support import write_study

pytest.importorskip("shapely")

BUILDINGS = {
    "bar": [[10, 10], [50, 10], [50, 20], [10, 20]],
    "ell": [[10, 40], [40, 40], [40, 70], [30, 70], [30, 50], [10, 50]],
    "kiosk": [[60, 10], [62, 10], [62, 12], [60, 12]],
}
SITE = [[0, 0], [100, 0], [100, 50], [60, 50], [60, 90], [0, 90]]
CONTINUOUS = {
    "bar_y": {"uniform": [-5, 30]},
    "bar_rotation": {"uniform": [0, 90]},
    "ell_x": {"uniform": [-5, 30]},
    "ell_height": {"uniform": [25, 36]},
    "kiosk_x": {"uniform": [-40, 50]},
    "kiosk_y": {"fixed": 4},
    "kiosk_height": {"uniform": [2, 30]},
}
# Walls touch, and edges are collinear.
ALIGNED = {
    "bar_x": {"uniform": [-20, 20], "step": 2},
    "bar_y": {"uniform": [-12, 30], "step": 2},
    "ell_x": {"choice": {"west": -10, "drawn": 0, "east": 20}},
    "ell_rotation": {"choice": [0, 90]},
}


@pytest.mark.parametrize("spacing", [0, 4])
@pytest.mark.parametrize("parameters", [CONTINUOUS, ALIGNED], ids=["continuous", "aligned"])
def test_designs_that_violate_a_layout_rule_are_flagged(tmp_path, spacing, parameters):
    buildings = {name: {"footprint": outline, "height": 31} for name, outline in BUILDINGS.items()}
    simulator = {"kind": "layout", "weather": "a.epw", "site": SITE, "buildings": buildings}
    path = write_study(
        tmp_path,
        name="site",
        simulator=simulator | {"spacing": spacing},
        parameters=parameters,
        outputs={"sky_view": {}},
    )
    study = load_study(path)
    space = ParameterSpace.from_study_file(study.file)
    inputs = build_input_columns(study.file)
    designs = space.to_designs(np.random.default_rng(0).random((400, len(parameters))))
    x = build_design_matrix(inputs, designs)
    data = Dataset(inputs, [Column(name="y")], x, x[:, :1])
    domain = build_domain(study, data, [], {})
    model = assemble_model(lambda x: [x[:, 0]], data, data.y, data.y, domain)
    expected = (~space.compute_feasible_mask(designs)).tolist()
    assert 0.1 < np.mean(expected) < 0.97
    assert model.run(data.decode_inputs())["extrapolated"].tolist() == expected
    program = create_portable_model(model, "", "")
    rows = replace(data, x=x[:10], y=x[:10, :1]).to_frame().to_dict("records")
    assert [runtime.predict(row, program)["extrapolated"] for row in rows] == expected[:10]
