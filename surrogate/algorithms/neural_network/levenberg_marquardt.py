"""Levenberg–Marquardt for a batch of networks, with optional Bayesian regularization.

Each network minimizes its squared error plus the weight decay times its squared weights. The
damping update follows Nielsen (1999). Bayesian regularization re-estimates the weight decay by
maximizing the evidence, as in Foresee and Hagan (1997).
"""

from dataclasses import dataclass, fields, replace
from typing import Self

import torch
from torch import Tensor

from surrogate.algorithms.neural_network.linearization import Linearization
from surrogate.algorithms.neural_network.network import Batch, Network

_EVIDENCE_INTERVAL = 5  # steps between estimates of the weight decay
_MAX_DAMPING = 1e10


@dataclass(frozen=True, kw_only=True)
class LevenbergMarquardtOptions:
    max_steps: int = 100
    weight_decay: float = 0.0
    """With `is_bayesian`, the initial value."""
    is_bayesian: bool = False
    max_stalled_steps: int = 6
    """A network with validation rows stops after this many accepted steps without improvement."""
    target_mse: float = 0.0
    """A network stops when its training error reaches this value."""
    initial_damping: float = 1.0


class DampedSystem:
    """The damped normal equations, solved in weight or residual space, whichever is smaller."""

    def __init__(self, network: Network, weights: Tensor, batch: Batch) -> None:
        self._weights = weights
        self.linearization = Linearization(network, weights, batch.x, batch.mask)
        self.residual = (self.linearization.prediction - batch.y) * batch.mask
        self._is_weight_space = network.weight_count <= self.residual[0].numel()
        if self._is_weight_space:
            self._gram = self.linearization.compute_weight_gram()
        else:
            self._gram = self.linearization.compute_residual_gram()
        self._diagonal = self._gram.diagonal(dim1=1, dim2=2).clone()
        # A smaller shift of the diagonal would be lost to rounding.
        self.min_shift = self._diagonal.sum(1) * (torch.finfo(weights.dtype).eps / 4)

    def _factorize_gram(self, shift: Tensor) -> tuple[Tensor, Tensor]:
        """Return the Cholesky factors with `shift` on the diagonal, and which ones succeeded."""
        torch.add(self._diagonal, shift[:, None], out=self._gram.diagonal(dim1=1, dim2=2))
        # The matrix is symmetric, and its transpose already has LAPACK's column-major layout.
        factor, error_codes = torch.linalg.cholesky_ex(self._gram.mT)
        return factor, error_codes == 0

    def compute_step(self, decay: Tensor, damping: Tensor) -> tuple[Tensor, Tensor]:
        """Return each network's weight change, and the predicted reduction of its objective."""
        shift = decay + damping
        factor, is_solved = self._factorize_gram(shift)
        gradient = self.linearization.multiply_transposed_jacobian(self.residual)
        gradient.addcmul_(decay[:, None], self._weights)
        if self._is_weight_space:
            change = -_solve_cholesky(factor, gradient)
        else:
            shrinkage = (decay / shift)[:, None] * self._weights
            right_side = (self.residual - self.linearization.multiply_jacobian(shrinkage)).mT
            dual = _solve_cholesky(factor, right_side.flatten(1)).view(right_side.shape).mT
            change = -shrinkage - self.linearization.multiply_transposed_jacobian(dual)
        change = torch.where(is_solved[:, None], change, 0.0)
        return change, (change * (damping[:, None] * change - gradient)).sum(1)

    def count_effective_weights(self, decay: Tensor) -> Tensor:
        """Return each network's effective number of parameters; NaN if factorization fails."""
        shift = torch.maximum(decay, self.min_shift)
        factor, is_solved = self._factorize_gram(shift)
        identity = torch.eye(factor.shape[1], dtype=factor.dtype, device=factor.device)
        inverse = torch.linalg.solve_triangular(factor, identity, upper=False)
        count = factor.shape[1] - shift * inverse.square().sum((1, 2))
        return torch.where(is_solved, count, torch.nan)


def _solve_cholesky(factor: Tensor, right_side: Tensor) -> Tensor:
    intermediate = torch.linalg.solve_triangular(factor, right_side[..., None], upper=False)
    solution: Tensor = torch.linalg.solve_triangular(factor.mT, intermediate, upper=True)
    return solution[..., 0]


@dataclass
class _TrainingState:
    """Each tensor has one entry per network that is still in the batch."""

    network_index: Tensor
    """The index in the original batch."""
    weights: Tensor
    best_weights: Tensor
    relevance: Tensor
    """The scale factor of each feature. `best_weights` includes it, and `weights` does not."""
    residual_count: Tensor
    decay: Tensor
    damping: Tensor
    damping_growth: Tensor
    min_validation_error: Tensor
    stalled_steps: Tensor
    is_active: Tensor

    def select_networks(self, indices: Tensor) -> Self:
        return type(self)(*(getattr(self, field.name)[indices] for field in fields(self)))


