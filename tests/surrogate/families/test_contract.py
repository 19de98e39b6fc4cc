"""The contract of the model families. A family in the registry is tested here automatically."""

import numpy as np
import onnx
import pytest
from sklearn.svm import SVR

from surrogate.data.task_type import TaskType
from surrogate.families.base import DatasetShape
from surrogate.families.registry import FAMILIES, load_family
from surrogate.families.svr import fit_svr
from surrogate.training.assembly import assemble_model
from surrogate.training.candidate import Candidate, fit_candidate, get_dataset_shape
from surrogate.training.metrics import compute_relative_rmse
from tests.support import create_toy_dataset

TRAINING_DATA = create_toy_dataset(90)
TEST_DATA = create_toy_dataset(60, seed=1)
ALL_ROWS = np.arange(len(TRAINING_DATA))
SHAPE = get_dataset_shape(TRAINING_DATA)
REGRESSION_FAMILIES = [
    name for name, spec in FAMILIES.items() if TaskType.REGRESSION in spec.task_types
]
INITIAL_CANDIDATES = [
    pytest.param(Candidate(name, params), id=f"{name}-{index}")
    for name in REGRESSION_FAMILIES
    for index, params in enumerate(load_family(name).get_initial_configurations(SHAPE))
]


class RandomSuggester:
    """Suggests random values, or `fixed_params` after asserting that they are in range."""

    def __init__(self, seed=0, fixed_params=None):
        self.generator = np.random.default_rng(seed)
        self.fixed_params = fixed_params
        self.params = {}

    def suggest_categorical(self, name, options):
        value = self._record_value(name, options[self.generator.integers(len(options))])
        assert value in options
        return value

    def suggest_int(self, name, low, high, *, log=False):
        return self.suggest_categorical(name, range(low, high + 1))

    def suggest_log_float(self, name, low, high):
        log_value = self.generator.uniform(np.log(low), np.log(high))
        value = self._record_value(name, float(np.exp(log_value)))
        assert low <= value <= high
        return value

    def _record_value(self, name, random_value):
        self.params[name] = random_value if self.fixed_params is None else self.fixed_params[name]
        return self.params[name]


def create_first_candidate(name, data=TRAINING_DATA):
    return Candidate(name, load_family(name).get_initial_configurations(get_dataset_shape(data))[0])


def compute_test_errors(fitted):
    return compute_relative_rmse(TEST_DATA.y, fitted.predict(TEST_DATA.x))


def assert_graph_matches_predictor(fitted):
    expected = fitted.predict(TEST_DATA.x)
    model = assemble_model(fitted.predictor, TRAINING_DATA, TEST_DATA.y, expected)
    onnx.checker.check_model(model.graph, full_check=True)
    actual = model.run(TEST_DATA.decode_inputs())[["y", "z"]].to_numpy()
    assert actual == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("candidate", INITIAL_CANDIDATES)
def test_initial_configuration_learns_and_exports(candidate):
    (fitted,) = fit_candidate(candidate, TRAINING_DATA, [ALL_ROWS])
    assert_graph_matches_predictor(fitted)
    assert (compute_test_errors(fitted) < 65).all()


@pytest.mark.parametrize("name", REGRESSION_FAMILIES)
@pytest.mark.parametrize("seed", range(3))
def test_random_configuration_exports(name, seed):
    suggester = RandomSuggester(seed)
    load_family(name).suggest_hyperparameters(suggester, SHAPE)
    (fitted,) = fit_candidate(Candidate(name, suggester.params), TRAINING_DATA, [ALL_ROWS[:30]])
    assert_graph_matches_predictor(fitted)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize(
    "dimensions", [(10, 1, 1, 1, 2), (300, 15, 44, 2, 12), (200_000, 60, 900, 40, 48)]
)
def test_initial_configurations_lie_in_the_search_space(name, dimensions):
    family = load_family(name)
    shape = DatasetShape(*dimensions)
    for params in family.get_initial_configurations(shape):
        suggester = RandomSuggester(fixed_params=params)
        family.suggest_hyperparameters(suggester, shape)
        assert suggester.params == params


@pytest.mark.parametrize("name", REGRESSION_FAMILIES)
def test_fit_is_independent_of_rows_outside_its_subset(name):
    modified_data = TRAINING_DATA.select_rows(ALL_ROWS)
    modified_data.y[40:] *= 7
    modified_data.x[40:, 0] += 5
    expected, actual = (
        fit_candidate(create_first_candidate(name), data, [ALL_ROWS[:40], ALL_ROWS[40:80]])[0]
        for data in (TRAINING_DATA, modified_data)
    )
    assert actual.predict(TEST_DATA.x) == pytest.approx(expected.predict(TEST_DATA.x), rel=1e-9)


@pytest.mark.parametrize("name", REGRESSION_FAMILIES)
def test_fit_handles_constant_input_and_output(name):
    data = TRAINING_DATA.select_rows(ALL_ROWS[:20])
    data.y[:, 0] = 3.0
    data.x[:, 1] = 2.0
    (fitted,) = fit_candidate(create_first_candidate(name, data), data, [ALL_ROWS[:20]])
    model = assemble_model(fitted.predictor, data, data.y, fitted.predict(data.x))
    assert model.run(data.decode_inputs())["y"].to_numpy() == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize("name", ["mlr_svr", "gp", "ann"])
def test_nonlinear_family_beats_linear_regression(name):
    (nonlinear,) = fit_candidate(create_first_candidate(name), TRAINING_DATA, [ALL_ROWS])
    (linear,) = fit_candidate(create_first_candidate("linear"), TRAINING_DATA, [ALL_ROWS])
    assert (compute_test_errors(nonlinear) < 0.7 * compute_test_errors(linear)).all()


def test_svr_predictor_matches_scikit_learn():
    params = {"C": 5.0, "gamma": 0.3, "epsilon": 0.05}
    x = TRAINING_DATA.x[:, :2]
    y = TRAINING_DATA.y[:, 0]
    expected = SVR(**params).fit(x, y).predict(TEST_DATA.x[:, :2])
    assert fit_svr(x, y, params)(TEST_DATA.x[:, :2]) == pytest.approx(expected)
