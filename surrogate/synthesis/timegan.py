"""TimeGAN (Yoon, Jarrett and van der Schaar, 2019): a supervised GAN in a learned latent space."""

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss, softplus

from surrogate.synthesis.base import Budget, Synthesizer, create_adam_optimizer, step_optimizer

_HIDDEN_SIZE = 24
_NOISE_SIZE = 4
_MIN_DISCRIMINATOR_LOSS = 0.15  # below this loss, only the generator is updated


class _RecurrentNetwork(nn.Module):
    def __init__(
        self,
        input_size: int,
        output_size: int,
        activation: nn.Module,
        *,
        bidirectional: bool = False,
    ) -> None:
        super().__init__()
        state_size = 2 * _HIDDEN_SIZE if bidirectional else _HIDDEN_SIZE
        # These attribute names are checkpoint keys.
        self.lstm = nn.LSTM(input_size, _HIDDEN_SIZE, batch_first=True, bidirectional=bidirectional)
        self.head = nn.Sequential(nn.Linear(state_size, output_size), activation)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.lstm(x)[0])  # type: ignore[no-any-return]


class TimeGan(Synthesizer):
    """An unconditional synthesizer: it ignores class labels."""

    def __init__(self, series: Tensor, budget: Budget) -> None:
        super().__init__(series, budget)
        _, self._step_count, channel_count = series.shape
        # The submodules' attribute names are checkpoint keys.
        self.embedder = _RecurrentNetwork(channel_count, _HIDDEN_SIZE, nn.Tanh())
        self.recovery = _RecurrentNetwork(_HIDDEN_SIZE, channel_count, nn.Identity())
        self.generator = _RecurrentNetwork(2 * _NOISE_SIZE, _HIDDEN_SIZE, nn.Tanh())
        self.supervisor = _RecurrentNetwork(_HIDDEN_SIZE, _HIDDEN_SIZE, nn.Tanh())
        self.discriminator = _RecurrentNetwork(_HIDDEN_SIZE, 1, nn.Identity(), bidirectional=True)
        self.optimizers = [
            create_adam_optimizer(self.embedder, self.recovery),
            create_adam_optimizer(self.generator, self.supervisor, betas=(0.5, 0.99)),
            create_adam_optimizer(self.discriminator, betas=(0.5, 0.99)),
        ]
        self.batch_size = 48 if budget == "short" else 128
        steps = (300, 200, 1000) if budget == "short" else (10_000,) * 3
        self.steps_by_phase = dict(zip(("embedding", "supervised", "joint"), steps, strict=True))

    def _generate_latents(self, count: int, device: torch.device) -> tuple[Tensor, Tensor]:
        """Return the generator's latent series, before and after the supervisor."""
        noise = torch.randn(count, self._step_count, 2 * _NOISE_SIZE, device=device)
        # Half of the noise is constant over each series.
        noise[:, :, :_NOISE_SIZE] = noise[:, :1, :_NOISE_SIZE].clone()
        generated = self.generator(noise)
        return generated, self.supervisor(generated)

    def _compute_supervised_loss(self, latent: Tensor) -> Tensor:
        return mse_loss(self.supervisor(latent)[:, :-1], latent[:, 1:])

    def train_batch(self, phase: str, progress: float, series: Tensor, labels: Tensor) -> Tensor:
        autoencoder_optimizer, generator_optimizer, discriminator_optimizer = self.optimizers
        decay = 1 - progress
        latent = self.embedder(series)
        if phase == "embedding":
            loss = mse_loss(self.recovery(latent), series)
            return step_optimizer(autoencoder_optimizer, loss, 1e-2 * decay)
        if phase == "supervised":
            loss = self._compute_supervised_loss(latent.detach())
            return step_optimizer(generator_optimizer, loss, 1e-2 * decay)

        reconstruction_loss = 10 * mse_loss(self.recovery(latent), series).sqrt()
        loss = reconstruction_loss + 0.1 * self._compute_supervised_loss(latent)
        step_optimizer(autoencoder_optimizer, loss, 2e-4 * decay)

        latent = latent.detach()
        fake_latents = self._generate_latents(len(series), series.device)
        fake = self.recovery(fake_latents[1])
        # Also match the differences between steps, which are small compared with a series' level.
        difference_scale = series.diff(dim=1).std().clamp(min=1e-3)
        moment_loss = (
            _compute_moment_loss(fake, series)
            + _compute_moment_loss(fake.diff(dim=1), series.diff(dim=1)) / difference_scale
        )
        adversarial_loss = 2 * softplus(-self.discriminator(torch.cat(fake_latents))).mean()
        supervised_loss = 10 * self._compute_supervised_loss(latent).sqrt()
        loss = adversarial_loss + supervised_loss + 8 * moment_loss
        generator_loss = step_optimizer(generator_optimizer, loss, 2e-3 * decay)

        all_latents = torch.cat([latent, *fake_latents]).detach()
        real_logits, *fake_logits = self.discriminator(all_latents).chunk(3)
        loss = softplus(-real_logits).mean() + sum(softplus(x).mean() for x in fake_logits)
        if loss > _MIN_DISCRIMINATOR_LOSS:
            step_optimizer(discriminator_optimizer, loss, 4e-3 * decay)
        return generator_loss

    def sample_series(self, labels: Tensor) -> Tensor:
        _, latent = self._generate_latents(len(labels), labels.device)
        return self.recovery(latent)  # type: ignore[no-any-return]


def _compute_moment_loss(fake: Tensor, real: Tensor) -> Tensor:
    mean_errors = fake.mean(dim=0) - real.mean(dim=0)
    deviation_errors = fake.std(dim=0) - real.std(dim=0)
    return mean_errors.square().mean().sqrt() + deviation_errors.square().mean().sqrt()


SYNTHESIZER_CLASS = TimeGan
