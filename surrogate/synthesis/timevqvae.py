"""TimeVQVAE (Lee, Malacarne and Aune, 2023): a prior over tokens of two frequency bands."""

import math
from collections.abc import Iterable, Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, mse_loss, one_hot

from surrogate.synthesis.base import Budget, Synthesizer, create_adam_optimizer, step_optimizer
from surrogate.synthesis.masked_prior import MaskedPrior

_FFT_SIZE = 8
_HOP_LENGTH = 2
_HIDDEN_SIZE = 32
_CODE_COUNT = 64
_CODE_SIZE = 8
_MAX_TOKEN_COUNTS = (8, 12)  # low band, high band
_CODEBOOK_DECAY = 0.9  # of the exponential moving averages


class _ResidualBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.GELU(), nn.Conv1d(_HIDDEN_SIZE, _HIDDEN_SIZE, 3, padding=1))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x)  # type: ignore[no-any-return]


class _BandAutoencoder(nn.Module):
    """An encoder, a codebook and a decoder for one frequency band of the spectrogram."""

    codes: Tensor
    counts: Tensor
    """Moving average of the number of encodings that are assigned to each code."""

    def __init__(self, feature_count: int, frame_count: int, max_token_count: int) -> None:
        super().__init__()
        self._frame_count = frame_count
        stride = math.ceil(frame_count / max_token_count)
        self.token_count = math.ceil(frame_count / stride)
        # The names of the submodules and buffers are checkpoint keys.
        self.encoder = nn.Sequential(
            nn.Conv1d(
                feature_count,
                _HIDDEN_SIZE,
                kernel_size=2 * stride + 1,
                stride=stride,
                padding=stride,
                padding_mode="replicate",
            ),
            _ResidualBlock(),
            _ResidualBlock(),
            nn.Conv1d(_HIDDEN_SIZE, _CODE_SIZE, 1),
        )
        self.decoder = nn.Sequential(
            nn.Conv1d(_CODE_SIZE, _HIDDEN_SIZE, 3, padding=1), _ResidualBlock(), _ResidualBlock()
        )
        self.last = nn.Sequential(_ResidualBlock(), nn.Conv1d(_HIDDEN_SIZE, feature_count, 1))
        self.register_buffer("codes", torch.zeros(_CODE_COUNT, _CODE_SIZE))
        self.register_buffer("counts", torch.zeros(_CODE_COUNT))

    def assign_tokens(self, encoded: Tensor) -> Tensor:
        """Return the index of the nearest code for each vector of `encoded`."""
        return torch.cdist(encoded, self.codes[None]).argmin(dim=2)

    def decode_spectrum(self, codes: Tensor) -> Tensor:
        # Upsample as a one-row image, because mode="linear" has no deterministic CUDA gradient.
        image = self.decoder(codes.mT)[:, :, None]
        upsampled = interpolate(image, (1, self._frame_count), mode="bilinear")
        return self.last(upsampled[:, :, 0])  # type: ignore[no-any-return]

    def forward(self, spectrum: Tensor) -> tuple[Tensor, Tensor]:
        """Update the codebook, and return the reconstruction and the commitment loss."""
        encoded = self.encoder(spectrum).mT
        with torch.no_grad():
            vectors = encoded.reshape(-1, _CODE_SIZE)
            # Reinitialize each unused code to a random encoding.
            samples = vectors[torch.randint(len(vectors), (_CODE_COUNT,), device=vectors.device)]
            self.codes.copy_(torch.where(self.counts[:, None] < 0.05, samples, self.codes))
            assignments = one_hot(self.assign_tokens(encoded).ravel(), _CODE_COUNT).float()
            update_rate = 1 - _CODEBOOK_DECAY
            previous_sums = _CODEBOOK_DECAY * self.counts[:, None] * self.codes
            sums = previous_sums + update_rate * assignments.T @ vectors
            self.counts.mul_(_CODEBOOK_DECAY).add_(update_rate * assignments.sum(dim=0) + 1e-6)
            self.codes.copy_(sums / self.counts[:, None])
            quantized = (assignments @ self.codes).reshape(encoded.shape)
        straight_through = encoded + (quantized - encoded).detach()
        return self.decode_spectrum(straight_through), mse_loss(encoded, quantized)