@torch.no_grad()
def train_batch(
    network: Network, weights: Tensor, batch: Batch, options: LevenbergMarquardtOptions
) -> Tensor:
    """Return each network's best weights by validation error, or its last without validation."""
    trained_weights = weights.clone()
    ones = weights.new_ones(len(weights))
    batch = replace(batch, x=batch.x.clone())  # `_rescale_features` modifies `x`
    state = _TrainingState(
        network_index=torch.arange(len(weights), device=weights.device),
        weights=weights.clone(),
        best_weights=weights,
        relevance=torch.ones_like(batch.x[:, 0, :-1]),
        residual_count=batch.mask.sum((1, 2)) * batch.y.shape[2],
        decay=ones * options.weight_decay,
        damping=ones * options.initial_damping,
        damping_growth=ones * 2,
        min_validation_error=ones * torch.inf,
        stalled_steps=ones * 0,
        is_active=ones.bool(),
    )
    for step in range(1, options.max_steps + 1):
        phase = step % _EVIDENCE_INTERVAL
        if options.is_bayesian and phase == 1 and 10 < step < 0.8 * options.max_steps:
            _rescale_features(network, state, batch)
        is_accepted, error = _attempt_step(
            network, state, batch, estimate_decay=options.is_bayesian and phase == 0
        )
        _update_best_weights(network, state, batch, is_accepted, options)
        state.is_active &= state.damping < _MAX_DAMPING
        state.is_active &= error > options.target_mse * state.residual_count
        # Finished networks are removed from the batch. On a GPU, repacking pays only when at most a
        # quarter remain active.
        active_count = int(state.is_active.sum())
        batch_size = len(state.is_active)
        if active_count <= (batch_size // 4 if weights.is_cuda else batch_size - 1):
            trained_weights[state.network_index] = state.best_weights
            if not active_count:
                return trained_weights
            active_indices = state.is_active.nonzero()[:, 0]
            batch = batch.select_networks(active_indices)
            state = state.select_networks(active_indices)
    trained_weights[state.network_index] = state.best_weights
    return trained_weights


def _attempt_step(
    network: Network, state: _TrainingState, batch: Batch, *, estimate_decay: bool
) -> tuple[Tensor, Tensor]:
    """Attempt one step per network; return which were accepted, and the squared errors after it."""
    system = DampedSystem(network, state.weights, batch)
    error = system.residual.square().sum((1, 2))
    squared_norm = state.weights.square().sum(1)
    if estimate_decay:
        effective_count = system.count_effective_weights(state.decay)
        degrees_of_freedom = (state.residual_count - effective_count).clamp(min=1)
        estimate = effective_count * error / (degrees_of_freedom * squared_norm)
        bounded = estimate.clamp(state.decay / 4, state.decay * 4)
        state.decay = torch.where(estimate > 0, bounded, state.decay)
    damping = torch.maximum(state.damping, system.min_shift - state.decay)
    change, predicted_gain = system.compute_step(state.decay, damping)
    new_weights = state.weights + change
    new_error = network.compute_squared_error(new_weights, batch.x, batch.y, batch.mask)
    gain = torch.addcmul(error - new_error, state.decay, squared_norm - new_weights.square().sum(1))
    is_accepted = (torch.minimum(gain, predicted_gain) > 0) & state.is_active
    state.weights = torch.where(is_accepted[:, None], new_weights, state.weights)
    damping_factor = (1 - (2 * gain / predicted_gain - 1) ** 3).clamp(min=0.2)
    state.damping = damping * torch.where(is_accepted, damping_factor, state.damping_growth)
    state.damping_growth = (state.damping_growth * 2).masked_fill_(is_accepted, 2)
    return is_accepted, torch.where(is_accepted, new_error, error)


def _update_best_weights(
    network: Network,
    state: _TrainingState,
    batch: Batch,
    is_accepted: Tensor,
    options: LevenbergMarquardtOptions,
) -> None:
    weights = state.weights
    if options.is_bayesian:
        weights = weights.clone()
        network.split_layers(weights)[0][:, :-1] *= state.relevance[..., None]
    if not batch.has_validation_rows:
        state.best_weights = weights
        return
    error = network.compute_validation_error(weights, batch)
    has_improved = error < state.min_validation_error
    state.best_weights = torch.where(has_improved[:, None], weights, state.best_weights)
    state.min_validation_error = torch.minimum(error, state.min_validation_error)
    state.stalled_steps = (state.stalled_steps + is_accepted).masked_fill_(has_improved, 0)
    state.is_active &= state.stalled_steps < options.max_stalled_steps


def _rescale_features(network: Network, state: _TrainingState, batch: Batch) -> None:
    """Scale up the features with large input weights, and scale down the others.

    The network's function is unchanged, but its single weight decay then penalizes irrelevant
    features more, as in automatic relevance determination.
    """
    input_weights = network.split_layers(state.weights)[0][:, :-1]
    usage = input_weights.square().sum(2)
    relative_usage = usage / usage.mean(1, keepdim=True).clamp(min=1e-20)
    relevance = state.relevance * (relative_usage + 0.3) ** 0.2
    relevance = (relevance / relevance.square().mean(1, keepdim=True).sqrt()).clamp(min=0.02)
    input_weights *= (state.relevance / relevance)[..., None]
    batch.x[..., :-1] *= (relevance / state.relevance)[:, None]
    state.relevance = relevance
