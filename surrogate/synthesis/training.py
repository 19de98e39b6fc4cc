"""Train a synthesizer in resumable blocks of steps, and sample from its checkpoint."""

import importlib
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from surrogate.algorithms.neural_network.training import get_default_device
from surrogate.data.dataset import Array, IndexArray
from surrogate.synthesis.base import Budget, Synthesizer

Checkpoint = Mapping[str, Any]
"""Training state as plain arrays. This is a stored format, with the keys:

- "model.NAME": an entry of the synthesizer's `state_dict`.
- "optimizer.I.P.NAME": the state of optimizer I for its parameter P.
- "losses": the mean loss of each completed block.
- "done": the completed fraction of the training; 1 also after divergence.
"""

_STEPS_PER_BLOCK = 50  # a block has its own seed, and is one point of the loss curve
_SAMPLE_BATCH_SIZE = 1024


@contextmanager
def _enable_determinism() -> Iterator[None]:
    """Select deterministic kernels, since CUDA sums some gradients in varying order by default."""
    previous_mode = torch.get_deterministic_debug_mode()
    if get_default_device().type == "cuda":
        torch.set_deterministic_debug_mode("warn")
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(previous_mode)


@dataclass(frozen=True)
class SynthesizerTrainer:
    """The training problem of one synthesizer. All mutable state is in the checkpoint."""

    method: str
    """One of `SYNTHESIZERS`."""
    series: Array
    """Shape (series, steps, channels)."""
    labels: IndexArray
    """Class index of each series."""
    budget: Budget
    seed: int

    @_enable_determinism()
    def resume_training(self, checkpoint: Checkpoint, seconds: float) -> dict[str, Any]:
        """Train for about `seconds`, and return the new checkpoint.

        An empty `checkpoint` starts the training. The final result does not depend on where
        the training is interrupted.
        """
        model, series = self._restore_model(checkpoint)
        labels = torch.tensor(self.labels, device=series.device)
        losses = list(checkpoint.get("losses", []))
        schedule = [
            (phase, step / step_count)
            for phase, step_count in model.steps_by_phase.items()
            for step in range(step_count)
        ]
        deadline = time.monotonic() + seconds
        for first_step in range(_STEPS_PER_BLOCK * len(losses), len(schedule), _STEPS_PER_BLOCK):
            torch.manual_seed(self.seed * 1_000_003 + first_step)
            block_losses = []
            for phase, progress in schedule[first_step : first_step + _STEPS_PER_BLOCK]:
                rows = torch.randint(len(series), (model.batch_size,), device=series.device)
                block_losses.append(model.train_batch(phase, progress, series[rows], labels[rows]))
            losses.append(float(torch.stack(block_losses).mean()))
            if not np.isfinite(losses[-1]) or time.monotonic() > deadline:
                break
        has_diverged = not np.isfinite(losses[-1])
        completed = 1.0 if has_diverged else min(1, _STEPS_PER_BLOCK * len(losses) / len(schedule))
        return _export_state(model) | {"losses": losses, "done": completed}

    def sample_series(self, checkpoint: Checkpoint, labels: IndexArray, seed: int) -> Array:
        """Generate a series, in the units of `series`, for each class index in `labels`."""
        model, series = self._restore_model(checkpoint)
        model.eval()
        torch.manual_seed(seed)
        with torch.no_grad():
            batches = torch.tensor(labels, device=series.device).split(_SAMPLE_BATCH_SIZE)
            samples = torch.cat([model.sample_series(batch) for batch in batches]).cpu().numpy()
        return np.asarray(samples * self.series.std(axis=(0, 1)) + self.series.mean(axis=(0, 1)))

    def _restore_model(self, checkpoint: Checkpoint) -> tuple[Synthesizer, torch.Tensor]:
        """Return the synthesizer in the state of `checkpoint`, and the standardized series."""
        deviation = self.series.std(axis=(0, 1))
        centered = self.series - self.series.mean(axis=(0, 1))
        standardized = centered / np.where(deviation > 0, deviation, 1)
        series = torch.tensor(standardized, dtype=torch.float32, device=get_default_device())
        module = importlib.import_module(f"surrogate.synthesis.{self.method}")
        torch.manual_seed(self.seed)
        with series.device:
            model = module.SYNTHESIZER_CLASS(series, self.budget)
        if checkpoint:
            _load_state(model, checkpoint)
        return model, series


def _export_state(model: Synthesizer) -> dict[str, Any]:
    tensors = {f"model.{name}": tensor for name, tensor in model.state_dict().items()}
    for optimizer_index, optimizer in enumerate(model.optimizers):
        for parameter_index, state in optimizer.state_dict()["state"].items():
            prefix = f"optimizer.{optimizer_index}.{parameter_index}."
            tensors |= {prefix + name: tensor for name, tensor in state.items()}
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def _load_state(model: Synthesizer, checkpoint: Checkpoint) -> None:
    model.load_state_dict(_select_tensors(checkpoint, "model."))
    for optimizer_index, optimizer in enumerate(model.optimizers):
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key, tensor in _select_tensors(checkpoint, f"optimizer.{optimizer_index}.").items():
            parameter_index, _, name = key.partition(".")
            state.setdefault(int(parameter_index), {})[name] = tensor
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})


def _select_tensors(checkpoint: Checkpoint, prefix: str) -> dict[str, torch.Tensor]:
    return {
        key.removeprefix(prefix): torch.tensor(array)
        for key, array in checkpoint.items()
        if key.startswith(prefix)
    }
