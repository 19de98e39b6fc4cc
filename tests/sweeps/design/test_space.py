from sweeps.design.space import ParameterSpace
from sweeps.study.parameter import Parameter

PARAMETERS = {
    "depth": {"uniform": [0.1, 0.5], "step": 0.1, "unit": "m", "default": 0.2},
    "gain": {"normal": {"mean": 1, "sd": 0.2, "bounds": [0.4, 1.6]}},
    "wall": {"choice": {"light": 0.3, "heavy": 0.6}, "weights": [1, 3]},
    "climate": {"choice": ["north", "south"], "role": "scenario"},
    "floors": {"integer": [1, 4]},
    "height": {"fixed": 3},
}


def test_key_equals_that_of_release_0_1_0():
    """Stored designs are found by this key, so a change would resample every study."""
    parameters = {name: Parameter.model_validate(keys) for name, keys in PARAMETERS.items()}
    space = ParameterSpace(parameters, ("depth < gain",))
    assert space.compute_key() == "0c934986594f9ac9fac09c68689aebec"
