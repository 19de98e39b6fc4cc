"""DoppelGANger (Lin et al., 2020): a GAN that generates a series' range and shape separately."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from surrogate.synthesis.base import (
    CLASS_COUNT,
    Budget,
    Synthesizer,
    create_adam_optimizer,
    create_perceptron,
    step_optimizer,
)

_NOISE_SIZE = 6
_HIDDEN_SIZE = 64
_MAX_LSTM_PASSES = 8  # each pass generates several time steps
_GRADIENT_PENALTY_WEIGHT = 10.0
_CRITIC_STEPS = 2


class DoppelGanger(Synthesizer):
    """The metadata of a series are its one-hot class and the range of each channel."""

    def __init__(self, series: Tensor, budget: Budget) -> None:
        super().__init__(series, budget)
        _, self._step_count, self._channel_count = series.shape
        self._steps_per_pass = math.ceil(self._step_count / _MAX_LSTM_PASSES)
        ranges = _compute_ranges(series)
        self._range_mean = ranges.mean(dim=0)
        self._range_deviation = ranges.std(dim=0).clamp(min=1e-3)
        range_size = 2 * self._channel_count
        metadata_size = CLASS_COUNT + range_size
        series_size = self._step_count * self._channel_count
        # The submodules' attribute names are checkpoint keys.
        self.ranges = create_perceptron(
            [_NOISE_SIZE + CLASS_COUNT, _HIDDEN_SIZE, _HIDDEN_SIZE, range_size]
        )
        self.lstm = nn.LSTM(metadata_size + 2 * _NOISE_SIZE, _HIDDEN_SIZE, batch_first=True)
        self.records = nn.Linear(_HIDDEN_SIZE, self._steps_per_pass * self._channel_count)
        self.critic = create_perceptron([metadata_size + series_size, 128, 128, 128, 1])
        self.auxiliary = create_perceptron([metadata_size, _HIDDEN_SIZE, _HIDDEN_SIZE, 1])
        self.optimizers = [
            create_adam_optimizer(self.ranges, self.lstm, self.records, betas=(0.5, 0.9)),
            create_adam_optimizer(self.critic, self.auxiliary, betas=(0.5, 0.9)),
        ]
        self.batch_size = 48 if budget == "short" else 8
        steps_per_epoch = math.ceil(len(series) / self.batch_size)
        self.steps_by_phase = {"adversarial": 1500 if budget == "short" else 1000 * steps_per_epoch}

    def _generate_batch(self, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Return each series' metadata, and its shape with values between -1 and 1."""
        count = len(labels)
        classes = one_hot(labels, CLASS_COUNT).float()
        range_noise = classes.new_empty(count, _NOISE_SIZE).normal_()
        ranges = self.ranges(torch.cat([classes, range_noise], dim=1))
        metadata = torch.cat([classes, ranges], dim=1)
        pass_count = math.ceil(self._step_count / self._steps_per_pass)
        series_noise = metadata.new_empty(count, _NOISE_SIZE).normal_()
        pass_noise = metadata.new_empty(count, pass_count, _NOISE_SIZE).normal_()
        static_inputs = torch.cat([metadata.detach(), series_noise], dim=1)
        inputs = torch.cat([static_inputs[:, None].expand(-1, pass_count, -1), pass_noise], dim=2)
        shapes = self.records(self.lstm(inputs)[0]).tanh().reshape(count, -1, self._channel_count)
        return metadata, shapes[:, : self._step_count]

    def train_batch(self, phase: str, progress: float, series: Tensor, labels: Tensor) -> Tensor:
        generator_optimizer, critic_optimizer = self.optimizers
        learning_rate = 2e-3 * (1 - progress)
        ranges = _compute_ranges(series)
        midpoint, log_half_range = ranges[:, None].chunk(2, dim=2)
        standardized_ranges = (ranges - self._range_mean) / self._range_deviation
        real_metadata = torch.cat([one_hot(labels, CLASS_COUNT), standardized_ranges], dim=1)
        real_shapes = (series - midpoint) / log_half_range.exp()
        real = torch.cat([real_metadata, real_shapes.flatten(1)], dim=1)
        for critic_step in range(_CRITIC_STEPS):
            # Only the last batch also trains the generator.
            with torch.set_grad_enabled(critic_step == _CRITIC_STEPS - 1):
                fake_metadata, fake_shapes = self._generate_batch(labels)
                fake = torch.cat([fake_metadata, fake_shapes.flatten(1)], dim=1)
            main_loss = _compute_critic_loss(self.critic, real, fake.detach())
            metadata_loss = _compute_critic_loss(
                self.auxiliary, real[:, : real_metadata.shape[1]], fake_metadata.detach()
            )
            critic_loss = step_optimizer(critic_optimizer, main_loss + metadata_loss, learning_rate)
        generator_loss = -self.critic(fake).mean() - self.auxiliary(fake_metadata).mean()
        step_optimizer(generator_optimizer, generator_loss, learning_rate / 2)
        return critic_loss

    def sample_series(self, labels: Tensor) -> Tensor:
        metadata, shapes = self._generate_batch(labels)
        ranges = metadata[:, CLASS_COUNT:] * self._range_deviation + self._range_mean
        midpoint, log_half_range = ranges[:, None].chunk(2, dim=2)
        return midpoint + shapes * log_half_range.exp()


def _compute_ranges(series: Tensor) -> Tensor:
    """Return each channel's midpoint, followed by the logarithm of its half range."""
    minimum = series.amin(dim=1)
    maximum = series.amax(dim=1)
    return torch.cat([(maximum + minimum) / 2, ((maximum - minimum) / 2 + 1e-3).log()], dim=1)


def _compute_critic_loss(critic: nn.Module, real: Tensor, fake: Tensor) -> Tensor:
    """Return the Wasserstein loss with a gradient penalty (WGAN-GP)."""
    interpolated = torch.lerp(real, fake, torch.rand_like(real[:, :1])).requires_grad_()
    (gradient,) = torch.autograd.grad(critic(interpolated).sum(), interpolated, create_graph=True)
    real_scores, fake_scores = critic(torch.cat([real, fake])).chunk(2)
    loss: Tensor = fake_scores.mean() - real_scores.mean()
    penalty: Tensor = ((gradient.norm(dim=1) - 1) ** 2).mean()
    return loss + _GRADIENT_PENALTY_WEIGHT * penalty


SYNTHESIZER_CLASS = DoppelGanger
