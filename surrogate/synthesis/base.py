"""The base class of synthesizers, and the building blocks that they share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn

Budget = Literal["short", "paper"]
CLASS_COUNT = 3


class Synthesizer(nn.Module, ABC):
    """A generative model of standardized series of shape (series, steps, channels).

    Checkpoints are a stored format. Their keys hold the attribute names of all submodules,
    parameters and buffers, and the order of `optimizers` and of their parameters. A change to
    these invalidates the checkpoints in existing workspaces.
    """

    optimizers: list[torch.optim.Optimizer]
    batch_size: int
    steps_by_phase: dict[str, int]
    """Number of training steps in each phase, in training order."""

    @abstractmethod
    def __init__(self, series: Tensor, budget: Budget) -> None:
        super().__init__()

    @abstractmethod
    def train_batch(self, phase: str, progress: float, series: Tensor, labels: Tensor) -> Tensor:
        """Run one training step, and return a loss for the loss curve.

        Args:
            progress: Completed fraction of `phase`.
            labels: Class index of each of `series`.
        """

    @abstractmethod
    def sample_series(self, labels: Tensor) -> Tensor:
        """Generate one series for each class index in `labels`."""


def step_optimizer(optimizer: torch.optim.Optimizer, loss: Tensor, learning_rate: float) -> Tensor:
    """Take one gradient step on the parameters of `optimizer`, and return `loss` detached."""
    optimizer.param_groups[0]["lr"] = learning_rate
    optimizer.zero_grad()
    loss.backward(inputs=optimizer.param_groups[0]["params"])
    optimizer.step()
    return loss.detach()


def create_adam_optimizer(
    *modules: nn.Module, betas: tuple[float, float] = (0.9, 0.99)
) -> torch.optim.Optimizer:
    parameters = [parameter for module in modules for parameter in module.parameters()]
    return torch.optim.Adam(parameters, betas=betas, fused=True)


def create_perceptron(layer_sizes: Iterable[int]) -> nn.Sequential:
    """Return a multilayer perceptron with ReLU activations and a linear output."""
    layers = [layer for sizes in pairwise(layer_sizes) for layer in (nn.Linear(*sizes), nn.ReLU())]
    return nn.Sequential(*layers[:-1])
