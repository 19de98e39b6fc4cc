"""The network optimizers on each device. They also run on a GPU machine without Ray or MLflow."""

import numpy as np
import pytest
import torch

from surrogate.algorithms.neural_network.adam import AdamOptions
from surrogate.algorithms.neural_network.levenberg_marquardt import (
    DampedSystem,
    LevenbergMarquardtOptions,
)
from surrogate.algorithms.neural_network.network import Network
from surrogate.algorithms.neural_network.training import TrainingSet, pack_batch, train_networks
from surrogate.families.ann import create_ensemble_predictor

requires_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
SMALL_NETWORK = Network((3, 8, 2), "tanh")
ACTIVATIONS = ["tanh", "sigmoid", "relu", "silu"]


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=requires_gpu)])
def device(request):
    return torch.device(request.param)


def create_training_set(row_count, *, noise=0.0, validation_row_count=0, seed=0):
    generator = np.random.default_rng(seed)
    x = generator.uniform(-1, 1, (row_count, 3))
    y = np.stack([np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2], x[:, 0] ** 2 - x[:, 2]], axis=1)
    return TrainingSet(x, y + generator.normal(0, noise, y.shape), validation_row_count)


TEST_SET = create_training_set(300, seed=9)


def predict_test_set(layers, network=SMALL_NETWORK):
    predict = create_ensemble_predictor([[layers]], network.activation)
    return np.stack(predict(TEST_SET.x), axis=1)


def compute_test_rmse(layers, network=SMALL_NETWORK):
    return np.sqrt(np.mean((predict_test_set(layers, network) - TEST_SET.y) ** 2))


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("hidden_sizes", [(5,), (4, 3)])
@pytest.mark.parametrize("row_count", [8, 60], ids=["residual space", "weight space"])
def test_step_matches_dense_autograd_jacobian(device, activation, hidden_sizes, row_count):
    network = Network((3, *hidden_sizes, 2), activation)
    training_sets = [create_training_set(row_count), create_training_set(row_count - 3, seed=1)]
    weights = network.initialize_weights(2, seed=0).to(device, torch.float64)
    decay = weights.new_tensor([0.0, 0.3])
    damping = weights.new_tensor([0.01, 2.0])
    system = DampedSystem(network, weights, pack_batch(training_sets, weights))
    change, _ = system.compute_step(decay, damping)
    effective_counts = system.count_effective_weights(damping)
    identity = torch.eye(network.weight_count).to(weights)
    for index, training_set in enumerate(training_sets):
        batch = pack_batch([training_set], weights)

        def compute_residuals(vector, batch=batch):
            return (network.predict(vector[None], batch.x) - batch.y).flatten()

        jacobian = torch.autograd.functional.jacobian(compute_residuals, weights[index])
        gram = jacobian.T @ jacobian
        gradient = jacobian.T @ compute_residuals(weights[index]) + decay[index] * weights[index]
        expected = -torch.linalg.solve(gram + (decay[index] + damping[index]) * identity, gradient)
        torch.testing.assert_close(change[index], expected)
        expected_count = torch.linalg.solve(gram + damping[index] * identity, gram).trace()
        torch.testing.assert_close(effective_counts[index], expected_count)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_numpy_predictor_matches_torch_network(activation):
    network = Network((3, 5, 4, 2), activation)
    weights = network.initialize_weights(1, seed=0).double()
    expected = network.predict(weights, pack_batch([TEST_SET], weights).x)[0].numpy()
    layers = [layer[0].numpy() for layer in network.split_layers(weights)]
    assert predict_test_set(layers, network) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "max_rmse"),
    [
        (LevenbergMarquardtOptions(), 0.03),
        (LevenbergMarquardtOptions(is_bayesian=True, weight_decay=0.1), 0.03),
        (AdamOptions(learning_rate=0.02), 0.1),
    ],
    ids=["lm", "bayesian", "adam"],
)
def test_optimizer_reaches_low_test_error(device, options, max_rmse):
    training_sets = [create_training_set(300, validation_row_count=40)] * 3
    trained = train_networks(SMALL_NETWORK, training_sets, options, seed=0, device=device)
    assert np.median([compute_test_rmse(layers) for layers in trained]) < max_rmse


def test_adam_trains_deep_reference_network(device):
    network = Network((3, 512, 256, 128, 64, 2), "relu")
    options = AdamOptions(max_steps=200, learning_rate=2e-3)
    training_set = create_training_set(400, validation_row_count=40)
    (layers,) = train_networks(network, [training_set], options, seed=0, device=device)
    assert compute_test_rmse(layers, network) < 0.06


def test_regularization_and_early_stopping_prevent_overfitting(device):
    network = Network((3, 30, 2), "tanh")

    def measure_rmse(options, validation_row_count=0):
        training_set = create_training_set(70, noise=0.2, validation_row_count=validation_row_count)
        trained = train_networks(network, [training_set] * 3, options, seed=0, device=device)
        return np.median([compute_test_rmse(layers, network) for layers in trained])

    overfitted_rmse = measure_rmse(LevenbergMarquardtOptions())
    bayesian_options = LevenbergMarquardtOptions(is_bayesian=True, weight_decay=0.1)
    assert measure_rmse(bayesian_options) < 0.4 * overfitted_rmse
    assert (
        measure_rmse(LevenbergMarquardtOptions(), validation_row_count=12) < 0.6 * overfitted_rmse
    )


def test_result_is_independent_of_batch_size(device):
    training_sets = [create_training_set(count, validation_row_count=5) for count in (40, 50, 45)]
    options = LevenbergMarquardtOptions(max_steps=8)

    def train_and_predict(max_batch_bytes):
        trained = train_networks(
            SMALL_NETWORK,
            training_sets,
            options,
            seed=0,
            device=device,
            dtype=torch.float64,
            max_batch_bytes=max_batch_bytes,
        )
        return np.array(list(map(predict_test_set, trained)))

    assert train_and_predict(1) == pytest.approx(train_and_predict(1 << 30))


@pytest.mark.parametrize(
    "options", [LevenbergMarquardtOptions(max_steps=40), AdamOptions(learning_rate=0.02)]
)
def test_diverging_network_does_not_affect_its_batch(device, options):
    valid_set = create_training_set(100)
    diverging_set = TrainingSet(valid_set.x, np.full((100, 2), np.inf))
    trained = train_networks(
        SMALL_NETWORK, [valid_set, diverging_set], options, seed=0, device=device
    )
    assert compute_test_rmse(trained[0]) < 0.15


@requires_gpu
@pytest.mark.parametrize("row_count", [15, 200])
@pytest.mark.parametrize(
    "options",
    [
        LevenbergMarquardtOptions(max_steps=15),
        LevenbergMarquardtOptions(max_steps=25, is_bayesian=True, weight_decay=0.1),
        AdamOptions(max_steps=100),
    ],
)
def test_cuda_result_matches_cpu(options, row_count):
    training_sets = [create_training_set(row_count)] * 4
    cpu_networks, cuda_networks = (
        train_networks(
            SMALL_NETWORK,
            training_sets,
            options,
            seed=0,
            device=torch.device(name),
            dtype=torch.float64,
        )
        for name in ("cpu", "cuda")
    )
    for cpu_layers, cuda_layers in zip(cpu_networks, cuda_networks, strict=True):
        assert predict_test_set(cpu_layers) == pytest.approx(
            predict_test_set(cuda_layers), abs=1e-6
        )
