"""Time 30 Levenberg–Marquardt restarts in bemsweep and torch-levenberg-marquardt, on one device.

    python -m benchmarks.trainer [--device cuda]

Both sides start from the same weights, in float32, and stop each network at the same loss: the
loss that the peer reaches in 25 steps, but at least 1e-5. Ray, Optuna and MLflow are not required.
"""

import argparse
import logging
import statistics
import time

import numpy as np
import torch
import torch_levenberg_marquardt as tlm

from surrogate.algorithms.neural_network.levenberg_marquardt import LevenbergMarquardtOptions
from surrogate.algorithms.neural_network.network import Network
from surrogate.algorithms.neural_network.training import TrainingSet, train_networks
from surrogate.families.ann import create_ensemble_predictor

RESTART_COUNT = 30
MAX_STEPS = 100
PEER_SOLVERS = ("qr", "cholesky")
# The layer sizes and the row count of each case.
CASES = [((36, 108, 5), 76), ((15, 12, 2), 1291)]


def generate_data(row_count, input_count, output_count):
    """Return random inputs, and standardized outputs that are smooth functions with noise."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (row_count, input_count))
    a, b, c = (
        x @ rng.normal(size=(input_count, output_count)) / input_count**0.5 for _ in range(3)
    )
    y = np.sin(2 * a) + b * c + np.exp(c) + rng.normal(0, 0.02, (row_count, output_count))
    return x, (y - y.mean(0)) / y.std(0)


def train_with_peer(
    network, x, y, target_mse, device, solver, *, restart_count=RESTART_COUNT, max_steps=MAX_STEPS
):
    """Train each restart with torch-levenberg-marquardt, and return the final losses."""
    x, y = (torch.tensor(array, dtype=torch.float32, device=device) for array in (x, y))
    initial_layers = network.split_layers(network.initialize_weights(RESTART_COUNT, seed=0))
    input_count, hidden_size, output_count = network.layer_sizes
    losses = []
    for restart_index in range(restart_count):
        model = torch.nn.Sequential(
            torch.nn.Linear(input_count, hidden_size),
            torch.nn.Tanh(),
            torch.nn.Linear(hidden_size, output_count),
        )
        for layer, weights in zip((model[0], model[2]), initial_layers, strict=True):
            layer.weight.data = weights[restart_index, :-1].T.contiguous()
            layer.bias.data = weights[restart_index, -1].clone()
        trainer = tlm.training.LevenbergMarquardtModule(model.to(device), solve_method=solver)
        for _ in range(max_steps):
            _, loss, should_stop, _ = trainer.training_step(x, y)
            if should_stop or loss <= target_mse:
                break
        losses.append(float(loss))
    return losses


def train_with_bemsweep(network, x, y, target_mse, device):
    """Train all restarts as one batch, and return the weights of each."""
    options = LevenbergMarquardtOptions(max_steps=MAX_STEPS, target_mse=target_mse)
    training_sets = [TrainingSet(x, y)] * RESTART_COUNT
    return train_networks(network, training_sets, options, seed=0, device=device)


def compute_mse(weights, x, y):
    predictor = create_ensemble_predictor([[weights]], "tanh")
    return np.mean((np.stack(predictor(x), 1) - y) ** 2)


def time_function(function, *arguments, repeat_count):
    """Return the median seconds of `repeat_count` calls, and the result of the last call."""
    durations = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        result = function(*arguments)
        durations.append(time.perf_counter() - start)
    return statistics.median(durations), result


def compare_trainers(layer_sizes, row_count, device, repeat_count):
    network = Network(layer_sizes, "tanh")
    x, y = generate_data(row_count, layer_sizes[0], layer_sizes[-1])
    # The calls that determine the target also warm up both of the peer's solvers.
    pilot_losses = {
        solver: train_with_peer(network, x, y, 0, device, solver, restart_count=3, max_steps=25)
        for solver in PEER_SOLVERS
    }
    target_mse = max(1e-5, *pilot_losses["qr"])
    arguments = (network, x, y, target_mse, device)
    train_with_bemsweep(*arguments)  # warm-up
    seconds, restarts = time_function(train_with_bemsweep, *arguments, repeat_count=repeat_count)
    shape = "-".join(map(str, layer_sizes))
    print(f"{shape} on {row_count} rows, to a mean squared error of {target_mse:.2g}")
    converged_count = sum(compute_mse(weights, x, y) <= 1.001 * target_mse for weights in restarts)
    print(f"  bemsweep        {seconds:7.3f} s, {converged_count} networks converged")
    for solver in PEER_SOLVERS:
        peer_seconds, losses = time_function(
            train_with_peer, *arguments, solver, repeat_count=repeat_count
        )
        converged_count = sum(loss <= target_mse for loss in losses)
        print(
            f"  peer, {solver:9} {peer_seconds:7.3f} s, {converged_count} networks converged: "
            f"{peer_seconds / seconds:.1f} × bemsweep"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    logging.disable()
    if arguments.device.type == "cuda":
        print(torch.cuda.get_device_name())
    else:
        print(f"{torch.get_num_threads()} threads")
    for layer_sizes, row_count in CASES:
        compare_trainers(layer_sizes, row_count, arguments.device, arguments.repeats)


if __name__ == "__main__":
    main()
