"""A generative adversarial network that imputes missing values from the rest of their row."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from surrogate.algorithms.neural_network.training import get_default_device
from surrogate.data.dataset import Array

_NOISE_SIZE = 20
_HIDDEN_SIZE = 128
_BATCH_SIZE = 128
_STEP_COUNT = 1500
_DROPOUT = 0.03
_ADVERSARIAL_WEIGHT = 0.02
_DRAW_COUNT = 4  # noise draws whose results are averaged
_INFERENCE_BATCH_SIZE = 10_000
_CURVE_POINT_COUNT = 50
_LOSS_NAMES = ("reconstruction_loss", "generator_loss", "discriminator_loss")


def impute_with_gan(
    values: Array, column_count: int, seed: int
) -> tuple[Array, dict[str, list[float]]]:
    """Train a GAN on `values`, and impute their NaNs.

    The true value of a missing cell is unknown, so the losses use cells that are masked at random.

    Args:
        values: Standardized values. Columns after the first `column_count` are context, and
            are never missing.

    Returns:
        The imputed matrix, and the loss curves by name.
    """
    torch.manual_seed(seed)
    device = get_default_device()
    width = values.shape[1]
    matrix = torch.tensor(values, dtype=torch.float32, device=device)
    observed = matrix.isfinite().float()
    matrix = matrix.nan_to_num()
    generator = _create_network(_NOISE_SIZE + 2 * width, _HIDDEN_SIZE, width).to(device)
    discriminator = _create_network(width, _HIDDEN_SIZE // 2, width).to(device)
    optimizers = [
        torch.optim.AdamW(network.parameters(), fused=True)
        for network in (generator, discriminator)
    ]

    def impute_batch(batch: Tensor, visible: Tensor) -> Tensor:
        noise = torch.rand(len(batch), _NOISE_SIZE, device=device)
        generated = generator(torch.cat([noise, batch * visible, visible], dim=1))
        return torch.where(visible > 0, batch, generated)

    losses = []
    for step in range(_STEP_COUNT):
        indices = torch.randint(len(matrix), (_BATCH_SIZE,), device=device)
        batch = matrix[indices]
        is_selected = torch.rand_like(batch) < 0.4 * torch.rand(_BATCH_SIZE, 1, device=device)
        masked = torch.where(is_selected, observed[indices], 0)
        masked[:, column_count:] = 0
        masked_count = masked.sum().clamp(min=1)
        visible = observed[indices] - masked
        imputed = impute_batch(batch, visible)
        reconstruction_loss = (masked * (imputed - batch) ** 2).sum() / masked_count
        # The discriminator classifies each cell as measured or generated.
        logits = discriminator(imputed)
        generator_loss = (
            cross_entropy(logits, torch.ones_like(logits), masked, reduction="sum") / masked_count
        )
        discriminator_loss = cross_entropy(logits, visible)
        for optimizer in optimizers:
            optimizer.zero_grad()
            optimizer.param_groups[0]["lr"] = 6e-3 * min((step + 1) / 50, 1 - step / _STEP_COUNT)
        discriminator_loss.backward(inputs=list(discriminator.parameters()), retain_graph=True)
        total_loss = reconstruction_loss + _ADVERSARIAL_WEIGHT * generator_loss
        total_loss.backward(inputs=list(generator.parameters()))
        for optimizer in optimizers:
            optimizer.step()
        losses.append(
            torch.stack([reconstruction_loss, generator_loss, discriminator_loss]).detach()
        )

    generator.eval()
    imputed_batches = []
    with torch.no_grad():
        for batch, visible in zip(
            matrix.split(_INFERENCE_BATCH_SIZE), observed.split(_INFERENCE_BATCH_SIZE), strict=True
        ):
            draws = [impute_batch(batch, visible) for _ in range(_DRAW_COUNT)]
            imputed_batches.append(torch.stack(draws).mean(dim=0))
    curves = torch.stack(losses).reshape(_CURVE_POINT_COUNT, -1, len(_LOSS_NAMES)).mean(dim=1)
    loss_curves = dict(zip(_LOSS_NAMES, curves.T.tolist(), strict=True))
    return torch.cat(imputed_batches).cpu().numpy().astype(np.float64), loss_curves


def _create_network(input_size: int, hidden_size: int, output_size: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for in_features, out_features in pairwise([input_size, hidden_size, hidden_size, hidden_size]):
        layers += [
            nn.Linear(in_features, out_features),
            nn.BatchNorm1d(out_features),
            nn.LeakyReLU(0.1),
            nn.Dropout(_DROPOUT),
        ]
    return nn.Sequential(*layers, nn.Linear(hidden_size, output_size))
