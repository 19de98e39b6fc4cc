"""Time 100 LSTM trainings in batches and in a torch.nn.LSTM loop: `python benchmarks/lstm.py`."""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import torch

from surrogate.algorithms.lstm import (
    LstmOptions,
    SequenceTrainingSet,
    compute_learning_rate,
    train_lstms,
)
from surrogate.families.lstm import compute_final_state

OPTIONS = LstmOptions()
TRAINING_COUNT = 100
CORE_COUNT = torch.get_num_threads()


def generate_random_walks():
    """Return the first 21 steps of 116 random walks as inputs, and the last 3 as targets."""
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(116, 1, 1)) + rng.normal(0, 0.1, (116, 24, 1)).cumsum(axis=1)
    return walks[:, :21], walks[:, 21:, 0]


SEQUENCES, TARGETS = generate_random_walks()


def train_torch_lstm(seed):
    """Train one torch.nn.LSTM, and return its training MSE."""
    torch.manual_seed(seed)
    lstm = torch.nn.LSTM(1, OPTIONS.hidden_size, batch_first=True)
    head = torch.nn.Linear(OPTIONS.hidden_size, TARGETS.shape[1])
    optimizer = torch.optim.Adam([*lstm.parameters(), *head.parameters()])
    x = torch.tensor(SEQUENCES, dtype=torch.float32)
    y = torch.tensor(TARGETS, dtype=torch.float32)

    def compute_loss(sequences, targets):
        states, _ = lstm(sequences)
        return ((head(states[:, -1]) - targets) ** 2).mean()

    minibatches = torch.randint(len(x), (OPTIONS.step_count, OPTIONS.minibatch_size))
    for step, rows in enumerate(minibatches):
        optimizer.param_groups[0]["lr"] = compute_learning_rate(OPTIONS, step)
        optimizer.zero_grad()
        compute_loss(x[rows], y[rows]).backward()
        optimizer.step()
    return compute_loss(x, y).item()


def train_lstm_batch(seed, network_count=TRAINING_COUNT // CORE_COUNT):
    """Train `network_count` LSTMs as one batch, and return their mean training MSE."""
    direct_inputs = np.empty((len(SEQUENCES), 0))
    training_set = SequenceTrainingSet(SEQUENCES, direct_inputs, TARGETS)
    networks = train_lstms([training_set] * network_count, OPTIONS, seed * network_count)
    time_steps = list(SEQUENCES.swapaxes(0, 1))
    predictions = [
        compute_final_state(weights, time_steps) @ head[:, :-1].T + head[:, -1]
        for weights, head in networks
    ]
    return np.mean((np.array(predictions) - TARGETS) ** 2)


def time_trainings(label, map_function, train_function, seed_count, time_scale=1):
    """Call `train_function` for `seed_count` seeds, and print the seconds times `time_scale`."""
    start = time.perf_counter()
    error = np.mean(list(map_function(train_function, range(seed_count))))
    seconds = (time.perf_counter() - start) * time_scale
    print(f"{label}: {seconds:.1f} s, training MSE {error:.4f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--loops",
        type=int,
        default=TRAINING_COUNT,
        help=f"number of torch.nn.LSTM trainings to time; the time is scaled to {TRAINING_COUNT}",
    )
    loop_count = parser.parse_args().loops
    scale = TRAINING_COUNT / loop_count
    train_torch_lstm(0)  # warm-up
    time_trainings(f"a loop with {CORE_COUNT} threads", map, train_torch_lstm, loop_count, scale)
    with ProcessPoolExecutor(CORE_COUNT, get_context("spawn"), torch.set_num_threads, (1,)) as pool:
        list(pool.map(train_torch_lstm, range(CORE_COUNT)))  # warm-up
        time_trainings("a loop on each core", pool.map, train_torch_lstm, loop_count, scale)
        time_trainings("a batch on each core", pool.map, train_lstm_batch, CORE_COUNT)


if __name__ == "__main__":
    main()
