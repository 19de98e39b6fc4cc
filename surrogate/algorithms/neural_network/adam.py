"""Adam with early stopping, for a batch of networks that are too large for Levenberg–Marquardt."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from surrogate.algorithms.neural_network.network import Batch, Network

MINIBATCH_SIZE = 256
_VALIDATION_COUNT = 40  # evenly spaced over `max_steps`


@dataclass(frozen=True, kw_only=True)
class AdamOptions:
    max_steps: int = 2000
    learning_rate: float = 3e-3
    weight_decay: float = 0.0
    max_stalled_validations: int = 12
    """Training stops after this many consecutive validations in which no network improves."""
    seed: int = 0


def train_batch(network: Network, weights: Tensor, batch: Batch, options: AdamOptions) -> Tensor:
    """Return each network's best weights by validation error, or its last without validation."""
    weights = weights.clone().requires_grad_()
    optimizer = torch.optim.AdamW(
        [weights], options.learning_rate, (0.9, 0.99), weight_decay=options.weight_decay, fused=True
    )
    generator = torch.Generator().manual_seed(options.seed)
    best_weights = weights.detach().clone()
    min_errors = weights.new_full((len(weights),), torch.inf)
    stalled_validations = 0
    row_count = batch.x.shape[1]
    validation_interval = max(1, options.max_steps // _VALIDATION_COUNT)
    for step in range(1, options.max_steps + 1):
        progress = step / options.max_steps
        # Linear warm-up over the first 5% of the steps, and cosine decay.
        rate_factor = min(1.0, 20 * progress) * (1 + math.cos(math.pi * progress)) / 2
        optimizer.param_groups[0]["lr"] = options.learning_rate * rate_factor
        minibatch = [batch.x, batch.y, batch.mask]
        if row_count > MINIBATCH_SIZE:
            rows = torch.randint(row_count, (MINIBATCH_SIZE,), generator=generator).to(
                batch.x.device
            )
            minibatch = [tensor[:, rows] for tensor in minibatch]
        x, y, mask = minibatch
        optimizer.zero_grad()
        # Adam scales each weight separately, so the summed loss trains the networks independently.
        (network.compute_squared_error(weights, x, y, mask).sum() / x.shape[1]).backward()
        optimizer.step()
        if batch.has_validation_rows and step % validation_interval == 0:
            current_weights = weights.detach()
            errors = network.compute_validation_error(current_weights, batch)
            has_improved = errors < min_errors
            best_weights[has_improved] = current_weights[has_improved]
            min_errors[has_improved] = errors[has_improved]
            stalled_validations = 0 if has_improved.any() else stalled_validations + 1
            if stalled_validations >= options.max_stalled_validations:
                break
    return best_weights if batch.has_validation_rows else weights.detach()
