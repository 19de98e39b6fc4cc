"""A bidirectional transformer that learns to predict masked tokens, as in MaskGIT."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from surrogate.synthesis.base import CLASS_COUNT

_HIDDEN_SIZE = 48
_DECODING_ROUNDS = 10
_INITIAL_TEMPERATURE = 4.0  # of the choice of tokens to keep


class MaskedPrior(nn.Module):
    """A prior over one band's tokens, conditioned on the class and on another band's tokens."""

    def __init__(
        self, token_count: int, context_token_count: int, code_count: int, layer_count: int
    ) -> None:
        super().__init__()
        self._token_count = token_count
        self._mask_token = code_count
        # These attribute names are checkpoint keys. `places` is the positional embedding.
        self.embedding = nn.Embedding(2 * code_count + 1 + CLASS_COUNT, _HIDDEN_SIZE)
        self.places = nn.Parameter(torch.randn(token_count + context_token_count + 1, _HIDDEN_SIZE))
        options: dict[str, Any] = {"dropout": 0.0, "batch_first": True, "norm_first": True}
        blocks = [
            nn.TransformerEncoderLayer(_HIDDEN_SIZE, 2, 2 * _HIDDEN_SIZE, **options)
            for _ in range(layer_count)
        ]
        self.layers = nn.Sequential(
            *blocks, nn.LayerNorm(_HIDDEN_SIZE), nn.Linear(_HIDDEN_SIZE, code_count)
        )

    def _compute_logits(self, tokens: Tensor, context: Tensor, labels: Tensor) -> Tensor:
        # Tokens, context tokens and labels use disjoint rows of the embedding.
        context_ids = context + self._mask_token + 1
        label_ids = labels[:, None] + 2 * self._mask_token + 1
        sequence = torch.cat([tokens, context_ids, label_ids], dim=1)
        logits: Tensor = self.layers(self.embedding(sequence) + self.places)
        return logits[:, : self._token_count]

    def forward(self, tokens: Tensor, context: Tensor, labels: Tensor) -> Tensor:
        """Mask a random fraction of `tokens`, and return the loss of predicting them."""
        fractions = torch.cos(torch.rand(len(tokens), 1, device=tokens.device) * math.pi / 2)
        ranks = torch.rand(tokens.shape, device=tokens.device).argsort(dim=1)
        is_masked = ranks < (fractions * self._token_count).ceil()
        masked_tokens = tokens.masked_fill(is_masked, self._mask_token)
        logits = self._compute_logits(masked_tokens, context, labels)
        return cross_entropy(logits[is_masked], tokens[is_masked])

    def sample_tokens(self, context: Tensor, labels: Tensor) -> Tensor:
        """Decode iteratively: each round samples all masked tokens and keeps the most confident."""
        tokens = labels.new_full((len(labels), self._token_count), self._mask_token)
        masked_count = self._token_count
        for round_number in range(1, _DECODING_ROUNDS + 1):
            masked_fraction = math.cos(math.pi / 2 * round_number / _DECODING_ROUNDS)
            masked_count = min(masked_count - 1, math.floor(self._token_count * masked_fraction))
            if masked_count < 0:
                break
            log_probabilities = self._compute_logits(tokens, context, labels).log_softmax(dim=2)
            sampled = (log_probabilities + _sample_gumbel_noise(log_probabilities)).argmax(dim=2)
            confidence = log_probabilities.gather(2, sampled[..., None])[..., 0]
            temperature = _INITIAL_TEMPERATURE * (1 - round_number / _DECODING_ROUNDS)
            confidence = confidence + temperature * _sample_gumbel_noise(confidence)
            is_masked = tokens == self._mask_token
            ranks = confidence.masked_fill(~is_masked, math.inf).argsort(dim=1).argsort(dim=1)
            tokens = torch.where(is_masked & (ranks >= masked_count), sampled, tokens)
        return tokens


def _sample_gumbel_noise(template: Tensor) -> Tensor:
    return -torch.empty_like(template).exponential_().log()