class TimeVqVae(Synthesizer):
    """Trains a VQ-VAE for each frequency band, and then a prior over each band's tokens."""

    def __init__(self, series: Tensor, budget: Budget) -> None:
        super().__init__(series, budget)
        _, self._step_count, self._channel_count = series.shape
        self._window = torch.hann_window(_FFT_SIZE)
        self._difference_scale = series.diff(dim=1).std().clamp(min=1e-3)
        spectra = self._compute_spectra(series)
        # Each band has its own scale, since the high band has a much smaller amplitude.
        self._band_scales = [spectrum.std().clamp(min=1e-4) for spectrum in spectra]
        low_band, high_band = (
            _BandAutoencoder(spectrum.shape[1], spectrum.shape[2], max_token_count)
            for spectrum, max_token_count in zip(spectra, _MAX_TOKEN_COUNTS, strict=True)
        )
        low_prior = MaskedPrior(low_band.token_count, 0, _CODE_COUNT, 2)
        high_prior = MaskedPrior(high_band.token_count, low_band.token_count, _CODE_COUNT, 1)
        # The submodules' attribute names are checkpoint keys.
        self.bands = nn.ModuleList([low_band, high_band])
        self.priors = nn.ModuleList([low_prior, high_prior])
        self.optimizers = [create_adam_optimizer(self.bands), create_adam_optimizer(self.priors)]
        self.batch_size = 32 if budget == "short" else 128
        epoch_steps = math.ceil(len(series) / self.batch_size)
        steps = (800, 1400) if budget == "short" else (2000 * epoch_steps, 10_000 * epoch_steps)
        self.steps_by_phase = dict(zip(("tokens", "prior"), steps, strict=True))

    def _compute_spectra(self, series: Tensor) -> list[Tensor]:
        """Return the lowest STFT bin and the others, with real and imaginary parts as features."""
        signals = series.mT.reshape(-1, self._step_count)
        stft = torch.stft(
            signals,
            _FFT_SIZE,
            _HOP_LENGTH,
            window=self._window,
            pad_mode="replicate",
            return_complex=True,
        )
        bins = torch.view_as_real(stft).transpose(2, 3)
        return [band.reshape(len(series), -1, stft.shape[2]) for band in (bins[:, :1], bins[:, 1:])]

    def _invert_spectra(self, scaled_spectra: Sequence[Tensor]) -> Tensor:
        """Return the series whose bands, divided by their scales, are `scaled_spectra`."""
        signal_count = len(scaled_spectra[0]) * self._channel_count
        frame_count = scaled_spectra[0].shape[2]
        bands = [
            (spectrum * scale).reshape(signal_count, -1, 2, frame_count)
            for spectrum, scale in zip(scaled_spectra, self._band_scales, strict=True)
        ]
        stft = torch.view_as_complex(torch.cat(bands, dim=1).transpose(2, 3).contiguous())
        signals = torch.istft(
            stft, _FFT_SIZE, _HOP_LENGTH, window=self._window, length=self._step_count
        )
        return signals.reshape(-1, self._channel_count, self._step_count).mT

    def train_batch(self, phase: str, progress: float, series: Tensor, labels: Tensor) -> Tensor:
        warmup = min(1, 20 * progress + 0.05)
        learning_rate = 4e-3 * warmup * (1 + math.cos(math.pi * progress)) / 2
        spectra = [
            spectrum / scale
            for spectrum, scale in zip(
                self._compute_spectra(series), self._band_scales, strict=True
            )
        ]
        if phase == "tokens":
            loss = self._compute_autoencoder_loss(series, spectra)
            return step_optimizer(self.optimizers[0], loss, learning_rate)
        loss = self._compute_prior_loss(spectra, labels)
        return step_optimizer(self.optimizers[1], loss, learning_rate)

    def _compute_autoencoder_loss(self, series: Tensor, spectra: list[Tensor]) -> Tensor:
        outputs = [band(spectrum) for band, spectrum in zip(self.bands, spectra, strict=True)]
        decoded_spectra, commitment_losses = zip(*outputs, strict=True)
        decoded = self._invert_spectra(decoded_spectra)
        loss: Tensor = (
            mse_loss(decoded, series)
            # The differences between steps are small compared with a series' level.
            + mse_loss(decoded.diff(dim=1), series.diff(dim=1)) / self._difference_scale**2
            + sum(map(mse_loss, decoded_spectra, spectra, strict=True))
            + sum(commitment_losses) / 4
        )
        return loss

    def _compute_prior_loss(self, spectra: list[Tensor], labels: Tensor) -> Tensor:
        bands = cast(Iterable[_BandAutoencoder], self.bands)
        with torch.no_grad():
            low_tokens, high_tokens = (
                band.assign_tokens(band.encoder(spectrum).mT)
                for band, spectrum in zip(bands, spectra, strict=True)
            )
        low_loss: Tensor = self.priors[0](low_tokens, low_tokens[:, :0], labels)
        high_loss: Tensor = self.priors[1](high_tokens, low_tokens, labels)
        return low_loss + high_loss

    def sample_series(self, labels: Tensor) -> Tensor:
        low_prior, high_prior = cast(Iterable[MaskedPrior], self.priors)
        low_band, high_band = cast(Iterable[_BandAutoencoder], self.bands)
        low_tokens = low_prior.sample_tokens(labels.new_zeros(len(labels), 0), labels)
        high_tokens = high_prior.sample_tokens(low_tokens, labels)
        low_spectrum = low_band.decode_spectrum(low_band.codes[low_tokens])
        high_spectrum = high_band.decode_spectrum(high_band.codes[high_tokens])
        return self._invert_spectra([low_spectrum, high_spectrum])


SYNTHESIZER_CLASS = TimeVqVae
